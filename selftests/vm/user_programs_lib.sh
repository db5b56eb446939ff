# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The cases that programs.sh and shim_programs.sh share: unmodified programs work
# while their QPs are moved between unequal paths.

# shellcheck source=selftests/vm/programs_lib.sh
. "${BASH_SOURCE[0]%/*}/programs_lib.sh"

PORT=18515
SIZE=8192
COUNT=32
[[ ${LAB_LONG-} != 1 ]] || COUNT=1024
BYTES=$((SIZE * COUNT))

count_disorder=fabric_disorder

uplink_bytes() {
	local bytes

	bytes=$(fabric_spine_bytes "$1")
	echo $((${bytes// /+}))
}

# crosses BYTES_OUT BYTES_BACK COMMAND...: rxe can reach a local address without
# the wire, so success alone proves nothing.
crosses() {
	local out back before disorder

	load_test_module test_move_every=5
	out=$(uplink_bytes 0)
	back=$(uplink_bytes 1)
	before=$("$count_disorder")
	"${@:3}"
	# shellcheck disable=SC2034
	disorder=$(($("$count_disorder") - before))
	print_counters
	expect_disorder -eq 0
	expect "bytes to the server" $(($(uplink_bytes 0) - out)) -gt "$1"
	expect "bytes to the client" $(($(uplink_bytes 1) - back)) -gt "$2"
	expect_counter moves_for_manual -gt 0
	expect_counter bypassed_packets -eq 0
}

# For a program with a fixed, short ACK timeout. A pause of the guest makes it
# send duplicates, but never leaves a gap.
gaps_only() {
	local count_disorder=gaps

	"$@"
}

gaps() {
	fabric_counter out_of_seq_request
}

# serve_and_connect FUNCTION ARGUMENT...: calls it with the host's number first,
# and for the client with the address of the TCP side channel last.
serve_and_connect() {
	local server

	"$1" 1 "${@:2}" &
	server=$!
	wait_until is_listening "$PORT"
	"$1" 0 "${@:2}" 127.0.0.1
	wait "$server"
}

# A slow guest must not look like a lossy path, hence the long ACK timeout.
PERFTEST=(--tx-depth 8 --qp-timeout 20 --port "$PORT" --CPU-freq --output bandwidth)

perftest() {
	"${launcher[@]}" "$2" -d "r$1" -x "$(fabric_gid_index "$1")" --iters "$COUNT" \
		"${PERFTEST[@]}" "${@:3}"
}

perftest_over_cm() {
	local options=(-R --size "$SIZE" --iters "$COUNT" "${PERFTEST[@]}") server

	"${launcher[@]}" ib_write_bw -d r1 "${options[@]}" &
	server=$!
	wait_until is_cm_listening
	"${launcher[@]}" ib_write_bw -d r0 "${options[@]}" "$SERVER"
	wait "$server"
}

pingpong() {
	"${launcher[@]}" ibv_rc_pingpong -c -N -d "r$1" -g "$(fabric_gid_index "$1")" \
		-p "$PORT" -s "$SIZE" -n "$COUNT" "${@:2}"
}

# The hosts are on different subnets of one kernel, which UD's check rejects.
ucx() {
	local no_mpi=()

	# Debian 13's build takes itself for an MPI job unless it has a terminal.
	! grep -q 'MPI mode' /usr/bin/ucx_perftest || no_mpi=(-P 0)
	UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=r$1:1 \
		UCX_IB_GID_INDEX=$(fabric_gid_index "$1") \
		UCX_UD_VERBS_ETH_DGID_CHECK=n UCX_RC_TIMEOUT=4s \
		"${launcher[@]}" ucx_perftest -t tag_bw -s "$SIZE" -n "$COUNT" -w 1 -f \
		"${no_mpi[@]}" -p "$PORT" "${@:2}"
}

libfabric() {
	local port_option=-P

	(($1 == 0)) || port_option=-B
	FI_PROVIDER=verbs FI_VERBS_IFACE=h$1 \
		"${launcher[@]}" fi_pingpong -p verbs -e msg -d "r$1" -c -S "$SIZE" -I "$COUNT" \
		"$port_option" "$PORT" "${@:2}"
}

# perftest -R lets its client connect before its server listens, and crashes if
# the client wins. Without the reject (a UD SEND of MAD 0x12), the CM asks again.
drop_cm_rejects() {
	nft 'add table ip cm
		add chain ip cm in { type filter hook prerouting priority 0; }
		add rule ip cm in udp dport 4791 @th,64,8 0x64 @th,352,16 0x12 drop'
}

unequal_paths_up() {
	build_fabric wide delays_ms=0,1,2,3
	fabric_route_unbound 0 1
	drop_cm_rejects
}

add_user_cases() {
	add_case ib_write_bw crosses "$BYTES" 0 serve_and_connect perftest ib_write_bw -s "$SIZE"
	add_case ib_read_bw crosses 0 "$BYTES" serve_and_connect perftest ib_read_bw -s "$SIZE"
	add_case ib_send_bw crosses "$BYTES" 0 serve_and_connect perftest ib_send_bw -s "$SIZE"
	add_case ib_atomic_bw crosses $((64 * COUNT)) $((64 * COUNT)) \
		serve_and_connect perftest ib_atomic_bw
	add_case "ib_write_bw -R" crosses "$BYTES" 0 perftest_over_cm
	add_case "rping -V" gaps_only crosses "$BYTES" "$BYTES" \
		run_rping -V -S "$SIZE" -C "$COUNT"
	add_case "ibv_rc_pingpong -c -N" gaps_only crosses "$BYTES" "$BYTES" \
		serve_and_connect pingpong
	add_case ucx_perftest crosses "$BYTES" 0 serve_and_connect ucx
	add_case fi_pingpong crosses "$BYTES" "$BYTES" serve_and_connect libfabric
}
