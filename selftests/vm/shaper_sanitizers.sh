#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: --clock wall
# kernels: 6.12
#
# The Shaper under ThreadSanitizer, and under ASan with UBSan.

# shellcheck source=selftests/vm/shaper_lib.sh
. "${0%/*}/shaper_lib.sh"

SEEDS=6-6
[[ ${LAB_LONG-} != 1 ]] || SEEDS=1-20
EVENTS=(no-polling flush reset bind memory-window peer-fails behind-unsignalled destroy)

add_case ThreadSanitizer build/tsan/mix "threads=$SEEDS" "${EVENTS[@]}"
add_case "ASan and UBSan" build/asan/mix random=2-4 "${EVENTS[@]}"
run_cases set_up delays_ms=0,2,4,6
