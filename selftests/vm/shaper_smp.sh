#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: --cpus 2 --clock wall
# kernels: 6.12
#
# The Shaper in a program that never gives up its CPU.

# shellcheck source=selftests/vm/shaper_lib.sh
. "${0%/*}/shaper_lib.sh"

add_case "a real-time poller gets its completions" mix real-time
run_cases set_up
