#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Programs in network namespaces of their own, on the host's devices or their own.

# shellcheck source=selftests/vm/shim_lib.sh
. "${0%/*}/shim_lib.sh"

export SEQBALANCE_KEY_FILE=$SCRATCH/key

set_up() {
	seqbalance key new "$SEQBALANCE_KEY_FILE" >/dev/null
	ip netns add ours
	ip netns add theirs
	build_fabric wide mbit=20
}

# within NAMESPACE SEQBALANCE_ARGUMENT...
within() {
	nsenter --net="/run/netns/$1" seqbalance "${@:2}"
}

prints_within() {
	[[ $(within "$1" "${@:3}") =~ $2 ]]
}

# start_within 'RUN_FLAGS' FLOWS_ARGUMENT...
start_within() {
	# shellcheck disable=SC2034
	local as_user=(nsenter --net=/run/netns/ours)

	load_module
	start_with "$1" --duration 10000 "${@:2}"
	wait_until test -s "$SCRATCH/ready.json"
	qp=(link r0 lqpn "$(number_in ready.json qpn)")
}

each_sees_its_own() {
	local name

	start_within '--rate-cap-mbit 4' --size 16K "$IPV4_PAIR"
	wait_until prints_within ours 'from application: rate_cap_mbit 4' -d qp show link r0
	prints_within ours 'seqbalance_up 1' metrics
	prints ' pid [0-9]' qp show "${qp[@]}"
	expect "the others' QPs" "$(within theirs -j qp show)" = '[]'
	expect "the others' peers" "$(within theirs -j path show)" = '[]'
	expect_failure within theirs qp move "${qp[@]}"

	for name in ours theirs; do
		nsenter --net="/run/netns/$name" seqbalance monitor count 1 >"$SCRATCH/$name" &
	done
	until [[ -s $SCRATCH/ours ]]; do
		within ours qp move "${qp[@]}"
	done
	expect "the others' news" "$(<"$SCRATCH/theirs")" = ''
	prints_within ours manual qp history
	expect "the others' history" "$(within theirs -j qp history)" = '[]'
	stop_transfer
	expect_said
}

host_keeps_its_settings() {
	local words

	start_within '' --size 16K "$IPV4_PAIR"
	wait_until prints_within ours 'lqpn [0-9]' qp show link r0
	for words in 'set mode off' "qp set ${qp[*]} mode off" "qp set pid $transfer_pid mode off"; do
		# shellcheck disable=SC2086
		expect_failure within ours $words
		expect_text refusal "$(<"$SCRATCH/refusal")" "only the host's"
	done
	stop_transfer
}

a_lane_carries_data() {
	within ours -j qp show link r0 | jq -e 'any(.lane_of and .tx_bytes > 65536)' >/dev/null
}

splits_within() {
	start_within "${SPLITTING[*]}" --size 256K --depth 2 "$1"
	wait_until a_lane_carries_data
	stop_transfer
	# There, lanes take longer to make than a request waits for them.
	[[ $LAB_GUEST == debug ]] || expect_said
}

# The whole fabric stands in the namespace, and its policy rules with it.
in_the_box() {
	rm /run/fabric-prepared
	ip link set lo up
	seqbalance key new "$SEQBALANCE_KEY_FILE" >/dev/null
	build_fabric wide mbit=20
	load_module
	start_with "${SPLITTING[*]} --class bulk" --size 256K --depth 2 --duration 10000 "$IPV4_PAIR"
	wait_until prints '(lane_of.*){4}' qp show link r0
	wait_until prints 'from application: class bulk' -d qp show link r0
	seqbalance qp pin link r0 lqpn "$(number_in ready.json qpn)" sport 50000
	wait_until prints ' sport 50000 pinned' qp show link r0
	prints 'dst 10.0.1.2' path show
	for words in 'dev show' 'qp show' 'path show' 'qp history'; do
		# shellcheck disable=SC2086
		expect "the host's $words" "$(nsenter -t 1 -n seqbalance -j $words)" = '[]'
	done
	stop_transfer
	expect_said
	expect_disorder -eq 0
	fabric_down
}

has_its_own_devices() {
	fabric_down
	ip netns exec ours "$0" in_the_box
}

if [[ ${1-} == in_the_box ]]; then
	# Only the initial namespace has rxe's counters in sysfs.
	# shellcheck disable=SC2317
	fabric_disorder() {
		rdma -j statistic show |
			jq 'map(.out_of_seq_request + .duplicate_request + .completer_retry_err) | add'
	}
	strictly in_the_box
	exit
fi

on_both_kernels add_case "policy and the command work, and each sees its own" each_sees_its_own
add_case "a container cannot change the host's settings" host_keeps_its_settings
on_both_kernels add_case "a QP is split" splits_within "$IPV4_PAIR"
add_case "and over IPv6" splits_within "$IPV6_PAIR"
# Older rxe routes only in the initial namespace. This takes the host's fabric down.
[[ $LAB_GUEST != newest ]] || add_case "a container has devices of its own" has_its_own_devices
run_cases set_up
