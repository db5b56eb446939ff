#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Spines whose MTU is too small for a QP's packets, and which say so by ICMP.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

# With no retry to spare, one lost packet fails a QP.
COLLISION=(--qps 4 --flow-label 1 --retry 0)

# is_home SPINE PAIR: do the pair's QPs start on it, in either direction?
is_home() {
	[[ " $(<"$SCRATCH/home-$2") " == *" $1 "* ]]
}

# find_home_spines PAIR
find_home_spines() {
	local before after i

	read -ra before <<<"$(fabric_spine_bytes 0) $(fabric_spine_bytes 1)"
	flows --flow-label 1 --both-ways --count 2 "$1" >/dev/null
	read -ra after <<<"$(fabric_spine_bytes 0) $(fabric_spine_bytes 1)"
	for i in "${!after[@]}"; do
		((after[i] - before[i] < 100000)) || printf '%d ' $((i % 4))
	done >"$SCRATCH/home-$1"
}

# route_through SPINE [ATTRIBUTE...]: a route's MTU draws the same ICMP as a
# link's, but leaves the veth to pass large packets as far as the spine.
route_through() {
	ip -n "spine$1" -batch - <<-END
		route change 10.0.0.0/24 via 10.1.$1.1 ${*:2}
		route change 10.0.1.0/24 via 10.2.$1.1 ${*:2}
		route change fd00:0::/64 via fd01:$1::1 ${*:2}
		route change fd00:1::/64 via fd02:$1::1 ${*:2}
	END
}

# small_spines PAIR home|others
small_spines() {
	local spine kind

	for spine in 0 1 2 3; do
		kind=others
		! is_home "$spine" "$1" || kind=home
		if [[ $kind == "$2" ]]; then
			route_through "$spine" mtu lock 1500
		else
			route_through "$spine"
		fi
	done
	dmesg --clear
	load_module
}

# expect_no_cached_mtu PAIR
expect_no_cached_mtu() {
	local routes

	routes=$(ip route get "${1#*,}" from "${1%,*}" && ip route get "${1%,*}" from "${1#*,}")
	[[ $routes != *mtu* ]] || fail "a host has cached the MTU: $routes"
}

# expect_event TYPE
expect_event() {
	seqbalance -j qp history | jq -e --arg type "$1" \
		'any(.event_type == $type and .reason == "mtu")' >/dev/null ||
		fail "no $1 event names the MTU"
	dmesg | grep -m 1 'seqbalance: r[01]: path MTU 1500'
}

# is_avoided PAIR OP [COMMAND...]
is_avoided() {
	small_spines "$1" others
	"${@:3}"
	start_transfer "${COLLISION[@]}" --op "$2" --duration 10000 "$1"
	wait_until counter_reached icmp_too_big 3
	stop_transfer
	expect_disorder -eq 0
	expect_zero_counters moves_forced
	expect_no_cached_mtu "$1"
	expect_event move-aborted
}

# Stock rxe loses this QP. Half of all ports are as bad, so allow for bad luck.
is_escaped() {
	small_spines "$1" home
	transfer --flow-label 1 --op "$2" --timeout 15 --retry 7 --count 4 "$1"
	expect_no_cached_mtu "$1"
	expect_event moved-forced
}

observing_hides_no_icmp() {
	small_spines "$IPV4_PAIR" home
	set_parameter mode observe
	expect_failure flows --flow-label 1 --timeout 12 "$IPV4_PAIR" >/dev/null
	expect_zero_counters icmp_too_big
	[[ $(ip route get 10.0.1.2 from 10.0.0.2) == *'mtu 1500'* ]]
}

set_up() {
	build_fabric wide host_mbit=100 spine_mbit=25
	find_home_spines "$IPV4_PAIR"
	find_home_spines "$IPV6_PAIR"
}

add_case "IPv4 WRITEs keep off a small MTU" is_avoided "$IPV4_PAIR" write
add_case "IPv6 WRITEs keep off it" is_avoided "$IPV6_PAIR" write
add_case "READ data keeps off it" is_avoided "$IPV4_PAIR" read
add_case "so do WRITEs to a stock peer" is_avoided "$IPV4_PAIR" write seqbalance dev set r1 mode off
add_case "a WRITE that starts on it escapes" is_escaped "$IPV6_PAIR" write
add_case "so does a READ" is_escaped "$IPV4_PAIR" read
# This comes last because it leaves the MTU cached. On a failed send, rxe in
# Linux 6.1 retries in a busy loop.
[[ $LAB_GUEST == 6.1 ]] || add_case "mode observe hides no ICMP" observing_hides_no_icmp
run_cases set_up
