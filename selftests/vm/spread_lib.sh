# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The cases that spread.sh and spread_smp.sh share: four QPs with one flow label
# collide on one spine, and must leave it without reordering.

# shellcheck source=selftests/vm/lib.sh
. "${BASH_SOURCE[0]%/*}/lib.sh"

# An even share is 25%, and probes alone stay far below this.
REAL_SHARE_PERCENT=10
# The wrap comes 64 packets in, while the QPs are still looking for room.
PSN_BEFORE_WRAP=$((0x1000000 - 64))

stock_collides() {
	unload_module
	transfer --qps 4 --flow-label 1 --count 4 "$IPV4_PAIR"
	expect_spines 1 -eq 1
	expect_disorder -eq 0
}

module_spreads() {
	load_module
	transfer --qps 4 --flow-label 1 "$@"
	expect_spines "$REAL_SHARE_PERCENT" -ge 3
	expect_counter moves_drained -gt 0
	expect_disorder -eq 0
}

# add_spread_cases FLOWS_OPTION...
add_spread_cases() {
	local spreads=(module_spreads "$@") op

	add_case "stock rxe stays on one spine" stock_collides
	for op in write send; do
		add_case "${op^^} spreads from PSN 0" \
			"${spreads[@]}" --op "$op" "$IPV4_PAIR"
		add_case "${op^^} spreads across the PSN wrap" \
			"${spreads[@]}" --op "$op" --psn "$PSN_BEFORE_WRAP" "$IPV4_PAIR"
	done
	add_case "WRITE spreads over IPv6" "${spreads[@]}" "$IPV6_PAIR"
}
