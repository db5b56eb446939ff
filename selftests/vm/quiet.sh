#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Without congestion the module neither probes nor moves a busy stream.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

stays_quiet() {
	load_module
	transfer "$@"
	expect_zero_counters np_ecn_marked_roce_packets np_cnp_sent moves_drained moves_aborted
	# An idle stream may take a nearer port, after its trial.
	expect_counter probes_sent -le "$(<"$MODULE_DIR/counters/moves_idle")"
	expect_disorder -eq 0
}

pauses_stay_quiet() {
	# Over unequal paths, bursts would meet and queue at the last hop.
	fabric_up wide host_mbit=100 delays_ms=2,2,2,2
	stays_quiet --qps 4 --op send --size 16K --gap-us 20000 "$IPV4_PAIR"
}

add_case "one QP at line rate" stays_quiet --count 64 "$IPV4_PAIR"
add_case "four QPs on one spine, queueing in their host" \
	stays_quiet --qps 4 --flow-label 1 "$IPV4_PAIR"
# Not at full rate: ACKs would queue in the peer, which takes a probe to see.
add_case "mixed two-way traffic on paths of unequal delay" \
	stays_quiet --qps 2 --op mixed --both-ways --size 4K --count 64 \
	--gap-us 2000 "$IPV6_PAIR"
add_case "messages with pauses between them" pauses_stay_quiet
# A host no faster than a spine cannot congest it.
run_cases fabric_up wide host_mbit=100 delays_ms=0,2,4,6
