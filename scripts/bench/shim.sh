#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: [SEEDS=N] scripts/bench/shim.sh [NAME]...
#
# Measures the shim and its Shaper against stock rxe in the same guest, on the
# clock that counts instructions. The programs must be built: use "make bench".
# The names are even, slow_spine, delays, steady, far, crowd, nccl, chains,
# bare, small, calls, 10g and 100g.

set -euo pipefail
. "$(dirname "$0")/../lib.sh"

BENCHMARKS=(even slow_spine delays steady far crowd nccl chains bare small calls 10g 100g)
PAIR=10.0.0.2,10.0.1.2
SHIM=(seqbalance run --)
SHAPER=(seqbalance run --split 4 --)

(($#)) || set -- "${BENCHMARKS[@]}"
for name; do
	[[ " ${BENCHMARKS[*]} " == *" $name "* ]] || die "$(usage)"
done
if [[ -z ${LAB_GUEST-} ]]; then
	# A guest's speed can be set only once.
	for name; do
		"$ROOT/scripts/vm" --timeout 3600 -- env SEEDS="${SEEDS:-6}" scripts/bench/shim.sh "$name"
	done
	exit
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

# Each WRITE is about one path's worth, so splitting it would cost more than it gains.
far() {
	local count work stock

	fabric_up wide delays_ms=20
	for count in 16 128; do
		work=(flows --size 512K --count "$count" --depth 2 --no-verify)
		stock=$(mbit_of "${work[@]}")
		mbit_of "${SHAPER[@]}" "${work[@]}" | summarise "far/$count" "$stock" 400
	done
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

# pattern NAME SHAPER-FLAG FLOWS-ARGUMENT...: 128 MiB, with the lanes' set-up.
pattern() {
	local work=(flows --no-verify "${@:3}") stock seed

	fabric_up wide
	stock=$(mbit_of "${work[@]}" --count 64)
	for ((seed = 1; seed <= SEEDS; seed++)); do
		mbit_of seqbalance run --split 4 ${2:+"$2"} -- "${work[@]}" --seed "$seed"
	done | summarise "$1/shaper" "$stock" 400
}

nccl() {
	pattern nccl '' --op immediate --relaxed --size 512K --depth 8 --count 256
}

chains() {
	local work=(--size 64K --depth 32 --count 2048)

	pattern chains/flag --relaxed-ordering "${work[@]}"
	pattern chains/flag-read --relaxed-ordering --op read "${work[@]}"
	pattern chains/memory '' --relaxed "${work[@]}"
}

# at_rate MBIT: "even", for WRITEs and READs, over paths of 4 us each way.
at_rate() {
	local op work stock seed

	fabric_up wide mbit="$1" delays_ms=0.004
	for op in write read; do
		work=(flows --op "$op" --size 4M --depth 2 --no-verify)
		stock=$(mbit_of "${work[@]}" --count 8)
		for ((seed = 1; seed <= SEEDS; seed++)); do
			mbit_of "${SHAPER[@]}" "${work[@]}" --count 64 --seed "$seed"
		done | summarise "$1/$op" "$stock" $((4 * $1))
	done
}

10g() {
	at_rate 10000
}

100g() {
	at_rate 100000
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
