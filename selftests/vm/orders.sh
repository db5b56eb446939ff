#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Caps on lanes and processes, and policy across a reload of the module.

# shellcheck source=selftests/vm/shim_lib.sh
. "${0%/*}/shim_lib.sh"

export SEQBALANCE_KEY_FILE=$SCRATCH/key

set_up() {
	seqbalance key new "$SEQBALANCE_KEY_FILE" >/dev/null
	build_fabric wide mbit=20
}

# sends_at MBIT: host 0's link carries about that, by its own counter.
sends_at() {
	local file=/sys/class/net/h0/statistics/tx_bytes began=${EPOCHREALTIME/./} bytes percent

	bytes=$(<"$file")
	pause 1
	percent=$((800 * ($(<"$file") - bytes) / (${EPOCHREALTIME/./} - began) / $1))
	echo "$percent% of $1 Mbit/s"
	((percent > 85 && percent < 115))
}

holds_at() {
	wait_until sends_at "$1"
	sends_at "$1"
}

# begin 'RUN_FLAGS' FLOWS_ARGUMENT...: sets qp to the name of the first.
begin() {
	load_module
	start_with "$1" --size 16K --no-verify --duration 10000 "${@:2}" "$IPV4_PAIR"
	wait_until prints 'lqpn [0-9]' qp show link r0
	wait_until test -s "$SCRATCH/ready.json"
	qp=(link r0 lqpn "$(number_in ready.json qpn)")
}

cap_covers_lanes() {
	begin "${SPLITTING[*]} --relaxed-ordering" --size 256K --depth 2
	wait_until prints 'lane_of.*lane_of.*lane_of.*lane_of' qp show link r0
	seqbalance qp set "${qp[@]}" rate_cap_mbit 4
	holds_at 4
	load_module rate_cap_mbit=8
	holds_at 8
	stop_transfer
}

process_is_capped() {
	begin '--process-cap-mbit 8' --qps 4
	holds_at 8
	seqbalance qp set pid "$transfer_pid" process_cap_mbit 4Mbit/s
	holds_at 4
	expect process "$(seqbalance -j top link r0 count 1 |
		jq -c '[.process[] | .pid, .qps, (.tx_bits_per_s / 1e6 | round)]')" = "[$transfer_pid,4,4]"
	seqbalance qp set pid "$transfer_pid"
	holds_at 8
	stop_transfer
}

programs_policy_returns() {
	begin '--rate-cap-mbit 4 --pin 50000'
	load_module
	wait_until prints ' sport 50000 pinned ' qp show link r0
	holds_at 4
	stop_transfer
	expect_disorder -eq 0
	expect_said

	begin '--mode off'
	load_module
	wait_until prints 'status off' qp show link r0
	stop_transfer
}

restart() {
	seqbalance qp save
	load_module
	seqbalance qp restore
}

# The QP is silent throughout, so that the new module has never seen it.
administrators_policy_returns() {
	local gaps

	gaps=$(fabric_counter out_of_seq_request)
	begin '' --qps 2
	seqbalance qp pin "${qp[@]}" sport 3000
	seqbalance qp set "${qp[@]}" cnp_dscp 7
	seqbalance qp set pid "$transfer_pid" process_cap_mbit 4
	kill -STOP "$transfer_pid"
	pause 1
	restart
	restart
	kill -CONT "$transfer_pid"
	wait_until prints 'lqpn [0-9].*lqpn [0-9]' qp show link r0
	wait_until prints ' sport 3000 pinned .*from admin: cnp_dscp 7 process_cap_mbit 4' \
		-d qp show "${qp[@]}"
	holds_at 4
	seqbalance qp save "$SCRATCH/saved"
	stop_transfer
	# rxe's timer from before the pause may fire just after it, and send duplicates.
	expect gaps "$(fabric_counter out_of_seq_request)" -eq "$gaps"
	seqbalance qp restore "$SCRATCH/saved"
	echo '[1]' >"$SCRATCH/saved"
	expect_failure seqbalance qp restore "$SCRATCH/saved"
}

idle_policy_is_reported() {
	load_module
	expect_text stderr "$(seqbalance run --rate-cap-mbit 5 -- true 2>&1)" 'had no effect'
	seqbalance run --rate-cap-mbit 50 -- bash -c "flows --count 1 $IPV4_PAIR; true" \
		2>"$SCRATCH/said" >/dev/null
	expect_said
	expect_text stderr "$(seqbalance qp set pid $$ process_cap_mbit 5 2>&1)" 'no effect yet'
	expect_failure seqbalance qp set pid 4000000 process_cap_mbit 5
	begin '--mode off'
	expect_text stderr "$(seqbalance qp set "${qp[@]}" mode off rate_cap_mbit 5 2>&1)" \
		'cap has no effect'
	stop_transfer
}

add_plain_case "a QP's cap covers its lanes, also after a reload" cap_covers_lanes
add_plain_case "a process has one cap for all its QPs" process_is_capped
on_both_kernels add_case "a program's policy holds again after a reload" programs_policy_returns
add_case "the administrator's holds again after restarts" administrators_policy_returns
add_case "a policy that has no effect says so" idle_policy_is_reported
run_cases set_up
