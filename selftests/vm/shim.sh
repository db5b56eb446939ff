#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# kernels: 6.12
#
# How the shim gets into programs, and what it does without the module.

# shellcheck source=selftests/vm/shim_lib.sh
. "${0%/*}/shim_lib.sh"

OTHER_RDMA_CORE=$BUILD_DIR/other-rdma-core
ONE_WRITE=(--flow-label 1 --size 1K --count 1 "$IPV4_PAIR")
PINGPONG_PORT=18515
# A WRITE does not wait for lanes to be set up, so it takes a few.
WRITES_TO_SPLIT=40
SOME_SPLIT=': [1-9][0-9]* large requests split'

# ends_with STATUS REGEX COMMAND...
ends_with() {
	local status=0 text

	text=$("${@:3}" 2>&1) || status=$?
	expect "status after '$text'" "$status" -eq "$1"
	expect_text output "$text" "$2"
}

# In each of these, the first argument is a route.

linked() {
	"$1" flows "${ONE_WRITE[@]}" >/dev/null
}

by_dlvsym() {
	"$1" late_verbs write
}

by_rdma_cm() {
	# shellcheck disable=SC2034
	local launcher=("$1")

	run_rping -V -C 1
}

by_wr_calls() {
	local options=(-N --events --size 64 --iters 2 --port "$PINGPONG_PORT") server

	"$1" ibv_rc_pingpong "${options[@]}" -d r1 -g "$(fabric_gid_index 1)" >/dev/null &
	server=$!
	wait_until is_listening "$PINGPONG_PORT"
	"$1" ibv_rc_pingpong "${options[@]}" -d r0 -g "$(fabric_gid_index 0)" 127.0.0.1 >/dev/null
	wait "$server"
}

# is_seen PROGRAM
is_seen() {
	SEQBALANCE_PIN=50001 "$1" preloaded
	expect_ports 50001
	SEQBALANCE_PIN=50002 "$1" as_provider
	expect_ports 50002
}

stock_shares_a_port() {
	SEQBALANCE_PIN=50001 flows --qps 8 "${ONE_WRITE[@]}" >/dev/null
	expect_ports 49153
}

# Both ends of each connection are in the one process.
ports_are_distinct() {
	transfer_with '' --qps 8 "${ONE_WRITE[@]}"
	expect_ports_within 49152 65535 -eq 16
	expect_said
}

# The first port is the one that no plain label stands for.
range_is_used_up() {
	transfer_with '--port-range 2000-49159 --dscp 10' --qps 6 "${ONE_WRITE[@]}"
	expect_ports "$(echo {49152..49159})"
	expect TOS "$tos" = 0x2a
	expect_said
}

one_line_names_the_rest() {
	transfer_with '--pin 2000 --dscp 1 --rate-cap-mbit 5 --class bulk --eagerness never' \
		--qps 4 "${ONE_WRITE[@]}"
	expect_said 'not applied: pin, rate-cap-mbit, class: the module is not loaded'
	expect_ports_within 49152 65535 -eq 8
	[[ ! -d $MODULE_DIR ]] || fail "the shim loaded the module"
}

# 16 connections have 32 ends, which must take the 32 ports.
threads_share_no_port() {
	SEQBALANCE_PORT_RANGE=50000-50031 "$@" late_verbs threads >/dev/null
	expect_ports "$(echo {50000..50031})"
}

children_get_the_policy() {
	SEQBALANCE_PIN=50000 "$@" late_verbs fork >/dev/null
	expect_ports 50000
}

by_both_routes() {
	"$1" preloaded
	"$1" as_provider
}

children_split_too() {
	local report

	report=$(seqbalance run "${SPLITTING[@]}" --report -- late_verbs fork "$WRITES_TO_SPLIT" 2>&1)
	expect "QPs that split, in '$report'" "$(grep -c "$SOME_SPLIT" <<<"$report")" -eq 4
}

# stands_aside ROUTE [DIRECTORY]: the stock provider is below the directory.
stands_aside() {
	local stock="${2-}[^ ]*librxe-"

	expect_text ops "$(SEQBALANCE_PIN=50000 "$1" late_verbs ops)" \
		'modify_qp [^ ]*/libseqbalance' "post_send $stock" "poll_cq $stock" \
		"post_recv $stock"
}

steps_in_to_split() {
	expect_text ops "$(seqbalance run --split 2 -- late_verbs ops)" \
		'post_send [^ ]*/libseqbalance' 'poll_cq [^ ]*/libseqbalance'
}

c_calls_work() {
	direct_verbs absent
	preloaded direct_verbs absent
}

