#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/demo.sh
#
# Runs unmodified ib_write_bw over colliding paths in the guest, first on stock
# soft-RoCE and then with SeqBalance. The module must be built: use "make demo".

set -euo pipefail
. "$(dirname "$0")/lib.sh"

if [[ -z ${SEQBALANCE_GUEST-} ]]; then
	say "booting the guest"
	exec "$ROOT/scripts/vm" --kernel 6.12 -- scripts/demo.sh
fi
. scripts/fabric.sh

# rxe derives a QP's source port from the QP numbers, and a new device always
# hands out the same ones. One ECMP seed in 64 puts all four on one spine.
SEED=178
QPS=4
MESSAGES=128 # of 64 KiB, on each QP
BAR_WIDTH=40

# Class 106 is ECN-capable. The long timeout (-u) outlasts a full queue.
PERFTEST=(ib_write_bw -F -q "$QPS" -n "$MESSAGES" -u 18 --tclass 106)

# perftest's TCP port 18515, listening.
server_listens() {
	grep -q ':4853 [0:]* 0A ' /proc/net/tcp
}

# Prints Mbit/s. The client polls, and would take the only CPU from rxe.
transfer() {
	local server

	"${PERFTEST[@]}" -d r1 -x "$(fabric_gid_index 1)" >/dev/null &
	server=$!
	until server_listens; do
		kill -0 "$server" || return
		sleep 0.1
	done
	nice -n 19 "${PERFTEST[@]}" -d r0 -x "$(fabric_gid_index 0)" 127.0.0.1 |
		awk '$1 == 65536 { printf "%.0f\n", $4 * 8 * 1.048576 }' &&
		wait "$server"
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
	fabric_up wide seed="$SEED"
	mbit=$(transfer) || die "ib_write_bw failed"
	disorder=$(fabric_disorder)
	draw_spines
	echo "  throughput  $mbit Mbit/s"
	echo "  moves       $(moves)"
	echo "  disorder    $disorder"
}

cat <<END

Two hosts with 400 Mbit/s links, and four 100 Mbit/s spines between them. The
switches' hash seed is chosen so that ECMP puts all $QPS QPs on one spine.
Disorder counts what rxe saw out of sequence, duplicated or retried.

  ${PERFTEST[*]}
END

measure "Stock soft-RoCE"
((busiest == 100)) || die "the QPs did not collide; this kernel needs another SEED"
stock_mbit=$mbit

modprobe seqbalance
measure "After modprobe seqbalance"

tenths=$(((10 * mbit + stock_mbit / 2) / stock_mbit))
printf '\nSeqBalance gave %d.%dx the throughput, with a disorder of %d.\n' \
	$((tenths / 10)) $((tenths % 10)) "$disorder"
((mbit > stock_mbit && disorder == 0))
