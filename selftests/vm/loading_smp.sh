#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: --cpus 2 --clock wall
# kernels: 6.12
#
# Loading under traffic, while sending and receiving race on two CPUs.

# shellcheck source=selftests/vm/loading_lib.sh
. "${0%/*}/loading_lib.sh"

run_cases true
