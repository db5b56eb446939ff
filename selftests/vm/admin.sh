#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# What an administrator relies on: refusals, parameters, counters, tracepoints,
# "seqbalance check" and "seqbalance path trace".

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

TRACING=/sys/kernel/tracing
SECURE_BOOT=efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
RELEASE=$(</proc/sys/kernel/osrelease)

unprivileged() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# expect_match WHAT TEXT REGEX
expect_match() {
	[[ $2 =~ $3 ]] || fail "$1: expected /$3/ in: $2"
}

# expect_member JSON KEY WANTED. jq is slow to start under emulation.
expect_member() {
	expect_match "$2" "$1" "\"$2\": ?\"?$3\"?[,}]"
}

# linger FLOWS_ARGUMENT...: sends, then keeps the QPs. Sets the first one's lqpn
# and sport.
linger() {
	: >"$SCRATCH/report.json"
	flows --linger --ready-file "$SCRATCH/ready.json" "$@" >"$SCRATCH/report.json" &
	wait_until test -s "$SCRATCH/report.json"
	expect_match QP "$(<"$SCRATCH/ready.json")" '"qpn": ?([0-9]+)[^}]*"port": ?([0-9]+)'
	lqpn=${BASH_REMATCH[1]} sport=${BASH_REMATCH[2]}
}

one_idle_qp() {
	load_module
	linger --count 1 --size 1K "$IPV4_PAIR"
	wait_until qp_is_known
}

qp_is_known() {
	[[ $(seqbalance -j qp show link r0 lqpn "$lqpn") == *'"lqpn":'[0-9]* ]]
}

bad_requests_are_refused() {
	one_idle_qp
	bad_requests refused r0 "$lqpn"
}

changes_need_privilege() {
	one_idle_qp
	unprivileged bad_requests denied r0 "$lqpn"
	bad_requests accepted r0 "$lqpn"
}

dumps_tell_of_changes() {
	one_idle_qp
	bad_requests crossed r0 "$lqpn"
}

# expect_refused PARAMETER GOOD BAD...
expect_refused() {
	local bad value

	set_parameter "$1" "$2"
	for bad in "${@:3}"; do
		expect_failure set_parameter "$1" "$bad"
		read -r value <"$MODULE_DIR/parameters/$1"
		expect "$1 after '$bad'" "$value" = "$2"
	done
}

parameters_are_checked() {
	local described name

	load_module
	expect port_range "$(parameter port_range)" = 49152-65535
	expect_refused mode observe fast 1
	expect_refused port_range 1024-65535 1023-2000 50000-65536 50001-50000 \
		50000 50000- -50000 50000-50001x 50000-4295017297 ''
	expect_refused cnp_dscp 63 64 -1
	expect_refused cnp_interval_us 1000000 1000001 -1 soon
	expect_refused seed 4294967295 4294967296 -1 random
	expect_refused congestion_control off 2 sometimes
	expect_refused rate_cap_mbit 1000000 1000001 -1 fast
	expect_refused eagerness high always 1
	expect_refused class bulk fast 1
	expect_refused app_policy off 2 sometimes

	described=$'\n'$(modinfo -p "$LAB_KO")
	for name in mode port_range cnp_dscp cnp_interval_us seed congestion_control \
		rate_cap_mbit eagerness class app_policy; do
		expect_match modinfo "$described" $'\n'"$name:[A-Za-z]"
	done
}

