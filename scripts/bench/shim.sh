#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: [SEEDS=N] scripts/bench/shim.sh [NAME]...
#
# Measures the shim and its Shaper against stock rxe in the same guest, on the
# clock that counts instructions. The programs must be built: use "make bench".
# The names are even, slow_spine, delays, steady, far, crowd, perftest, bare,
# small and calls.

set -euo pipefail
. "$(dirname "$0")/../lib.sh"

BENCHMARKS=(even slow_spine delays steady far crowd perftest bare small calls)
PAIR=10.0.0.2,10.0.1.2
SHIM=(seqbalance run --)
SHAPER=(seqbalance run --split 4 --)

(($#)) || set -- "${BENCHMARKS[@]}"
for name; do
	[[ " ${BENCHMARKS[*]} " == *" $name "* ]] || die "$(usage)"
done
if [[ -z ${LAB_GUEST-} ]]; then
	exec "$ROOT/scripts/vm" --timeout 3600 -- env SEEDS="${SEEDS:-6}" scripts/bench/shim.sh "$@"
fi
. scripts/fabric.sh

# Not a pipeline: jq would start up on the CPU that is being measured.
mbit_of() {
	"$@" "$PAIR" >/tmp/report
	jq .mbit_s /tmp/report
}

# summarise NAME STOCK CAPACITY: of the figures on stdin, in Mbit/s.
summarise() {
	awk -v name="$1" -v stock="$2" -v capacity="$3" '
		{ sum += $1; if (NR == 1 || $1 < worst) worst = $1 }
		END { printf "%-26s stock %5.1f  mean %5.1f  worst %5.1f Mbit/s  " \
			"ratio %.2f  of capacity %.0f%%\n", name, stock, sum / NR,
			worst, sum / NR / stock, 100 * sum / NR / capacity }'
}

# one_qp NAME CAPACITY: 24 WRITEs of 4 MiB, with the lanes' set-up. Label 1
# leads stock rxe over a spine of the full rate.
one_qp() {
	local work=(flows --size 4M --depth 2 --no-verify) stock seed alone=() both=()

	stock=$(mbit_of "${work[@]}" --count 24 --flow-label 1)
	for ((seed = 1; seed <= SEEDS; seed++)); do
		alone+=("$(mbit_of "${SHAPER[@]}" "${work[@]}" --count 24 --seed "$seed")")
		modprobe seqbalance seed="$seed"
		both+=("$(mbit_of "${SHAPER[@]}" "${work[@]}" --count 24 --seed "$seed")")
		rmmod seqbalance
	done
	printf '%s\n' "${alone[@]}" | summarise "$1/shaper" "$stock" "$2"
	printf '%s\n' "${both[@]}" | summarise "$1/shaper+module" "$stock" "$2"
	echo "disorder $(fabric_disorder)"
}

even() {
	fabric_up wide
	one_qp even 400
}

slow_spine() {
	fabric_up wide spine_mbit=100,100,100,25
	one_qp slow-spine 325
}

delays() {
	fabric_up wide delays_ms=0,2,4,6
	one_qp delays 400
}

# Long enough for the first WRITE, which goes whole, to matter little.
steady() {
	local work=(flows --size 1M --depth 4 --no-verify) stock

	fabric_up wide
	stock=$(mbit_of "${work[@]}" --count 16)
	work+=(--count 256)
	mbit_of "${SHAPER[@]}" "${work[@]}" | summarise steady/even "$stock" 400
	fabric_up wide spine_mbit=100,100,100,25
	mbit_of "${SHAPER[@]}" "${work[@]}" | summarise steady/slow-spine "$stock" 325
}

# Each WRITE is about one path's worth, so its extra round trips dominate.
far() {
	local work=(flows --size 512K --count 16 --depth 2 --no-verify) stock

	fabric_up wide delays_ms=20
	stock=$(mbit_of "${work[@]}")
	mbit_of "${SHAPER[@]}" "${work[@]}" | summarise far/shaper "$stock" 400
}

# Four senders, none faster than a path, compete for four paths.
crowd() {
	local work=(flows --size 1M --count 16 --depth 2 --no-verify
		'10.0.0.2,10.0.4.2' '10.0.1.2,10.0.5.2' '10.0.2.2,10.0.6.2')
	local PAIR=10.0.3.2,10.0.7.2 seed stock=() module=() alone=() both=() mean

	fabric_up permutation
	for ((seed = 1; seed <= SEEDS; seed++)); do
		stock+=("$(mbit_of "${work[@]}" --seed "$seed")")
		alone+=("$(mbit_of "${SHAPER[@]}" "${work[@]}" --seed "$seed")")
		modprobe seqbalance seed="$seed"
		module+=("$(mbit_of "${work[@]}" --seed "$seed")")
		both+=("$(mbit_of "${SHAPER[@]}" "${work[@]}" --seed "$seed")")
		rmmod seqbalance
	done
	mean=$(jq -s 'add / length' <<<"${stock[*]}")
	printf '%s\n' "${module[@]}" | summarise crowd/module "$mean" 400
	printf '%s\n' "${alone[@]}" | summarise crowd/shaper "$mean" 400
	printf '%s\n' "${both[@]}" | summarise crowd/shaper+module "$mean" 400
	echo "disorder $(fabric_disorder)"
}

# write_bw PREFIX...
write_bw() {
	local options=(--size 1048576 --iters 32 --tx-depth 4 --qp-timeout 20
		--CPU-freq --report_gbits --output bandwidth)

	"$@" ib_write_bw -d r1 -x "$(fabric_gid_index 1)" "${options[@]}" >/dev/null &
	until [[ $(ss -Hltn sport 18515) ]]; do
		sleep 0.1
	done
	"$@" ib_write_bw -d r0 -x "$(fabric_gid_index 0)" "${options[@]}" 127.0.0.1 >/tmp/report
	wait
	awk '{ print $1 * 1000 }' /tmp/report
}

perftest() {
	local stock

	fabric_up wide
	stock=$(write_bw env)
	write_bw "${SHAPER[@]}" | summarise perftest/shaper "$stock" 400
}

# Nothing but the CPU limits this and the next, so any cost shows.
bare() {
	local work=(flows --size 1M --count 64 --depth 2 --no-verify) stock

	fabric_up bare
	"${work[@]}" "$PAIR" >/dev/null
	stock=$(mbit_of "${work[@]}")
	mbit_of "${SHAPER[@]}" "${work[@]}" | summarise bare/shaper "$stock" "$stock"
}

small() {
	local depth work stock split

	fabric_up bare
	for depth in 1 32; do
		work=(flows --size 64 --depth "$depth" --count 20000)
		stock=$(mbit_of "${work[@]}")
		split=$(mbit_of "${SHAPER[@]}" "${work[@]}")
		awk '{ printf "%-26s stock %6d  split %6d messages/s  ratio %.3f\n",
			$1, $2 * 1e6 / 512, $3 * 1e6 / 512, $3 / $2 }' \
			<<<"small/depth-$depth $stock $split"
	done
}

calls() {
	local format='%-26s ibv_post_send %5d  ibv_poll_cq %4d instructions\n' costs

	fabric_up bare
	costs="calls/stock $(call_cost) calls/shim $("${SHIM[@]}" call_cost)"
	costs+=" calls/split $("${SHAPER[@]}" call_cost)"
	# shellcheck disable=SC2059,SC2086
	printf "$format" $costs
}

for name; do
	"$name"
done
