#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# kernels: 6.12
#
# Lanes spread a QP over the paths, and a QP that can have none says why.

# shellcheck source=selftests/vm/shaper_lib.sh
. "${0%/*}/shaper_lib.sh"

WORK=(--size 512K --count 32 --depth 2)
LITTLE_WORK=(--size 512K --count 4 --depth 2)

# transfer_on_lanes FLOWS-ARGUMENT...: leaves the shim's lines in $SCRATCH/said.
transfer_on_lanes() {
	# start_transfer calls this.
	# shellcheck disable=SC2317
	flows() {
		LD_PRELOAD=$PWD/build/seeded.so \
			exec seqbalance run --split 4 --report -- flows "$@" 2>"$SCRATCH/said"
	}
	transfer "$@"
	cat "$SCRATCH/said"
}

split_transfer() {
	transfer_on_lanes "$@"
	expect_disorder -eq 0
}

# spreads FLOWS-ARGUMENT...
spreads() {
	split_transfer "${WORK[@]}" "$@"
	expect_spines 10 -ge 2
	expect_lines ': lane .* bytes [1-9]' -eq 4
	expect_lines 'go unsplit' -eq 0
}

# READ data leaves the second leaf.
spreads_reads() {
	local before after spine used=0

	read -ra before <<<"$(fabric_spine_bytes 1)"
	split_transfer "${WORK[@]}" --op read "$IPV4_PAIR"
	read -ra after <<<"$(fabric_spine_bytes 1)"
	for spine in 0 1 2 3; do
		((after[spine] - before[spine] < 1 << 20)) || used=$((used + 1))
	done
	expect "spines in use" "$used" -ge 2
}

keeps_short_requests_whole() {
	split_transfer --size 64K --count 64 "$IPV4_PAIR"
	expect_lines 'split 0 of' -eq 1
}

goes_whole_on_a_long_path() {
	build_fabric wide delays_ms=20
	split_transfer --size 256K --count 32 --depth 4 "$IPV4_PAIR"
	expect_lines 'split 0 of' -eq 1
	expect_lines 'went whole: requests that would have been no faster' -eq 1
}

spares_the_slow_spine() {
	build_fabric wide spine_mbit=100,10 spines=2
	split_transfer "${WORK[@]}" "$IPV4_PAIR"
	expect "percent on the slow spine" "${spine_percents[1]}" -le 25
}

# No data goes there, so none has to be sent again.
avoids_a_dead_spine() {
	build_fabric wide
	keep_home_on_spine_0
	drop_towards 1 1 'udp dport 4791 ip length > 1000'
	transfer_on_lanes "${WORK[@]}" --flow-label "$DEAD_LABEL" "$IPV4_PAIR"
	expect "percent on the dead spine" "${spine_percents[1]}" -le 1
	expect_spines 10 -ge 2
	expect_lines 'go unsplit\|timed out' -eq 0
}

has_received() {
	(($(<"/sys/class/net/h$1/statistics/rx_bytes") >= $2))
}

# outlives_its_lanes OP RETRIES HOST [NFT-MATCH]: only the QP's own port keeps a path
# to that host. The shim would give the second end of the pair another label.
outlives_its_lanes() {
	local spine breaker receiver=1 before

	[[ $1 != read ]] || receiver=0
	before=$(</sys/class/net/h$receiver/statistics/rx_bytes)
	{
		wait_until has_received "$receiver" $((before + 4000000))
		for spine in 0 1 2 3; do
			drop_towards "$3" "$spine" "udp dport 4791 udp sport != $DEAD_PORT ${4-}"
		done
	} &
	breaker=$!
	SEQBALANCE_MODE=off transfer_on_lanes "${WORK[@]}" --count 64 --op "$1" --retry "$2" \
		--flow-label "$DEAD_LABEL" --timeout 15 "$IPV4_PAIR"
	wait "$breaker"
	repair_spines 0 1 2 3
	expect_lines 'has timed out' -eq 1
	expect_lines 'were sent again' -eq 1
}

leaves_moving_to_the_module() {
	load_module
	split_transfer "${WORK[@]}" "$IPV4_PAIR"
	expect_lines 'new_labels 0$' -eq 4
	expect_spines 10 -ge 2
	unload_module
}

