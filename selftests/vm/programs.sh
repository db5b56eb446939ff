#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: --clock wall
#
# Unmodified programs work while their QPs are moved between unequal paths.
# Most of them poll, which is too slow on a clock that counts instructions.

# shellcheck source=selftests/vm/programs_lib.sh
. "${0%/*}/programs_lib.sh"

PORT=18515
SIZE=8192
COUNT=32
[[ ${SEQBALANCE_LONG-} != 1 ]] || COUNT=1024
BYTES=$((SIZE * COUNT))
NVME_TARGET=/sys/kernel/config/nvmet
NQN=nqn.2024-01.org.example:seqbalance

uplink_bytes() {
	local bytes

	bytes=$(fabric_spine_bytes "$1")
	echo $((${bytes// /+}))
}

# crosses BYTES_OUT BYTES_BACK COMMAND...: rxe can reach a local address without
# the wire, so success alone proves nothing.
crosses() {
	local out back

	load_test_module test_move_every=5
	out=$(uplink_bytes 0)
	back=$(uplink_bytes 1)
	"${@:3}"
	print_counters
	expect "bytes to the server" $(($(uplink_bytes 0) - out)) -gt "$1"
	expect "bytes to the client" $(($(uplink_bytes 1) - back)) -gt "$2"
	expect_counter moves_for_manual -gt 0
	expect_counter bypassed_packets -eq 0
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
PERFTEST=(--iters "$COUNT" --tx-depth 8 --qp-timeout 20 --port "$PORT"
	--CPU-freq --output bandwidth)

perftest() {
	"$2" -d "r$1" -x "$(fabric_gid_index "$1")" "${PERFTEST[@]}" "${@:3}"
}

perftest_over_cm() {
	local options=(-R --size "$SIZE" "${PERFTEST[@]}") server

	ib_write_bw -d r1 "${options[@]}" &
	server=$!
	wait_until is_cm_listening
	ib_write_bw -d r0 "${options[@]}" "$SERVER"
	wait "$server"
}

pingpong() {
	ibv_rc_pingpong -c -N -d "r$1" -g "$(fabric_gid_index "$1")" -p "$PORT" \
		-s "$SIZE" -n "$COUNT" "${@:2}"
}

# The hosts are on different subnets of one kernel, which UD's check rejects.
ucx() {
	UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=r$1:1 \
		UCX_IB_GID_INDEX=$(fabric_gid_index "$1") \
		UCX_UD_VERBS_ETH_DGID_CHECK=n UCX_RC_TIMEOUT=4s \
		ucx_perftest -t tag_bw -s "$SIZE" -n "$COUNT" -w 1 -f -p "$PORT" "${@:2}"
}

libfabric() {
	local port_option=-P

	(($1 == 0)) || port_option=-B
	FI_PROVIDER=verbs FI_VERBS_IFACE=h$1 \
		fi_pingpong -p verbs -e msg -d "r$1" -c -S "$SIZE" -I "$COUNT" \
		"$port_option" "$PORT" "${@:2}"
}

export_ram_disk() {
	local subsystem=$NVME_TARGET/subsystems/$NQN port=$NVME_TARGET/ports/1

	modprobe brd rd_nr=1 rd_size=16384
	modprobe -a nvmet-rdma nvme-rdma
	[[ -d $NVME_TARGET ]] || mount -t configfs none "${NVME_TARGET%/*}"
	mkdir "$subsystem" "$subsystem/namespaces/1" "$port"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo /dev/ram0 >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo rdma >"$port/addr_trtype"
	echo ipv4 >"$port/addr_adrfam"
	echo "$SERVER" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	ln -s "$subsystem" "$port/subsystems/"
}

# This is what "nvme connect" writes. Its package would start services.
nvme_under_fio() {
	local target=transport=rdma,traddr=$SERVER,trsvcid=4420,nqn=$NQN

	export_ram_disk
	echo "$target,host_traddr=$CLIENT,queue_size=16,keep_alive_tmo=120" \
		>/dev/nvme-fabrics
	wait_until test -b /dev/nvme0n1
	fio --name=verify --filename=/dev/nvme0n1 --direct=1 --ioengine=libaio \
		--iodepth=8 --rw=randwrite --bsrange=4k-32k --size=$((2 * BYTES)) \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 --thread \
		--clocksource=clock_gettime --output="$SCRATCH/fio.log"
	echo 1 >/sys/class/nvme/nvme0/delete_controller
}

set_up() {
	fabric_up wide delays_ms=0,1,2,3
	fabric_route_unbound 0 1
}

add_case ib_write_bw crosses "$BYTES" 0 serve_and_connect perftest ib_write_bw -s "$SIZE"
add_case ib_read_bw crosses 0 "$BYTES" serve_and_connect perftest ib_read_bw -s "$SIZE"
add_case ib_send_bw crosses "$BYTES" 0 serve_and_connect perftest ib_send_bw -s "$SIZE"
add_case ib_atomic_bw crosses $((64 * COUNT)) $((64 * COUNT)) \
	serve_and_connect perftest ib_atomic_bw
add_case "ib_write_bw -R" crosses "$BYTES" 0 perftest_over_cm
add_case "rping -V" crosses "$BYTES" "$BYTES" run_rping -V -S "$SIZE" -C "$COUNT"
add_case "ibv_rc_pingpong -c -N" crosses "$BYTES" "$BYTES" serve_and_connect pingpong
add_case ucx_perftest crosses "$BYTES" 0 serve_and_connect ucx
add_case fi_pingpong crosses "$BYTES" "$BYTES" serve_and_connect libfabric
add_case "NVMe-oF under fio --verify" crosses "$BYTES" "$BYTES" nvme_under_fio
run_cases set_up
