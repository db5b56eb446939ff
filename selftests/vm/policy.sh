#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The policies that applications give their QPs, and the module's limits on them.

# shellcheck source=selftests/vm/shim_lib.sh
. "${0%/*}/shim_lib.sh"
# shellcheck source=scripts/break-paths.sh
. "$TEST_DIR/../../scripts/break-paths.sh"

# No flow label reaches the ports below 49152, so only the module can.
WIDE_RANGE=port_range=20000-65535
BRIEF=(--op mixed --size 8K --count 20)
ENDLESS=(--size 1K --gap-us 50000 --duration 1000)
NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)
STRANGER=(setpriv --reuid 65533 --regid 65533 --clear-groups)

# paired PID: sets qp to the words that name its QP on r0, and shown to the view.
paired() {
	shown=$(seqbalance -d qp show link r0 pid "$1")
	[[ $shown =~ lqpn\ ([0-9]+) ]] && qp=(link r0 lqpn "${BASH_REMATCH[1]}")
}

# shows PID REGEX...
shows() {
	wait_until paired "$1"
	expect_text "qp show" "$shown" "${@:2}"
}

# has_policies COUNT: on each of the two devices.
has_policies() {
	[[ $(seqbalance -j dev show) == *\"policies\":$1,*\"policies\":$1,* ]]
}

# refused REGEX COMMAND...
refused() {
	expect_failure "${@:2}"
	expect_text refusal "$(<"$SCRATCH/refusal")" "$1"
}

# The test build moves each QP that it balances. TOS 0x68 lacks ECT(0), 2.
mode_decides() {
	local work=(--flow-label 1 --tclass 104 "${BRIEF[@]}" "$IPV4_PAIR")

	load_test_module test_move_every=3
	transfer_with '--mode off' --qps 2 "${work[@]}"
	expect_ports 49153
	expect TOS "$tos" = 0x68
	transfer_with '--mode observe' "${work[@]}"
	expect_ports_within 49152 65535 -eq 2
	expect TOS "$tos" = 0x68
	expect_zero_counters moves_for_manual probes_sent
	expect_said

	transfer_with '--mode balance --dscp 10' "${work[@]}"
	expect_ports_within 49152 65535 -gt 2
	expect "TOS with DSCP 10" "$tos" = 0x2a
}

pin_holds_from_the_start() {
	load_module "$WIDE_RANGE"
	transfer_with '--pin 30000' --qps 2 "${BRIEF[@]}" "$IPV4_PAIR" "$IPV6_PAIR"
	expect_ports 30000
	expect_zero_counters moves_for_manual
	expect_said
}

range_holds_from_the_start() {
	load_test_module test_move_every=3 "$WIDE_RANGE"
	transfer_with '--port-range 30000-39999' "${BRIEF[@]}" "$IPV4_PAIR"
	expect_ports_within 30000 39999 -gt 2
	expect_disorder -eq 0
	expect_said
}

cap_holds() {
	load_module
	transfer_with '--rate-cap-mbit 5' --size 16K --count 16 "$IPV4_PAIR"
	expect_report '.mbit_s | . > 4.5 and . < 5.5' = true
}

applications_differ() {
	local first

	load_module "$WIDE_RANGE"
	SEQBALANCE_PIN=30001 SEQBALANCE_CLASS=bulk SEQBALANCE_DSCP=1 \
		RDMAV_DRIVERS=seqbalance LD_LIBRARY_PATH=$BUILD_DIR/lib \
		flows "${ENDLESS[@]}" "$IPV4_PAIR" >/dev/null &
	first=$!
	start_with '--pin 30002 --class latency --dscp 2' "${ENDLESS[@]}" "$IPV4_PAIR"
	shows "$first" ' sport 30001 ' ' dscp 1 ' 'from application: class bulk'
	shows "$transfer_pid" ' sport 30002 ' ' dscp 2 ' 'from application: class latency'
	stop_transfer
	kill "$first"
	wait "$first"
	expect_ports '30001 30002'
}

# The checkout may be closed to others, and a copy shows that the tree can move.
share_programs() {
	local tree=$SCRATCH/tree

	if [[ ! -d $tree ]]; then
		mkdir -p "$tree/bin"
		cp -a "$BUILD_DIR/lib" "$tree"
		cp "$BUILD_DIR"/bin/{seqbalance,flows,bad_requests} "$tree/bin"
		chmod 777 "$SCRATCH"
	fi
	PATH=$tree/bin:$PATH
}

only_the_owner_decides() {
	local as_user=("${NOBODY[@]}")

	share_programs
	load_module "$WIDE_RANGE"
	start_with '--port-range 30000-30009' "${ENDLESS[@]}" "$IPV4_PAIR"
	shows "$transfer_pid" 'from application: port_range 30000-30009'
	refused "another user's QP" "${STRANGER[@]}" seqbalance qp move "${qp[@]}"
	expect_text "a stranger's requests" \
		"$("${STRANGER[@]}" bad_requests denied r0 "${qp[3]}")" \
		"policy of nothing: changing another user's QP"

	"${NOBODY[@]}" seqbalance qp move "${qp[@]}" sport 30005
	refused "outside the QP's range" "${NOBODY[@]}" seqbalance qp move "${qp[@]}" sport 30010
	refused CAP_NET_ADMIN "${NOBODY[@]}" seqbalance qp pin "${qp[@]}"
	set_parameter port_range 30000-30009
	set_parameter app_policy off
	refused 'app_policy is off' "${NOBODY[@]}" seqbalance qp move "${qp[@]}"
	stop_transfer
	expect_ports_within 30000 30009 -ge 1
	expect_said
}

hidepid() {
	unshare --mount sh -c 'mount -t proc -o hidepid=2 proc /proc && exec "$@"' sh "$@"
}

# The monitor gives no sign that it is listening, so move until it has heard.
move_is_heard() {
	seqbalance qp move "${qp[@]}" >/dev/null
	[[ -s $SCRATCH/views ]]
}

# reader_sees PID COMM [WRAPPER...]: in every view that names a process.
reader_sees() {
	local reader text name="\"pid\":$1,\"comm\":$2"

	: >"$SCRATCH/views"
	"${@:3}" sh -ec 'seqbalance -j monitor count 1; seqbalance -j qp show
		seqbalance -j qp history; seqbalance -j top count 1 interval 0.01' >"$SCRATCH/views" &
	reader=$!
	wait_until move_is_heard
	wait "$reader"
	while read -r text; do
		[[ $text != *'"pid":'* || $text == *"$name"* ]] || fail "${*:3}: not $name in $text"
	done <"$SCRATCH/views"
	expect_text views "$(<"$SCRATCH/views")" "($name.*){4}"
}

processes_are_named_as_in_proc() {
	local as_user=("${NOBODY[@]}")

	share_programs
	load_module
	start_with '' "${ENDLESS[@]}" "$IPV4_PAIR"
	wait_until paired "$transfer_pid"
	reader_sees "$transfer_pid" '"flows"' hidepid
	reader_sees "$transfer_pid" '"flows"' hidepid "${NOBODY[@]}"
	reader_sees "$transfer_pid" '"flows"' "${STRANGER[@]}"
	reader_sees "$transfer_pid" null hidepid "${STRANGER[@]}"
	reader_sees null null unshare --pid --fork
	stop_transfer

	expect_text "the owner's history" "$("${NOBODY[@]}" seqbalance qp history)" \
		"pid $transfer_pid comm flows"
	expect_text "a stranger's history" "$("${STRANGER[@]}" seqbalance -j qp history)" \
		'"pid":null,"comm":null'
}

moves_leave_faults_in_history() {
	local owner

	share_programs
	load_module
	find_paths
	break_paths forward
	flows --flow-label "$DEAD_LABEL" --size 32832 --count 4 "$IPV4_PAIR" >/dev/null
	repair_paths

	"${NOBODY[@]}" flows --linger --count 1 --size 1K "$IPV4_PAIR" >"$SCRATCH/sent" &
	owner=$!
	wait_until test -s "$SCRATCH/sent"
	wait_until paired "$owner"
	"${NOBODY[@]}" bad_requests flood r0 "${qp[3]}"
	expect_counter moves_for_manual -gt 4096
	seqbalance qp history >"$SCRATCH/history"
	expect "moves by hand" "$(grep -c 'reason manual' "$SCRATCH/history")" -eq 4096
	expect_text "oldest event" "$(head -n 1 "$SCRATCH/history")" \
		"old_sport $DEAD_PORT .* reason dead-path"
}

policy_is_stalled() {
	[[ $(parameter test_stall_policies) == 2 ]]
}

# A drain ends by an ACK, which finds only a QP that is paired.
policies_never_delay_pairing() {
	local stalled

	load_test_module test_move_every=3 test_stall_policies=1
	seqbalance run --class bulk -- flows --count 1 --size 8 "$IPV4_PAIR" >/dev/null &
	stalled=$!
	wait_until policy_is_stalled
	start_transfer --size 8K --duration 1000 "$IPV4_PAIR"
	wait_until counter_reached moves_drained 1
	stop_transfer
	set_parameter test_stall_policies 0
	wait "$stalled"
}

limits_hold() {
	load_module port_range=30000-30999 rate_cap_mbit=5
	transfer_with '--mode off --pin 50000 --port-range 30990-40000 --rate-cap-mbit 0' \
		--size 16K --count 8 "$IPV4_PAIR"
	expect_ports_within 30990 30999 -ge 1
	expect_report '.mbit_s < 6' = true
	expect_said "not applied: mode, pin, port-range, rate-cap-mbit: the administrator's .*"

	load_test_module test_move_every=3 mode=observe
	transfer_with '--mode balance --class bulk' "${BRIEF[@]}" "$IPV4_PAIR"
	expect_ports_within 49152 65535 -eq 2
	expect_said "not applied: mode, class: the QP's mode is observe"
}

policies_can_be_forbidden() {
	load_module app_policy=off
	start_with '--mode off --pin 50000 --class bulk' --flow-label 1 "${ENDLESS[@]}" "$IPV4_PAIR"
	shows "$transfer_pid" 'from limit: mode balance class auto' ' home_sport 49153 '
	stop_transfer
	expect_said "not applied: mode, pin, class: the administrator's .*"
}

# acks_from PID PORT
acks_from() {
	[[ $(seqbalance -j -d qp show link r0 pid "$1") == *\"response_sport\":$2,* ]]
}

sources_are_named() {
	load_module
	seqbalance apply /dev/stdin <<-END
		dev r0 cnp_dscp 40
		rule dscp 9 seed 7 rate_cap_mbit 50
	END
	start_with '--dscp 9 --pin 50000 --eagerness low --class bulk --rate-cap-mbit 60' \
		--both-ways "${ENDLESS[@]}" "$IPV4_PAIR"
	shows "$transfer_pid" 'pinned_by application' 'from application: eagerness low class bulk'
	seqbalance qp set "${qp[@]}" class latency >/dev/null
	seqbalance qp pin "${qp[@]}" sport 50001
	shows "$transfer_pid" 'pinned_by admin' 'from global: mode balance ' \
		$'from device: cnp_dscp 40\n' $'from rule: seed 7\n' \
		$'from admin: class latency\n' $'from application: eagerness low\n' \
		'from limit: rate_cap_mbit 50'
	wait_until acks_from "$transfer_pid" 50001
	stop_transfer
}

is_connected_anew() {
	[[ $(<"$SCRATCH/ready.json") != "$1" ]]
}

policy_lasts_as_the_qp_does() {
	local before

	load_module "$WIDE_RANGE"
	start_with '--pin 30000' "${ENDLESS[@]}" "$IPV4_PAIR"
	wait_until paired "$transfer_pid"
	has_policies 1
	before=$(<"$SCRATCH/ready.json")
	kill -USR2 "$transfer_pid"
	wait_until is_connected_anew "$before"
	shows "$transfer_pid" ' sport 30000 '
	stop_transfer
	expect_ports 30000
	wait_until has_policies 0
}

# A leak or a stale pointer here is for the debug kernel to find.
policies_go_with_device_and_module() {
	load_module
	start_with '--class bulk' --qps 8 "${ENDLESS[@]}" "$IPV4_PAIR"
	wait_until paired "$transfer_pid"
	has_policies 8
	unload_module
	stop_transfer

	load_module
	seqbalance run --class bulk -- flows --count 1 --size 8 "$IPV4_PAIR" >/dev/null
	rdma link delete r0
	rdma link add r0 type rxe netdev h0
	wait_until has_policies 0
}

c_calls_work() {
	load_module
	direct_verbs loaded
}

set_up() {
	# A debug kernel is slow to build a fabric, and its cases need only one path.
	if [[ $LAB_GUEST == debug && ${LAB_LONG-} != 1 ]]; then
		build_fabric bare
	else
		build_fabric wide
	fi
	watch_wire
}

add_plain_case "mode and DSCP show on the wire" watching mode_decides
on_both_kernels add_plain_case "a pin holds from the first packet" watching pin_holds_from_the_start
add_plain_case "so does a port range, through moves" watching range_holds_from_the_start
add_plain_case "a rate cap holds" cap_holds
add_plain_case "two applications keep different policies" watching applications_differ
on_both_kernels add_case "an owner needs no privilege, and other users are refused" \
	watching only_the_owner_decides
add_plain_case "a process is named only to those who may see it" processes_are_named_as_in_proc
add_plain_case "a user's moves leave dead paths in the history" moves_leave_faults_in_history
add_plain_case "a stalled request for a policy delays no pairing" policies_never_delay_pairing
add_plain_case "the administrator's limits hold" watching limits_hold
add_plain_case "app_policy off forbids all" policies_can_be_forbidden
add_plain_case "qp show names each setting's source" sources_are_named
on_both_kernels add_case "a policy outlasts a reset, and goes with the QP" \
	watching policy_lasts_as_the_qp_does
add_case "policies go with the module and the device" policies_go_with_device_and_module
on_both_kernels add_case "the C calls set, query and move" c_calls_work
run_cases set_up
