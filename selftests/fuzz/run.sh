#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Usage: [RUNS=N] [SEED=N] selftests/fuzz/run.sh PROGRAM...
#
# Runs each libFuzzer target from an empty corpus. An input that fails is left
# beside the program; give it to the program as an argument to repeat the crash.

set -euo pipefail
. "$(dirname "$0")/../../scripts/lib.sh"

(($#)) || die "$(usage)"
# Traced comparisons include addresses, so with them a seed would not repeat.
failed=0
for program; do
	name=${program##*/fuzz_}
	if "$program" -seed="${SEED:-1}" -runs="${RUNS:-50000}" -max_len=2048 \
		-len_control=0 -use_cmp=0 -reload=0 -timeout=10 -artifact_prefix="$program-" \
		-dict="$ROOT/selftests/fuzz/$name.dict" &>"$program.log"; then
		echo "fuzz: $name ok, $(grep -o 'DONE .* ft: [0-9]*' "$program.log")"
	else
		grep -v '^#[0-9]' "$program.log" | tail -n 80
		echo "fuzz: $name FAILED"
		failed=$((failed + 1))
	fi
done
echo "$(($# - failed)) passed, $failed failed"
((failed == 0))
