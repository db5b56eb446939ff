#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: --cpus 2 --clock wall
#
# Moves and lanes keep the order while sending and receiving race on two CPUs.

# shellcheck source=selftests/vm/shaper_lib.sh
. "${0%/*}/shaper_lib.sh"

FORCED_MOVES=100 CHOSEN_MOVES=2
[[ ${LAB_LONG-} != 1 ]] || FORCED_MOVES=2000

SMALL=(--qps 4 --mtu 256 --size 1K --depth 4)
# Enough to queue for 165 ms on one spine.
COLLISION=(--qps 4 --flow-label 1 --size 16K --depth 5)
# Each QP wraps within its first few moves.
WRAPPING=(--psn $((0x1000000 - 32)))

# forced FLOWS_ARGUMENT...
forced() {
	load_test_module test_move_every=5
	keeps_order_for moves_drained "$FORCED_MOVES" "${SMALL[@]}" "$@"
}

# chosen FLOWS_ARGUMENT...
chosen() {
	load_module
	keeps_order_for moves_drained "$CHOSEN_MOVES" "${COLLISION[@]}" "$@"
}

has_disorder() {
	(($(fabric_disorder) > disorder_before))
}

# The control.
undrained_moves_reorder() {
	load_test_module test_move_every=5 test_skip_drain=1
	start_transfer "${SMALL[@]}" --duration 10000 "$IPV4_PAIR"
	wait_until has_disorder
}

add_case "split QPs, watched from the other CPU" mix random=1-2 threads=3-3
add_case "forced moves of WRITEs, across the PSN wrap" forced "${WRAPPING[@]}" "$IPV4_PAIR"
add_case "of SENDs, across it and over IPv6" forced --op send "${WRAPPING[@]}" "$IPV6_PAIR"
add_case "of READs" forced --op read "$IPV4_PAIR"
add_case "of mixed two-way traffic" forced --op mixed --both-ways "$IPV6_PAIR"
add_case "the moves of colliding WRITEs" chosen "$IPV4_PAIR"
add_case "of colliding SENDs, across the wrap and over IPv6" \
	chosen --op send "${WRAPPING[@]}" "$IPV6_PAIR"
add_case "moves that skip the drain reorder" undrained_moves_reorder
# On the wall clock an emulated guest cannot congest 100 Mbit/s.
run_cases set_up delays_ms=0,2,4,6 host_mbit=64 spine_mbit=16
