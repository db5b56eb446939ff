#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/bench.sh [permutation|bare]...
#
# Measures throughput with the module as a ratio to stock rxe in the same guest,
# on the instruction-counted clock. The module must be built: use "make bench".

set -euo pipefail
. "$(dirname "$0")/lib.sh"

(($#)) || set -- permutation bare
if [[ -z ${SEQBALANCE_GUEST-} ]]; then
	exec "$ROOT/scripts/vm" --timeout 1800 -- scripts/bench.sh "$@"
fi
. scripts/fabric.sh

# compare NAME SEED FLOWS-ARGUMENT...: prints "NAME STOCK MODULE" in Mbit/s.
compare() {
	local run=(flows --seed "$2" --no-verify "${@:3}") stock module

	# Not a pipeline: jq would start up on the CPU that is being measured.
	stock=$("${run[@]}")
	modprobe seqbalance seed="$2"
	module=$("${run[@]}")
	rmmod seqbalance
	jq -rs --arg name "$1" '"\($name) \(.[0].mbit_s) \(.[1].mbit_s)"' \
		<<<"$stock $module"
}

summarise() {
	awk '{ stock += $2; module += $3
	       printf "%-16s stock %7.1f  seqbalance %7.1f Mbit/s\n", $1, $2, $3
	       fflush() }
	     END { printf "%-16s stock %7.1f  seqbalance %7.1f Mbit/s  ratio %.3f\n",
		   "mean", stock / NR, module / NR, module / stock }'
	echo "disorder $(fabric_disorder)"
}

permutation() {
	local seed

	fabric_up permutation
	for seed in {1..12}; do
		fabric_seed "$seed"
		compare "permutation/$seed" "$seed" --size 8M --count 1 \
			10.0.0.2,10.0.4.2 10.0.1.2,10.0.5.2 \
			10.0.2.2,10.0.6.2 10.0.3.2,10.0.7.2
	done | summarise
}

bare() {
	local qps

	fabric_up bare
	# The first run pays for filling the kernel's caches.
	flows --mtu 1024 --count 64 10.0.0.2,10.0.1.2 >/dev/null
	for qps in 1 8; do
		compare "bare/$qps-qp" 1 --qps "$qps" --mtu 1024 \
			--count $((512 / qps)) 10.0.0.2,10.0.1.2
	done | summarise
}

for name; do
	[[ $name =~ ^(permutation|bare)$ ]] || die "$(usage)"
	"$name"
done
