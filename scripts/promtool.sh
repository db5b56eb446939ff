#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/promtool.sh
#
# Unpacks Debian's promtool into the cache and prints its path. Installing its
# package would start a Prometheus server.

set -euo pipefail
shopt -s inherit_errexit
. "$(dirname "$0")/lib.sh"
. "$ROOT/scripts/apt.sh"

# Debian 13 has it in a package of its own, which the server's depends on.
fetch() {
	local package

	package=$(dependencies prometheus '^promtool$')
	unpack package "${package:-prometheus}"
	mv package/usr/bin/promtool .
	rm -r package
}

dir=$(cached "$CACHE/prometheus" fetch)
echo "$dir/promtool"
