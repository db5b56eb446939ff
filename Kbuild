# SPDX-License-Identifier: GPL-2.0

obj-m := seqbalance.o

seqbalance-y := $(addprefix kmod/, main.o app.o cnp.o config.o cpu.o device.o \
	events.o hold.o hooks.o icmp.o netlink.o netlink_app.o netlink_config.o \
	netlink_qp.o netlink_show.o output.o packet.o pairing.o params.o peer.o \
	probe.o qp.o restart.o stats.o verbs.o)
seqbalance-y += $(addprefix kmod/core/, escape.o icrc.o lap.o order.o parse.o \
	paths.o phases.o pick.o policy.o race.o reads.o recovery.o requests.o \
	responses.o sense.o steering.o window.o)

ccflags-y := -I$(src)/include -I$(src)/kmod

# Controls that break the ordering promise on purpose. Never ship this build.
seqbalance-$(CONFIG_SEQBALANCE_TEST) += kmod/testing.o
ccflags-$(CONFIG_SEQBALANCE_TEST) += -DCONFIG_SEQBALANCE_TEST
