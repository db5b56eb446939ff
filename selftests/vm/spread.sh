#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Colliding QPs spread over paths of unequal delay, in order.

# shellcheck source=selftests/vm/spread_lib.sh
. "${0%/*}/spread_lib.sh"

# With half as much, the search from the longest path can take most of a transfer.
add_spread_cases --count 128
run_cases fabric_up wide delays_ms=0,2,4,6
