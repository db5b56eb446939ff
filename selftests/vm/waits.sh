#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# kernels: 6.12
#
# The tests' own waits, on a clock that leaps when the host is slow.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

true_after_a_leap() {
	[[ ! -f $SCRATCH/leapt ]] || return 0
	: >"$SCRATCH/leapt"
	sleep $((2 * WAIT_LIMIT_S))
	return 1
}

wait_gives_up() {
	(WAIT_LIMIT_S=2 wait_until false)
}

add_case "a wait outlasts a leap of the clock" wait_until true_after_a_leap
add_case "a wait for what never comes fails" expect_failure wait_gives_up
run_cases true
