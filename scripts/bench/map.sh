#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: [SEEDS=N] scripts/bench/map.sh faults|healthy SPINES
#
# Counts how often "seqbalance path map" is right. With "faults", one spine is dead, one has a
# quarter of the rate and one loses 1%. With "healthy", four QPs in mode off fill the fabric.
# The programs must be built: use "make bench".

set -euo pipefail
. "$(dirname "$0")/../lib.sh"

[[ $# == 2 && $1 =~ ^(faults|healthy)$ && $2 =~ ^([4-9]|[1-9][0-9])$ ]] || die "$(usage)"
if [[ -z ${LAB_GUEST-} ]]; then
	exec "$ROOT/scripts/vm" --timeout 7200 -- env SEEDS="${SEEDS:-20}" scripts/bench/map.sh "$@"
fi
. scripts/fabric.sh
. scripts/break-paths.sh

kind=$1 spines=$2 right=0

# per_spine USUAL SPINE VALUE
per_spine() {
	local values=() i

	for ((i = 0; i < spines; i++)); do
		values+=("$1")
	done
	values[$2]=$3
	(IFS=, && echo "${values[*]}")
}

if [[ $kind == faults ]]; then
	fabric_up wide mbit=20 spines="$spines" spine_mbit="$(per_spine 20 2 5)" \
		loss_percent="$(per_spine 0 1 1)"
	drop_towards 1 3
	load=(flows --size 4K --gap-us 50000 --timeout 14)
	wanted='dead 10.1.3.2,lossy 10.1.1.2,slow 10.1.2.2'
else
	fabric_up wide mbit=10 spines="$spines"
	load=(seqbalance run --mode off -- flows --size 16K --qps 4)
	wanted=
fi

for ((seed = 1; seed <= SEEDS; seed++)); do
	fabric_seed "$seed"
	modprobe seqbalance seed="$seed"
	"${load[@]}" --seed "$seed" --no-verify --duration 10000 10.0.0.2,10.0.1.2 >/dev/null &
	until [[ $(seqbalance qp show link r0) ]]; do
		sleep 0.1
	done
	sleep 1
	seqbalance -j path map link r0 >/tmp/map || true
	kill -KILL $! || true
	wait 2>/dev/null
	rmmod seqbalance
	accused=$(jq -r '[.[0].links[] | select(.state | IN("clear", "congested") | not) |
		"\(.state) \(.hops[1])"] | join(",")' /tmp/map) || accused='no map'
	[[ -s /tmp/map ]] || accused='no map'
	if [[ $accused == "$wanted" ]]; then
		right=$((right + 1))
	else
		echo "seed $seed: $accused"
	fi
done
echo "$kind among $spines spines: right in $right of $SEEDS"
