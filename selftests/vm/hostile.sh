#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Bad packets from a switch and from a local user during live traffic, and the
# host's firewall.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

HOST=${IPV4_PAIR%,*} PEER=${IPV4_PAIR#*,}
# Flow label 1's. Floods come from it and the three after it.
HOME_PORT=49153
TRAFFIC=(--flow-label 1 --mtu 256 --size 1K --depth 4 --duration 10000)
FLOOD=1000 QUIET=(--depth 1 --gap-us 5000)
# A debug kernel needs milliseconds for each packet.
[[ $LAB_GUEST != debug || ${LAB_LONG-} == 1 ]] ||
	FLOOD=200 QUIET=(--depth 1 --gap-us 50000)
UNUSED_QPN=60000

# Fields, for nft.
OPCODE=@th,64,8 PSN=@th,136,24 PROBE_FLAGS=@th,184,8 COOKIE=@th,288,32

# at NODE COMMAND...
at() {
	if [[ $1 == host ]]; then
		"${@:2}"
	else
		nsenter --net="/run/netns/$1" "${@:2}"
	fi
}

# rules NODE [HOOK NAME MATCH VERDICT]...: replaces its rules with counted ones,
# which a hook tries in this order.
rules() {
	local node=$1 text=$'flush ruleset\ntable ip test {\n'

	shift
	while (($#)); do
		text+="chain $2 { type filter hook $1 priority filter - $#; "
		text+="$3 counter $4 comment $2; }"$'\n'
		shift 4
	done
	at "$node" nft "$text}"
}

# read_rules NODE: sets packets[NAME] and bytes[NAME].
declare -A packets bytes
read_rules() {
	local pattern='packets ([0-9]+) bytes ([0-9]+) .*comment "(.*)"' line listing

	listing=$(at "$1" nft list ruleset)
	while read -r line; do
		[[ $line =~ $pattern ]] || continue
		packets[${BASH_REMATCH[3]}]=${BASH_REMATCH[1]}
		bytes[${BASH_REMATCH[3]}]=${BASH_REMATCH[2]}
	done <<<"$listing"
}

# rule_reached NODE NAME PACKETS
rule_reached() {
	read_rules "$1"
	((packets[$2] >= $3))
}

is_paired() {
	[[ $(seqbalance -j qp show link r0) == *'"lqpn":'[0-9]* &&
		$(seqbalance -j qp show link r1) == *'"lqpn":'[0-9]* ]]
}

# live FLOWS_ARGUMENT...: starts one QP, and sets its number at both ends.
live() {
	start_transfer "${TRAFFIC[@]}" "$@" "$IPV4_PAIR"
	wait_until test -s "$SCRATCH/ready.json"
	[[ $(<"$SCRATCH/ready.json") =~ \"qpn\":\ ?([0-9]+),\ ?\"remote_qpn\":\ ?([0-9]+) ]]
	qpn=${BASH_REMATCH[1]}
	expect "the peer's QPN" "${BASH_REMATCH[2]}" -eq "$qpn"
}

# A quiet QP, which leaves the CPU to the attack.
live_and_paired() {
	live "${QUIET[@]}"
	wait_until is_paired
}

expect_unharmed() {
	local devices

	devices=$(seqbalance -j dev show)
	[[ ! $devices =~ \"(qps|peers)\":([2-9]|1[0-9]) ]] ||
		fail "more than one QP or peer on a device: $devices"
	stop_transfer
	expect_disorder -eq 0
}

# attack HOW KIND COUNT [SRC [QPN]]
attack() {
	at leaf0 forge "$1" "$2" "${4:-$PEER}" "$HOST" "${5:-$qpn}" "$HOME_PORT" "$3"
}

# The host only writes, so any ACK or CNP from it is a reply to the attack.
count_replies() {
	rules leaf0 \
		output attack "ip daddr $HOST" '' \
		prerouting echoes "iifname p0 $OPCODE 0xf6 $COOKIE 0xaaaaaaaa" drop \
		prerouting others "iifname p0 $OPCODE { 0x11, 0x81 }" '' \
		prerouting strangers "iifname p0 ip daddr != $PEER" drop
}

expect_no_amplification() {
	read_rules leaf0
	echo "bytes in: ${bytes[attack]}; echoed: ${bytes[echoes]}"
	expect "bytes echoed" "${bytes[echoes]}" -le "${bytes[attack]}"
	expect "other replies" "${packets[others]}" -eq 0
}

malformed_packets() {
	local kind

	load_module
	live_and_paired
	count_replies
	for kind in cnp probe check restart echo fence-echo; do
		attack malformed "$kind" 1
	done
	# These reach the module all the same, and rxe's own parser is not on trial.
	attack malformed ack 1 "$PEER" "$UNUSED_QPN"
	wait_until counter_reached control_rejected 100
	expect_no_amplification
	expect_zero_counters rp_cnp_handled moves_forced
	expect_unharmed
}

stock_stays_silent() {
	local kind

	live "${QUIET[@]}"
	count_replies
	for kind in cnp probe check restart echo; do
		attack malformed "$kind" 1
		attack flood "$kind" 50
	done
	expect_no_amplification
	expect echoes "${packets[echoes]}" -eq 0
	stop_transfer
	expect_disorder -eq 0
}

probe_floods() {
	local kind

	load_module
	live_and_paired
	for kind in probe check fence; do
		count_replies
		attack flood "$kind" $((FLOOD / 5))
		wait_until rule_reached leaf0 echoes 1
		expect_no_amplification
	done
	expect_unharmed
}

forgeries_draw_nothing() {
	local kind

	load_module
	live_and_paired
	count_replies
	for kind in restart echo fence-echo ack; do
		attack flood "$kind" $((FLOOD / 5))
	done
	wait_until counter_reached control_rejected $((3 * FLOOD / 5))
	expect_no_amplification
	expect echoes "${packets[echoes]}" -eq 0
	expect_zero_counters moves_forced
	expect_unharmed
}

strangers_get_nothing() {
	local kind

	load_module
	live_and_paired
	count_replies
	for kind in probe check restart cnp ack; do
		attack strangers "$kind" $((FLOOD / 2)) 10.9.0.1
	done
	wait_until counter_reached control_rejected $((2 * FLOOD))
	read_rules leaf0
	expect "packets to strangers" "${packets[strangers]}" -eq 0
	expect_unharmed
}

# With so few ports to move to, the forger always names the right one.
cnp_flood() {
	local moves

	load_module "port_range=$HOME_PORT-$((HOME_PORT + 3))"
	live
	wait_until is_paired
	attack flood cnp $((4 * FLOOD))
	wait_until counter_reached rp_cnp_handled $((FLOOD / 2))
	read -r moves <"$MODULE_DIR/counters/moves_for_cnp"
	expect "moves for $((4 * FLOOD)) CNPs" "$moves" -le 50
	expect_unharmed
}

# answer_early KIND right|wrong LEAF: the leaf answers in place of the far end.
answer_early() {
	: >"$SCRATCH/forger"
	nsenter --net="/run/netns/leaf$3" forge answer "$1" "$2" "p$3" >"$SCRATCH/forger" &
	wait_until test -s "$SCRATCH/forger"
}

# With the true ACKs lost, only a forged one can end a drain.
forged_acks() {
	load_test_module test_move_every=3
	rules leaf0 forward lost "$OPCODE 0x11" drop output forged "$OPCODE 0x11" ''
	answer_early ack "$1" 0
	live --depth 16 --no-verify
}

wrong_acks_prove_nothing() {
	forged_acks wrong
	wait_until rule_reached leaf0 forged 4
	wait_until counter_reached moves_aborted 1
	expect_zero_counters moves_drained moves_idle
}

right_acks_would() {
	forged_acks right
	wait_until counter_reached moves_drained 3
}

# The same for the fence of a stream of READ data.
forged_fences() {
	load_module
	rules leaf1 forward lost "$OPCODE 0xf6 $PROBE_FLAGS & 2 == 2" drop
	answer_early fence "$1" 1
	live --op read "${QUIET[@]}"
	wait_until is_paired
	seqbalance qp pin link r1 lqpn "$qpn" sport 50000
}

wrong_fences_prove_nothing() {
	forged_fences wrong
	wait_until counter_reached control_rejected 3
	wait_until counter_reached moves_aborted 3
	expect_zero_counters moves_drained
	expect_unharmed
}

right_fences_would() {
	forged_fences right
	wait_until counter_reached moves_drained 1
}

# forged_proof_keeps_order KIND LEAF OP
forged_proof_keeps_order() {
	load_test_module test_move_every=5
	rules "leaf$((1 - $2))"
	rules "leaf$2" output forged "udp dport 4791" ''
	answer_early "$1" wrong "$2"
	live --op "$3"
	wait_until counter_reached moves_drained 80
	wait_until rule_reached "leaf$2" forged 40
	expect_unharmed
}

local_user() {
	local header

	load_test_module test_move_every=5
	live_and_paired
	printf -v header 0x0a00ffff%08x00f0000000000000 "$qpn"
	rules leaf0 prerouting intact "udp sport 40000 udp length 40 udp checksum 0 \
		ip dscp 0 ip ecn not-ect @th,64,128 $header @th,192,128 0" ''
	setpriv --reuid 65534 --regid 65534 --clear-groups \
		forge user "$HOST" "$PEER" "$qpn" 40000 50
	wait_until rule_reached leaf0 intact 50
	expect_zero_counters bypassed_packets
	expect_unharmed
}

# dropped_stays_dropped HOOK HELD: the firewall drops packet 40, which has been
# posted long before the drains ahead of it end. rxe stops at a packet that it
# sees dropped, so 41 ahead of 40 proves that 40 was dropped after its hold.
#
# Only the first copy is dropped. In 6.1 rxe retries in a busy loop, which can
# keep other tasks off the guest's CPU for minutes of the host's time.
dropped_stays_dropped() {
	local request="ip saddr $HOST $OPCODE < 0x11 $PSN" first='numgen inc mod 1000000 0'

	load_test_module test_move_every=3
	tc -n leaf0 qdisc add dev p0 root netem delay 50ms
	rules leaf0 prerouting arrived "$request 40" '' \
		prerouting overtook "$request { 40, 41 } $first $PSN 41" ''
	rules host "$1" dropped "$request 40 $first" drop "$1" passed "$request 40" ''
	live --depth 16
	wait_until rule_reached host dropped 1
	wait_until rule_reached leaf0 overtook "$2"
	stop_jobs
	unload_module
	read_rules host
	rules host
	tc -n leaf0 qdisc delete dev p0 root
	read_rules leaf0
	expect "copies on the wire" "${packets[arrived]}" -eq "${packets[passed]}"
	expect "packets that overtook it" "${packets[overtook]}" -eq "$2"
}

dropped_input_is_not_seen() {
	load_module
	rules host input dropped "$OPCODE >= 0x80" drop
	live_and_paired
	attack flood probe 50
	attack flood cnp 50
	wait_until rule_reached host dropped 100
	expect_zero_counters echoes_sent rp_cnp_handled rp_cnp_ignored
	expect_unharmed
}

default_deny() {
	local policy='priority filter; policy drop; udp dport 4791 accept;'

	nft "flush ruleset
		table inet deny {
			chain input { type filter hook input $policy }
			chain output { type filter hook output $policy }
		}"
	load_test_module test_move_every=5
	live --op mixed
	wait_until counter_reached moves_drained 60
	wait_until counter_reached echoes_received 10
	expect_unharmed
	expect_spines 1 -ge 2
	expect_zero_counters control_send_errors
}

add_plain_case "stock rxe ignores our packets, whole or broken" stock_stays_silent
on_both_kernels add_case "truncated and oversized packets do no harm" malformed_packets
add_case "floods of probes draw no more bytes than they bring" probe_floods
add_case "forged restarts, echoes and ACKs draw nothing" forgeries_draw_nothing
add_case "strangers get no reply and no state" strangers_get_nothing
add_case "a flood of CNPs causes few moves" cnp_flood
add_plain_case "an ACK with a wrong ICRC ends no drain" wrong_acks_prove_nothing
add_plain_case "the same ACK with the right ICRC does" right_acks_would
add_plain_case "a fence's echo with a wrong cookie ends no drain" wrong_fences_prove_nothing
add_plain_case "the same echo with the right cookie does" right_fences_would
add_case "forged ACKs do not reorder WRITEs" forged_proof_keeps_order ack 0 write
add_case "forged echoes do not reorder READ data" forged_proof_keeps_order fence 1 read
on_both_kernels add_plain_case "a user's UDP passes byte for byte, and is no QP" local_user
on_both_kernels add_plain_case "what OUTPUT drops stays dropped" dropped_stays_dropped output 0
# A debug kernel posts so slowly that packet 40 is never held.
[[ $LAB_GUEST == debug ]] ||
	on_both_kernels add_case "what POSTROUTING drops stays dropped, though it was held" \
		dropped_stays_dropped postrouting 1
add_plain_case "what INPUT drops is neither echoed nor obeyed" dropped_input_is_not_seen
add_plain_case "one rule each way is enough behind default-deny" default_deny
run_cases build_fabric wide host_mbit=0 spine_mbit=0 delays_ms=1,3,5,7
