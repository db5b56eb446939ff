#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Spines that lose every packet, and fabrics where no move can help.
# The limits on time are on the instruction-counted clock.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=scripts/break-paths.sh
. "$TEST_DIR/../../scripts/break-paths.sh"

# A short last packet gets through where only large ones are lost.
ONE_QP=(--flow-label "$DEAD_LABEL" --size 32832)
# Or READ data that is lost might leave by choice.
ESCAPES_ONLY=(eagerness=never)
FLAPS=$((${LAB_LONG:-0} ? 10 : 2))

# A host no faster than a spine has no other reason to move.
quiet_fabric() {
	build_fabric wide host_mbit=25 spine_mbit=25
}

stock_qp_dies() {
	local fault

	find_paths
	unload_module
	for fault in forward return both large; do
		break_paths "$fault"
		expect_failure flows "${ONE_QP[@]}" --timeout 12 --retry 2 "$IPV4_PAIR" >/dev/null
		grep -i retry "$SCRATCH/refusal"
		repair_paths
	done
}

expect_escape() {
	repair_paths
	expect_counter moves_for_dead_path -gt 0
}

# survives_death FAULT OP: checks find a path that was in use dead, long before
# the timeout of 69 s.
survives_death() {
	find_paths
	load_module "${ESCAPES_ONLY[@]}"
	start_transfer "${ONE_QP[@]}" --op "$2" --timeout 24 --duration 10000 "$IPV4_PAIR"
	wait_for_packets
	break_paths "$1"
	wait_until counter_reached moves_forced 1
	stop_transfer
	expect_escape
	expect_counter moves_forced -le 2
	expect "longest stall in ms" "$(number_in report.json max_stall_ms)" -lt 30000
}

# With the defaults, an escape or a move by choice may come first.
reads_on_past_lost_data() {
	local seed

	find_paths
	for ((seed = SEED; seed < SEED + 4; seed++)); do
		load_module seed="$seed"
		start_transfer "${ONE_QP[@]}" --op read --count 48 --timeout 24 "$IPV4_PAIR"
		wait_for_packets 0
		break_paths large
		finish_transfer
		repair_paths
		expect "longest stall in ms" "$(number_in report.json max_stall_ms)" -lt 30000
	done
}

# survives_dead_start FAULT OP [COMMAND...]: nothing is known of the path, so
# each verdict takes one of the QP's timeouts. Stock rxe would use up all.
survives_dead_start() {
	find_paths
	load_module "${ESCAPES_ONLY[@]}"
	"${@:3}"
	break_paths "$1"
	transfer "${ONE_QP[@]}" --op "$2" --count 4 --timeout 15 "$IPV4_PAIR"
	expect_escape
}

peer_echoes() {
	[[ $(seqbalance -j path show link r0) == *'"feedback":"echo"'* ]]
}

# The peer has echoed checks for a first QP.
outlives_peers_module() {
	survives_dead_start forward write
	peer_echoes
	seqbalance dev set r1 mode off
	break_paths forward
	transfer "${ONE_QP[@]}" --count 4 --timeout 15 "$IPV4_PAIR"
	repair_paths
	expect_counter moves_forced -ge 2
}

# The requester tries ports from its own range, which the responder's lacks.
responses_stay_in_range() {
	local port

	find_paths
	load_module
	seqbalance dev set r1 port_range 2000-2999
	start_transfer "${ONE_QP[@]}" --duration 10000 "$IPV4_PAIR"
	wait_for_packets
	break_paths return
	wait_until counter_reached moves_forced 1
	stop_transfer
	expect_escape
	port=$(seqbalance -j qp history | jq 'map(select(.responses))[0].sport')
	expect "the responses' port" $((port / 1000)) -eq 2
}

fault_is_reported() {
	local tuple="udp src 10.0.0.2 sport $DEAD_PORT dst 10.0.1.2 dport 4791"

	dmesg --clear
	survives_dead_start forward write
	dmesg | grep "seqbalance: r0: dead path: $tuple"
	seqbalance -j qp history | jq -e --argjson port "$DEAD_PORT" '.[0] |
		.event_type == "moved-forced" and .reason == "dead-path" and
		.old_sport == $port and .src == "10.0.0.2" and .dst == "10.0.1.2"'
	seqbalance path show | grep "$DEAD_PORT.*dead"
}

