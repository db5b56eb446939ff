#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What the module puts on the wire, judged by an independent decoder. The set-up
# takes all captures and runs check_wire.py once; the cases read its verdicts.

# shellcheck source=selftests/vm/programs_lib.sh
. "${0%/*}/programs_lib.sh"

# Just enough to congest a spine, because scapy is slow.
COLLISION=(--qps 4 --flow-label 1 --count 2)
# The ICRC patch depends on the length, so move packets of several lengths.
VARIED=(--op mixed --size 1234 --mtu 1024 --count 24 --gap-us 5000)
# libpcap's udp[] is only for IPv4.
PRIVATE_OPCODES='(udp[8] >= 0xc0 or ip6[48] >= 0xc0)'
PINGPONG_PORT=18515
MULTICAST_GROUP=239.1.1.1

# Offsets in a capture file, whose first packet's IP header is at byte 54.
IPV4_TTL_OFFSET=62
IPV4_SOURCE_PORT_OFFSET=75
IPV6_SOURCE_PORT_OFFSET=95
IPV4_PSN_OFFSET=93

checks=()

is_asleep() {
	[[ $(<"/proc/$1/stat") == *") S "* ]]
}

# capture NAME TCLASS COMMAND...: records the receiving host's link, where the
# CE marks have been made and the CNPs have not yet queued. The variables link
# and filter name another link, or fewer packets.
capture() {
	local name=$1 tclass=$2 pid

	echo "capturing $name"
	: >"$name.log"
	tcpdump -Z root -ni "${link-h1}" --immediate-mode -s "$((FABRIC_MTU + 14))" -B 8192 \
		-w "$name.pcap" "udp dst port 4791${filter:+ and $filter}" 2>"$name.log" &
	pid=$!
	wait_until has_text "$name.log" "listening on"
	echo '{"qps": []}' >"$SCRATCH/report.json"
	"${@:3}"
	wait_until is_asleep "$pid"
	kill "$pid"
	wait "$pid"
	has_text "$name.log" $'\n0 packets dropped by kernel' || fail "$(<"$name.log")"

	printf '{"tclass": %d, "cnp_dscp": %d, "cnp_interval_us": %d, "report": %s}\n' \
		"$tclass" "$(parameter cnp_dscp)" "$(parameter cnp_interval_us)" \
		"$(<"$SCRATCH/report.json")" >"$name.json"
}

# capture_transfer NAME TCLASS FLOWS_ARGUMENT...
capture_transfer() {
	capture "$1" "$2" transfer --tclass "$2" "${@:3}"
}

has_text() {
	[[ $(<"$1") == *"$2"* ]]
}

pingpong() {
	local options=(--events --size 1024 --iters 20 --port "$PINGPONG_PORT") server

	"$1" "${options[@]}" -d r1 -g "$(fabric_gid_index 1)" >/dev/null &
	server=$!
	wait_until is_listening "$PINGPONG_PORT"
	"$1" "${options[@]}" -d r0 -g "$(fabric_gid_index 0)" 127.0.0.1 >/dev/null
	wait "$server"
}

# mckey exits without waiting for its sends, so rxe may get to none of them.
send_multicast() {
	local before

	before=$(fabric_counter sent_pkts)
	chrt --idle 0 mckey -o -s -m "$MULTICAST_GROUP" -b "$CLIENT" -C 20 -S 256 >/dev/null
	(($(fabric_counter sent_pkts) > before))
}

# corrupt FROM TO OFFSET FILTER: copies the first packet that matches, and flips
# one bit of it.
corrupt() {
	local byte escape

	tcpdump -Z root -r "$1.pcap" -c 1 -w "$2.pcap" "$4" 2>/dev/null
	cp "$1.json" "$2.json"
	byte=$(od -An -tu1 -j "$3" -N 1 "$2.pcap")
	printf -v escape '\\x%02x' $((byte ^ 1))
	printf %b "$escape" | dd of="$2.pcap" bs=1 seek="$3" conv=notrunc status=none
}

