#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/bench/scenarios.sh [wide|futile|bare|scale|stall]...
#
# Measures the module against stock rxe in the same guest, on the clock that
# counts instructions. The programs must be built: use "make bench".

set -euo pipefail
. "$(dirname "$0")/../lib.sh"

BENCHMARKS=(wide futile bare scale stall)
PAIR=10.0.0.2,10.0.1.2

(($#)) || set -- "${BENCHMARKS[@]}"
for name; do
	[[ " ${BENCHMARKS[*]} " == *" $name "* ]] || die "$(usage)"
done
if [[ -z ${LAB_GUEST-} ]]; then
	exec "$ROOT/scripts/vm" --timeout 1800 --memory 4096 -- scripts/bench/scenarios.sh "$@"
fi
. scripts/fabric.sh
. scripts/break-paths.sh

# compare NAME SEED FLOWS-ARGUMENT...: prints "NAME STOCK MODULE" in Mbit/s.
compare() {
	local run=(flows --seed "$2" --no-verify "${@:3}")

	# Not a pipeline: jq would start up on the CPU that is being measured.
	"${run[@]}" >/tmp/stock
	modprobe seqbalance seed="$2"
	"${run[@]}" >/tmp/module
	rmmod seqbalance
	echo "$1" "$(jq .mbit_s /tmp/stock)" "$(jq .mbit_s /tmp/module)"
}

# Prints each comparison, their mean, and the disorder on the present fabric.
summarise() {
	awk 'function row(name, stock, module) {
		printf "%-22s stock %7.1f  seqbalance %7.1f Mbit/s  ratio %.3f\n",
			name, stock, module, module / stock
		fflush()
	     }
	     { row($1, $2, $3); stock += $2; module += $3 }
	     END { if (NR > 1) row("mean", stock / NR, module / NR) }'
	echo "disorder $(fabric_disorder)"
}

# over_seeds NAME COUNT FLOWS-ARGUMENT...
over_seeds() {
	local seed

	for ((seed = 1; seed <= $2; seed++)); do
		fabric_seed "$seed"
		compare "$1/$seed" "$seed" "${@:3}"
	done | summarise
}

wide() {
	local collision=(--qps 4 --flow-label 1 --count 96)

	fabric_up wide delays_ms=0,2,4,6
	over_seeds wide/write-ipv6 3 "${collision[@]}" fd00::2,fd00:1::2
	over_seeds wide/read 3 "${collision[@]}" --op read "$PAIR"
}

# Where moving cannot help.
futile() {
	local work=(1 --qps 4 --count 32 "$PAIR")

	fabric_up wide spines=1
	compare futile/one-path "${work[@]}" | summarise
	fabric_up wide
	ip netns exec leaf0 sysctl -q net.ipv4.fib_multipath_hash_policy=0
	compare futile/l3-hash "${work[@]}" | summarise
	fabric_up wide
	tc -n leaf1 qdisc change dev p1 root handle 1: \
		tbf rate 100mbit burst 10k limit 1m
	compare futile/last-hop "${work[@]}" | summarise
}

# The first run pays for filling the kernel's caches.
warm_bare_fabric() {
	fabric_up bare
	flows --mtu 1024 --count 64 "$PAIR" >/dev/null
}

bare() {
	local qps

	warm_bare_fabric
	for qps in 1 8; do
		compare "bare/$qps-qp" 1 --qps "$qps" --mtu 1024 \
			--count $((512 / qps)) "$PAIR"
	done | summarise
}

# The CPU is the limit, so throughput is the inverse of the cost of a packet.
scale() {
	local qps

	warm_bare_fabric
	for qps in 10 10000; do
		compare "scale/$qps-qps" 1 --qps "$qps" --mtu 256 --size 2K \
			--depth 1 --count $((qps == 10 ? 200 : 8)) --timeout 22 "$PAIR"
	done | summarise
}

# stall_of OP FAULT: the longest gap between completions, if a path dies.
stall_of() {
	local pid

	find_paths
	flows --flow-label "$DEAD_LABEL" --op "$1" --duration 60 "$PAIR" >/tmp/stall &
	pid=$!
	wait_for_packets
	break_paths "$2"
	# Stock rxe needs the repair, and then still waits for its timeout.
	sleep 0.5
	repair_paths
	kill "$pid"
	wait "$pid"
	jq '.max_stall_ms | round' /tmp/stall
}

# Checks go by random ports, so one run says little.
stalls_with_module() {
	local seed

	for seed in {1..21}; do
		modprobe seqbalance seed="$seed"
		stall_of "$@"
		rmmod seqbalance
	done
}

stall() {
	local op fault stock median worst

	fabric_up wide host_mbit=100
	for op in write read; do
		for fault in forward return; do
			stock=$(stall_of "$op" "$fault")
			stalls_with_module "$op" "$fault" >/tmp/stalls
			median=$(jq --slurp 'sort | .[length / 2 | floor]' /tmp/stalls)
			worst=$(jq --slurp max /tmp/stalls)
			printf '%-22s stock %7d  seqbalance %7d ms, worst %d\n' \
				"stall/$op-$fault" "$stock" "$median" "$worst"
		done
	done
}

for name; do
	"$name"
done
