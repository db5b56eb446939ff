#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: --cpus 2 --clock wall
#
# An upgrade: the module comes and goes under traffic that stock rxe has already
# queued a second deep, while sending and receiving race on two CPUs. No packet
# is ever dropped.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

LOADS=$((${LAB_LONG:-0} ? 50 : 2))

# load_behind_a_queue SEED
load_behind_a_queue() {
	local traffic=(--seed "$1" --qps 3 --op mixed --duration 3) other

	unload_module
	start_transfer "${traffic[@]}" --size 300K --both-ways 10.0.0.2,10.0.2.2
	flows "${traffic[@]}" 10.0.1.2,10.0.3.2 >/dev/null &
	other=$!
	wait_until test -s "$SCRATCH/ready.json"
	pause 0.5
	load_module seed="$1"
	wait "$other"
	finish_transfer
	expect_zero_counters moves_forced
	expect_disorder -eq 0
}

# The first hook patches the kernel's code while the other CPU runs it, and QEMU
# 7.2 can keep the breakpoint. With these chains, ours are not the first.
keep_hooks_enabled() {
	nsenter --net=/run/netns/leaf0 nft "table inet idle {
		chain in { type filter hook input priority filter; }
		chain out { type filter hook output priority filter; }
	}"
}

loads_behind_a_queue() {
	local seed

	build_fabric permutation hosts=2 spines=2 spine_mbit=10 host_mbit=20 delays_ms=0,2
	keep_hooks_enabled
	for ((seed = SEED; seed < SEED + LOADS; seed++)); do
		load_behind_a_queue "$seed"
	done
	expect drops "$(fabric_drops)" -eq 0
}

add_case "$LOADS loads behind a standing queue force no move" loads_behind_a_queue
run_cases true
