#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: --clock wall
# kernels: 6.12
#
# Two processes find each other's shim, or say why not.

# shellcheck source=selftests/vm/shaper_lib.sh
. "${0%/*}/shaper_lib.sh"

OPTIONS=(--size 300000 --iters 24 --tx-depth 2 --qp-timeout 20 --CPU-freq
	--output bandwidth)

# write_to SERVER-PREFIX...
write_to() {
	local server

	"$@" ib_write_bw -d r1 -x "$(fabric_gid_index 1)" "${OPTIONS[@]}" &
	server=$!
	wait_until is_listening 18515
	seqbalance run --split 4 --report -- ib_write_bw -d r0 \
		-x "$(fabric_gid_index 0)" "${OPTIONS[@]}" 127.0.0.1 2>"$SCRATCH/said"
	wait "$server"
	cat "$SCRATCH/said"
}

takes_the_lower_count() {
	write_to seqbalance run --split 3 --
	expect_lines ': lane .* bytes [1-9]' -eq 3
	expect_lines 'go unsplit' -eq 0
}

# goes_unsplit WHY SERVER-PREFIX...
goes_unsplit() {
	write_to "${@:2}"
	expect_lines 'go unsplit' -eq 1
	expect_lines "go unsplit: .*$1" -eq 1
	expect_lines ': 0 large requests split, 24 unsplit' -eq 1
}

# try_two_hosts SERVER-FLAG...
# shellcheck disable=SC2120
try_two_hosts() {
	local server status=0

	seqbalance split-test "$@" &
	server=$!
	wait_until is_cm_listening
	seqbalance split-test "$SERVER" &>"$SCRATCH/said" || status=$?
	cat "$SCRATCH/said"
	wait "$server"
	return "$status"
}

passes_its_own_test() {
	try_two_hosts
	expect_lines '^data and order: ok' -eq 1
	expect_lines '^\(WRITE\|READ\) .* [0-9.]*x$' -eq 2
}

fails_its_own_test() {
	expect_failure try_two_hosts --key-file "$SCRATCH/other"
	expect_lines 'nothing was split' -eq 1
}

set_up_for_cm() {
	set_up
	fabric_route_unbound 0 1
}

make_key "$SCRATCH/other" 2
add_case "both ends split" takes_the_lower_count
add_case "the peer has no shim" goes_unsplit 'does not answer' env
add_case "the peer has another key" goes_unsplit 'another key' \
	seqbalance run --split 4 --key-file "$SCRATCH/other" --
add_case "split-test checks and times two hosts" passes_its_own_test
add_case "and fails if it cannot split" fails_its_own_test
run_cases set_up_for_cm
