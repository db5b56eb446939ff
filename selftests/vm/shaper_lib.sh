# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Shared by the Shaper's tests.

# shellcheck source=selftests/vm/programs_lib.sh
. "${BASH_SOURCE[0]%/*}/programs_lib.sh"
# shellcheck source=scripts/break-paths.sh
. scripts/break-paths.sh

export SEQBALANCE_KEY_FILE=$SCRATCH/key

# make_key FILE NUMBER
make_key() {
	(umask 077 && printf '%064d\n' "$2" >"$1")
}

# set_up FABRIC-ARGUMENT...
# shellcheck disable=SC2120
set_up() {
	make_key "$SEQBALANCE_KEY_FILE" 1
	build_fabric wide "$@"
}

# For QPs with flow label 1, in both directions.
keep_home_on_spine_0() {
	local leaf

	for leaf in 0 1; do
		ip -n "leaf$leaf" -batch - <<-END
			route add 10.0.$((1 - leaf)).0/24 via 10.$((leaf + 1)).0.2 table 9
			route add fd00:$((1 - leaf))::/64 via fd0$((leaf + 1))::2 table 9
			rule add sport $DEAD_PORT table 9
		END
		ip -6 -n "leaf$leaf" rule add sport "$DEAD_PORT" table 9
	done
}

# expect_lines PATTERN OPERATOR WANTED, of those that the shim has said.
expect_lines() {
	expect "lines like '$1'" "$(grep -c "$1" "$SCRATCH/said" || true)" "$2" "$3"
}
