#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: scripts/lint.sh [CHECK...]
#        scripts/lint.sh --format
#
# Runs the named checks, or all: spdx, format, checkpatch, tidy, shellcheck,
# mypy, layers, uapi and sparse. --format applies clang-format instead.

set -uo pipefail
. "$(dirname "$0")/lib.sh"
cd "$ROOT" || exit

CHECKS=(spdx format checkpatch tidy shellcheck mypy layers uapi sparse)
LIBRARIES=(libibverbs json-c cmocka zlib libnl-genl-3.0 libkmod libsodium)

# The folders of kmod/, lowest first. Those joined by a comma do not know each
# other. The core's own top level is split: "step" is what all of it shares.
KMOD_LAYERS=(core/base core/wire core/step core/order 'core/policy,core/escape' core
	base tables tx rx netlink .)
PROVIDER_LAYERS=(base objects policy shaper entry)

# compat.h tests versions, Qdisc is the kernel's own name, and the lists that
# declare counters and settings are macros that are not expressions.
NEVER=LINUX_VERSION_CODE,CONSTANT_COMPARISON,CAMELCASE,COMPLEX_MACRO
NEVER+=,MACRO_ARG_REUSE,MACRO_ARG_UNUSED,TRAILING_SEMICOLON

# Advice to use what only the kernel has.
KERNEL_ONLY=PREFER_KERNEL_TYPES,PREFER_DEFINED_ATTRIBUTE_MACRO,BIT_MACRO
KERNEL_ONLY+=,ARRAY_SIZE,STRCPY,STRNCPY,STRLCPY,SSCANF_TO_KSTRTO,VOLATILE
KERNEL_ONLY+=,PREFER_FALLTHROUGH,USE_NEGATIVE_ERRNO

# These are in the style of the kernel's generator.
GENERATED=(':!include/uapi/linux/seqbalance.h' ':!kmod/netlink/policy.[ch]')

# sources PATHSPEC...: tracked and new files, but not ignored or deleted ones.
sources() {
	local file

	git ls-files --cached --others --exclude-standard -- "$@" |
		while read -r file; do
			[[ ! -f $file ]] || echo "$file"
		done
}

c_sources() {
	sources '*.[ch]' '*.cc' '*.hh' "${GENERATED[@]}"
}

shell_sources() {
	sources '*.sh' scripts/vm .ci/run
}

# each COMMAND...: runs it on the files named on stdin, on every CPU.
each() {
	xargs -r -d '\n' -n 4 -P "$(nproc)" "$@"
}

check_spdx() {
	local file status=0

	while read -r file; do
		head -n 2 "$file" | grep -q 'SPDX-License-Identifier: ' && continue
		echo "$file: no SPDX line"
		status=1
	done < <(shell_sources && c_sources && sources '*.py' '*.mk' '*Makefile' '*Kbuild')
	return "$status"
}

check_format() {
	c_sources | each clang-format --dry-run --Werror
}

# checkpatch leaves caches in its working directory, and takes one that holds
# .git for the kernel's tree. So it runs among links to the sources.
check_checkpatch() (
	local tools checkpatch status=0

	tools=$(scripts/kernel.sh source) || return
	mkdir -p build/checkpatch &&
		sources '*.[ch]' | cut -d / -f 1 | sort -u |
		xargs -I {} ln -sf ../../{} build/checkpatch/ ||
		return
	checkpatch=(env -C build/checkpatch "$tools/scripts/checkpatch.pl"
		--no-tree --root . --strict --quiet --terse --no-summary --show-types
		--ignore "$NEVER" --file)
	sources 'kmod/*.[ch]' 'include/*.h' :!include/infiniband "${GENERATED[@]}" |
		each "${checkpatch[@]}" || status=1
	{ sources '*.[ch]' :!kmod :!include && sources 'include/infiniband/*.h'; } |
		each "${checkpatch[@]}" --ignore "$KERNEL_ONLY" || status=1
	return "$status"
)

# tidy_with DIRECTORY [FLAG...]: checks the files named on stdin, which include from there.
tidy_with() {
	local flags

	read -ra flags < <(pkg-config --cflags "${LIBRARIES[@]}")
	xargs -r -d '\n' -P "$(nproc)" -I {} clang-tidy --quiet {} -- \
		-D_GNU_SOURCE -DSEQBALANCE_VERSION='"0"' \
		-Iinclude -iquote "$1" -iquote lib "${flags[@]}" "${@:2}" 2>&1 |
		sed '/^[0-9]* warnings\? generated/d'
}