run_becomes_the_command() {
	# shellcheck disable=SC2016
	local show='echo "$SEQBALANCE_PIN $SEQBALANCE_DSCP $LD_PRELOAD $1"; exit 7' status=0

	LD_PRELOAD=libm.so.6 SEQBALANCE_PIN=2000 SEQBALANCE_DSCP=1 \
		ends_with 7 '^3000 1 libm.so.6:/.*/libseqbalance.so.* --help$' \
		seqbalance run --pin=3000 sh -c "$show" sh --help
	ends_with 127 'cannot run no-such-program' preloaded no-such-program
	ends_with 126 'cannot run /dev/null' preloaded /dev/null

	seqbalance run -- sh -c ": >$SCRATCH/started; exec sleep 1000" &
	wait_until test -e "$SCRATCH/started"
	kill -TERM $!
	wait $! || status=$?
	expect "status after SIGTERM" "$status" -eq $((128 + 15))
}

bad_values_are_named() {
	ends_with 2 "SEQBALANCE_DSCP\) takes a number from 0 to 63, not '64'" \
		seqbalance run --dscp 64 -- true
	SEQBALANCE_CLASS=fast ends_with 2 'SEQBALANCE_CLASS takes auto, latency or bulk' \
		preloaded true
	ends_with 2 "unknown flag '--fast'" seqbalance run --fast true
	ends_with 2 'pin needs a value' seqbalance run --pin
	ends_with 2 'needs a command' seqbalance run --pin 2000

	# With no command to stop it, the program runs on.
	SEQBALANCE_PIN=80 SEQBALANCE_DSCP=1 as_provider late_verbs write 2>"$SCRATCH/said"
	expect_said "SEQBALANCE_PIN takes a number from 1024 to 65535, or off, not '80'"
	read_wire
	expect TOS "$tos" = 0x4
	SEQBALANCE_SPILT=4 ends_with 0 'SEQBALANCE_SPILT is no variable' preloaded true
}

run_makes_a_key() {
	HOME=$SCRATCH/home ends_with 0 'made the key .*/home/.config' seqbalance run --split 2 -- true
	HOME=$SCRATCH/home ends_with 0 '^$' seqbalance run --split 2 -- true
	expect "mode and size" "$(stat -c '%a %s' "$SCRATCH/home/.config/seqbalance/key")" = '600 65'
	ends_with 1 'cannot read the key' seqbalance run --split 2 --key-file "$SCRATCH/none" true
}

# /etc is overlaid, so that the host's key can be written.
uses_the_hosts_key() {
	local print

	mkdir "$SCRATCH"/etc{,.work}
	mount -t overlay -o "lowerdir=/etc,upperdir=$SCRATCH/etc,workdir=$SCRATCH/etc.work" none /etc
	unset HOME
	ends_with 0 'go unsplit: cannot read the key /etc/seqbalance.key' \
		seqbalance run "${SPLITTING[@]}" -- late_verbs write
	ends_with 1 'ok +key +there is none' seqbalance check

	print=$(seqbalance key new /etc/seqbalance.key)
	expect_text fingerprint "$print" '^[0-9a-f]{32} /etc/seqbalance.key$'
	ends_with 1 exists seqbalance key new /etc/seqbalance.key
	chmod 440 /etc/seqbalance.key
	expect fingerprint "$(HOME=$SCRATCH/nobody seqbalance key)" = "$print"
	ends_with 1 "ok +key .*${print% *}" seqbalance check
	ends_with 0 "$SOME_SPLIT" seqbalance run "${SPLITTING[@]}" --report -- \
		late_verbs write "$WRITES_TO_SPLIT"

	chmod 444 /etc/seqbalance.key
	ends_with 1 'warn +key .*open to all' seqbalance check
	umount /etc
}

report_says_why_nothing_was_split() {
	ends_with 0 $'split 0 of 4096 bytes\n.*4096 bytes went whole: requests shorter' \
		seqbalance run --split 2 --report -- flows --op read --size 1K --count 4 "$IPV4_PAIR"
	ends_with 0 'no QP was given lanes' seqbalance run --report -- late_verbs write
	ends_with 0 '^$' seqbalance run --split 2 --report -- true
}

check_tries_the_shim() {
	ends_with 1 'ok +shim +the shim works on r0' seqbalance check
	mkdir "$SCRATCH/bin"
	cp "$BUILD_DIR/bin/seqbalance" "$SCRATCH/bin"
	ends_with 1 'warn +shim +cannot find .*shim.so' "$SCRATCH/bin/seqbalance" check
	ends_with 1 'cannot find .*shim.so' "$SCRATCH/bin/seqbalance" run true
}

