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
	if grep -rIE '@[A-Z]+@' "$stage"; then false; fi
	"${make[@]}" uninstall
	[[ -z $(find "$stage" ! -type d) ]]

	echo '# edited' >"$stage/etc/seqbalance.conf"
	"${make[@]}" install
	"${make[@]}" uninstall
	[[ $(<"$stage/etc/seqbalance.conf") == '# edited' ]]
}

# The man page and the completion are written apart from the command's help.
every_command_is_documented() {
	local words COMP_WORDS COMP_CWORD COMPREPLY

	cd "$work/clone"
	# shellcheck source=etc/completion/seqbalance.sh
	. etc/completion/seqbalance.sh
	build/debian/bin/seqbalance help |
		grep -oP '^  \Kseqbalance( [a-z]+){1,2}' >"$work/commands"
	while read -r words; do
		grep -E "^\.BI? \"?${words#* }\b" man/seqbalance.8.in
		read -ra COMP_WORDS <<<"$words"
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		_seqbalance || true
		[[ " ${COMPREPLY[*]} " == *" ${words##* } "* ]]
	done <"$work/commands"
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
step every_command_is_documented
step alert_rules_hold
rm -rf "$work/clone"
run_guest
finish