# The three parts have headers of the same names.
check_tidy() {
	local core=('kmod/core/*.c' 'selftests/unit/'{test,model}'_*.c' '*/fuzz_packets.c' 'sim/*.c')
	local cli=('cli/*.c' 'selftests/unit/cli_*.c' '*/fuzz_config.c') status=0

	sources "${core[@]}" | tidy_with kmod/core || status=1
	sources "${cli[@]}" | tidy_with cli || status=1
	sources 'sim/*.cc' | tidy_with sim -std=c++20 || status=1
	sources '*.c' :!kmod :!selftests/clock "${core[@]/#/:!}" "${cli[@]/#/:!}" | tidy_with provider ||
		status=1
	return "$status"
}

check_shellcheck() {
	shell_sources | each shellcheck
}

check_mypy() {
	sources '*.py' | xargs -r -d '\n' mypy --strict --no-error-summary \
		--ignore-missing-imports --cache-dir build/mypy
}

# includes_in TREE: prints "FILE HEADER" for each of its own includes, relative to it.
includes_in() {
	local file header

	sources "$1/*.[ch]" | xargs -d '\n' grep -Ho '^#include "[^"]*' |
		while IFS=':"' read -r file _ header; do
			[[ ! -f lib/$header || -f ${file%/*}/$header ]] || continue
			[[ -f ${file%/*}/$header ]] && header=${file%/*}/$header ||
				header=$1/$header
			[[ $header != *..* ]] || header=$(realpath -s --relative-to=. "$header")
			echo "${file#"$1"/} ${header#"$1"/}"
		done
}

# keeps_layers TREE LAYER...: a call needs a prototype, and each file declares its own
# in its own header. So the includes show who calls whom.
keeps_layers() {
	local includes status=0

	includes=$(includes_in "$1") || return
	awk -v tree="$1" -v layers="${*:2}" '
		function layer(file) {
			if (file ~ /^core\/base\.h$/)
				return "core/base"
			if (file ~ /^core\/(step|paths)\.[ch]$/)
				return "core/step"
			return sub(/\/[^\/]*$/, "", file) ? file : "."
		}
		BEGIN {
			for (i = split(layers, list, " "); i; i--)
				for (j = split(list[i], names, ","); j; j--)
					rank[names[j]] = i
		}
		{ from = layer($1); to = layer($2) }
		!rank[from] || !rank[to] || (from != to && rank[from] <= rank[to]) {
			print tree "/" $1 ": layer " from " must not include " $2
			failed = 1
		}
		END { exit failed }' <<<"$includes" || status=1
	# Nor may files call each other in a circle. paths.c reads the step that holds it.
	grep -vx 'core/paths.c core/step.h' <<<"$includes" | sed 's/\.[ch]\b//g' |
		tsort >/dev/null || status=1
	return "$status"
}

check_layers() {
	keeps_layers kmod "${KMOD_LAYERS[@]}" && keeps_layers provider "${PROVIDER_LAYERS[@]}"
}

check_uapi() {
	scripts/gen-netlink.sh --check
}

# The build also applies W=1, and the tests reuse it. sparse exits with 0 after
# a warning, so its output decides.
check_sparse() {
	local kernel log status=0

	for kernel in $ALL_KERNELS; do
		log=$(scripts/build-kmod.sh "$kernel-test" "build/kmod-$kernel-test" \
			-j"$(nproc)" C=2 2>&1) &&
			! grep -Eq 'warning:|error:' <<<"$log" && continue
		echo "$log"
		status=1
	done
	return "$status"
}

# With no list of files, every check would pass.
git ls-files >/dev/null || die "needs a git checkout"

if [[ ${1-} == --format ]]; then
	c_sources | each clang-format -i
	exit
fi

(($#)) || set -- "${CHECKS[@]}"
for check; do
	[[ " ${CHECKS[*]} " == *" $check "* ]] || die "$(usage)"
done
failed=0
for check; do
	if "check_$check"; then
		echo "lint: $check ok"
	else
		echo "lint: $check FAILED"
		failed=$((failed + 1))
	fi
done
echo "$(($# - failed)) passed, $failed failed"
((failed == 0))
