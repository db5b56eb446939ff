#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What many QPs cost, what happens past the limit, and that it all comes back.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

# Both ends of each connection are tracked here.
QPS=2000
[[ ${LAB_LONG-} != 1 ]] || QPS=65536
SLAB=/sys/kernel/slab/sb_qp

# tracks N
tracks() {
	local devices sum=0

	pause 0.2
	devices=$(seqbalance -j dev show)
	while [[ $devices =~ \"qps\":([0-9]+)(.*) ]]; do
		sum=$((sum + BASH_REMATCH[1]))
		devices=${BASH_REMATCH[2]}
	done
	((sum == $1))
}

# linger FLOWS_ARGUMENT...: sends, then keeps the QPs.
linger() {
	: >"$SCRATCH/report.json"
	start_transfer --linger --size 8 --depth 1 "$@" "$IPV4_PAIR"
	WAIT_LIMIT_S=600 wait_until has_reported
}

has_reported() {
	pause 0.2
	[[ -s $SCRATCH/report.json ]]
}

# slab_bytes CACHE_DIRECTORY: an object's share of its slab, waste included.
slab_bytes() {
	echo $(((4096 << $(<"$1/order")) / $(<"$1/objs_per_slab")))
}

# Each of three hash tables doubles when it is 3/4 full, and an XArray node
# indexes 64 QPs.
table_bytes() {
	local buckets=64

	while ((4 * QPS > 3 * buckets)); do
		buckets=$((2 * buckets))
	done
	echo $((3 * 8 * buckets / QPS + $(slab_bytes "${SLAB%/*}/radix_tree_node") / 64 + 1))
}

many_qps() {
	local object tables

	echo 1000000 >/proc/sys/vm/max_map_count
	load_module
	linger --qps $((QPS / 2)) --count 1
	wait_until tracks "$QPS"
	expect_zero_counters bypassed_packets
	object=$(slab_bytes "$SLAB")
	tables=$(table_bytes)
	echo "bytes per QP: $object in the slab, $tables in tables"
	expect "bytes per QP" $((object + tables)) -lt 1024
	stop_transfer
	wait_until tracks 0
}

# Class 0 shows the difference: a tracked QP's packets become ECT(0).
past_the_limit() {
	local rules

	load_test_module test_max_qps=8 test_move_every=2
	linger --qps 4 --count 1
	wait_until tracks 8
	expect_zero_counters bypassed_packets

	nsenter --net=/run/netns/spine0 nft "table ip watch {
		chain forward {
			type filter hook forward priority filter
			udp sport 49153 ip ecn not-ect counter
		}
	}"
	flows --qps 2 --count 10 --size 8 --tclass 0 --flow-label 1 "$IPV4_PAIR" >/dev/null
	rules=$(nsenter --net=/run/netns/spine0 nft list ruleset)
	# Twenty WRITEs and their ACKs.
	[[ $rules == *"packets 40 "* ]] || fail "not all passed unchanged: $rules"
	expect_counter bypassed_packets -eq 40
	tracks 8

	stop_transfer
	wait_until tracks 0
	linger --qps 4 --count 1
	wait_until tracks 8
}

add_case "$QPS QPs are tracked at under 1 KiB each, and freed" many_qps
add_case "past the limit, packets pass unchanged and are counted" past_the_limit
run_cases build_fabric bare