time_to_fail() {
	expect_failure flows "${ONE_QP[@]}" --count 4 --timeout 15 --retry 4 "$IPV4_PAIR" \
		>"$SCRATCH/report.json"
	number_in report.json max_stall_ms
}

error_comes_no_later() {
	local spine stock module

	for spine in 0 1 2 3; do
		drop_towards 1 "$spine"
	done
	unload_module
	stock=$(time_to_fail)
	load_module
	module=$(time_to_fail)
	repair_spines 0 1 2 3
	# rxe's timer runs on ticks, but the slack is less than one timeout of 134 ms.
	expect "ms to the error" "$module" -le $((stock + 60))
}

spine_has_carried() {
	local bytes

	read -r bytes <"$spine_counter"
	((bytes >= $1))
}

# An outage that ends before the first check is a plain loss, left to rxe's timer.
# But no QP need escape: it may just have left, to try another port.
flap_spine() {
	local escapes tenths

	read -r escapes <"$MODULE_DIR/counters/moves_forced"
	drop_towards 1 1
	for ((tenths = 0; tenths < 15; tenths++)); do
		((tenths < 6)) || ! counter_reached moves_forced $((escapes + 1)) || break
		pause 0.1
	done
	repair_spines 1
}

# Two QPs on two spines: when one spine dies, the other is congested.
repaired_spine_is_used_again() {
	local flap spine_counter=$SCRATCH/spine1/class/net/down0/statistics/rx_bytes

	build_fabric wide host_mbit=100 spine_mbit=25 spines=2
	mkdir -p "$SCRATCH/spine1"
	nsenter --net=/run/netns/spine1 mount -t sysfs sysfs "$SCRATCH/spine1"
	load_module
	start_transfer --qps 2 --flow-label 1 --duration 600 "$IPV4_PAIR"
	for ((flap = 0; flap <= FLAPS; flap++)); do
		# Far more than probes account for.
		wait_until spine_has_carried $(($(<"$spine_counter") + 300000))
		((flap < FLAPS)) || break
		flap_spine
	done
	stop_transfer
	umount "$SCRATCH/spine1"
	expect "longest stall in ms" "$(number_in report.json max_stall_ms)" -lt 2000
}

says_no_better_path() {
	seqbalance -j qp show link r0 | grep -Eq 'no-better-path|own-queue'
}

# On the fabric of the case before.
backs_off_under_l3_hash() {
	ip netns exec leaf0 sysctl -q net.ipv4.fib_multipath_hash_policy=0
	load_module
	start_transfer --qps 4 --duration 10000 "$IPV4_PAIR"
	wait_until counter_reached moves_suppressed 1
	wait_until says_no_better_path
	stop_transfer
	expect_disorder -eq 0
}

add_case "stock rxe loses the QP" stock_qp_dies
for op in write read; do
	for fault in forward return both large; do
		add_case "${op^^} survives a loss of packets: $fault" survives_death "$fault" "$op"
	done
	on_both_kernels add_case "${op^^} survives a dead first path" survives_dead_start both "$op"
	add_case "${op^^} survives a first path that drops large packets" survives_dead_start large "$op"
done
add_case "a QP escapes although its peer is stock" \
	survives_dead_start forward write seqbalance dev set r1 mode off
add_case "so it does once its peer has been backed out" outlives_peers_module
add_case "responses escape within their own host's range" responses_stay_in_range
add_case "READs outlive a loss of large packets with the defaults too" reads_on_past_lost_data
add_case "a log line, an event and the table name the dead path" fault_is_reported
add_case "with every path dead the error comes no later" error_comes_no_later
add_case "a repaired spine is used again, flap after flap" repaired_spine_is_used_again
add_case "under an L3-only hash it backs off, and says why" backs_off_under_l3_hash
run_cases quiet_fabric
