#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: --clock wall
# kernels: 6.12
#
# The programs of programs.sh, with the shim splitting at both ends.

# shellcheck source=selftests/vm/user_programs_lib.sh
. "${0%/*}/user_programs_lib.sh"

launcher=(seqbalance run --split 4 --split-min-bytes 4K --report --)

# splits COMMAND...
splits() {
	local report

	load_module
	report=$("$@" 2>&1) || fail "$report"
	[[ $report =~ :\ [1-9][0-9]*\ large\ requests\ split ]] || fail "none split: $report"
	echo "${BASH_REMATCH[0]#: }"
}

perftest_with_large_messages() {
	COUNT=128 perftest "$1" "$2" --size 65536 "${@:3}"
}

ucx_with_large_messages() {
	# Left to itself, UCX 1.18 would copy them through SENDs.
	UCX_RNDV_THRESH=64K UCX_RNDV_SCHEME=get_zcopy SIZE=262144 ucx "$@"
}

add_user_cases
add_case "ib_write_bw's WRITEs are split" \
	splits serve_and_connect perftest_with_large_messages ib_write_bw
add_case "and ib_read_bw's READs" \
	splits serve_and_connect perftest_with_large_messages ib_read_bw
add_case "and UCX's" splits serve_and_connect ucx_with_large_messages
run_cases unequal_paths_up
