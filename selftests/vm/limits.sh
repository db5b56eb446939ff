#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What a QP says that it is limited by, and the metrics of its traffic.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

# is_limited_by LIMIT 'FABRIC_SETTINGS' 'MODULE_PARAMETERS' FLOWS_ARGUMENT...
is_limited_by() {
	local i

	# shellcheck disable=SC2086
	build_fabric wide spines=1 $2 && load_module $3
	start_transfer --duration 10000 --no-verify "${@:4}" "$IPV4_PAIR"
	wait_until test -s "$SCRATCH/ready.json"
	pause 1
	for i in 1 2 3; do
		pause 0.3
		shown=$(seqbalance -s qp show link r0)
		expect_text "reading $i" "$shown" "limited_by $1: "
	done
	stop_transfer
}

slow_path_is_not_clear() {
	is_limited_by path spine_mbit=10 '' --size 16K
	[[ $shown != *'status clear'* ]] || fail "$shown"
	expect_text QP "$shown" ' retransmissions 0 '
}

loss_is_not_clear() {
	is_limited_by loss 'mbit=20 loss_percent=2' '' --size 16K --timeout 14
	[[ $shown != *'status clear'* ]] || fail "$shown"
	expect_text QP "$shown" ' retransmissions [1-9]'
}

# metric NAME: r0's, as a whole number of thousandths.
metric() {
	awk -v name="seqbalance_$1{device=\"r0\"}" '$1 == name { printf "%.0f\n", $2 * 1000 }' \
		"$SCRATCH/metrics"
}

metrics_match_the_traffic() {
	local busy_ms name

	build_fabric wide spines=1 spine_mbit=10 delays_ms=2
	load_module
	transfer --size 64K --count 32 "$IPV4_PAIR"
	seqbalance metrics >"$SCRATCH/metrics"
	expect "bytes with headers, in percent" \
		"$(($(metric tx_bytes_total) / 10 / (32 * 65536)))" -eq 101
	# 2 MiB take 1.7 s.
	busy_ms=$(metric busy_seconds_total)
	expect "busy time" "$((busy_ms > 1600 && busy_ms < 1900))" = 1
	expect "congested time" "$(metric congested_seconds_total)" -gt $((busy_ms * 3 / 4))
	expect "held time" "$(metric held_seconds_total)" -gt $((busy_ms / 2))
	expect "mean round trip, in ms" \
		"$((1000 * $(metric rtt_sum_seconds_total) / $(metric rtt_samples_total)))" -ge 4
	grep -o 'seqbalance_[a-z_]*' etc/grafana/seqbalance.json | sort -u | while read -r name; do
		grep -q "^${name}[ {]" "$SCRATCH/metrics" || fail "the dashboard's $name is no metric"
	done
	[[ $(seqbalance status) != *warning* ]] || fail "$(seqbalance status)"
	expect_failure seqbalance qp show link r0 lqpn 999999
}

add_case "a slow spine is the path" slow_path_is_not_clear
add_case "2% loss is loss" loss_is_not_clear
add_case "a cap is the cap" is_limited_by cap '' rate_cap_mbit=5 --size 16K
add_case "a full link is the host's" is_limited_by host-link host_mbit=10 '' --size 16K
add_case "a long path is the window" is_limited_by window 'mbit=400 cpu_speed=1 delays_ms=40' '' \
	--size 256K
add_case "pauses are the application" is_limited_by application '' '' --size 4K --gap-us 20000
add_case "late receives are the peer" is_limited_by peer '' '' --op send --size 4K \
	--recv-delay-ms 200
add_case "metrics match the traffic, and nothing warns" metrics_match_the_traffic
run_cases