take_captures() {
	local mode

	# These come first, as RED goes on marking for a while after a queue.
	load_test_module test_move_every=3
	capture_transfer own_ce4 3 "${VARIED[@]}" --count 8 "$IPV4_PAIR"
	capture_transfer own_ce6 3 "${VARIED[@]}" --count 8 "$IPV6_PAIR"

	# The window would keep the queue too short for many marks.
	load_module congestion_control=0
	capture_transfer ipv4 0 "${COLLISION[@]}" --count 3 "$IPV4_PAIR"
	# An interval long enough that marks arrive faster than CNPs may leave.
	load_module congestion_control=0 cnp_dscp=46 cnp_interval_us=5000
	capture_transfer ipv6 104 "${COLLISION[@]}" --count 4 "$IPV6_PAIR"
	# With it, rounds are short enough for a race to come in time.
	load_module
	filter=$PRIVATE_OPCODES capture_transfer probes4 0 "${COLLISION[@]}" --count 8 "$IPV4_PAIR"
	filter=$PRIVATE_OPCODES capture_transfer probes6 104 "${COLLISION[@]}" --count 8 "$IPV6_PAIR"

	load_test_module test_move_every=3
	capture_transfer moved4 106 "${VARIED[@]}" "$IPV4_PAIR"
	capture_transfer moved6 106 "${VARIED[@]}" "$IPV6_PAIR"
	capture ud 0 pingpong ibv_ud_pingpong
	capture uc 0 pingpong ibv_uc_pingpong
	filter='udp[12:4] & 0xffffff = 1' capture qp1 0 run_rping -C 1
	link=h0 filter="dst $MULTICAST_GROUP" capture multicast 0 wait_until send_multicast

	# The switches have the hooks too, and stay in balance mode.
	seqbalance dev set r0 mode off
	seqbalance dev set r1 mode off
	capture_transfer forwarded4 0 "${VARIED[@]}" --count 8 "$IPV4_PAIR"
	capture_transfer forwarded6 3 "${VARIED[@]}" --count 8 "$IPV6_PAIR"

	for mode in observe off; do
		load_module mode="$mode"
		capture_transfer "${mode}_0" 0 "${COLLISION[@]}" "$IPV4_PAIR"
		capture_transfer "${mode}_106" 106 "${COLLISION[@]}" "$IPV6_PAIR"
		[[ $mode == off ]] || expect_counter np_ecn_marked_roce_packets -gt 0
	done

	corrupt ipv4 bad_port4 "$IPV4_SOURCE_PORT_OFFSET" ip
	corrupt ipv6 bad_port6 "$IPV6_SOURCE_PORT_OFFSET" ip6
	corrupt ipv4 bad_ttl "$IPV4_TTL_OFFSET" ip
	corrupt ipv4 bad_cnp "$IPV4_PSN_OFFSET" 'udp[8] = 0x81'
}

capture_and_judge() {
	build_fabric wide
	cd "$SCRATCH"
	take_captures
	# Some captures are wrong on purpose. A crash leaves verdicts missing.
	"$TEST_DIR/check_wire.py" "${checks[@]}" >verdicts || true
}

# expect_verdicts PATTERN CHECK:CAPTURE...
expect_verdicts() {
	local -A verdicts
	local check verdict

	while read -r check verdict; do
		verdicts[$check]=$verdict
	done <"$SCRATCH/verdicts"
	for check in "${@:2}"; do
		# shellcheck disable=SC2053
		[[ ${verdicts[$check]-} == $1 ]] ||
			fail "$check: expected '$1', got '${verdicts[$check]-}'"
	done
}

# add_checks NAME PATTERN CHECK:CAPTURE...
add_checks() {
	checks+=("${@:3}")
	add_case "$1" expect_verdicts "${@:2}"
}

add_checks "IPv4 ICRCs are right, rewritten ports included" \
	ok rewritten:moved4 icrc:{ipv4,moved4}
add_checks "IPv6 ICRCs are right, rewritten ports included" \
	ok rewritten:moved6 icrc:{ipv6,moved6}
add_checks "IPv4 checksums are right" ok ipv4_checksum:{ipv4,moved4}
add_checks "ECT is set and the DSCP kept" ok ect:{ipv4,ipv6,moved4,moved6}
add_checks "a sender's own CE becomes ECT(0)" ok {ect,unmarked,icrc}:own_ce{4,6} ipv4_checksum:own_ce4
add_checks "CNPs are standard, with the default DSCP or as set" ok cnp_format:{ipv4,ipv6}
add_checks "CNPs are paced per QP" ok cnp_pacing:{ipv4,ipv6}
add_checks "probes and echoes go to QP 0" ok {probes,icrc}:probes{4,6}
add_checks "UD and UC pass untouched" ok {untouched,icrc}:{ud,uc}
add_checks "QP1 and multicast pass untouched" ok {untouched,icrc}:{qp1,multicast}
add_checks "forwarded RoCE passes untouched" ok {untouched,icrc}:forwarded{4,6}
add_checks "observe changes nothing" ok untouched:observe_{0,106}
add_checks "off changes nothing" ok untouched:off_{0,106}
add_checks "the checker finds a wrong ICRC" 'packet 1: ICRC *' icrc:bad_port{4,6}
add_checks "the checker finds a wrong checksum" 'packet 1: IPv4 *' ipv4_checksum:bad_ttl
add_checks "the checker finds a malformed CNP" 'packet 1: PSN *' cnp_format:bad_cnp
add_checks "the checker tells balanced traffic from stock" 'packet *' untouched:{ipv4,moved4}
run_cases capture_and_judge
