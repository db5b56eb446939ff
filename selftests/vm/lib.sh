# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Shared by the kselftests. A test lists its cases with add_case, then calls
# run_cases. Starting a process is slow under emulation, so builtins come first.

TEST_DIR=$(realpath "${BASH_SOURCE[0]%/*}")

# shellcheck source=scripts/fabric.sh
. "$TEST_DIR/../../scripts/fabric.sh" || exit 1
# shellcheck source=/dev/null
. "$KTAP_HELPERS" || exit 1

# For the module's ports, the switches' hash and the traffic. The module would
# take 0 for "random".
export SEED=${SEED:-1}
[[ $SEED =~ ^[1-9][0-9]{0,8}$ ]] || ktap_exit_fail_msg "SEED is from 1 to 999999999"

MODULE_DIR=/sys/module/seqbalance
SCRATCH=$(mktemp -d)
WAIT_LIMIT_S=60
[[ $LAB_GUEST != debug ]] || WAIT_LIMIT_S=180

# The two hosts of the wide fabric.
# shellcheck disable=SC2034
IPV4_PAIR=10.0.0.2,10.0.1.2 IPV6_PAIR=fd00::2,fd00:1::2

# Nothing writes to this pipe, so a timed read from it is a builtin sleep.
mkfifo "$SCRATCH/silence"
exec {silence}<>"$SCRATCH/silence"

# The words that come before a program under test.
launcher=()

case_names=()
case_commands=()
cases_on_both=()

# add_case NAME COMMAND...
add_case() {
	local words=("${@:2}")

	case_names+=("$1")
	case_commands+=("${words[*]@Q}")
}

# add_plain_case CASE...: one that would gain little from a debug kernel's checks.
add_plain_case() {
	[[ $LAB_GUEST == debug && ${LAB_LONG-} != 1 ]] || add_case "$@"
}

# add_long_case CASE...: one for "make test-long" alone.
add_long_case() {
	[[ ${LAB_LONG-} != 1 ]] || add_case "$@"
}

