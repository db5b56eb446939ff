#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Congestion control at a last hop, which no move can cure, and rate caps. The
# guest's clock counts instructions, so a cap's rate does not depend on the host.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

# Hosts 0 to 3 are on one leaf, and 4 on the other.
SENDERS=(10.0.{0..3}".2,10.0.4.2")
READERS=("10.0.4.2,10.0."{0..3}.2)
PAIR=${SENDERS[0]}
# Four such QPs have more under way than the last hop's buffer holds.
INCAST=(--size 32K --count 16 --depth 8 --timeout 16)

# incast FLOWS_ARGUMENT...: sets drops.
incast() {
	local before

	before=$(fabric_drops)
	transfer "${INCAST[@]}" "$@"
	drops=$(($(fabric_drops) - before))
}

overflows() {
	"$@"
	incast "${SENDERS[@]}"
	expect drops "$drops" -gt 0
}

shares_without_loss() {
	incast "$@"
	expect drops "$drops" -eq 0
	expect_disorder -eq 0
}

# Each QP first times the empty path. Then they join one after another. In about
# one run in 200 a QP misjudges its link and gets ahead, so take the median.
shares_evenly() {
	local i percents=()

	for i in 0 1 2 3; do
		echo "$((i * 10000)) ${SENDERS[i]/,/ } 1"
	done >"$SCRATCH/schedule"
	for i in 0 1 2 3; do
		echo "$((40000 + i * 2000)) ${SENDERS[i]/,/ } 1000000"
	done >>"$SCRATCH/schedule"
	for i in 0 1 2; do
		load_module
		transfer --schedule "$SCRATCH/schedule"
		percents+=("$(jq '.fct_us[4:] | 100 * min / max | ceil' "$SCRATCH/report.json")")
	done
	echo "the quickest's time, in percent of the slowest's: ${percents[*]}"
	expect median "$(jq -s 'sort[1]' <<<"${percents[*]}")" -gt 75
}

writes_share() {
	load_module
	shares_without_loss "${SENDERS[@]}"
}

reads_share() {
	load_module
	shares_without_loss --op read "${READERS[@]}"
}

stock_receiver() {
	load_module
	seqbalance dev set r4 mode off
	shares_without_loss "${SENDERS[@]}"
	expect_zero_counters np_cnp_sent echoes_received
}

# keeps_to MBIT FLOWS_ARGUMENT...
keeps_to() {
	transfer --size 16K --timeout 14 "${@:2}"
	expect_report ".qps[0].mbit_s | . > 0.9 * $1 and . < 1.1 * $1" = true
	expect_disorder -eq 0
	expect_zero_counters holds_expired probes_sent
}

cap_holds() {
	load_module rate_cap_mbit="$1"
	keeps_to "$@" "$PAIR"
}

rule_caps_its_own() {
	load_module
	seqbalance apply /dev/stdin <<<'rule dst 10.0.4.2 rate_cap_mbit 10'
	keeps_to 10 --count 32 "$PAIR" 10.0.1.2,10.0.2.2
	expect_report '.qps[1].mbit_s > 20' = true
}

# shows_rate LOW_KBIT HIGH_KBIT
shows_rate() {
	pause 0.3
	[[ $(seqbalance -j qp show link r0) =~ \"rate_kbit\":([0-9]+) ]] &&
		((BASH_REMATCH[1] >= $1 && BASH_REMATCH[1] <= $2))
}

# A rate covers a quarter of a second, so one reading can catch a pause.
prints_rate_near_4_mbit() {
	[[ $(seqbalance qp show link r0) == *' rate '[34].?'Mbit/s window '[0-9]* ]]
}

one_qp_is_capped() {
	local qp

	load_module rate_cap_mbit=4
	start_transfer --size 16K --duration 10000 "$PAIR"
	wait_until shows_rate 3600 4400
	qp=(link r0 lqpn "$(jq '.qps[0].qpn' "$SCRATCH/ready.json")")
	wait_until prints_rate_near_4_mbit

	expect_failure seqbalance qp set "${qp[@]}" rate_cap_mbit 1000001
	[[ $(seqbalance qp set "${qp[@]}" rate_cap_mbit 8) == *' rate_cap_mbit 8 '* ]]
	[[ $(seqbalance qp set "${qp[@]}" cnp_dscp 1) == *' rate_cap_mbit 8 '* ]]
	wait_until shows_rate 7200 8800
	[[ $(seqbalance qp set "${qp[@]}") == *' rate_cap_mbit 4 '* ]]
	wait_until shows_rate 3600 4400
	stop_transfer
	expect_disorder -eq 0
}

# With the old MTU, each READ would seem to repeat part of the one before.
cap_follows_a_new_mtu() {
	load_module rate_cap_mbit=4
	start_transfer --op read --size 16K --count 64 --depth 1 --mtu 1024 \
		--reconnect-mtu 4096 "$PAIR"
	wait_until shows_rate 3600 4400
	kill -USR2 "$transfer_pid"
	finish_transfer
	expect_report '.qps[0].mbit_s | . > 3.6 and . < 4.4' = true
}

# Caps come first, because a switch's marks outlast its queue.
add_case "a cap holds for WRITEs" cap_holds 20 --count 32
add_case "a cap holds for READs" cap_holds 20 --count 32 --op read
add_case "the lowest cap causes no timeout" cap_holds 1 --count 8
add_case "a rule caps only the QPs that it matches" rule_caps_its_own
add_case "one QP takes a cap of its own, and shows its rate" one_qp_is_capped
add_case "a cap holds after a RESET to the same peer with another MTU" \
	cap_follows_a_new_mtu
add_case "stock rxe overflows a last hop" overflows unload_module
add_case "so does the module with congestion control off" \
	overflows load_module congestion_control=off
add_case "with it on, WRITEs share the hop and lose nothing" writes_share
add_case "so do READs" reads_share
add_case "so do WRITEs to a stock peer" stock_receiver
add_case "the shares are even" shares_evenly
run_cases fabric_up permutation spines=1 spine_mbit=400 buffer_kb=400
