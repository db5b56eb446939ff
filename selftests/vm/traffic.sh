#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Every kind of RC traffic keeps its order while it moves, on every kind of link
# and with or without the module at the other end.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

MOVES=24 FENCED_MOVES=200 BIG_READ=4M
[[ ${LAB_LONG-} != 1 ]] || MOVES=1000 FENCED_MOVES=3000 BIG_READ=256M

# Traffic runs until a condition holds, so that no case depends on luck.
ENDLESS=(--duration 10000)
# Small packets and short queues give the most moves for the least emulation.
SMALL=(--qps 4 --mtu 256 --size 1K --depth 4)
COLLISION=(--qps 4 --flow-label 1)
# Shares are judged over this many bytes. Probes alone stay far below 10%.
WINDOW_BYTES=1000000
REAL_SHARE_PERCENT=10

VLAN_PAIR=10.9.0.2,10.9.1.2
BOND_PAIR=10.0.90.2,10.0.91.2
LINK_LOCAL_PAIR=fe80::90,fe80::91

member_bytes() {
	local first second

	read -r first </sys/class/net/h90m0/statistics/tx_bytes
	read -r second </sys/class/net/h90m1/statistics/tx_bytes
	echo "$first $second"
}

# count_paths BEFORE AFTER: from two lists of byte counters, sets total to their
# growth and paths to how many had a real share of it.
count_paths() {
	local before after i

	read -ra before <<<"$1"
	read -ra after <<<"$2"
	total=$((${2// /+} - (${1// /+}))) paths=0
	for i in "${!after[@]}"; do
		((100 * (after[i] - before[i]) <= REAL_SHARE_PERCENT * total)) ||
			paths=$((paths + 1))
	done
}

# window_has_paths N COUNTER_COMMAND...
window_has_paths() {
	local now

	now=$("${@:2}")
	count_paths "$window_start" "$now"
	((total >= WINDOW_BYTES)) || return
	window_start=$now
	((paths >= $1))
}

# wait_for_paths N COUNTER_COMMAND...: until that many are in use at once.
wait_for_paths() {
	window_start=$("${@:2}")
	wait_until window_has_paths "$@"
}

# expect_one_spine LEAF BYTES_BEFORE
expect_one_spine() {
	count_paths "$2" "$(fabric_spine_bytes "$1")"
	expect "spines that leaf $1 used" "$paths" -eq 1
}

# The READ data moves of its own accord.
colliding_reads_keep_order() {
	load_module
	keeps_order_for moves_drained 2 "${COLLISION[@]}" --op read "$IPV4_PAIR"
}

lone_sender_moves() {
	load_module
	seqbalance dev set r1 mode off
	keeps_order_for moves_drained 2 "${COLLISION[@]}" "$IPV4_PAIR"
	expect_zero_counters np_cnp_sent echoes_sent
}

# pairing_works MODE0 MODE1: a host that balances spreads, and the other stays.
pairing_works() {
	local modes=("$@") before=() k

	load_test_module test_move_every=5
	for k in 0 1; do
		seqbalance dev set "r$k" mode "${modes[k]}"
		before[k]=$(fabric_spine_bytes "$k")
	done
	start_transfer "${SMALL[@]}" --flow-label 1 --op mixed --both-ways \
		"${ENDLESS[@]}" "$IPV4_PAIR"
	for k in 0 1; do
		[[ ${modes[k]} == off ]] ||
			WINDOW_BYTES=20000 wait_for_paths 3 fabric_spine_bytes "$k"
	done
	[[ $* == *balance* ]] || WINDOW_BYTES=20000 wait_for_paths 1 fabric_spine_bytes 0
	stop_transfer
	expect_disorder -eq 0
	for k in 0 1; do
		[[ ${modes[k]} != off ]] || expect_one_spine "$k" "${before[k]}"
	done
}

# moves_keep_order MOVES FLOWS_ARGUMENT...
moves_keep_order() {
	load_test_module test_move_every=5
	keeps_order_for moves_for_manual "$1" "${SMALL[@]}" "${@:2}"
	expect_zero_counters bypassed_packets control_rejected
}

# Host 1 only answers, so each of its drains is a fence.
fences_reached() {
	[[ $(seqbalance -j stats link r1) =~ moves.drained[^0-9]*([0-9]+) ]] &&
		((BASH_REMATCH[1] >= $1))
}

# fenced_moves_keep_order PAIR MOVES
fenced_moves_keep_order() {
	load_test_module test_move_every=5
	start_transfer "${SMALL[@]}" --op read "${ENDLESS[@]}" "$1"
	wait_until fences_reached "$2"
	stop_transfer
	expect_disorder -eq 0
}

# The control. The requester is off, so only the data can be out of order.
unfenced_moves_reorder() {
	load_test_module test_move_every=5 test_skip_drain=1
	seqbalance dev set r0 mode off
	start_transfer "${SMALL[@]}" --op read --size 4K --depth 2 --timeout 14 \
		--retry 7 "${ENDLESS[@]}" "$IPV4_PAIR"
	wait_until has_disorder
	# Lets the READs finish, which endless reordering might not.
	set_parameter test_move_every 0
	stop_transfer
	expect_disorder -gt 0
}

has_disorder() {
	(($(fabric_disorder) > disorder_before))
}

# With one packet under way, an RNR NAK discards nothing that follows. It ends a
# move, so the moves come between the SENDs.
rnr_waits_keep_order() {
	local before

	before=$(fabric_counter rcvd_rnr_err)
	moves_keep_order "$MOVES" --op mixed --size 256 --depth 1 --recv-delay-ms 60 \
		"$IPV4_PAIR"
	expect "RNR NAKs" "$(fabric_counter rcvd_rnr_err)" -gt "$before"
}

vlan_keeps_order() {
	local sent

	fabric_add_vlan 0 100
	fabric_add_vlan 1 101
	moves_keep_order "$MOVES" --op mixed --both-ways "$VLAN_PAIR"
	read -r sent </sys/class/net/h0.100/statistics/tx_packets
	expect "packets on the VLAN" "$sent" -gt "$MOVES"
}

# The bond's traffic crosses no spine, which finish_transfer would insist on.
stop_bond_transfer() {
	kill "$transfer_pid"
	wait "$transfer_pid" || fail "flows exited with status $?"
	disorder=$(($(fabric_disorder) - disorder_before))
	print_counters
}

# use_bond QDISC...: what queues the packets on each member.
use_bond() {
	local member lines=''

	[[ -e /sys/class/net/h90 ]] || fabric_add_bond 100
	for member in {h,p}90m{0,1}; do
		lines+="qdisc replace dev $member parent 1:1 $*"$'\n'
	done
	tc -batch - <<<"$lines"
}

start_bond_collision() {
	start_transfer "${COLLISION[@]}" --size 32K "${ENDLESS[@]}" "$@" "$BOND_PAIR"
}

stock_stays_on_one_member() {
	use_bond pfifo limit 1000
	unload_module
	start_bond_collision
	wait_for_paths 1 member_bytes
	expect "members in use" "$paths" -eq 1
	stop_bond_transfer
}

bond_spreads() {
	use_bond "$@"
	load_module
	start_bond_collision
	wait_for_paths 2 member_bytes
	stop_bond_transfer
	expect_disorder -eq 0
}

bond_survives() {
	use_bond "$@"
	load_module
	start_bond_collision --timeout 16 --retry 7
	wait_for_paths 2 member_bytes
	ip link set p90m0 down
	wait_for_paths 1 member_bytes
	# This waits for every QP's outstanding messages.
	stop_bond_transfer
	ip link set p90m0 up
}

link_local_keeps_order() {
	use_bond pfifo limit 1000
	tc -batch - <<-END
		qdisc replace dev h90m1 parent 1:1 netem delay 2ms
		qdisc replace dev p90m1 parent 1:1 netem delay 2ms
	END
	load_test_module test_move_every=5
	start_transfer "${SMALL[@]}" --op mixed --both-ways "${ENDLESS[@]}" \
		"$LINK_LOCAL_PAIR"
	WINDOW_BYTES=20000 wait_for_paths 2 member_bytes
	wait_until counter_reached moves_for_manual "$MOVES"
	stop_bond_transfer
	expect_disorder -eq 0
}

own_ce_is_no_congestion() {
	# Unshaped links mark nothing.
	build_fabric wide host_mbit=0 spine_mbit=0 delays_ms=0,2,4,6
	load_module
	transfer --qps 4 --op mixed --both-ways --size 16K --tclass 3 "$IPV4_PAIR"
	expect_zero_counters np_ecn_marked_roce_packets np_cnp_sent moves_for_cnp
	expect_disorder -eq 0
}

# On the fabric of the case before: a responder sends a whole READ at once, which
# would overflow a shaper.
big_read_keeps_order() {
	load_test_module test_move_every=1
	transfer --op read --size "$BIG_READ" --depth 1 --count 2 --timeout 22 "$IPV4_PAIR"
	expect_counter moves_for_manual -gt 0
	expect_disorder -eq 0
}

# add_moving_case WHAT FLOWS_OPTION...
add_moving_case() {
	add_case "moves keep the order of $1" \
		moves_keep_order "$MOVES" "${@:2}" "$IPV4_PAIR"
}

add_case "colliding READs move in order" colliding_reads_keep_order
add_case "$FENCED_MOVES fenced moves keep the order of READ data" \
	fenced_moves_keep_order "$IPV4_PAIR" "$FENCED_MOVES"
on_both_kernels add_case "fenced moves keep the order over IPv6" \
	fenced_moves_keep_order "$IPV6_PAIR" "$MOVES"
add_case "moves that skip the fence reorder" unfenced_moves_reorder

add_moving_case atomics --op atomic
add_moving_case "mixed traffic" --op mixed
on_both_kernels add_moving_case "two-way traffic" --op mixed --both-ways
on_both_kernels add_moving_case "SENDs to an SRQ" --op send --srq
add_moving_case "unsignalled WRITEs" --signal-every 4 --depth 8
add_case "moves keep the order of SENDs that wait for a receive" rnr_waits_keep_order
for size in 0 1; do
	add_moving_case "$size-byte messages" --op mixed --size "$size"
done
for mtu in 1024 4096; do
	for size in $((mtu - 1)) "$mtu" $((mtu + 1)); do
		add_moving_case "$size-byte messages at MTU $mtu" \
			--op mixed --mtu "$mtu" --size "$size"
	done
done

for local_mode in balance off; do
	for remote_mode in balance off; do
		add_case "$local_mode works with $remote_mode" \
			pairing_works "$local_mode" "$remote_mode"
	done
done
add_case "alone on the sender, the module moves colliding QPs" lone_sender_moves

# From here on, the cases change the fabric.
on_both_kernels add_case "moves keep the order on a VLAN" vlan_keeps_order
add_case "stock rxe keeps colliding QPs on one member of a bond" stock_stays_on_one_member
on_both_kernels add_case "colliding QPs spread over a bond of FIFOs" bond_spreads pfifo limit 1000
add_case "they survive the loss of a member" bond_survives pfifo limit 1000
add_case "colliding QPs spread over a bond of fair queues" bond_spreads fq nopacing flow_limit 10000
add_case "they survive the loss of such a member" bond_survives fq nopacing flow_limit 10000
add_case "moves keep the order over link-local IPv6" link_local_keeps_order
add_case "a sender's own CE causes no CNP" own_ce_is_no_congestion
add_case "moves keep the order of ${BIG_READ}iB READs" big_read_keeps_order
run_cases build_fabric wide delays_ms=0,2,4,6
