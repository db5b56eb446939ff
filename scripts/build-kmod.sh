#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/build-kmod.sh KERNEL[-test]|KDIR DIR [MAKE-ARGUMENT...]
#
# Builds DIR/seqbalance.ko for one of the lab's kernels, with warnings as
# errors, or for the headers at the absolute path KDIR. Kbuild writes beside the
# sources, so it is given links to them.

set -euo pipefail
. "$(dirname "$0")/lib.sh"

(($# >= 2)) || die "$(usage)"
variant=$1
dir=$(realpath -m "$2")
shift 2
if [[ $variant == /* ]]; then
	kdir=$variant
else
	kdir=$("$ROOT/scripts/kernel.sh" "${variant%-test}")/build
	[[ $variant != *-test ]] || set -- CONFIG_SEQBALANCE_TEST=y "$@"
	# KASAN swells stack frames, and the other kernels check their size.
	[[ $variant != debug* ]] || set -- CONFIG_FRAME_WARN=0 "$@"
	# Only BTF needs pahole, but this Kbuild always compares its version.
	[[ $variant != newest* ]] || set -- {,CONFIG_}PAHOLE_VERSION=0 "$@"
	# BTF would need pahole, and debug information slows the build by a third.
	set -- W=1 KCFLAGS="-Werror -g0" CONFIG_DEBUG_INFO_BTF_MODULES= "$@"
fi

mkdir -p "$dir"
exec {lock}>"$dir/.lock"
flock "$lock"

cd "$ROOT"
find "$dir" -xtype l -delete
find Kbuild kmod include -type f \( -name Kbuild -o -name '*.[ch]' \) \
	! -name '*.mod.c' -print0 |
	while read -rd '' file; do
		[[ ! $dir/$file -ef $file ]] || continue
		mkdir -p "$(dirname "$dir/$file")"
		ln -sf "$ROOT/$file" "$dir/$file"
	done

echo "  KBUILD  ${dir#"$ROOT"/}/seqbalance.ko"
make -s -C "$kdir" M="$dir" "$@" modules
