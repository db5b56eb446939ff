#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: [RUNS=N] scripts/bench/programs.sh [NAME]...
#
# Measures unmodified programs with messages of 4 MiB over four paths, stock and
# under "seqbalance run --split 4". The programs must be built: use "make bench".
# The names are write, read, tag, get, mpi and rxm.

set -euo pipefail
. "$(dirname "$0")/../lib.sh"

BENCHMARKS=(write read tag get mpi rxm)
SIZE=4194304
PORT=18515

(($#)) || set -- "${BENCHMARKS[@]}"
for name; do
	[[ " ${BENCHMARKS[*]} " == *" $name "* ]] || die "$(usage)"
done
if [[ -z ${LAB_GUEST-} ]]; then
	exec "$ROOT/scripts/vm" --timeout 3600 -- env RUNS="${RUNS:-3}" scripts/bench/programs.sh "$@"
fi
. scripts/fabric.sh

# What is started, and how many messages it sends.
launcher=() count=0

# both_ends FUNCTION ARGUMENT...: calls it with the host's number first, and for the
# client with the side channel's address last. Leaves the client's output in /tmp/report.
both_ends() {
	"$1" 1 "${@:2}" >/dev/null &
	until [[ $(ss -Hltn sport "$PORT") ]]; do
		sleep 0.1
	done
	"$1" 0 "${@:2}" 127.0.0.1 >/tmp/report
	wait $!
}

perftest() {
	"${launcher[@]}" "$2" -d "r$1" -x "$(fabric_gid_index "$1")" --size "$SIZE" \
		--iters "$count" --tx-depth 4 --qp-timeout 20 --CPU-freq \
		--report_gbits --output bandwidth "${@:3}"
}

# The hosts are on different subnets of one kernel, which UD's check rejects.
ucx_variables() {
	echo UCX_TLS=rc_verbs,ud_verbs,self "UCX_NET_DEVICES=r$1:1" UCX_RC_TIMEOUT=4s \
		"UCX_IB_GID_INDEX=$(fabric_gid_index "$1")" UCX_UD_VERBS_ETH_DGID_CHECK=n
}

ucx() {
	# shellcheck disable=SC2046
	env $(ucx_variables "$1") "${launcher[@]}" ucx_perftest -t "$2" -s "$SIZE" \
		-n "$count" -w 2 -E sleep -f -p "$PORT" "${@:3}"
}

libfabric() {
	local port_option=-P

	(($1 == 0)) || port_option=-B
	# For its default of peers, rxm makes a CQ that is too long for rxe.
	FI_VERBS_IFACE=h$1 FI_UNIVERSE_SIZE=2 "${launcher[@]}" fi_pingpong -p 'verbs;ofi_rxm' -e rdm -d "r$1" \
		-S "$SIZE" -I $((count / 2)) "$port_option" "$PORT" "${@:2}"
}

# Each of these prints Mbit/s.
bench_write() {
	both_ends perftest "${1-ib_write_bw}"
	awk 'END { print $1 * 1000 }' /tmp/report
}

bench_read() {
	bench_write ib_read_bw
}

bench_tag() {
	both_ends ucx "${1-tag_bw}"
	awk 'END { print $(NF - 2) * 8 * 1.048576 }' /tmp/report
}

bench_get() {
	bench_tag ucp_get
}

bench_mpi() {
	local netpipe=(NPopenmpi -l "$SIZE" -u "$SIZE" -p 0 -n $((count / 6)) -o /tmp/report)

	# shellcheck disable=SC2046
	mpirun --allow-run-as-root --oversubscribe --mca pml ucx --mca pml_ucx_tls any \
		--mca pml_ucx_devices any --mca btl self --mca osc ^ucx \
		-np 1 env $(ucx_variables 0) "${launcher[@]}" "${netpipe[@]}" : \
		-np 1 env $(ucx_variables 1) "${launcher[@]}" "${netpipe[@]}" >&2
	awk '{ print $1 * 8 / $3 / 1e6 }' /tmp/report
}

bench_rxm() {
	both_ends libfabric
	awk 'END { print $(NF - 2) * 8 }' /tmp/report
}

fabric_up wide
# Open MPI refuses the guest's own name.
hostname localhost
seqbalance key new /tmp/key >/dev/null
for name; do
	launcher=(env) count=6
	stock=$("bench_$name")
	launcher=(seqbalance run --split 4 --key-file /tmp/key --) count=64
	for ((run = 0; run < RUNS; run++)); do
		"bench_$name"
	done | awk -v name="$name" -v stock="$stock" '
		{ sum += $1; if (NR == 1 || $1 < worst) worst = $1 }
		END { printf "%-6s stock %8.1f  mean %8.1f  worst %8.1f Mbit/s  ratio %.2f\n",
			name, stock, sum / NR, worst, sum / NR / stock }'
done