# on_both_kernels ADD_COMMAND...: for a case that meets what differs in Linux
# 6.1. If a suite has such cases, only "make test-long" runs its others there.
on_both_kernels() {
	local next=${#case_names[@]}

	"$@"
	for (( ; next < ${#case_names[@]}; next++)); do
		cases_on_both+=("$next")
	done
}

stop_jobs() {
	local pid

	for pid in $(jobs -p); do
		kill -KILL "$pid" 2>/dev/null || true
	done
	wait
}

# strictly COMMAND...: runs it in a subshell that ends at the first failure,
# with its output as KTAP diagnostics. Bash would ignore "set -e" if this were
# called as a condition, so read $? afterwards.
strictly() {
	local status line

	(
		set -eE -o pipefail
		shopt -s inherit_errexit
		trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: status $?: $BASH_COMMAND" >&2' ERR
		trap stop_jobs EXIT
		"$@"
	) &>"$SCRATCH/output"
	status=$?
	while IFS= read -r line || [[ -n $line ]]; do
		echo "# $line"
	done <"$SCRATCH/output"
	return "$status"
}

# run_cases [SETUP_COMMAND...]: runs every case, then exits.
# shellcheck disable=SC2120
run_cases() {
	local i status cases=("${!case_names[@]}")

	if [[ $LAB_GUEST == 6.1 && ${LAB_LONG-} != 1 && -v cases_on_both ]]; then
		cases=("${cases_on_both[@]}")
	fi
	ktap_print_header
	ktap_print_msg "SEED=$SEED"
	ktap_set_plan "${#cases[@]}"
	strictly "${@:-true}"
	status=$?
	((status == 0)) || ktap_exit_fail_msg "set-up failed"

	for i in "${cases[@]}"; do
		strictly eval "${case_commands[i]}"
		status=$?
		ktap_test_result "${case_names[i]}" test "$status" = 0
	done
	ktap_finished
}

fail() {
	echo "$*" >&2
	exit 1
}

# expect WHAT GOT OPERATOR WANTED, with an operator of test(1).
expect() {
	test "$2" "$3" "$4" || fail "$1: expected $3 '$4', got '$2'"
}

# expect_text WHAT TEXT REGEX...
expect_text() {
	local regex

	for regex in "${@:3}"; do
		[[ $2 =~ $regex ]] || fail "$1: no match for '$regex' in: $2"
	done
}

# prints REGEX SEQBALANCE_ARGUMENT...
prints() {
	[[ $(seqbalance "${@:2}") =~ $1 ]]
}

# expect_failure COMMAND...
expect_failure() {
	if "$@" 2>"$SCRATCH/refusal"; then
		fail "expected to fail, but succeeded: $*"
	fi
}

# pause SECONDS
pause() {
	read -rt "$1" -u "$silence" || true
}

# wait_until COMMAND...
wait_until() {
	local seconds_waited=0 last_second=$SECONDS

	until "$@"; do
		# The clock can leap while we wait for one of the host's files.
		((SECONDS == last_second)) || seconds_waited=$((seconds_waited + 1))
		last_second=$SECONDS
		((seconds_waited < WAIT_LIMIT_S)) || fail "not true after $WAIT_LIMIT_S s: $*"
		pause 0.02
	done
}

# build_fabric PRESET [KEY=VALUE...]. This takes as long as several cases do, so
# those that change a fabric undo the change where they can.
build_fabric() {
	fabric_up "$1" seed="$SEED" "${@:2}"
}

unload_module() {
	[[ ! -d $MODULE_DIR ]] || rmmod seqbalance
}

# load_module [PARAMETER=VALUE...]: afresh, with all counters at zero.
# shellcheck disable=SC2120
load_module() {
	unload_module
	insmod "$LAB_KO" seed="$SEED" "$@"
}

# The same for the test build, which can force moves.
load_test_module() {
	unload_module
	insmod "$LAB_TEST_KO" seed="$SEED" "$@"
}

parameter() {
	echo "$(<"$MODULE_DIR/parameters/$1")"
}

set_parameter() {
	echo "$2" >"$MODULE_DIR/parameters/$1"
}

counter_reached() {
	local value

	read -r value <"$MODULE_DIR/counters/$1" && ((value >= $2))
}

# expect_counter NAME OPERATOR WANTED
expect_counter() {
	expect "$1" "$(<"$MODULE_DIR/counters/$1")" "$2" "$3"
}

expect_zero_counters() {
	local name

	for name; do
		expect_counter "$name" -eq 0
	done
}

print_counters() {
	local file value nonzero=()

	for file in "$MODULE_DIR"/counters/*; do
		[[ -e $file ]] || return 0
		read -r value <"$file"
		((value == 0)) || nonzero+=("${file##*/}=$value")
	done
	echo "counters: ${nonzero[*]:-all zero}"
}

# start_transfer FLOWS_ARGUMENT...: runs flows in the background.
start_transfer() {
	disorder_before=$(fabric_disorder)
	spine_bytes_before=$(fabric_spine_bytes 0)
	: >"$SCRATCH/ready.json"
	"${launcher[@]}" flows --seed "$SEED" --ready-file "$SCRATCH/ready.json" "$@" \
		>"$SCRATCH/report.json" &
	transfer_pid=$!
}

# Waits for the transfer, which must succeed. Sets disorder to what it caused,
# and spine_percents to each spine's share of what left the first leaf.
finish_transfer() {
	local before after i total=0

	wait "$transfer_pid" || fail "flows exited with status $?"
	disorder=$(($(fabric_disorder) - disorder_before))
	read -ra before <<<"$spine_bytes_before"
	read -ra after <<<"$(fabric_spine_bytes 0)"
	for i in "${!after[@]}"; do
		total=$((total + after[i] - before[i]))
	done
	expect "bytes on the spines" "$total" -gt 0
	spine_percents=()
	for i in "${!after[@]}"; do
		spine_percents+=($((100 * (after[i] - before[i]) / total)))
	done
	echo "percent per spine: ${spine_percents[*]}; disorder: $disorder"
	print_counters
}

stop_transfer() {
	wait_until test -s "$SCRATCH/ready.json"
	kill "$transfer_pid"
	finish_transfer
}

transfer() {
	start_transfer "$@"
	finish_transfer
}

# number_in FILE KEY: the whole part of its first value. jq is slow to start.
number_in() {
	[[ $(<"$SCRATCH/$1") =~ \"$2\":\ ?([0-9]+) ]] || fail "no $2 in $1"
	echo "${BASH_REMATCH[1]}"
}

# expect_report JQ_FILTER OPERATOR WANTED, on the newest transfer's report.
expect_report() {
	expect "$1" "$(jq -r "$1" "$SCRATCH/report.json")" "$2" "$3"
}

# expect_disorder OPERATOR WANTED
expect_disorder() {
	expect disorder "$disorder" "$1" "$2"
}

# keeps_order_for COUNTER MOVES FLOWS_ARGUMENT...: sends until there have been
# that many, so that no case depends on luck.
keeps_order_for() {
	start_transfer --duration 10000 "${@:3}"
	wait_until counter_reached "$1" "$2"
	stop_transfer
	expect_disorder -eq 0
}

# No unloading has given up on a QP.
expect_drained() {
	[[ $(dmesg) != *"could not be drained"* ]] || fail "$(dmesg | grep seqbalance)"
}

# expect_spines MIN_PERCENT OPERATOR WANTED: how many carried such a share.
expect_spines() {
	local percent count=0

	for percent in "${spine_percents[@]}"; do
		((percent < $1)) || count=$((count + 1))
	done
	expect "spines with $1% of the bytes" "$count" "$2" "$3"
}
