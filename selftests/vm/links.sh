#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Naming a bad link, and keeping the fault in sight until it is repaired.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"
# shellcheck source=scripts/break-paths.sh
. scripts/break-paths.sh

# start_load FABRIC_SETTING...
start_load() {
	build_fabric wide mbit=40 "$@"
	load_module
	start_transfer --qps 3 --size 16K --timeout 16 --no-verify --duration 10000 "$IPV4_PAIR"
	wait_until prints 'lqpn [0-9]' qp show link r1
}

# map_names [STATE HOP]: that link is listed first, and no other is accused.
map_names() {
	local status=0

	seqbalance -j path map link r0 >"$SCRATCH/map" || status=$?
	jq -c '.[0].links[]' "$SCRATCH/map"
	expect accused "$(jq -r '[.[0].links | to_entries[] |
		select(.value.state | IN("clear", "congested") | not) |
		"\(.key) \(.value.state) \(.value.hops[1])"] | join(",")' "$SCRATCH/map")" = "${1:+0 $*}"
	expect "exit status" "$status" -eq $(($# > 0))
}

# record PHASE: a scrape a second, which the alerts take for a scrape a minute.
record() {
	local i

	for i in {1..8}; do
		seqbalance metrics
		pause 1
	done >"$SCRATCH/$1.prom"
}

# alerts_on PHASE COUNT...: how many alerts on paths fire at the end of each recording.
alerts_on() {
	{
		echo "rule_files: [$PWD/etc/prometheus/seqbalance.rules.yml]"
		echo "tests:"
		while (($#)); do
			echo "- interval: 1m"
			echo "  input_series:"
			awk '!/^#/ { values[$1] = values[$1] " " $2 } END { for (name in values)
				printf "  - {series: \047%s\047, values: \047%s\047}\n", name,
					substr(values[name], 2) }' "$SCRATCH/$1.prom"
			echo "  promql_expr_test:"
			echo "  - expr: count(ALERTS{alertstate=\"firing\",device=\"r0\"}" \
				"unless on (alertname) ALERTS{alertname=\"SeqBalanceForcedMoves\"}) or vector(0)"
			echo "    eval_time: 7m"
			echo "    exp_samples: [{labels: '{}', value: $2}]"
			shift 2
		done
	} >"$SCRATCH/alerts.yml"
	promtool test rules "$SCRATCH/alerts.yml"
}

has_no_fault() {
	! prints 'warning: ports' status
}

dead_link_stays_in_sight() {
	build_fabric wide mbit=20
	load_module
	find_paths
	start_transfer --flow-label "$DEAD_LABEL" --size 4K --gap-us 10000 --timeout 16 \
		--duration 10000 "$IPV4_PAIR"
	wait_for_packets
	break_paths forward
	wait_until counter_reached moves_for_dead_path 1
	record broken
	prints 'warning: ports to 10.0.1.2.*: dead 1' status
	map_names dead "10.1.$forward_spine.2"
	repair_paths
	wait_until has_no_fault
	record repaired
	stop_transfer
	alerts_on broken 1 repaired 0
}

slow_link_is_named() {
	start_load spine_mbit=40,40,4,40
	map_names slow 10.1.2.2
	prints 'warning: ports to 10.0.1.2.*: slow 1' status
	stop_transfer
}

lossy_link_is_named_until_repaired() {
	start_load loss_percent=0,1,0,0
	map_names lossy 10.1.1.2
	[[ $(seqbalance metrics) == *'seqbalance_paths{device="r0",state="lossy"} 1'* ]]
	tc -n spine1 -batch - <<<$'qdisc del dev down0 root\nqdisc del dev down1 root'
	map_names
	has_no_fault
	stop_transfer
}

map_says_why_not() {
	build_fabric wide mbit=20
	load_module
	expect_failure seqbalance path map
	expect_text refusal "$(<"$SCRATCH/refusal")" 'no QP leads'
	seqbalance dev set r1 mode off
	start_transfer --size 4K --gap-us 10000 --duration 10000 "$IPV4_PAIR"
	wait_until prints 'lqpn [0-9]' qp show link r0
	expect_failure setpriv --reuid 1000 seqbalance path map link r0
	expect_text refusal "$(<"$SCRATCH/refusal")" CAP_NET_ADMIN
	expect_failure seqbalance path map link r0
	expect_text refusal "$(<"$SCRATCH/refusal")" 'echoes no probe'
	stop_transfer
}

add_case "a dead link is named, and alerts until it is repaired" dead_link_stays_in_sight
add_case "a slow link is named under load" slow_link_is_named
add_case "a lossy link is named under load, and none once it is repaired" \
	lossy_link_is_named_until_repaired
add_case "a map that cannot be made says why" map_says_why_not
run_cases
