#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The module comes and goes under traffic, and QPs, links and rxe itself go
# away under the module while it holds their packets.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

CYCLES=2 DRAINING_QPS=3
# More would leave a debug kernel no time for anything else.
[[ $LAB_GUEST != debug ]] || DRAINING_QPS=2
[[ ${LAB_LONG-} != 1 ]] || CYCLES=100
# Flow label 1's.
HOME_PORT=49153
# Hosts 0 and 1 are on one leaf, 2 and 3 on the other.
PAIR=10.0.0.2,10.0.2.2 OTHER_PAIR=10.0.1.2,10.0.3.2

on_stock=0

# more_moves COUNTER N
more_moves() {
	local before

	if ((on_stock)); then
		pause 0.3
		return
	fi
	read -r before <"$MODULE_DIR/counters/$1"
	wait_until counter_reached "$1" $((before + $2))
}

# one_round NUMBER LOAD_COMMAND...
one_round() {
	local modes=(off observe)

	"${@:2}"
	more_moves moves_drained 2
	set_parameter mode "${modes[$1 % 2]}"
	wait_until counter_reached moves_for_restore 1
	set_parameter mode balance
	# The senders of the WRITEs and of the READ data.
	wait_until is_away r0
	wait_until is_away r3
	unload_module
}

# is_away DEVICE: has one of its QPs left the home port?
is_away() {
	local qps

	pause 0.05
	qps=$(seqbalance -j qp show link "$1")
	[[ ${qps//\"sport\":$HOME_PORT/} == *'"sport":'* ]]
}

# expect_home_port LEAF HOST
expect_home_port() {
	local leaf=(nsenter --net="/run/netns/leaf$1")

	"${leaf[@]}" nft "table ip ports {
		chain in {
			type filter hook prerouting priority filter
			iifname p$2 udp sport $HOME_PORT counter accept comment home
			iifname p$2 udp dport 4791 counter comment away
		}
	}"
	wait_until saw_home_port "${leaf[@]}"
	[[ $rules == *'packets 0 bytes 0 comment "away"'* ]] || fail "$rules"
}

saw_home_port() {
	pause 0.1
	rules=$("$@" nft list ruleset)
	[[ $rules != *'packets 0 bytes 0 accept'* ]]
}

# cycle LOAD_COMMAND...: under WRITEs and READs with the options in "traffic".
cycle() {
	local reader round

	traffic+=(--flow-label 1 --duration 10000)
	# While the guest waits for a file, its clock and the traffic race ahead.
	"$@"
	seqbalance -j qp show >/dev/null
	nft list ruleset
	unload_module
	start_transfer "${traffic[@]}" "$PAIR"
	flows "${traffic[@]}" --op read "$OTHER_PAIR" >/dev/null &
	reader=$!
	for ((round = 1; round <= CYCLES; round++)); do
		one_round "$round" "$@"
	done
	expect_home_port 0 0
	expect_home_port 1 3
	kill "$reader"
	wait "$reader"
	stop_transfer
	expect_disorder -eq 0
	expect_drained
}

cycles_with_forced_moves() {
	local traffic=(--qps 2 --mtu 256 --size 1K --depth 2)

	build_fabric wide hosts=2 host_mbit=0 spine_mbit=0 delays_ms=4,8,12,16
	cycle load_test_module test_move_every=8
}

cycles_under_congestion() {
	local traffic=(--qps 4 --size 8K --depth 4)

	build_fabric wide hosts=2 host_mbit=40 spine_mbit=10 delays_ms=0,2,4,6
	cycle load_module
}

is_holding() {
	local pattern='"status":"draining"[^}]*"held":[1-9]'

	[[ $(seqbalance -j qp show) =~ $pattern ]]
}

# mid_drain FLOWS_ARGUMENT...: each drain takes a round trip of 100 ms and the
# next begins at once, so some QP is holding packets whenever the fault comes.
mid_drain() {
	((on_stock)) || [[ -d $MODULE_DIR ]] || load_test_module test_move_every=3
	start_transfer --qps "$DRAINING_QPS" --op mixed --both-ways --mtu 256 --size 1K \
		--duration 10000 "$@"
	wait_until test -s "$SCRATCH/ready.json"
	more_moves moves_drained 6
	((on_stock)) || wait_until is_holding
}

kill_transfer() {
	kill -KILL "$transfer_pid" 2>/dev/null || true
	wait "$transfer_pid" 2>/dev/null || true
}

no_qps() {
	pause 0.5
	[[ $(seqbalance -j dev show) != *'"qps":'[1-9]* &&
		$(seqbalance -j qp show) != *rqpn* ]]
}

# Unloading makes the slab allocator warn of any QP that has leaked.
expect_all_freed() {
	((on_stock)) || wait_until no_qps
	unload_module
}

# add_device HOST
add_device() {
	rdma link add "r$1" type rxe netdev "h$1"
	wait_until fabric_gid_index "$1" &>/dev/null
}

renew_device() {
	rdma link delete "r$1"
	add_device "$1"
}

killed() {
	unload_module
	build_fabric bare hosts=2 delays_ms=50
	mid_drain "$PAIR"
	kill_transfer
	expect_all_freed
}

destroyed() {
	mid_drain "$PAIR"
	kill -USR1 "$transfer_pid"
	wait "$transfer_pid"
	expect_all_freed
}

is_reconnected() {
	[[ $(<"$SCRATCH/ready.json") == *10.0.3.2* ]]
}

reconnected() {
	mid_drain --reconnect 10.0.3.2 "$PAIR"
	kill -USR2 "$transfer_pid"
	wait_until is_reconnected
	disorder_before=$(fabric_disorder)
	more_moves moves_drained 12
	stop_transfer
	expect_disorder -eq 0
	expect_all_freed
}

qpn_reused() {
	local qpn

	renew_device 2
	mid_drain "$PAIR"
	qpn=$(number_in ready.json remote_qpn)
	kill_transfer
	renew_device 2
	# rxe would take what is still on the wire for the new QPs'.
	pause 0.3
	mid_drain "$PAIR"
	expect QPN "$(number_in ready.json remote_qpn)" -eq "$qpn"
	stop_transfer
	expect_disorder -eq 0
	expect_all_freed
}

tracks_two_qps() {
	pause 0.05
	[[ $(seqbalance -j dev show r0) == *'"qps":2'* ]]
}

# A drain ends only for a QP that hears its ACKs.
remote_number_shared() {
	local stale

	load_test_module test_move_every=3
	start_transfer --mtu 256 --size 1K --duration 10000 "$PAIR"
	wait_until counter_reached moves_drained 1
	flows --remote-qpn "$(number_in ready.json remote_qpn)" --psn $((0xf00000)) --size 8 --count 1 \
		"$PAIR" &>/dev/null &
	stale=$!
	wait_until tracks_two_qps
	more_moves moves_drained 4
	kill -KILL "$stale"
	more_moves moves_drained 4
	stop_transfer
	expect_all_freed
}

allocations_fail() {
	mid_drain "$PAIR"
	set_parameter test_fail_percent 50
	wait_until counter_reached control_send_errors 3
	set_parameter test_fail_percent 100
	flows --qps 2 --count 1 --size 1K "$OTHER_PAIR" >/dev/null
	expect_counter bypassed_packets -gt 0
	set_parameter test_fail_percent 50
	flows --qps 8 --count 2 --size 1K "$OTHER_PAIR" >/dev/null
	set_parameter test_fail_percent 0
	more_moves moves_drained 6
	stop_transfer
	expect_disorder -eq 0
	expect_all_freed
}

device_deleted() {
	local deleter

	mid_drain "$PAIR"
	# This cannot finish until the application has closed the device.
	rdma link delete r0 &
	deleter=$!
	pause 0.5
	kill_transfer
	wait "$deleter"
	expect_all_freed
	add_device 0
}

link_down() {
	mid_drain "$OTHER_PAIR"
	ip link set h1 down
	pause 0.5
	kill_transfer
	expect_all_freed
}

# An open device pins rxe, so the application has to die first.
rxe_unloaded() {
	mid_drain "$PAIR"
	kill_transfer
	wait_until rmmod rdma_rxe
	expect_all_freed
}

# Tells a fault of rxe's own from one of ours.
same_faults_on_stock() {
	local on_stock=1 fault

	for fault in killed destroyed reconnected qpn_reused device_deleted \
		link_down rxe_unloaded; do
		"$fault"
	done
}

on_both_kernels add_case "$CYCLES rounds of load, mode changes and unload keep the order" \
	cycles_with_forced_moves
# A debug kernel is too slow to congest anything.
[[ $LAB_GUEST == debug ]] ||
	add_case "so they do under congestion" cycles_under_congestion
# The first of these builds their fabric, and the last two break it.
on_both_kernels add_case "kill -9 in mid-drain" killed
on_both_kernels add_case "QPs are destroyed in mid-drain" destroyed
on_both_kernels add_case "QPs are reset in mid-drain and connected to another peer" reconnected
on_both_kernels add_case "the numbers of QPs that died in mid-drain are reused" qpn_reused
on_both_kernels add_case "a second QP to the same remote number takes nothing from the first" remote_number_shared
add_case "allocations fail in mid-drain" allocations_fail
on_both_kernels add_case "the rxe device is deleted in mid-drain" device_deleted
add_case "the link goes down in mid-drain" link_down
on_both_kernels add_case "rxe is unloaded after its QPs died in mid-drain" rxe_unloaded
add_long_case "stock rxe comes through the same faults" same_faults_on_stock
run_cases true
