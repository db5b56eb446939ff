#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The module reads the host's qdisc, and takes no queue there for the fabric's.

# shellcheck source=selftests/vm/lib.sh
. "${0%/*}/lib.sh"

stays_quiet() {
	load_module
	transfer --qps 4 --flow-label 1 "$IPV4_PAIR"
	expect_zero_counters np_ecn_marked_roce_packets np_cnp_sent \
		moves_idle moves_drained moves_aborted moves_suppressed
	expect_disorder -eq 0
}

add_case "four QPs on one spine, queueing in their host" stays_quiet
# A host no faster than a spine cannot congest it.
run_cases build_fabric wide host_mbit=100 delays_ms=0,2,4,6