shows_lanes() {
	local pid

	load_module
	seqbalance run --split 3 -- flows "${LITTLE_WORK[@]}" --linger "$IPV4_PAIR" \
		>"$SCRATCH/lingering" &
	pid=$!
	wait_until test -s "$SCRATCH/lingering"
	seqbalance -j qp show link r0 >"$SCRATCH/report.json"
	# shellcheck disable=SC2016
	expect_report '(.[] | select(.lane_of | not).lqpn) as $qp |
		map(select(.lane_of == $qp and .tx_bytes > 100000)) | length' -eq 3
	kill "$pid"
	wait "$pid"
	unload_module
}

# goes_unsplit WHY COMMAND...
goes_unsplit() {
	"${@:2}"
	expect_lines 'go unsplit' -eq 1
	expect_lines "go unsplit: .*$1" -eq 1
	expect_lines ': 0 large requests split, 4 unsplit' -eq 1
}

# The limit, which is a parent group's, leaves room for 32 connections and no lanes.
leaves_the_quota_alone() {
	local group=/sys/fs/cgroup/few

	mount -t cgroup2 none "${group%/*}"
	echo +rdma >"${group%/*}/cgroup.subtree_control"
	mkdir -p "$group/job"
	echo "r0 hca_object=72" >"$group/rdma.max"
	echo "$BASHPID" >"$group/job/cgroup.procs"
	split_transfer --qps 32 --size 16K --count 2 "$IPV4_PAIR"
	expect_lines 'go unsplit: an RDMA cgroup' -eq 1
}

with_a_rate_cap() {
	load_module rate_cap_mbit=80
	split_transfer "${LITTLE_WORK[@]}" "$IPV4_PAIR"
	expect_lines 'go unsplit: .*rate cap' -eq 1
	expect_report '.mbit_s < 85' = true
	unload_module
}

with_a_firewall() {
	nsenter --net=/run/netns/leaf1 nft 'table ip wall { chain forward {
		type filter hook forward priority filter; udp dport != 4791 drop; }; }'
	split_transfer "${LITTLE_WORK[@]}" "$IPV4_PAIR"
	nsenter --net=/run/netns/leaf1 nft flush ruleset
}

# The application's QP keeps to spine 0, so only a lane can draw the ICMP error.
names_a_small_mtu() {
	local spine

	build_fabric wide
	keep_home_on_spine_0
	for spine in 1 2 3; do
		ip -n "spine$spine" link set down1 mtu 1500
	done
	expect_failure seqbalance run --split 16 -- flows "${WORK[@]}" \
		--flow-label "$DEAD_LABEL" "$1" >/dev/null
	mv "$SCRATCH/refusal" "$SCRATCH/said"
	cat "$SCRATCH/said"
	expect_lines "a path to ${1#*,} has an MTU of 1500" -eq 1
}

add_case "one QP takes several paths" spreads "$IPV4_PAIR"
add_case "the same over IPv6" spreads "$IPV6_PAIR"
add_case "so do READs" spreads_reads
add_case "and WRITEs with immediate" spreads --op immediate --srq "$IPV4_PAIR"
add_case "and short requests to relaxed memory" \
	spreads --relaxed --size 64K --count 256 --depth 16 "$IPV4_PAIR"
add_case "but not those to other memory" keeps_short_requests_whole
add_case "a QP outlives the paths of its lanes" outlives_its_lanes write 6 1
add_case "with endless retries too" outlives_its_lanes immediate 7 1
add_case "and if they drop only large packets" outlives_its_lanes write 7 1 'ip length > 1000'
add_case "or only ACKs" outlives_its_lanes write 7 0
add_case "or READ responses" outlives_its_lanes read 7 0
add_case "with the module, lanes keep their labels" leaves_moving_to_the_module
add_case "qp show names each lane's QP" shows_lanes
add_case "lanes do not get around the administrator's rate cap" with_a_rate_cap
add_case "lanes take none of a cgroup's quota" leaves_the_quota_alone
add_case "a firewall in between" goes_unsplit 'does not answer' with_a_firewall
# Each of these builds a fabric of its own.
add_case "lanes keep off a spine that drops large packets" avoids_a_dead_spine
add_case "requests go whole where lanes would be slower" goes_whole_on_a_long_path
add_case "a slow spine gets less" spares_the_slow_spine
add_case "a spine with a small MTU is named as the cause" names_a_small_mtu "$IPV4_PAIR"
add_case "the same over IPv6" names_a_small_mtu "$IPV6_PAIR"
run_cases set_up
