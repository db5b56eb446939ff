#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Paths that lose nothing, and must not be taken for dead.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=scripts/break-paths.sh
. "$TEST_DIR/../../scripts/break-paths.sh"

ONE_QP=(--flow-label "$DEAD_LABEL" --op mixed --size 32K)
STARTS=$((${LAB_LONG:-0} ? 8 : 2))

# delay_towards HOST MS SPINE...: a longer delay lets no packet pass another.
delay_towards() {
	local spine

	for spine in "${@:3}"; do
		tc -n "spine$spine" qdisc replace dev "down$1" root netem delay "$2ms" limit 100000
	done
}

# Nothing but a dead path can move its QPs.
quiet_fabric() {
	local spine

	# This takes away the delays of the case before.
	for spine in 0 1 2 3; do
		tc -n "spine$spine" -batch - <<-END
			qdisc replace dev down0 root pfifo
			qdisc replace dev down1 root pfifo
		END
	done
	find_paths
	load_module eagerness=never
}

delay_own_spines() {
	delay_towards 1 "$1" "$forward_spine"
	delay_towards 0 "$1" "$return_spine"
}

# The QP's own come last: while it is silent, the clock leaps between commands.
delay_all_spines() {
	local spines='0 1 2 3'

	# shellcheck disable=SC2086
	delay_towards 1 "$1" ${spines/$forward_spine/}
	# shellcheck disable=SC2086
	delay_towards 0 "$1" ${spines/$return_spine/}
	delay_own_spines "$1"
}

back_out_peer() {
	seqbalance dev set r1 mode off
}

# meets_delay SETUP DELAY_COMMAND...
meets_delay() {
	quiet_fabric
	"$1"
	start_transfer "${ONE_QP[@]}" --duration 10000 "$IPV4_PAIR"
	wait_for_packets
	"${@:2}"
	wait_for_packets
	stop_transfer
	expect_zero_counters moves_forced
	expect_disorder -eq 0
}

starts_on_a_long_path() {
	quiet_fabric
	delay_own_spines 600
	transfer "${ONE_QP[@]}" --count 4 "$IPV4_PAIR"
	expect_zero_counters moves_forced
	expect_disorder -eq 0
}

is_on_port() {
	pause 0.1
	[[ $(seqbalance -j qp show link "$1") == *"\"$2\":50000"* ]]
}

# A drain takes longer than any hold may while the module stays.
unloads_on_a_long_path() {
	local qpn

	quiet_fabric
	start_transfer --flow-label "$DEAD_LABEL" --op mixed --size 32K --duration 10000 "$IPV4_PAIR"
	wait_for_packets
	qpn=$(number_in ready.json qpn)
	seqbalance qp pin link r0 lqpn "$qpn" sport 50000
	seqbalance qp pin link r1 lqpn "$qpn" sport 50000
	wait_until is_on_port r0 sport
	wait_until is_on_port r1 response_sport
	delay_all_spines 300
	wait_for_packets
	dmesg --clear
	unload_module
	stop_transfer
	expect_disorder -eq 0
	expect_drained
}

# No host can tell this from a dead path. The old responses arrive within later
# READs, and rxe must not see them.
wrong_verdict() {
	quiet_fabric
	start_transfer "${ONE_QP[@]}" --size 128K --timeout 24 --duration 10000 "$IPV4_PAIR"
	wait_for_packets
	delay_towards 0 6000 "$return_spine"
	wait_until counter_reached moves_forced 1
	pause 6
	stop_transfer
	expect_counter stragglers_dropped -gt 0
}

# A duplicate request draws such an ACK. On stock rxe a READ then has a hole.
old_acks_within_reads() {
	local qpn

	quiet_fabric
	start_transfer --op read --size 1M --duration 10000 "$IPV4_PAIR"
	wait_for_packets 0
	qpn=$(number_in ready.json qpn)
	nsenter --net=/run/netns/leaf0 forge flood ack 10.0.1.2 10.0.0.2 "$qpn" "$DEAD_PORT" 50
	stop_transfer
	expect_counter stragglers_dropped -gt 0
}

# Excluded QPs play stock senders, and build 300 ms of queue within 100 ms.
sudden_congestion() {
	build_fabric wide host_mbit=100 spine_mbit=25 spines=2
	load_module
	seqbalance apply <(echo 'rule dscp 10 exclude')
	start_transfer --qps 4 --flow-label 1 --size 16K --op mixed --duration 10000 "$IPV4_PAIR"
	wait_for_packets
	flows --qps 2 --flow-label 1 --tclass 42 --depth 7 --count 14 --both-ways "$IPV4_PAIR" >/dev/null
	stop_transfer
	expect "drops" "$(fabric_drops)" -eq 0
	expect_zero_counters moves_forced
}

long_reads() {
	build_fabric wide spines=2
	load_module
	transfer --qps 2 --flow-label 1 --op read --size 1536K --count 2 "$IPV4_PAIR"
	expect_zero_counters moves_forced
	expect_disorder -eq 0
}

# The first ACK is quick, and then everybody's first window meets at the spine.
colliding_start() {
	local seed

	build_fabric permutation host_mbit=25 spine_mbit=25
	for ((seed = SEED; seed < SEED + STARTS; seed++)); do
		load_module seed="$seed"
		transfer --seed "$seed" --size 768K --count 1 10.0.0.2,10.0.4.2 \
			10.0.1.2,10.0.5.2 10.0.2.2,10.0.6.2 10.0.3.2,10.0.7.2
		expect_zero_counters moves_forced
	done
}

# rnr_waits SETUP: the wait is many times the QP's timeout.
rnr_waits() {
	quiet_fabric
	"$1"
	transfer --op send --size 4K --count 2 --depth 1 --recv-delay-ms 900 --timeout 14 "$IPV4_PAIR"
	expect_zero_counters moves_forced
}

add_case "200 ms more on a QP's own spines force no move" meets_delay true delay_own_spines 200
add_case "nor do 400 ms on all spines" meets_delay true delay_all_spines 400
add_case "nor do they with a stock peer" meets_delay back_out_peer delay_all_spines 400
add_case "nor does a first path of 600 ms" starts_on_a_long_path
add_case "nor does an RNR wait" rnr_waits true
add_case "nor does one with a stock peer" rnr_waits back_out_peer
add_case "streams drain home over a round trip of 600 ms" unloads_on_a_long_path
add_case "after a wrong verdict, stragglers are dropped and READs are whole" wrong_verdict
add_case "an old ACK within READ data is dropped" old_acks_within_reads
# Each of these builds a fabric of its own.
add_case "sudden congestion forces no move" sudden_congestion
add_case "nor do long READs" long_reads
add_case "nor does a colliding start on slow links" colliding_start
run_cases build_fabric wide host_mbit=25 spine_mbit=25
