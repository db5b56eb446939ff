# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Everything built here goes under build/. To build the module for another
# kernel, use Kbuild directly: make -C KDIR M=$PWD modules

BUILD := build
VERSION := $(shell sed -n 's/.*SEQBALANCE_VERSION "\(.*\)"/\1/p' \
	include/seqbalance/version.h)
CFLAGS := -O2 -g -Wall -Wextra -Werror

KERNELS ?= 6.12 6.1
# The kernel for "make shell".
KERNEL ?= 6.12
# "make DEPS=" leaves the system's packages alone.
DEPS ?= scripts/deps.sh

MAKEFLAGS += --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

-include cli/build.mk
-include selftests/unit/build.mk
-include selftests/tools/build.mk

KMODS := $(foreach k,6.12 6.1,kmod-$k kmod-$k-test)

# Packages must be there before make looks at anything that needs them, so the
# top targets install first and build in a second make.
install-deps = $(if $(DEPS),$(DEPS) $1)
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: all cli programs test demo bench shell lint format clean help $(KMODS)

all: ## Build the module for each kernel, and the test programs
	@$(call install-deps,build)
	@$(MAKE) $(PARALLEL) programs

programs: unit-programs cli tools $(foreach k,$(KERNELS),kmod-$k kmod-$k-test)

$(KMODS): kmod-%:
	+@scripts/build-kmod.sh $* $(BUILD)/$@

test: ## Run unit tests and kselftests; KERNELS= and TESTS= pick a subset
	@$(call install-deps,build lab test)
	@$(MAKE) $(PARALLEL) programs
	@KERNELS="$(KERNELS)" TESTS="$(TESTS)" scripts/run-tests.sh $(UNIT_PROGRAMS)

demo: ## Compare stock soft-RoCE with SeqBalance on colliding paths
	@$(call install-deps,build lab)
	@$(MAKE) $(PARALLEL) kmod-6.12
	@scripts/demo.sh

bench: ## Measure throughput against stock soft-RoCE
	@$(call install-deps,build lab test)
	@$(MAKE) $(PARALLEL) cli tools kmod-6.12
	@scripts/bench.sh

shell: ## Open a root shell in the guest with the fabric up; takes KERNEL=
	@$(call install-deps,build lab)
	@$(MAKE) $(PARALLEL) cli tools kmod-$(KERNEL) kmod-$(KERNEL)-test
	@scripts/vm --kernel $(KERNEL) --clock wall --timeout 0 --tty \
		bash --rcfile scripts/guest/bashrc.sh -i

lint: ## Run the linters
	@$(call install-deps,build lint)
	@scripts/lint.sh

format: ## Apply clang-format
	@$(call install-deps,lint)
	@scripts/lint.sh --format

clean: ## Delete build/, but keep the cached kernels
	rm -rf $(BUILD)

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-7s %s\n", $$1, $$2 }' Makefile