# expect_read PARAMETER [TEXT VALUE]...
expect_read() {
	local name=$1 value

	shift
	while (($#)); do
		set_parameter "$name" "$1"
		read -r value <"$MODULE_DIR/parameters/$name"
		expect "$name after '$1'" "$value" = "$2"
		shift 2
	done
}

parameters_are_not_misread() {
	local name

	load_module cnp_dscp=046
	expect "cnp_dscp at loading" "$(parameter cnp_dscp)" = 46
	for name in cnp_dscp cnp_interval_us seed rate_cap_mbit; do
		expect_read "$name" 010 10 08 8 0x2e 46 0 0
	done
	expect_read port_range 02000-03000 2000-3000 050000-0xffff 50000-65535
	for name in congestion_control app_policy; do
		expect_read "$name" 0 off 1 on N off Y on no off yes on false off true on OFF off
		expect_refused "$name" on normal never 01 10 offload only fast 'off on'
	done
	expect_failure load_module congestion_control=normal
	expect_match log "$(dmesg)" 'seqbalance: congestion_control takes off or on'
}

parameters_agree_with_netlink() {
	local devices

	load_module mode=observe port_range=50000-50099 cnp_dscp=7 \
		cnp_interval_us=9 seed=11
	set_parameter seed 12
	devices=$(seqbalance -j dev show r0)
	expect_member "$devices" mode observe
	expect_member "$devices" port_min 50000
	expect_member "$devices" port_max 50099
	expect_member "$devices" cnp_dscp 7
	expect_member "$devices" cnp_interval_us 9
	expect_member "$devices" seed 12

	seqbalance set mode off port-range 2000-3000 cnp-dscp 1 cnp-interval-us 2 seed 3
	cd "$MODULE_DIR/parameters"
	expect parameters "$(cat mode port_range cnp_dscp cnp_interval_us seed)" \
		= $'off\n2000-3000\n1\n2\n3'
}

# The next two cases look at what this leaves behind.
collision_fires_tracepoints() {
	local events name

	# With windows, the QPs may part before a switch has marked anything.
	load_module port_range=20000-20063 congestion_control=off
	echo 1 >"$TRACING/events/seqbalance/enable"
	start_transfer --qps 4 --flow-label 1 --duration 10000 "$IPV4_PAIR"
	wait_until counter_reached moves_drained 1
	wait_until counter_reached rp_cnp_handled 1
	stop_transfer
	echo 0 >"$TRACING/events/seqbalance/enable"
	events=$(<"$TRACING/trace")
	for name in cnp move path; do
		expect_match tracepoints "$events" " seqbalance_$name: "
	done
}

moves_stay_in_port_range() {
	local ports port

	ports=$(seqbalance -j qp history | jq '.[] | select(.event_type != "move-aborted").sport')
	expect "new ports" "$ports" != ''
	for port in $ports; do
		expect "new port" "$port" -ge 20000
		expect "new port" "$port" -le 20063
	done
}

no_qps() {
	[[ $(seqbalance -j qp show) == '[]' ]]
}

counters_outlive_qps() {
	local stats name

	wait_until no_qps
	stats=$(seqbalance -j stats)
	for name in moves_drained np_ecn_marked_roce_packets np_cnp_sent rp_cnp_handled; do
		expect_counter "$name" -gt 0
		expect_member "$stats" "$name" "$(<"$MODULE_DIR/counters/$name")"
	done
}

# run_check STATUS [WRAPPER...]: sets findings, and holds every line to the form.
run_check() {
	local status=0 line

	findings=$("${@:2}" seqbalance check) || status=$?
	expect "status after: $findings" "$status" -eq "$1"
	while read -r line; do
		expect_match line "$line" '^(ok .*|(warn|fail) .*; fix: .+)$'
	done <<<"$findings"
}

# expect_finding RESULT TOPIC REGEX
expect_finding() {
	expect_match findings "$findings" "$1 +$2 +[^"$'\n'"]*$3"
}

# faking SOURCE TARGET... -- COMMAND...: runs it with each source over its target.
faking() {
	# shellcheck disable=SC2016
	unshare --mount sh -ec '
		while [ "$1" != -- ]; do
			mount --no-mtab --bind "$1" "$2"
			shift 2
		done
		shift
		exec "$@"' sh "$@"
}

# install_module NAME [SED_SCRIPT]: a /lib/modules in $SCRATCH/NAME.
install_module() {
	local dir=$SCRATCH/$1/lib/modules/$RELEASE

	mkdir -p "$dir"
	[[ -e $SCRATCH/small.ko ]] || strip -g -o "$SCRATCH/small.ko" "$LAB_KO"
	sed -z "${2-}" "$SCRATCH/small.ko" >"$dir/seqbalance.ko"
	depmod -b "$SCRATCH/$1" 2>/dev/null
	installed=("$SCRATCH/$1/lib/modules" /lib/modules)
}

check_without_module() {
	local json status=0

	unload_module
	run_check 1 unprivileged
	expect_finding fail module 'not installed'
	expect_finding ok rxe 'r1 on h1'
	expect_finding ok gid 'r0 .* (10.0.0.2|fd00::2) '
	expect_finding ok conntrack 'not loaded'
	expect_finding ok shim 'works on r1'
	[[ ! -d $MODULE_DIR ]] || fail "check loaded the module"

	json=$(seqbalance -j check) || status=$?
	expect status "$status" -eq 1
	expect failures "$(jq -r '.[] | select(.result == "fail" and .fix).check' <<<"$json")" = module
}

check_with_module() {
	install_module same
	run_check 0 faking "${installed[@]}" --
	expect_finding warn module 'not loaded; fix: modprobe'

	load_module
	run_check 0 faking "${installed[@]}" --
	[[ $findings != *'; fix: '* ]] || fail "not all ok: $findings"

	set_parameter mode observe
	run_check 0 unprivileged
	expect_finding warn module 'not installed'
	expect_finding warn mode observe
}

check_versions() {
	load_module
	install_module newer 's/^version=./version=X/'
	run_check 0 faking "${installed[@]}" --
	expect_finding warn version 'loaded module is [0-9].*installed one is X'
	expect_finding warn version 'installed module is X.*this command is [0-9]'

	echo 0.0.0 >"$SCRATCH/version"
	run_check 0 faking "$SCRATCH/version" "$MODULE_DIR/version" --
	expect_finding warn version 'loaded module is 0.0.0, but this command'

	install_module rebuilt 's/^srcversion=./srcversion=X/'
	run_check 0 faking "${installed[@]}" --
	expect_finding warn version 'another build'
}

check_signatures() {
	local firmware=("$SCRATCH/firmware" /sys/firmware)

	load_module
	install_module signing
	mkdir -p "$SCRATCH/security" "$SCRATCH/firmware/${SECURE_BOOT%/*}"
	printf '\6\0\0\0\1' >"$SCRATCH/firmware/$SECURE_BOOT"
	run_check 1 faking "${installed[@]}" "${firmware[@]}" --
	expect_finding fail signature 'Secure Boot.*unsigned; fix: .*mokutil'

	echo 'none [integrity] confidentiality' >"$SCRATCH/security/lockdown"
	run_check 1 faking "${installed[@]}" "$SCRATCH/security" /sys/kernel/security --
	expect_finding fail signature lockdown

	echo Y >"$SCRATCH/yes"
	run_check 0 faking "$SCRATCH/yes" /sys/module/module/parameters/sig_enforce --
	expect_finding warn signature 'sig_enforce.*will need'

	# Signer, key and signature of one byte each, and their lengths.
	printf 'abc\1\4\1\1\1\0\0\0\0\0\0\1~Module signature appended~\n' \
		>>"${installed[0]}/$RELEASE/seqbalance.ko"
	run_check 0 faking "${installed[@]}" "${firmware[@]}" --
	expect_finding warn signature 'may not be enrolled'

	echo O >"$SCRATCH/taint"
	run_check 0 faking "${installed[@]}" "${firmware[@]}" \
		"$SCRATCH/taint" "$MODULE_DIR/taint" --
	expect_finding ok signature accepted
}

check_devices() {
	load_module
	mkdir -p "$SCRATCH/infiniband/mlx5_0/device"
	run_check 1 faking "$SCRATCH/infiniband" /sys/class/infiniband --
	expect_finding warn hardware mlx5_0
	expect_finding fail rxe 'no rxe device; fix: rdma link add'

	ip link add bare type veth
	rdma link add unplugged type rxe netdev bare
	run_check 1
	rdma link delete unplugged
	ip link delete bare
	expect_finding fail rxe 'unplugged on bare is down; fix: ip link set bare up'
	expect_finding fail gid 'unplugged .*; fix: ip address add'
}

# The last part applies the very fix that check prints.
check_conntrack() {
	local fix

	load_module
	nft 'add table inet firewall
		add chain inet firewall in { type filter hook input priority 0; }
		add rule inet firewall in ct state established accept'
	# The entry must outlast any leap of the clock.
	echo 1000000 >/proc/sys/net/netfilter/nf_conntrack_udp_timeout
	echo >/dev/udp/127.0.0.1/9
	run_check 0
	expect_finding warn conntrack 'rxe idle'
	expect_match fix "$findings" "nft '([^']*)'"
	fix=${BASH_REMATCH[1]}
	run_check 0 unprivileged
	expect_finding warn conntrack 'only root'

	nft "$fix"
	: >"$SCRATCH/ready.json"
	flows --ready-file "$SCRATCH/ready.json" --size 64 --gap-us 5000 \
		--duration 600 "$IPV4_PAIR" >/dev/null &
	wait_until test -s "$SCRATCH/ready.json"
	run_check 0
	expect_finding ok conntrack 'not for UDP 4791'

	nft delete table inet roce
	wait_until grep -q dport=4791 /proc/net/nf_conntrack
	run_check 0
	nft flush ruleset
	expect_finding warn conntrack 'UDP 4791 is tracked.*notrack'
}

# fill_a_spine FLOWS_ARGUMENT...: sets spine to the one that a new QP fills.
fill_a_spine() {
	local before after i filled=()

	read -ra before <<<"$(fabric_spine_bytes)"
	linger --count 1 "$@"
	read -ra after <<<"$(fabric_spine_bytes)"
	for i in "${!after[@]}"; do
		((after[i] - before[i] < 65536)) || filled+=("$i")
	done
	expect "spines filled" "${#filled[@]}" -eq 1
	spine=${filled[0]}
}

# trace_names_the_spine PAIR SPINE_ADDRESS_FORMAT
trace_names_the_spine() {
	local label address trace

	load_module mode=observe
	for label in 1 2 3; do
		fill_a_spine --flow-label "$label" "$1"
		# shellcheck disable=SC2059
		printf -v address "$2" "$spine"
		trace=$(unprivileged seqbalance -j path trace dst "${1#*,}" sport "$sport" numeric)
		echo "$trace"
		expect_member "$trace" src "${1%,*}"
		expect_match "second hop" "$trace" "\"ttl\":2,\"address\":\"${address/:0::/::}\""
		expect_member "$trace" outcome arrives
	done
}

# run_trace STATUS WORD...: sets trace. All addresses have names, so no DNS is asked.
run_trace() {
	local status=0

	trace=$(faking "$SCRATCH/hosts" /etc/hosts -- seqbalance path trace "${@:2}") || status=$?
	echo "$trace"
	expect status "$status" -eq "$1"
}

trace_finds_a_dropping_spine() {
	local s words before

	unload_module
	for s in 0 1 2 3; do
		echo "10.1.$s.2 spine$s"$'\n'"10.2.$s.1 leaf1"
	done >"$SCRATCH/hosts"
	echo '10.0.0.1 leaf0' >>"$SCRATCH/hosts"
	fill_a_spine --flow-label 1 "$IPV4_PAIR"
	words=(src 10.0.0.2 dst 10.0.1.2 sport "$sport" dscp 26)

	before=$(fabric_counter rcvd_pkts sent_pkts)
	run_trace 0 "${words[@]}"
	expect_match trace "$trace" "leaf0 .* spine$spine .* leaf1 .*arrives: "
	expect "rxe's packets" "$(fabric_counter rcvd_pkts sent_pkts)" -eq "$before"

	tc -n "spine$spine" qdisc add dev down1 root netem loss 100%
	run_trace 1 "${words[@]}"
	tc -n "spine$spine" qdisc delete dev down1 root
	expect_match trace "$trace" " spine$spine  [0-9.]+ ms. 3  \*.dark: "

	run_trace 1 src 10.0.0.2 dst 10.0.9.2 sport "$sport"
	expect_match trace "$trace" 'unreachable: '
}

trace_refuses_bad_words() {
	local words status

	for words in 'dst 10.0.1.2' 'dst 10.0.1.0/24 sport 50000' 'dst 10.0.1.2 sport' \
		'dst 10.0.1.2 sport 65536' 'dst 10.0.1.2 sport 50000 src fd00::2'; do
		status=0
		# shellcheck disable=SC2086
		seqbalance path trace $words || status=$?
		expect "status of '$words'" "$status" -eq 2
	done
}

on_both_kernels add_case "bad requests are refused with the cause, and change nothing" bad_requests_are_refused
on_both_kernels add_case "changes need privilege" changes_need_privilege
on_both_kernels add_case "a dump across a change of settings says so" dumps_tell_of_changes
add_case "parameters are range-checked and described" parameters_are_checked
add_case "parameters mean what they mean in the file" parameters_are_not_misread
on_both_kernels add_case "parameters agree with netlink" parameters_agree_with_netlink
on_both_kernels add_case "a collision fires the tracepoints" collision_fires_tracepoints
add_case "its moves stay inside port_range" moves_stay_in_port_range
add_case "its counters outlive the QPs" counters_outlive_qps
add_case "check works without the module" check_without_module
add_case "check sees the module and its mode" check_with_module
add_case "check compares versions" check_versions
add_case "check sees demands for a signature" check_signatures
add_case "check sees hardware, dead links and missing GIDs" check_devices
add_case "check sees conntrack, and its fix works" check_conntrack
add_case "trace names the spine of an IPv4 QP" trace_names_the_spine "$IPV4_PAIR" 10.1.%d.2
add_case "trace names the spine of an IPv6 QP" trace_names_the_spine "$IPV6_PAIR" fd01:%d::2
add_case "trace stops at a spine that drops" trace_finds_a_dropping_spine
add_case "trace refuses bad words" trace_refuses_bad_words
run_cases build_fabric wide
