#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A split QP is ordinary RC to its application, over paths of unequal delay.

# shellcheck source=selftests/vm/shaper_lib.sh
. "${0%/*}/shaper_lib.sh"
# shellcheck source=scripts/break-paths.sh
. scripts/break-paths.sh

SEEDS=1-4
[[ ${LAB_LONG-} != 1 ]] || SEEDS=1-400

with_module() {
	load_module
	"$@"
	expect_counter bypassed_packets -eq 0
	unload_module
}

fails_unfenced() {
	LD_LIBRARY_PATH=build/unfenced expect_failure mix random=1-400
	grep 'is visible before' "$SCRATCH/refusal"
}

refuses_a_second_init() {
	mix no-second-init 2>"$SCRATCH/said"
	expect_lines 'go unsplit: the \(driver\|peer\) cannot' -eq 1
}

# Only lanes send full packets, so the application's own QP would still work.
with_dead_lanes() {
	declare -f drop_towards >"$SCRATCH/break"
	# shellcheck disable=SC2016
	echo 'for s in 0 1 2 3; do drop_towards 1 $s "ip length > 1000"; done' >>"$SCRATCH/break"
	mix "$1"="bash $SCRATCH/break"
	repair_spines 0 1 2 3
}

add_case "random requests end as they do unsplit" mix "random=$SEEDS"
add_case "the same with the module" with_module mix random=1001-1002
add_case "that test fails without the fence" fails_unfenced
add_case "a reader that trusts a version gets no torn data" mix version
add_case "no WRITE overtakes a request that waits" mix overtake
add_case "none lands behind one that fails" mix behind-failure
add_case "none leaves a QP that has failed unnoticed" mix own-failure
add_case "a driver may hide sq_sig_all" mix hidden-sq-sig-all
add_case "or make it up" mix false-sq-sig-all
add_case "one that cannot connect a QP anew gets no lanes" refuses_a_second_init
add_case "a peer may connect much later" mix late-peer
add_case "progress needs no polling" mix no-polling
add_case "the queue is full when it is unsplit" mix queue-full
add_case "a flush stops the lanes" mix flush
add_case "a reset stops the lanes, and new ones follow" mix reset
add_case "lanes go with their QP" mix destroy
add_case "lanes take no data once the peer's QP has failed" mix peer-fails
add_case "nor if it has failed unnoticed" mix silent-failure
add_case "nor once a query has shown it" mix silent-failure=queried
add_case "or an asynchronous event" mix silent-failure=event
add_case "a fence holds up later WRITEs too" mix fence
add_case "a cancelled thread leaves no lock behind" mix cancel
add_case "memory windows are bound in turn" mix bind
add_case "a memory window of type 2 gets its WRITEs whole" mix memory-window
add_case "a child leaves its parent's lanes alone" mix fork
add_case "neither a stranger nor a replay gets a lane" mix stranger
add_case "a lane's timeout is one error, and no receive's" with_dead_lanes lane-timeout
add_case "no call waits for stuck lanes without bound" with_dead_lanes stuck-lanes
run_cases set_up delays_ms=0,2,4,6
