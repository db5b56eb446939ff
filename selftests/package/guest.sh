#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: selftests/package/guest.sh PACKAGE-DIR KERNEL-DIR
#
# The life of the packages, from installing to purging, in a guest with a
# writable root. Each case starts from what the one before it left.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/../vm/lib.sh"

PACKAGES=$1
KERNEL_DIR=$2
RELEASE=$(uname -r)
MODULES=/lib/modules/$RELEASE
CONFIG=/etc/seqbalance.conf
OPT_IN=/etc/libibverbs.d/seqbalance.driver

# Indexing the man pages would take minutes under emulation.
DPKG=(dpkg --no-triggers --force-unsafe-io)
export DEBIAN_FRONTEND=noninteractive
export CCACHE_READONLY=1 CCACHE_NOSTATS=1 CCACHE_TEMPDIR=/tmp

# The installed module, and not the checkout's.
load_module() {
	unload_module
	modprobe seqbalance "$@"
}

# DKMS runs depmod, which reads every module, so keep only the loaded ones.
make_module_tree() {
	local names files

	mapfile -t names < <(cut -d ' ' -f 1 /proc/modules)
	mapfile -t files < <(modinfo -n "${names[@]}")
	mkdir "$SCRATCH/tree"
	cp --parents "${files[@]}" "$MODULES"/modules.{order,builtin*} "$SCRATCH/tree"
	umount /lib/modules
	rm -rf /lib/modules
	cp -r "$SCRATCH/tree/lib/modules" /lib/modules
	ln -s "$KERNEL_DIR/build" "$MODULES/build"
	depmod
}

# Leaves nothing of the lab within reach but the traffic generator.
leave_checkout() {
	install build/bin/flows /usr/bin/
	rm /run/modprobe.d/seqbalance.conf
	mount -t tmpfs tmpfs "$PWD"
}

# What differs from the host's root, but for the records of dpkg and DKMS.
changed_files() {
	find /run/changes -mindepth 1 -printf '/%P\n' |
		grep -Ev '^/var/(lib/dpkg|log|cache/debconf|lib/dkms/mok)' | sort
}

set_up() {
	# On the wall clock an emulated guest cannot congest faster links.
	build_fabric wide delays_ms=0,2,4,6 host_mbit=64 spine_mbit=16
	make_module_tree
	leave_checkout
	"${DPKG[@]}" --force-depends -i "$PACKAGES"/dkms_*.deb >/dev/null
	echo "MAKE[0]='sh $PACKAGES/make-module -C $MODULES/build -j$(nproc)'" \
		>/etc/dkms/seqbalance.conf
	changed_files >"$SCRATCH/before"
}

expect_unloaded() {
	[[ ! -d $MODULE_DIR ]] || fail "the module is loaded"
}

