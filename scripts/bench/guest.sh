#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/bench/guest.sh RUNS FABRIC-ARGUMENT...
#
# The guest's part of run.py. Each line of the file RUNS has the fields
# "RESULT|SEED|MODULE-PARAMETERS|FLOWS-ARGUMENTS", with "-" for no module.
# Leaves RESULT.json and RESULT.counters, and prints RESULT.

set -euo pipefail
. scripts/fabric.sh

# Sets "watches" to the bytes that reach each spine from either leaf.
watch_spines() {
	local path spine

	for path in /run/netns/spine*; do
		spine=/run/sys/${path##*/}
		mkdir -p "$spine"
		nsenter --net="$path" mount -t sysfs sysfs "$spine"
		watches+=(--watch="$spine"/class/net/down{0,1}/statistics/rx_bytes)
	done
}

# Only the test build has the rivals' policies.
load() {
	case $* in
	-) ;;
	*test_*) insmod "$SEQBALANCE_TEST_KO" "$@" ;;
	*) modprobe seqbalance "$@" ;;
	esac
}

print_counters() {
	local file

	echo "disorder $(($(fabric_disorder) - disorder))"
	echo "out_of_sequence $(($(fabric_counter out_of_seq_request) - early))"
	for file in /sys/module/seqbalance/counters/*; do
		[[ ! -e $file ]] || echo "${file##*/} $(<"$file")"
	done
}

fabric_up "${@:2}"
watch_spines
# The first run would pay for filling the kernel's caches.
flows --qps 8 --count 4 10.0.0.2,10.0.1.2 >/dev/null

while IFS='|' read -r result seed parameters arguments; do
	read -ra arguments <<<"$arguments"
	fabric_seed "$seed"
	read -ra parameters <<<"$parameters"
	load "${parameters[@]}"
	disorder=$(fabric_disorder)
	early=$(fabric_counter out_of_seq_request)
	# A scheme that loses a QP or runs out of time has a result too.
	flows --seed "$seed" "${watches[@]}" "${arguments[@]}" >/tmp/report 2>/tmp/errors </dev/null ||
		sleep 2
	[[ -s /tmp/report ]] || {
		cat /tmp/errors >&2
		exit 1
	}
	print_counters >/tmp/counters
	[[ ${parameters[0]} == - ]] || rmmod seqbalance
	cp /tmp/counters "$result.counters"
	cp /tmp/report "$result.json"
	echo "$result"
done <"$1"
