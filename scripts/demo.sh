#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/demo.sh
#
# Runs a plain verbs program over colliding paths of 10 Gbit/s in the guest, first
# on stock soft-RoCE and then with SeqBalance. Use "make demo", which builds both.

set -euo pipefail
. "$(dirname "$0")/lib.sh"

if [[ -z ${LAB_GUEST-} ]]; then
	say "booting the guest"
	exec "$ROOT/scripts/vm" --kernel 6.12 -- scripts/demo.sh
fi
. scripts/fabric.sh

BAR_WIDTH=40
# One flow label is one source port, and so one path.
PROGRAM=(flows --qps 4 --flow-label 1 --count 256 "10.0.0.2,10.0.1.2")

# Prints Mbit/s.
transfer() {
	[[ $("${PROGRAM[@]}") =~ \"mbit_s\":\ ?([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

moves() {
	local dir=/sys/module/seqbalance/counters

	if [[ -d $dir ]]; then
		echo $(($(<$dir/moves_idle) + $(<$dir/moves_drained)))
	else
		echo 0
	fi
}

# Draws each spine's share of the bytes, and sets $busiest to the largest.
draw_spines() {
	local bytes total=0 s percent bar

	read -ra bytes < <(fabric_spine_bytes leaf0)
	for s in "${!bytes[@]}"; do
		total=$((total + bytes[s]))
	done
	busiest=0
	for s in "${!bytes[@]}"; do
		percent=$(((100 * bytes[s] + total / 2) / total))
		busiest=$((percent > busiest ? percent : busiest))
		printf -v bar '%*s' $((percent * BAR_WIDTH / 100)) ''
		printf '  spine %d     |%-*s| %3d%%\n' \
			"$s" "$BAR_WIDTH" "${bar// /#}" "$percent"
	done
}

# measure TITLE: sets $mbit, $busiest and $disorder.
measure() {
	printf '\n%s\n' "$1"
	fabric_up wide mbit=10000 delays_ms=0.004
	mbit=$(transfer) || die "the transfer failed"
	disorder=$(fabric_disorder)
	draw_spines
	echo "  throughput  $mbit Mbit/s"
	echo "  moves       $(moves)"
	echo "  disorder    $disorder"
}

cat <<END

Two hosts with 40 Gbit/s links, and four 10 Gbit/s spines between them. The
guest's CPU is made fast enough for that. ECMP puts all four QPs on one spine.
Disorder counts what rxe saw out of sequence, duplicated or retried.

  ${PROGRAM[*]}
END

measure "Stock soft-RoCE"
((busiest == 100)) || die "the QPs did not collide"
stock_mbit=$mbit

modprobe seqbalance
measure "After modprobe seqbalance"

tenths=$(((10 * mbit + stock_mbit / 2) / stock_mbit))
printf '\nSeqBalance gave %d.%dx the throughput, with a disorder of %d.\n' \
	$((tenths / 10)) $((tenths % 10)) "$disorder"
((mbit > stock_mbit && disorder == 0))
