#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/promtool.sh
#
# Unpacks Debian's promtool into the cache and prints its path. Installing its
# package would start a Prometheus server.

set -euo pipefail
. "$(dirname "$0")/lib.sh"

target=$CACHE/promtool
if [[ ! -x $target ]]; then
	mkdir -p "$CACHE"
	scratch=$(mktemp -d "$target.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT
	cd "$scratch"
	say "downloading prometheus"
	apt-get -q -o APT::Sandbox::User="$(id -un)" download prometheus >&2 ||
		die "download failed; try apt-get update"
	dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool
	mv usr/bin/promtool "$target"
fi
echo "$target"
