#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# kernels: 6.12
#
# Lanes spread a QP over the paths, and a QP that can have none says why.

# shellcheck source=selftests/vm/shaper_lib.sh
. "${0%/*}/shaper_lib.sh"
# shellcheck source=scripts/break-paths.sh
. scripts/break-paths.sh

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

spreads() {
	split_transfer "${WORK[@]}" "$1"
	expect_spines 10 -ge 2
	expect_lines ': lane .* bytes [1-9]' -eq 4
	expect_lines 'go unsplit' -eq 0
}

spares_the_slow_spine() {
	build_fabric wide spine_mbit=100,10 spines=2
	split_transfer "${WORK[@]}" "$IPV4_PAIR"
	expect "percent on the slow spine" "${spine_percents[1]}" -le 25
}

# Only probes are this long, so the application's QP works wherever it hashes.
avoids_a_dead_spine() {
	local early

	early=$(fabric_counter out_of_seq_request)
	drop_towards 1 1 'udp dport 4791 ip length 60'
	transfer_on_lanes "${WORK[@]}" --timeout 14 --retry 1 "$IPV4_PAIR"
	repair_spines 1
	# Disorder would also count the retries of lost probes.
	expect "packets out of sequence" "$(fabric_counter out_of_seq_request)" -eq "$early"
	expect "percent on the dead spine" "${spine_percents[1]}" -le 10
	expect_lines 'go unsplit' -eq 0
}

# outlives_its_lanes RETRIES [NFT-MATCH]: only the QP's own port keeps a path.
outlives_its_lanes() {
	local spine breaker

	{
		wait_for_packets
		wait_for_packets
		for spine in 0 1 2 3; do
			drop_towards 1 "$spine" "udp dport 4791 udp sport != $DEAD_PORT ${2-}"
		done
	} &
	breaker=$!
	transfer_on_lanes "${WORK[@]}" --flow-label "$DEAD_LABEL" --timeout 15 --retry "$1" \
		"$IPV4_PAIR"
	wait "$breaker"
	repair_spines 0 1 2 3
	expect_lines 'has timed out' -eq 1
	expect_lines ': \(2[5-9]\|3.\) large WRITEs split' -eq 1
}

has_received() {
	(($(</sys/class/net/h1/statistics/rx_packets) >= $1))
}

# The peer has taken chunks whose ACKs are lost, so their replay is all duplicates.
outlives_lost_acks() {
	local spine breaker before

	before=$(</sys/class/net/h1/statistics/rx_packets)
	{
		wait_until has_received $((before + 12000))
		for spine in 0 1 2 3; do
			drop_towards 0 "$spine"
		done
		wait_until grep -q 'has timed out' "$SCRATCH/said"
		repair_spines 0 1 2 3
	} &
	breaker=$!
	: >"$SCRATCH/said"
	transfer_on_lanes --size 2M --count 3 --depth 1 --mtu 256 --timeout 15 --retry 7 "$IPV4_PAIR"
	wait "$breaker"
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
	expect_lines ': 0 large WRITEs split, 4 unsplit' -eq 1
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
	ip -n leaf0 -batch - <<-END
		route add default via 10.1.0.2 table 9
		route add default via fd01::2 table 9
		rule add sport $DEAD_PORT table 9
	END
	ip -6 -n leaf0 rule add sport "$DEAD_PORT" table 9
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
add_case "lanes keep off a spine that loses their probes" avoids_a_dead_spine
add_case "a QP outlives the paths of its lanes" outlives_its_lanes 6
add_case "with endless retries too" outlives_its_lanes 7
add_case "and if they drop only large packets" outlives_its_lanes 7 'ip length > 1000'
add_case "a lane whose ACKs were lost carries on" outlives_lost_acks
add_case "with the module, lanes keep their labels" leaves_moving_to_the_module
add_case "qp show names each lane's QP" shows_lanes
add_case "lanes do not get around the administrator's rate cap" with_a_rate_cap
add_case "lanes take none of a cgroup's quota" leaves_the_quota_alone
add_case "a firewall in between" goes_unsplit 'does not answer' with_a_firewall
# Each of these builds a fabric of its own.
add_case "a slow spine gets less" spares_the_slow_spine
add_case "a spine with a small MTU is named as the cause" names_a_small_mtu "$IPV4_PAIR"
add_case "the same over IPv6" names_a_small_mtu "$IPV6_PAIR"
run_cases set_up
