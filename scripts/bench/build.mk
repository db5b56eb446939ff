# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

include selftests/clock/build.mk

.PHONY: bench bench-quick

bench: ## Compare schemes, link rates and conditions; takes BENCH_OPTIONS=--help
	@$(call install-deps,build lab bench)
	@$(MAKE) $(LAB) cli shim tools kmod-6.12 kmod-6.12-test
ifdef BENCH_OPTIONS
	@scripts/bench/run.py $(BENCH_OPTIONS)
else
	@for suite in schemes rates conditions; do scripts/bench/run.py $$suite || exit; done
	@scripts/bench/scenarios.sh | tee $(BUILD)/bench/scenarios.txt
	@scripts/bench/shim.sh | tee $(BUILD)/bench/shim.txt
	@scripts/bench/programs.sh | tee $(BUILD)/bench/programs.txt
endif

bench-quick: ## The same for a few cells and seeds
	@$(MAKE) bench BENCH_OPTIONS=quick
