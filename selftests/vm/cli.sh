#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The seqbalance command, against live traffic.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

OUT=$SCRATCH/out
CONF=$SCRATCH/test.conf
# A dump of either number takes many messages.
DUMPED_QPS=$((${LAB_LONG:-0} ? 10000 : 1000))

# expect_match TEXT REGEX...
expect_match() {
	local regex

	for regex in "${@:2}"; do
		[[ $1 =~ $regex ]] || fail "no match for '$regex' in: $1"
	done
}

# shows 'WORDS' REGEX...: runs seqbalance WORDS.
shows() {
	# shellcheck disable=SC2086
	seqbalance $1 >"$OUT"
	expect_match "$(<"$OUT")" "${@:2}"
}

# holds 'WORDS' JQ_CONDITION: the same with -j.
holds() {
	# shellcheck disable=SC2086
	seqbalance -j $1 >"$OUT"
	jq -e "$2" "$OUT" >/dev/null || fail "not $2: $(head -c 4000 "$OUT")"
}

# refuses REGEX COMMAND...
refuses() {
	expect_failure "${@:2}"
	expect_match "$(<"$SCRATCH/refusal")" "$1"
}

# paired COUNT: whether r0 has that many QPs with a number. Sets lqpns.
paired() {
	local words

	lqpns=()
	seqbalance qp show link r0 >"$OUT"
	while read -ra words; do
		[[ ${words[0]} != link || ${words[3]} == - ]] ||
			lqpns+=("${words[3]}")
	done <"$OUT"
	((${#lqpns[@]} == $1))
}

# start_qps COUNT FLOWS_ARGUMENT...: sets qp to the words that name the first.
start_qps() {
	start_transfer --qps "$1" --duration 1000 --size 16K "${@:2}"
	wait_until paired "$1"
	qp=(link r0/1 lqpn "${lqpns[0]}")
}

# counted NAME MINIMUM [WORD...]
counted() {
	[[ $(seqbalance stats "${@:3}") =~ $1\ +([0-9]+) ]] &&
		((BASH_REMATCH[1] >= $2))
}

no_qps() {
	[[ $(seqbalance -j qp show) == '[]' ]]
}

# Slow links keep traffic cheap, and let colliding QPs build a queue.
set_up() {
	build_fabric wide host_mbit=100 spine_mbit=25
}

without_the_module() {
	unload_module
	refuses 'not loaded.*modprobe' seqbalance
	shows -V '^seqbalance [0-9]'
	shows help 'qp move' 'path trace' port_range
	shows 'qp help' 'qp show' 'qp history'
	shows 'dev set help' 'off, observe or balance'
	shows metrics 'seqbalance_up 0' \
		'seqbalance_rxe_out_of_seq_request_total\{device="r1"\} 0'
	echo 'rule dst fd00::/16 exclude' >"$CONF"
	holds "apply --dry-run $CONF" \
		'.rule == [{dst: "fd00::", dst_len: 16, settings: {mode: "off"}}]'
}

views_of_a_collision() {
	load_module
	start_qps 4 --flow-label 1 "$IPV4_PAIR"
	wait_until counted moves_drained 1 link r0

	shows '' 'r0 +balance +4 +1 +[1-9]' 'Peers by feedback .*echo'
	shows '-d -s qp show link r0' 'status [a-z-]+: [a-z]' 'min_rtt [0-9.]+[mu]s' \
		'moved [0-9.]+[mu]?s ago, reason (cnp|delay): [a-z]' 'tx_bytes [0-9.]+[kM]B'
	holds "-p qp show pid $transfer_pid dst 10.0.1.0/24" "length == 4 and all(
		.dev_name == \"r0\" and .lqpn > 0 and .rqpn > 0 and .sport >= 49152
		and .pid == $transfer_pid and .comm == \"flows\")"
	shows "qp show link r0 lqpn $(printf %#x "${lqpns[0]}")" "^link r0/1 lqpn ${lqpns[0]} "
	shows '-j qp show dst 10.9.9.9' '^\[\]$'
	shows 'path show link r0' 'feedback echo: ' 'SPORT +STATE' '[0-9]+ +(clear|congested)'
	holds 'path show dst 10.0.1.2' 'length == 1 and (.[0].path |
		(map(.qps) | add) == 4 and length > 4 and
		map(.sport) == (map(.sport) | unique))'
	shows '-s dev show r0' '^link r0/1 qps 4 peers 1 mode balance' 'probes_sent +[1-9]'
	holds stats '.moves_for_cnp + .moves_for_delay > 0'
	shows 'top count 2 interval 0.05' 'r0 .*flows .*bit/s #{10} .*QUEUE.*QPs: 8'
	holds 'top link r0 count 1 interval 0.05' '.qps == 4 and .tx_bits_per_s > 0'

	(umask 077 && seqbalance metrics --output "$SCRATCH/m.prom")
	expect "metrics files" "$(stat -c %a "$SCRATCH"/m.prom*)" = 644
	expect_match "$(<"$SCRATCH/m.prom")" 'seqbalance_up 1' \
		'seqbalance_moves_total\{device="r0",reason="(cnp|delay)"\} [1-9]' \
		'seqbalance_peers\{device="r0",feedback="echo"\} 1' \
		'seqbalance_echoes_sent_total\{device="r1"\} [1-9]'
	stop_transfer
	expect_disorder -eq 0
}

# The monitor gives no sign that it is listening, so move until it has heard.
move_is_heard() {
	seqbalance qp move "${qp[@]}" >/dev/null
	[[ -s $SCRATCH/events ]]
}

moves_by_hand() {
	local port monitor

	load_module
	start_qps 1 "$IPV6_PAIR"
	seqbalance -j monitor link r0 >"$SCRATCH/events" 2>"$SCRATCH/farewell" &
	monitor=$!
	wait_until move_is_heard
	# The QP is free to move on by itself, so only history knows the ports.
	for port in 50001 50002 50003 50004; do
		shows "qp move ${qp[*]} sport $port" 'moved from sport [0-9]+ to [0-9]+'
	done
	holds "qp move ${qp[*]}" '.old_sport > 0 and .moves > 5'
	counted moves_drained 1
	stop_transfer
	expect_disorder -eq 0

	wait_until no_qps
	holds "qp history ${qp[*]}" "map(select(.sport == 50002)) | length == 1
		and all(.reason == \"manual\" and .dst == \"fd00:1::2\"
		and .pid == $transfer_pid and .comm == \"flows\")"
	shows 'qp history' 'moved-[a-z]+ link r0/1 .* sport 50004 reason manual'

	unload_module
	expect_failure wait "$monitor"
	expect_match "$(<"$SCRATCH/farewell")" unloaded
	jq -es 'any(.sport == 50003 and .reason == "manual")' "$SCRATCH/events" >/dev/null
}

netlink_has_dropped() {
	awk 'NR > 1 && $2 == 16 && $9 { found = 1 } END { exit !found }' /proc/net/netlink
}

a_slow_monitor_reports_loss() {
	local monitor

	load_test_module test_move_every=1
	: >"$SCRATCH/events"
	seqbalance monitor >"$SCRATCH/events" &
	monitor=$!
	start_transfer --qps 4 --duration 1000 --size 8 --depth 1 "$IPV4_PAIR"
	wait_until test -s "$SCRATCH/events"
	kill -STOP "$monitor"
	wait_until netlink_has_dropped
	stop_transfer
	kill -CONT "$monitor"
	wait_until grep -q 'events were lost' "$SCRATCH/events"
	kill "$monitor"
}

one_moved_by_itself() {
	[[ $(seqbalance qp show link r0) =~ reason\ (cnp|delay) ]]
}

pins_hold_under_congestion() {
	local lqpn

	# Full queues draw CNPs at a steady rate.
	load_module congestion_control=0
	start_qps 3 --size 64K "$IPV4_PAIR"
	for lqpn in "${lqpns[@]}"; do
		shows "qp pin link r0 lqpn $lqpn sport 50000" 'to 50000, pinned'
	done
	[[ $(seqbalance stats) =~ np_cnp_sent\ +([0-9]+) ]]
	wait_until counted np_cnp_sent $((BASH_REMATCH[1] + 50))
	holds 'qp show link r0' 'length == 3 and
		all(.sport == 50000 and .pinned and .status == "pinned")'

	for lqpn in "${lqpns[@]}"; do
		shows "qp unpin link r0 lqpn $lqpn" 'not pinned'
	done
	wait_until one_moved_by_itself
	stop_transfer
	expect_disorder -eq 0
}

a_mute_peer_is_a_warning() {
	load_module
	seqbalance dev set r1 mode off
	start_qps 2 --flow-label 1 "$IPV4_PAIR"
	wait_until prints 'feedback silent' path show link r0
	shows status 'r1 +off' 'warning: peer 10.0.1.2: '
	[[ $(seqbalance status) != *'peer 10.0.0.2'* ]] || fail "the receiver warns too"
	stop_transfer
}

anyone_reads_and_only_root_changes() {
	local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups /tmp/seqbalance)
	local words before

	# The checkout may be closed to others.
	cp "$(type -P seqbalance)" /tmp/seqbalance
	# Its bursts draw marks, and any move must be one that was asked for.
	load_module eagerness=never
	start_qps 1 --gap-us 10000 "$IPV4_PAIR"
	for words in status 'qp history' 'path show' 'dev show' 'rule show' stats metrics; do
		# shellcheck disable=SC2086
		"${nobody[@]}" $words >/dev/null
	done
	expect_match "$("${nobody[@]}" qp show)" 'comm flows'

	before=$(seqbalance set)
	for words in 'set mode off' 'dev set r0 mode off' 'apply /dev/null' \
		"qp "{move,pin,unpin,set}" ${qp[*]}"; do
		# shellcheck disable=SC2086
		refuses CAP_NET_ADMIN "${nobody[@]}" $words
	done
	expect settings "$(seqbalance set)" = "$before"
	holds "qp show ${qp[*]}" 'length == 1 and all(.moves == 0 and .pinned == false)'
	stop_transfer
}

bad_values_change_nothing() {
	local before

	load_module
	seqbalance set cnp_dscp 40 port_range 50000-50999
	expect parameter "$(parameter port_range)" = 50000-50999
	before=$(seqbalance set)

	refuses 'cnp_dscp takes .* 63' seqbalance set mode off cnp_dscp 64
	refuses "not 'fast'" seqbalance dev set r0 seed 1 mode fast
	refuses "unknown command 'pq'" seqbalance pq
	refuses 'lqpn is required' seqbalance qp move link r0
	refuses 'QP' seqbalance qp move link r0 lqpn 999
	refuses "no rxe device is named 'r9'" seqbalance qp show link r9
	refuses 'No such file' seqbalance apply "$SCRATCH/missing"
	refuses 'not a regular file' seqbalance metrics --output "$SCRATCH"
	printf '%s\n' 'set mode off' 'dev r0 seed x' 'rule dscp 1 exclude' oops >"$CONF"
	refuses 'test.conf:2: seed takes.*test.conf:4: unknown.*nothing was applied' \
		seqbalance apply "$CONF"
	expect settings "$(seqbalance set)" = "$before"
}

settings_reach_a_later_device() {
	load_module
	printf '%s\n' 'set cnp_dscp 40' 'dev r0 mode observe' \
		'rule dst 10.0.1.0/24 dscp 1 seed 1' \
		'rule dev r0 dst 10.0.1.0/24 exclude' \
		'rule dscp 26 port_range 50000-50999' >"$CONF"
	rdma link delete r0
	seqbalance apply "$CONF"
	rdma link add r0 type rxe netdev h0
	shows 'dev show link r0/1' 'mode observe .*cnp_dscp 40'
	shows 'rule show' '2: rule dev r0 dst 10.0.1.0/24 mode off'

	start_qps 2 --qps 1 --gap-us 10000 "$IPV4_PAIR" "$IPV6_PAIR"
	holds 'qp show link r0' 'map([.dst, .rule, .status, .settings.port_min]) | unique ==
		[["10.0.1.2", 2, "off", 49152], ["fd00:1::2", 3, "observing", 50000]]'
	stop_transfer

	seqbalance apply /dev/null
	shows set '^set mode balance port_range 49152-65535 cnp_dscp 48 cnp_interval_us 50 seed '"$SEED"' congestion_control on rate_cap_mbit 0 eagerness normal class auto app_policy on process_cap_mbit 0$'
}

# ruled_out DEVICE...: just these have their QP excluded.
ruled_out() {
	holds 'qp show' "map(select(.status == \"off\").dev_name) | sort | join(\" \") == \"$*\""
}

devices_are_named_as_elsewhere() {
	load_module
	rdma link delete r0
	printf '%s\n' 'rule dev h0 exclude' 'dev h0 seed 1 cnp_dscp 1' 'dev r1:1 seed 2' >"$CONF"
	expect_match "$(seqbalance apply "$CONF" 2>&1)" "^seqbalance: no rxe device [^:]*'h0'[^:]*$"
	rdma link add r0 type rxe netdev h0
	start_qps 1 --gap-us 10000 "$IPV4_PAIR"
	ruled_out r0
	seqbalance dev set r0,r1 cnp_dscp 2
	shows 'dev show h0' '^link r0/1 .* cnp_dscp 2 .* seed 1 '
	seqbalance dev set h0 cnp_dscp 3
	holds 'dev show' 'sort_by(.name) | map(.settings | [.seed, .cnp_dscp]) == [[1, 3], [2, 2]]'

	seqbalance apply <(echo 'rule dev r0:1,h1 exclude')
	ruled_out r0 r1
	expect_match "$(seqbalance apply <(echo 'rule dev eth9 exclude') 2>&1)" "no rxe device .*'eth9'"
	ruled_out
	expect_match "$(seqbalance qp history link eth9 2>&1)" "no rxe device .*'eth9'"

	# Linux 6.1 renames only a link that is down, which the program must not see.
	kill -STOP "$transfer_pid"
	ip link set h1 down
	ip link set h1 name eth9
	ruled_out r1
	ip link set eth9 name h1
	ruled_out
}

the_largest_file_applies() {
	local all='mode off port_range 2000-3000 cnp_dscp 1 cnp_interval_us 1 seed 1' lines

	all+=' congestion_control off rate_cap_mbit 1 eagerness low class bulk app_policy off'
	load_module
	{
		printf "dev %063d $all\n" {1..256}
		printf "rule dev %063d dst fd00::1 dscp 1 $all\n" {1..1024}
	} >"$CONF"
	seqbalance apply "$CONF" 2>/dev/null
	seqbalance set >"$OUT"
	mapfile -t lines <"$OUT"
	expect "lines" "${#lines[@]}" -eq 1281
	expect_match "${lines[-1]}" '^rule dev 0+1024 '
}

names_stay_text() {
	local name=$'a"\'\\\n\e[2J\xc2\x9b\xff z' sender words text

	load_module
	cp "$(type -P flows)" "$SCRATCH/$name"
	"$SCRATCH/$name" --duration 1000 --gap-us 10000 --size 1K "$IPV4_PAIR" >/dev/null &
	sender=$!
	wait_until paired 1
	qp=(link r0 lqpn "${lqpns[0]}")
	: >"$SCRATCH/events"
	seqbalance monitor count 1 >"$SCRATCH/events" &
	wait_until move_is_heard

	for words in '-d qp show' 'qp history' 'top count 1 interval 0.01'; do
		shows "$words"
		text+=$(<"$OUT")
		[[ $(<"$OUT") == *'a\x22\x27\x5c\x0a\x1b[2J\xc2\x9b\xff\x20z'* ]]
	done
	for words in 'qp show' 'qp history' 'top count 1 interval 0.01'; do
		holds "$words" '[.. | .comm? | values] | unique ==
			["a\"\u0027\\\n\u001b[2J\u009b\ufffd z"]'
		text+=$(<"$OUT")
	done
	text+=$(<"$SCRATCH/events")
	kill "$sender"
	wait

	rdma dev set r0 name $'r"\e\xff'
	text+=$(seqbalance metrics && seqbalance && seqbalance -j dev show)
	rdma dev set $'r"\e\xff' name r0
	expect_match "$text" 'seqbalance_rxe_[a-z_]+\{device="r\\\\x22\\\\x1b\\\\xff"\}'
	[[ ! $text =~ [^[:print:]$'\n'] ]] || fail "raw bytes in: ${text@Q}"
}

top_restores_the_terminal() {
	local keys

	load_module
	mkfifo "$SCRATCH/keys"
	exec {keys}<>"$SCRATCH/keys"
	: >"$OUT"
	script -qec 'stty -g; seqbalance top interval 100 && stty -g' /dev/null \
		<&"$keys" >"$OUT" &
	wait_until grep -q 'QPs: 0' "$OUT"
	printf q >&"$keys"
	wait $!
	read -r keys <"$OUT"
	[[ $(<"$OUT") == *$'\e[?25l'*$'\e[H'*$'\e[?25h'"$keys" ]] ||
		fail "not restored: $(cat -v "$OUT")"
}

a_large_dump_is_whole() {
	load_module
	flows --qps $((DUMPED_QPS / 2)) --count 1 --size 8 --linger "$IPV4_PAIR" >"$SCRATCH/done" &
	wait_until test -s "$SCRATCH/done"
	seqbalance qp show >"$OUT"
	expect "QPs, and distinct ones" "$(awk '/^link/ { all++; distinct += !seen[$2, $6]++ }
		END { print all, distinct }' "$OUT")" = "$DUMPED_QPS $DUMPED_QPS"
	kill $!
	wait $!
}

add_case "help, metrics and a dry run need no module" without_the_module
add_case "every view shows a live collision" views_of_a_collision
add_case "moves by hand keep order, and history outlives the QP" moves_by_hand
add_case "a monitor that falls behind says so" a_slow_monitor_reports_loss
add_case "pinned QPs stay under congestion" pins_hold_under_congestion
add_case "a peer with no feedback is a warning" a_mute_peer_is_a_warning
add_case "anyone reads, and only root changes" anyone_reads_and_only_root_changes
add_case "bad values are refused and change nothing" bad_values_change_nothing
add_case "settings and rules reach a later device" settings_reach_a_later_device
add_case "the largest configuration applies" the_largest_file_applies
add_case "hostile names stay text" names_stay_text
add_case "top quits on q and restores the terminal" top_restores_the_terminal
add_case "a dump of $DUMPED_QPS QPs is whole" a_large_dump_is_whole
# This comes last because it leaves a link down.
add_case "a device goes by its interface too, with a port, and in lists" devices_are_named_as_elsewhere
run_cases set_up