# This copy of libibverbs lacks a function that the shim needs.
strange_rdma_core_is_left_alone() {
	local route

	mkdir "$SCRATCH/strange"
	sed -z 's/^ibv_wc_status_str$/ibv_wc_status_rts/' "$(cc -print-file-name=libibverbs.so.1)" \
		>"$SCRATCH/strange/libibverbs.so.1"
	export LD_PRELOAD=$SCRATCH/strange/libibverbs.so.1
	for route in preloaded as_provider; do
		SEQBALANCE_PIN=50000 "$route" late_verbs write 2>"$SCRATCH/said"
		expect_said 'not applied: pin: this rdma-core is not understood'
	done
	ends_with 1 'warn +shim +the shim does not understand' seqbalance check
	unset LD_PRELOAD
	expect_ports 49153
}

sanitized() {
	LD_PRELOAD="$(cc -print-file-name=libasan.so) $BUILD_DIR/asan/libseqbalance.so" "$@"
}

sanitizers_find_nothing() {
	load_module
	SEQBALANCE_EAGERNESS=never threads_share_no_port sanitized
	children_get_the_policy sanitized
	sanitized direct_verbs loaded
}

# by_other_loader LAUNCHER PROGRAM ARGUMENT...: a C library works only with its own
# loader, so no other program may see that directory.
by_other_loader() {
	local loader=$OTHER_RDMA_CORE/ld-linux-x86-64.so.2

	[[ -e $loader ]] || loader=/lib64/${loader##*/}
	"$1" "$loader" --library-path "$OTHER_RDMA_CORE:$SCRATCH" "$(type -P "$2")" "${@:3}"
}

# Its own list of drivers is out of sight.
other_preloaded() {
	RDMAV_DRIVERS=rxe by_other_loader preloaded "$@"
}

other_as_provider() {
	RDMAV_DRIVERS=rxe:seqbalance by_other_loader env "$@"
}

# Splitting calls nearly every op whose slot the shim has to find.
other_rdma_core_works() {
	local rxe=("$OTHER_RDMA_CORE"/librxe-*) route

	ln -s "$BUILD_DIR/lib/libseqbalance.so" "$SCRATCH/libseqbalance${rxe[0]##*/librxe}"
	unload_module
	seqbalance run --split 2 -- true
	for route in other_preloaded other_as_provider; do
		clear_wire
		threads_share_no_port "$route"
		stands_aside "$route" "$OTHER_RDMA_CORE/"
		SEQBALANCE_SPLIT=4 SEQBALANCE_SPLIT_MIN_BYTES=4K SEQBALANCE_REPORT=on \
			ends_with 0 "$SOME_SPLIT" "$route" late_verbs write "$WRITES_TO_SPLIT"
	done
}

set_up() {
	build_fabric bare
	watch_wire
}

add_case "stock rxe sends one label's QPs from one port" stock_shares_a_port
add_case "the shim gives each QP its own" ports_are_distinct
add_case "it uses up a port range, and sets the DSCP" range_is_used_up
add_case "one line names what needs the module" one_line_names_the_rest
add_case "both routes reach a linked program" is_seen linked
add_case "and one that uses dlvsym" is_seen by_dlvsym
add_case "and one that uses librdmacm" is_seen by_rdma_cm
add_case "and one that uses ibv_create_qp_ex and ibv_wr_*" is_seen by_wr_calls
add_case "threads never draw the same port" by_both_routes threads_share_no_port
add_case "children of fork get the policy" by_both_routes children_get_the_policy
add_case "and can split" children_split_too
add_case "posting and polling are the stock provider's" by_both_routes stands_aside
add_case "unless QPs are split" steps_in_to_split
add_case "the C calls do what they can" c_calls_work
add_case "run passes on words, status and signals" run_becomes_the_command
add_case "a bad value names the variable and its range" watching bad_values_are_named
add_case "run makes a private key" run_makes_a_key
add_case "a host's key serves a job that has no home" uses_the_hosts_key
add_case "a report says why nothing was split" report_says_why_nothing_was_split
add_case "run starts a program built with ASan" \
	ends_with 1 'usage: mix' preloaded "$BUILD_DIR/asan/mix"
add_case "check tries the shim" check_tries_the_shim
add_case "a strange rdma-core runs as stock" watching strange_rdma_core_is_left_alone
add_case "ASan and UBSan find nothing" watching sanitizers_find_nothing
[[ ! -d $OTHER_RDMA_CORE ]] ||
	add_case "another rdma-core works too" other_rdma_core_works
run_cases set_up
