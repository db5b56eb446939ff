#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Builds the packages from a fresh clone of HEAD, checks them and "make install"
# on this machine, then tries the packages in the guest. Use "make test-package".

# shellcheck disable=SC2317 # step calls the functions
set -uo pipefail
. "$(dirname "$0")/../../scripts/lib.sh"
cd "$ROOT" || exit

LOGS=$ROOT/build/logs/package
GUEST_TIMEOUT_S=1800
passed=0 failed=0

# The clone must build as it would for a user, not with the caller's options.
unset MAKEFLAGS MFLAGS MAKELEVEL CFLAGS

# step FUNCTION: runs it until its first failure. Never call this as a
# condition, where bash would ignore "set -e".
step() {
	local start=$SECONDS log=$LOGS/$1.log

	(set -ex && "$1") &>"$log"
	# shellcheck disable=SC2181
	if (($? == 0)); then
		passed=$((passed + 1))
		echo "ok $1 # $((SECONDS - start)) s"
	else
		failed=$((failed + 1))
		sed 's/^/# /' "$log"
		echo "not ok $1 # see $log"
	fi
}

finish() {
	echo "$passed passed, $failed failed"
	exit $((failed > 0))
}

packages_build() {
	git clone -q "$ROOT" "$work/clone"
	cd "$work/clone"
	dpkg-buildpackage -b -us -uc
}

lintian_is_clean() {
	lintian --fail-on error,warning "$work"/*.changes
}

install_needs_no_headers() {
	local stage=$work/stage
	local make=(make -C "$work/clone" BUILD=build/debian KDIR=/nonexistent
		DESTDIR="$stage" PREFIX=/opt/sb)

	"${make[@]}" | grep 'module was not built'
	"${make[@]}" install
	"$stage/opt/sb/bin/seqbalance" help
	# shellcheck disable=SC2016
	"$stage/opt/sb/bin/seqbalance" run sh -c 'echo "$LD_PRELOAD"' |
		grep -F "$(realpath "$stage")/opt/sb/lib/libseqbalance.so"
	[[ -z $(find "$stage" -xtype l -o -lname '/*') ]]
	if grep -rIE '@[A-Z]+@' "$stage"; then false; fi
	"${make[@]}" uninstall
	[[ -z $(find "$stage" ! -type d) ]]

	echo '# edited' >"$stage/etc/seqbalance.conf"
	"${make[@]}" install
	"${make[@]}" uninstall
	[[ $(<"$stage/etc/seqbalance.conf") == '# edited' ]]
}

# For the guest to try.
default_prefix_installs() {
	make -C "$work/clone" BUILD=build/debian DESTDIR="$work/local" install
}

dkms_package_has_no_verbs_header() {
	dpkg-deb --contents "$work"/seqbalance-dkms_*.deb >"$work/contents"
	grep include/uapi/linux/seqbalance.h "$work/contents"
	if grep infiniband "$work/contents"; then false; fi
}

# completes WORD...: the last is among the choices after the others.
completes() {
	local COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY

	_seqbalance || true
	[[ " ${COMPREPLY[*]} " == *" ${*: -1} "* ]]
}

# The man pages and the completion are written apart from the command's help.
every_command_is_documented() {
	local words name

	cd "$work/clone"
	# shellcheck source=etc/completion/seqbalance.sh
	. etc/completion/seqbalance.sh
	build/debian/bin/seqbalance help |
		grep -oP '^  \Kseqbalance( [a-z][a-z-]*){1,2}' >"$work/commands"
	while read -ra words; do
		name=${words[*]:1}
		grep -E "^\.BI? \"?${name//-/\\\\-}\b" man/seqbalance.8.in
		completes "${words[@]}"
	done <"$work/commands"

	build/debian/bin/seqbalance run help |
		sed -n '/^Flags/,/^$/s/^  \(--[a-z-]*\).*/\1/p' | grep . >"$work/flags"
	while read -r name; do
		grep -F -e "${name//-/\\-}" man/seqbalance.8.in
		completes seqbalance run --class bulk "$name"
	done <"$work/flags"
	completes seqbalance run --report --class = latency

	build/debian/bin/seqbalance set help |
		sed -n '/^Settings/,/^$/s/^  \([a-z_]*\).*/\1/p' | grep . >"$work/settings"
	while read -r name; do
		grep -E "^\.B[IR] $name " man/seqbalance.conf.5.in
		grep "^#set $name " etc/seqbalance.conf
		completes seqbalance set "$name"
	done <"$work/settings"
}

every_call_has_a_page() {
	local call

	cd "$work/clone"
	grep -o 'seqbalancedv_[a-z_]*' provider/libseqbalance.map >"$work/calls"
	while read -r call; do
		[[ -f man/$call.3.in ]]
		grep -F "$call (3)" man/seqbalancedv.7.in
	done <"$work/calls"
}

alert_rules_hold() {
	local promtool

	promtool=$(scripts/promtool.sh)
	"$promtool" check rules etc/prometheus/seqbalance.rules.yml
	"$promtool" test rules selftests/package/alerts.yml
}

# Installing dkms here would hook it into this machine's kernel upgrades.
dkms_downloads() {
	cd "$work"
	apt-get -q -o APT::Sandbox::User="$(id -un)" download dkms
}

# An emulated compiler needs minutes for the module. ccache gives DKMS these
# objects wherever its compiler, flags and sources are the same.
compiler_cache_fills() {
	local version

	version=$(dpkg-deb --field "$work"/seqbalance-dkms_*.deb Version)
	dpkg-deb --extract "$work"/seqbalance-dkms_*.deb "$work/unpacked"
	mv "$work/unpacked/usr/src/seqbalance-$version" "$work/module"
	# BTF would need pahole, and debug information slows the linker.
	cat >"$work/make-module" <<-END
		export PATH=/usr/lib/ccache:\$PATH CCACHE_DIR=${work@Q}/ccache
		export CCACHE_SLOPPINESS=locale,file_stat_matches,file_stat_matches_ctime
		exec make "\$@" M=${work@Q}/module CONFIG_DEBUG_INFO_BTF_MODULES= KCFLAGS=-g0
	END
	sh "$work/make-module" -C "$(scripts/kernel.sh 6.12)/build" -j"$(nproc)"
	# ccache knows a source by its path. In the guest, this one leads to DKMS's.
	rm -r "$work/module"
	ln -s "/var/lib/dkms/seqbalance/$version/build" "$work/module"
}

# A guest that fails without saying which case counts as one failure.
run_guest() {
	local log=$LOGS/guest.log status=0 ok bad

	scripts/vm --kernel 6.12 --cpus 2 --clock wall --memory 3072 --writable \
		--timeout "$GUEST_TIMEOUT_S" selftests/package/guest.sh "$work" \
		"$(scripts/kernel.sh 6.12)" 2>&1 | tee "$log" || status=$?
	ok=$(grep -c '^ok ' "$log")
	bad=$(grep -c '^not ok ' "$log")
	passed=$((passed + ok))
	failed=$((failed + (!bad && (status || !ok) ? 1 : bad)))
}

# The guest can see the cache, wherever it is.
mkdir -p "$LOGS" "$CACHE/run"
work=$(mktemp -d "$CACHE/run/package.XXXXXX") || exit
trap 'rm -rf "$work"' EXIT

step packages_build
step dkms_downloads
((failed == 0)) || finish
step lintian_is_clean
step install_needs_no_headers
step default_prefix_installs
step dkms_package_has_no_verbs_header
step every_command_is_documented
step every_call_has_a_page
step alert_rules_hold
step compiler_cache_fills
rm -rf "$work/clone"
run_guest
finish
