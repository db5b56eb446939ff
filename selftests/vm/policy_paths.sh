#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# kernels: 6.12
#
# What an application's eagerness and class do to its choice and share of paths.
# Linux 6.1 cannot seed the switches' hash.

# shellcheck source=selftests/vm/shim_lib.sh
. "${0%/*}/shim_lib.sh"

# Flow label 1 stands for this port.
SHARED_PORT=49153

# with_rival 'RIVAL_FLAGS' 'RUN_FLAGS' FLOWS_ARGUMENT...: a QP starts on the path
# that another application's is pinned to. Sets moves to the QP's.
with_rival() {
	local rival

	load_module
	: >"$SCRATCH/rival.json"
	# shellcheck disable=SC2086
	seqbalance run --pin "$SHARED_PORT" $1 -- flows --ready-file "$SCRATCH/rival.json" \
		--no-verify --depth 4 --duration 1000 "$IPV4_PAIR" >/dev/null &
	rival=$!
	wait_until test -s "$SCRATCH/rival.json"
	# shellcheck disable=SC2086
	seqbalance run $2 -- flows --flow-label 1 --no-verify "${@:3}" "$IPV4_PAIR" \
		>"$SCRATCH/report.json"
	kill "$rival"
	wait "$rival"
	moves=$(($(<"$MODULE_DIR/counters/moves_for_cnp") + $(<"$MODULE_DIR/counters/moves_for_delay")))
}

# collides EAGERNESS MESSAGES OPERATOR MOVES
collides() {
	with_rival '' "--eagerness $1" --count "$2"
	expect moves "$moves" "$3" "$4"
}

# takes_share RIVAL_CLASS CLASS JQ_CONDITION: on a spine of 10 Mbit/s.
takes_share() {
	with_rival "--class $1" "--class $2 --pin $SHARED_PORT" --count 16
	expect_report ".mbit_s / 10 | $3" = true
}

# send_seldom CLASS SIZE: QPs that are mostly idle.
send_seldom() {
	load_module
	transfer_with "--class $1" --qps 8 --size "$2" --count 6 --gap-us 30000 "$IPV4_PAIR"
}

# comes_near CLASS SIZE
comes_near() {
	send_seldom "$@"
	expect "percent of $1 $2 on the near spine" "${spine_percents[0]}" -gt 75
}

# stays_put CLASS SIZE
stays_put() {
	send_seldom "$@"
	expect_zero_counters moves_idle moves_drained
}

# Half of these QPs start on the near spine.
classes_choose() {
	local spine

	# Even the near path is too long for a race, which any class would run.
	fabric_up wide host_mbit=0 spine_mbit=0 delays_ms=2,10,10,10
	# ACKs take ports that the shim draws, which must not decide who is near.
	for spine in 1 2 3; do
		tc -n "spine$spine" qdisc delete dev down0 root
	done
	comes_near auto 1K
	stays_put bulk 1K
	stays_put auto 40K
	comes_near latency 40K
}

add_case "eagerness high leaves a brief collision" collides high 6 -gt 0
add_case "so does normal" collides normal 6 -gt 0
add_case "low sits it out" collides low 6 -eq 0
add_case "low leaves a lasting one" collides low 120 -gt 0
add_case "never stays in that too" collides never 120 -eq 0
add_case "class bulk gets no more than its like" takes_share bulk bulk '. < 0.68'
add_case "class latency is slowed last" takes_share bulk latency '. > 0.68'
add_case "latency takes a near path, bulk does not, and auto goes by size" classes_choose
run_cases fabric_up wide host_mbit=40 spine_mbit=10
