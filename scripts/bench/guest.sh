#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/bench/guest.sh RUNS
#
# The guest's part of run.py. Each line of the file RUNS has the fields
# "RESULT|FABRIC-ARGUMENTS|SEED|MODULE-PARAMETERS|RIVAL|FLOWS-ARGUMENTS", with "-"
# for no module or rival. All have the same CPU speed. Leaves RESULT.json, .counters
# and any .errors, and prints RESULT.

set -euo pipefail
. scripts/fabric.sh

RIVAL_RECEIVED=/sys/class/net/h3/statistics/rx_bytes
# By then TCP has left slow start, or filled its socket's buffer.
RIVAL_LEAD_BYTES=$((8 << 20))

# Sets "watches" to the bytes that reach each spine from either leaf.
watch_spines() {
	local path spine

	watches=()
	for path in /run/netns/spine*; do
		spine=$(mktemp -d)
		nsenter --net="$path" mount -t sysfs sysfs "$spine"
		watches+=(--watch="$spine"/class/net/down{0,1}/statistics/rx_bytes)
	done
}

# Only the test build has the other schemes' policies.
load() {
	case $* in
	-) ;;
	*test_*) insmod "$LAB_TEST_KO" "$@" ;;
	*) modprobe seqbalance "$@" ;;
	esac
}

# start_rival rxe|tcp: an endless flow from host 1 to host 3. Sets "rivals".
start_rival() {
	local wanted=$(($(<$RIVAL_RECEIVED) + RIVAL_LEAD_BYTES))

	if [[ $1 == rxe ]]; then
		[[ ! -d /sys/module/seqbalance ]] || seqbalance dev set r1,r3 mode off
		flows --duration 100000 --depth 16 --no-verify 10.0.1.2,10.0.3.2 &
	else
		iperf3 --server --bind 10.0.3.2 --interval 0 &
		rivals+=($!)
		until [[ $(ss -Hltn) ]]; do
			kill -0 $!
		done
		iperf3 --client 10.0.3.2 --bind 10.0.1.2 --congestion cubic --time 0 --interval 0 &
	fi >/dev/null </dev/null
	# The sender is to die first, or it complains.
	rivals=($! "${rivals[@]}")
	until (($(<$RIVAL_RECEIVED) >= wanted)); do
		kill -0 $!
		sleep 0.001
	done
}

stop_rival() {
	kill -KILL "${rivals[@]}"
	wait
	# What it has sent must leave the queues.
	sleep 2
}

print_counters() {
	local file earlier_drops=$drops

	drops=$(fabric_drops)
	echo "disorder $(($(fabric_disorder) - disorder))"
	echo "out_of_sequence $(($(fabric_counter out_of_seq_request) - early))"
	echo "drops $((drops - earlier_drops))"
	for file in /sys/module/seqbalance/counters/*; do
		[[ ! -e $file ]] || echo "${file##*/} $(<"$file")"
	done
}

# use_fabric "ARGUMENTS", unless it is up.
use_fabric() {
	[[ $1 != "${present_fabric-}" ]] || return 0
	present_fabric=$1
	# shellcheck disable=SC2086
	fabric_up $1
	watch_spines
	# The first run would pay for filling the kernel's caches.
	flows --qps 8 --count 4 10.0.0.2,10.0.1.2 >/dev/null
	drops=$(fabric_drops)
}

while IFS='|' read -r result fabric seed parameters rival arguments; do
	use_fabric "$fabric"
	read -ra arguments <<<"$arguments"
	fabric_seed "$seed"
	read -ra parameters <<<"$parameters"
	load "${parameters[@]}"
	disorder=$(fabric_disorder)
	early=$(fabric_counter out_of_seq_request)
	rivals=()
	if [[ $rival != - ]]; then
		start_rival "$rival"
		arguments+=(--watch "$RIVAL_RECEIVED")
	fi
	# A scheme that loses a QP or runs out of time has a result too.
	flows --seed "$seed" "${watches[@]}" "${arguments[@]}" >/tmp/report 2>/tmp/errors </dev/null ||
		sleep 2
	[[ $rival == - ]] || stop_rival 2>/dev/null
	[[ -s /tmp/report ]] || {
		cat /tmp/errors >&2
		exit 1
	}
	print_counters >/tmp/counters
	[[ ${parameters[0]} == - ]] || rmmod seqbalance
	[[ ! -s /tmp/errors ]] || cp /tmp/errors "$result.errors"
	cp /tmp/counters "$result.counters"
	cp /tmp/report "$result.json"
	echo "$result"
done <"$1"
