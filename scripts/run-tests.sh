#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: [KERNELS=...] [TESTS=...] [SEED=N] scripts/run-tests.sh [UNIT-PROGRAM...]
#
# Runs the unit programs, and the kselftests in the guests that
# selftests/vm/boots lists. Prints KTAP, with progress on stderr, and keeps the
# logs in build/logs. TESTS lists names or paths; "unit" means all unit programs.
# LAB_LONG=1 runs each kselftest on each kernel, in a guest of its own.
#
# A kselftest may carry these lines:
#
#   # guest: OPTION...    for scripts/vm
#   # kernels: KERNEL...  the only ones that LAB_LONG=1 runs it on

set -euo pipefail
. "$(dirname "$0")/lib.sh"
cd "$ROOT"

LOGS=build/logs
KSFT_SKIP=4
KERNELS=${KERNELS:-$ALL_KERNELS}

# A job is "unit PROGRAM", or "KERNEL KSELFTEST..." for one guest.
queue=()
declare -A known=() placed=() running=()
planned=0 reported=0 passed=0 failed=0

name_of() {
	local name=${1##*/}

	echo "${name%.*}"
}

# header FILE KEY
header() {
	sed -n "/^# $2: /{s///p;q}" "$1"
}

# is_wanted WHERE FILE
is_wanted() {
	local name wanted status=1

	name=$(name_of "$2")
	for wanted in ${TESTS:-$name}; do
		[[ $wanted == "$1" || $(name_of "$wanted") == "$name" ]] || continue
		known[$wanted]=1
		status=0
	done
	return "$status"
}

# add_job WHERE FILE...
add_job() {
	local file files=()

	for file in "${@:2}"; do
		is_wanted "$1" "$file" || continue
		files+=("$file")
		placed[$file]=1
	done
	planned=$((planned + ${#files[@]}))
	((${#files[@]} == 0)) || queue+=("$1 ${files[*]}")
}

add_listed_boots() {
	local kernel names file files

	while read -r kernel names; do
		[[ " $KERNELS " == *" $kernel "* ]] || continue
		files=()
		for file in $names; do
			file=selftests/vm/$file.sh
			[[ -x $file ]] || die "selftests/vm/boots names $file, which cannot run"
			files+=("$file")
			[[ $(header "$file" guest) == "$(header "${files[0]}" guest)" ]] ||
				die "$file and ${files[0]} want different guests"
		done
		add_job "$kernel" "${files[@]}"
	done < <(grep '^[^#]' selftests/vm/boots)
}

# add_own_boots FILE
add_own_boots() {
	local kernel kernels

	if [[ ${LAB_LONG-} == 1 && $KERNELS != debug ]]; then
		kernels=$(header "$1" kernels)
		for kernel in $KERNELS; do
			[[ " ${kernels:-$kernel} " != *" $kernel "* ]] || add_job "$kernel" "$1"
		done
	elif [[ ! -v placed[$1] && (-n ${TESTS-} || $KERNELS == 6.12*) ]]; then
		add_job "${KERNELS%% *}" "$1"
	fi
}

plan_jobs() {
	local file wanted guests

	[[ ${LAB_LONG-} == 1 && $KERNELS != debug ]] || add_listed_boots
	for file in selftests/vm/*.sh; do
		[[ ! -x $file || $file == */lib.sh ]] || add_own_boots "$file"
	done
	# The first guest keeps the others waiting, but leaves time for these.
	guests=("${queue[@]}")
	queue=("${guests[@]:0:1}")
	for file; do
		add_job unit "$file"
	done
	queue+=("${guests[@]:1}")

	for wanted in ${TESTS-}; do
		[[ -v known[$wanted] ]] || die "no test '$wanted' to run"
	done
	((planned)) || die "no tests to run"
}

# run_program WHERE FILE...: ends its output as scripts/guest/suites.sh ends a
# suite's.
run_program() {
	local options status=0

	if [[ $1 == unit ]]; then
		# A guest's CPUs spin while they wait for one that the host has put aside.
		CMOCKA_MESSAGE_OUTPUT=TAP timeout 600 nice -n 19 "$2" &
	else
		read -ra options < <(header "$2" guest) || true
		[[ ${LAB_LONG-} != 1 ]] || options=(--memory 4096 "${options[@]}")
		# Less memory is less to scan for leaks.
		[[ $1 != debug ]] ||
			options+=(--memory 768 --cpus 2 --clock wall --timeout 1200)
		scripts/vm --kernel "$1" --timeout $((480 + 60 * $#)) "${options[@]}" -- \
			scripts/guest/suites.sh "${@:2}" &
	fi
	echo "$!" >"$work/$job.pid"
	wait "$!" || status=$?
	rm "$work/$job.pid"
	echo "suite ended with $status"
}

# split_output WHERE FILE...: gives each suite its log, and notes its end in
# $work/ended. Those that a dead guest never began fail with it.
split_output() {
	local file suite line status start

	for file in "${@:2}"; do
		suite=$1/$(name_of "$file") status=125 start=$SECONDS
		while IFS= read -r line; do
			# A guest may have waited for a CPU until now.
			[[ $line != 'TAP version'* || $1 == unit ]] || start=$SECONDS
			if [[ $line =~ ^(.*)suite\ ended\ with\ ([0-9]+)$ ]]; then
				printf %s "${BASH_REMATCH[1]}"
				status=${BASH_REMATCH[2]}
				break
			fi
			printf '%s\n' "$line"
		done >"$LOGS/$suite.log"
		echo "$suite $status $((SECONDS - start))" >>"$work/ended"
	done
}

# judge LOG STATUS: prints "PASSED FAILED REASON". Whatever keeps a suite from
# proving success counts as a failed case, a skip included.
judge() {
	awk -v status="$2" -v skip="$KSFT_SKIP" '
		/^1\.\.[0-9]+/ { plan += substr($1, 4) }
		/^ok( |$)/ { if (toupper($0) ~ /# *SKIP/) skipped++; else ok++ }
		/^not ok( |$)/ { bad++ }
		END {
			ran = ok + bad + skipped
			if (skipped || status == skip) why = "skipping is not allowed"
			else if (status == 124) why = "timed out"
			else if (status == 125) why = "the guest failed"
			else if (!plan) why = "no plan"
			else if (ran != plan) why = "ran " ran " of " plan " cases"
			else if (bad) why = bad " of " plan " cases failed"
			else if (status) why = "exit status " status
			bad += skipped
			print ok + 0, (why && !bad ? 1 : bad), why
		}' "$1"
}

# report SUITE STATUS SECONDS
report() {
	local log=$LOGS/$1.log ok bad why

	read -r ok bad why < <(judge "$log" "$2")
	passed=$((passed + ok))
	failed=$((failed + bad))
	reported=$((reported + 1))
	# kselftest nests a test's output as comments.
	awk '{ print "# " $0 }' "$log"
	echo "${why:+not }ok $reported $1 # ${why:+$why, see $log, }$3 s"
}

# reap LIMIT: reports suites as they end, until no more jobs than that run.
reap() {
	local pid suite status seconds

	while :; do
		# "wait -n" misses a job that ended before it was called.
		for pid in "${!running[@]}"; do
			kill -0 "$pid" 2>/dev/null || unset "running[$pid]"
		done
		while read -r -u "$ended" suite status seconds; do
			report "$suite" "$status" "$seconds"
		done
		((${#running[@]} > $1)) || break
		sleep 0.1
	done
}

# shellcheck disable=SC2317
clean_up() {
	cat "$work"/*.pid 2>/dev/null | xargs -r kill 2>/dev/null || true
	wait
	rm -r "$work"
}

plan_jobs "$@"
work=$(mktemp -d)
trap clean_up EXIT
: >"$work/ended"
exec {ended}<"$work/ended"

echo "KTAP version 1"
echo "1..$planned"
for job in "${!queue[@]}"; do
	read -ra words <<<"${queue[job]}"
	reap $(($(nproc) - 1))
	names=("${words[@]##*/}")
	echo "# [$((job + 1))/${#queue[@]}] starting ${names[*]%.sh}" >&2
	mkdir -p "$LOGS/${words[0]}"
	run_program "${words[@]}" </dev/null 2>&1 | split_output "${words[@]}" &
	running[$!]=1
done
reap 0
((reported == planned)) || die "only $reported of $planned suites ended"

echo "$passed passed, $failed failed"
((failed == 0))