installs() {
	local start=$SECONDS

	"${DPKG[@]}" --path-include '/usr/share/doc/libseqbalance-dev/*' \
		-i "$PACKAGES"/{libseqbalance{1,-dev},seqbalance-{tools,dkms}}_*.deb ||
		fail "$(cat /var/lib/dkms/seqbalance/*/build/make.log)"
	echo "installed in $((SECONDS - start)) s"
	[[ $(modinfo -n seqbalance) == "$MODULES"/updates/dkms/* ]]
	expect "the module's version" "$(modinfo -F version seqbalance)" = \
		"$(dpkg-query -W -f '${source:Upstream-Version}' seqbalance-tools)"
	expect command "$(type -p seqbalance)" = /usr/bin/seqbalance
}

# shim_loads WRAPPER...: with no module, the shim says what it cannot apply.
shim_loads() {
	expect_unloaded
	SEQBALANCE_CLASS=bulk "$@" flows --count 1 "$IPV4_PAIR" \
		>/dev/null 2>"$SCRATCH/said" || fail "$(<"$SCRATCH/said")"
	grep 'seqbalance: not applied: class' "$SCRATCH/said"
}

installing_starts_nothing() {
	expect_unloaded
	expect "links to the unit" "$(find /etc/systemd -name 'seqbalance*')" = ""
	expect_failure shim_loads env
}

sample_loads() {
	load_module
	expect mode "$(parameter mode)" = balance
	rm "$CONFIG"
	load_module
	expect mode "$(parameter mode)" = balance
}

modprobe_applies_and_balances() {
	echo 'set cnp_dscp 40' >"$CONFIG"
	load_module seed="$SEED"
	expect cnp_dscp "$(parameter cnp_dscp)" -eq 40
	keeps_order_for moves_drained 2 --qps 4 --flow-label 1 --size 16K --depth 5 "$IPV4_PAIR"
}

settings_return() {
	set_parameter cnp_dscp 8
	load_module seed=7
	expect cnp_dscp "$(parameter cnp_dscp)" -eq 40
	expect seed "$(parameter seed)" -eq 7
}

bad_file_prevents_loading() {
	echo 'set no_such_setting 1' >>"$CONFIG"
	expect_failure load_module
	cat "$SCRATCH/refusal"
	grep -q "$CONFIG:2" "$SCRATCH/refusal"
	grep -q "not loaded" "$SCRATCH/refusal"
	expect_unloaded
}

# The guest has no systemd, so run the unit's own lines.
unit_does() {
	eval "$(sed -n "s/^Exec$1=-\?//p" /lib/systemd/system/seqbalance.service)"
}

unit_works() {
	echo 'set cnp_dscp 40' >"$CONFIG"
	unit_does Start
	echo 'set cnp_dscp 41' >"$CONFIG"
	unit_does Reload
	expect cnp_dscp "$(parameter cnp_dscp)" -eq 41
	seqbalance qp set pid $$ process_cap_mbit 7
	unit_does Stop
	expect_unloaded
	unit_does Stop
	unit_does Start
	unit_does StartPost
	seqbalance qp save "$SCRATCH/saved"
	expect_text "orders after a restart" "$(<"$SCRATCH/saved")" '"process_cap_mbit": 7'
	unit_does Stop
}

every_route_loads_the_shim() {
	shim_loads seqbalance run
	shim_loads env RDMAV_DRIVERS=seqbalance
	# Purging must take this link away too.
	ln -s /usr/share/seqbalance/seqbalance.driver "$OPT_IN"
	shim_loads env
}

check_finds_the_shim() {
	seqbalance check >"$SCRATCH/findings" || true
	grep -E '^ok +shim +the shim works on r0' "$SCRATCH/findings"
}

example_builds_and_runs() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs libseqbalance)
	cc -o "$SCRATCH/policy" /usr/share/doc/libseqbalance-dev/examples/policy.c \
		"${flags[@]}"
	load_module
	"$SCRATCH/policy" r0 "$(fabric_gid_index 0)" r1 "$(fabric_gid_index 1)" |
		tee "$SCRATCH/said"
	unload_module
	grep -qx 'class: granted' "$SCRATCH/said"
	grep -qx 'port range: granted' "$SCRATCH/said"
	grep -Eq '^sport 50[0-9]{3}, [1-9][0-9]* packets' "$SCRATCH/said"
}

purge_leaves_nothing() {
	local file

	"${DPKG[@]}" --purge seqbalance-{dkms,tools} libseqbalance{-dev,1} >/dev/null
	# Writing a file also copies up its directories, which were there before.
	changed_files | comm -13 "$SCRATCH/before" - | while read -r file; do
		[[ ! -e $file && ! -L $file ]] || [[ -d $file && $file != *seqbalance* ]] ||
			fail "left behind: $file"
	done
	expect_failure modprobe seqbalance
}

default_prefix_loads_the_shim() {
	cp -r "$PACKAGES/local/usr" /
	shim_loads /usr/local/bin/seqbalance run
	shim_loads env RDMAV_DRIVERS=seqbalance
}

add_case "dpkg installs, and DKMS builds the module" installs
add_case "installing loads and enables nothing" installing_starts_nothing
add_case "the module loads with the sample file, and with none" sample_loads
add_case "modprobe applies the file, and QPs move in order" \
	modprobe_applies_and_balances
add_case "a reload restores settings and takes parameters" settings_return
add_case "a bad file keeps the module from loading" bad_file_prevents_loading
add_case "the unit's commands load, reload, unload, and keep orders" unit_works
add_case "check says that the shim works" check_finds_the_shim
add_case "the example builds by pkg-config, and gets its policy" \
	example_builds_and_runs
add_case "run, RDMAV_DRIVERS and the .driver file each load the shim" \
	every_route_loads_the_shim
add_case "purging leaves no file" purge_leaves_nothing
add_case "the shim also loads from /usr/local" default_prefix_loads_the_shim
run_cases set_up
