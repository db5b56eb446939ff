#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/rdma-core.sh
#
# Unpacks the libibverbs of Debian unstable into the cache, with the C library
# that it needs, and prints a prefix for OTHER_RDMA_CORE. Delete that directory
# to fetch a newer one.

set -euo pipefail
shopt -s inherit_errexit
. "$(dirname "$0")/lib.sh"
. "$ROOT/scripts/apt.sh"

fetch() {
	local libraries

	use_suites unstable
	mapfile -t libraries < <(dependencies libibverbs1 '^lib')
	unpack . libibverbs1 ibverbs-providers "${libraries[@]}"
	ln -s usr/lib/x86_64-linux-gnu lib
}

cached "$CACHE/rdma-core" fetch
