#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A split QP is ordinary RC to its application, over paths of unequal delay.

# shellcheck source=selftests/vm/shaper_lib.sh
. "${0%/*}/shaper_lib.sh"

SEEDS=1-7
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

# declines WHY CASE
declines() {
	drivers "$2" 2>"$SCRATCH/said"
	expect_lines "go unsplit: .*$1" -eq 1
}

# One spine turns dead, or so slow that stragglers come long after their lane has gone.
lanes_die_at_random() {
	{
		declare -f drop_towards repair_spines
		cat <<-'END'
			spine=$((1 + $2 % 3)) host=$(($2 / 2 % 2))
			if [[ $1 == repair ]]; then
				sleep 1.5
				repair_spines "$spine"
				tc -n "spine$spine" qdisc change dev down1 root netem delay $((2 * spine))ms limit 100000
			elif (($2 % 4 == 3)); then
				drop_towards "$host" "$spine"
			else
				tc -n "spine$spine" qdisc change dev down1 root netem delay 700ms limit 100000
			fi
		END
	} >"$SCRATCH/fabric"
	keep_home_on_spine_0
	mix "random=$1,bash $SCRATCH/fabric" 2>"$SCRATCH/said" || fail "$(<"$SCRATCH/said")"
	expect_lines 'has timed out' -eq 1
}

with_dead_paths() {
	declare -f drop_towards >"$SCRATCH/break"
	# shellcheck disable=SC2016
	echo 'for s in 0 1 2 3; do drop_towards 1 $s; done' >>"$SCRATCH/break"
	trap 'repair_spines 0 1 2 3' EXIT
	mix "$1"="bash $SCRATCH/break"
}

add_case "random requests end as they do unsplit" mix "random=$SEEDS"
add_case "the same with the module" with_module mix random=1001-1002
add_case "that test fails without the fence" fails_unfenced
add_case "a reader that trusts a version gets no torn data" mix version
add_case "no WRITE overtakes a request that waits" mix overtake
add_case "unless its memory or the user waives that" mix waived
add_case "an unsignalled request holds no split up" mix behind-unsignalled
add_case "immediates keep their lengths until they are polled" mix unpolled-immediates
add_case "lanes lose the rights that their QP does" mix revoked
add_case "no WRITE lands behind one that fails" mix behind-failure
add_case "none leaves a QP that has failed unnoticed" mix own-failure
add_case "a driver may hide sq_sig_all" mix hidden-sq-sig-all
add_case "or make it up" mix false-sq-sig-all
add_case "or refuse to connect a QP anew" mix no-second-init
add_case "or acknowledge what is not in memory yet" drivers late-placement
add_case "or give ENOMEM a sign" drivers negative-enomem
add_case "or have no verbs_qp" drivers no-verbs-qp
add_case "or choose ports in its firmware" drivers firmware-port
add_case "or lock the CQ when the queue is full" drivers full-queue
add_case "or take long to make a QP" drivers slow-firmware
add_case "hidden QPs get the QP's ECE" drivers ece
add_case "a rate limit ends splitting" declines 'rate limit' rate-limit
add_case "a thread domain gets no lanes" declines 'one thread only' thread-domain
add_case "nor does a single-threaded mlx5" declines 'one thread only' single-threaded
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
add_case "a lane's timeout is one error, and no receive's" with_dead_paths lane-timeout
add_case "no call waits for stuck lanes without bound" with_dead_paths stuck-lanes
# This one leaves its routes behind.
add_case "random requests outlive lanes that die" lanes_die_at_random "$SEEDS"
run_cases set_up delays_ms=0,2,4,6
