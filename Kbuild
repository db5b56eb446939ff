# SPDX-License-Identifier: GPL-2.0

obj-m := seqbalance.o

# The layers, each of which calls only those below it.
seqbalance-y := $(addprefix kmod/, main.o lifecycle.o)
seqbalance-y += $(addprefix kmod/netlink/, admin.o app.o config.o events.o \
	family.o message.o path.o policy.o qp.o show.o)
seqbalance-y += $(addprefix kmod/rx/, cnp.o hooks.o icmp.o pairing_worker.o \
	probe.o)
seqbalance-y += $(addprefix kmod/tx/, cookie.o hold.o limits.o orders.o \
	output.o probe.o relay.o report.o restart.o)
seqbalance-y += $(addprefix kmod/tables/, app.o devices.o events.o group.o \
	pairing.o path.o peer.o qp.o)
seqbalance-y += $(addprefix kmod/base/, config.o cpu.o device.o packet.o \
	params.o settings.o stats.o verbs.o)
seqbalance-y += $(addprefix kmod/core/, paths.o requests.o responses.o \
	escape/escape.o escape/recovery.o policy/choose.o policy/sense.o \
	policy/window.o order/fence.o order/gate.o order/proof.o \
	order/steering.o wire/icrc.o wire/parse.o)

ccflags-y := -I$(src)/include -I$(src)/kmod

# Controls that break the ordering promise on purpose. Never ship this build.
seqbalance-$(CONFIG_SEQBALANCE_TEST) += kmod/tx/testing.o kmod/base/faults.o
ccflags-$(CONFIG_SEQBALANCE_TEST) += -DCONFIG_SEQBALANCE_TEST
