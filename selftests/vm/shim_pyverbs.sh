#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# guest: --clock wall
# kernels: 6.12
#
# rdma-core's own Python tests end the same way with the shim as without it.

# shellcheck source=selftests/vm/shim_lib.sh
. "${0%/*}/shim_lib.sh"

SUITE=/usr/share/doc/rdma-core/tests
MIN_PASSES=80

# run_suite NAME [WRAPPER...]
run_suite() {
	"${@:2}" "$TEST_DIR/shim_pyverbs.py" "$SCRATCH" --dev r0 \
		--gid "$(fabric_gid_index 0)" >"$SCRATCH/$1" 2>"$SCRATCH/$1.log"
	passes=$(grep -c ^pass "$SCRATCH/$1")
	echo "$passes tests pass"
}

# A class makes the shim tell the module of each QP. The pin is outside the
# module's range, so that the shim reports an answer and shows that it was there.
ends_as_stock() {
	SEQBALANCE_CLASS=bulk SEQBALANCE_PIN=2000 run_suite shim "$@"
	diff "$SCRATCH/stock" "$SCRATCH/shim" || fail "$(<"$SCRATCH/shim.log")"
	expect_text "the shim's words" "$(<"$SCRATCH/shim.log")" \
		"seqbalance: not applied: pin: the administrator's"
}

set_up() {
	build_fabric bare
	load_module
	cp -r "$SUITE" "$SCRATCH/tests"
	# Tests of hardware all skip, but are slow to load.
	[[ ${LAB_LONG-} == 1 ]] || rm "$SCRATCH"/tests/test_{mlx5,efa,cuda}*
	gunzip "$SCRATCH"/tests/*.gz
	run_suite stock
	expect "tests that pass on stock rxe" "$passes" -ge "$MIN_PASSES"
}

add_long_case "preloaded" ends_as_stock preloaded
add_case "as a provider" ends_as_stock as_provider
add_case "preloaded, with splitting" ends_as_stock seqbalance run "${SPLITTING[@]}" --
run_cases set_up
