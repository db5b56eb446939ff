# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Everything built here goes under build/. "make help" lists the targets. Only
# the lab's targets install packages or download kernels.

BUILD := build
VERSION := $(shell sed -n 's/.*SEQBALANCE_VERSION "\(.*\)"/\1/p' \
	include/seqbalance/version.h)

CFLAGS ?= -O2 -g
# Only the lab sets WERROR: a newer compiler must not break a user's build.
override CFLAGS += -Wall -Wextra $(WERROR)

KDIR ?= /lib/modules/$(shell uname -r)/build

KERNELS ?= 6.12 6.1
# The kernel for "make shell".
KERNEL ?= 6.12
# "make DEPS=" leaves the system's packages alone.
DEPS ?= scripts/deps.sh

MAKEFLAGS += --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

include etc/install.mk
include selftests/unit/build.mk
include cli/build.mk
include provider/build.mk
include selftests/tools/build.mk
include selftests/tools/mix/build.mk
include selftests/fuzz/build.mk
include scripts/bench/build.mk
include sim/build.mk

KMODS := $(foreach k,6.12 6.1 newest debug,kmod-$k kmod-$k-test)

# Packages must be there before make looks at anything that needs them, so the
# top targets install first and build in a second make.
install-deps = $(if $(DEPS),$(DEPS) $1)
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
LAB = $(PARALLEL) WERROR=-Werror

MODULE_DIR := $(BUILD)/module
HAVE_HEADERS = $(wildcard $(KDIR)/Makefile)
NO_HEADERS = no kernel headers in $(KDIR); install them (on Debian, \
	linux-headers-$(shell uname -r)) or set KDIR

.PHONY: all cli modules modules_install lab programs test test-package demo \
	shell lint format netlink clean help version $(KMODS) test-long test-debug \
	test-newest test-model test-guards test-fuzz

all: cli shim $(if $(HAVE_HEADERS),modules) ## Build the command, the shim, and the module for KDIR
	@$(if $(HAVE_HEADERS),,echo "The module was not built: $(NO_HEADERS).")

modules: ## Build only the module, for KDIR (default: the running kernel)
	$(if $(HAVE_HEADERS),,$(error $(NO_HEADERS)))
	+@scripts/build-kmod.sh $(abspath $(KDIR)) $(MODULE_DIR)

modules_install: modules ## Install the module; takes KDIR= and INSTALL_MOD_PATH=
	$(MAKE) -C $(KDIR) M=$(abspath $(MODULE_DIR)) modules_install \
		$(if $(INSTALL_MOD_PATH),INSTALL_MOD_PATH=$(abspath $(INSTALL_MOD_PATH)))
	@# Kbuild skips depmod without a System.map, which headers often lack.
	$(if $(INSTALL_MOD_PATH),,PATH=$$PATH:/sbin depmod -a "$$(sed -n \
		's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h)")

lab: ## Build the module for the lab's kernels, and the test programs
	@$(call install-deps,build sim)
	@$(MAKE) $(LAB) programs

programs: unit-programs cli shim tools $(foreach k,$(KERNELS),kmod-$k kmod-$k-test)

$(KMODS): kmod-%:
	+@scripts/build-kmod.sh $* $(BUILD)/$@

test: ## Run unit tests and kselftests; takes KERNELS=, TESTS= and SEED=
	@$(call install-deps,build lab test sim)
	@$(MAKE) $(LAB) programs
	@KERNELS="$(KERNELS)" TESTS="$(TESTS)" scripts/run-tests.sh $(UNIT_PROGRAMS) \
		$(SIM_TESTS)

test-long: ## The same at full sizes and counts, with longer timeouts
	@LAB_LONG=1 $(MAKE) test

test-debug: ## Run kselftests under KASAN, lockdep, kmemleak and UBSAN; takes TESTS=
	@$(call install-deps,build lab test debug)
	@scripts/kernel.sh debug >/dev/null
	@$(MAKE) $(LAB) cli shim tools kmod-debug kmod-debug-test
	@KERNELS=debug TESTS="$(TESTS)" scripts/run-tests.sh

test-newest: ## Run a few kselftests on Debian's newest kernel and rdma-core; takes TESTS=
	@$(call install-deps,build lab test)
	@scripts/kernel.sh newest >/dev/null
	@prefix=$$(scripts/rdma-core.sh) && $(MAKE) $(LAB) OTHER_RDMA_CORE="$$prefix" \
		cli shim tools kmod-newest kmod-newest-test
	@KERNELS=newest TESTS="$(TESTS)" scripts/run-tests.sh

# Without sanitizers, for the sake of speed.
$(BUILD)/unit/fast_model: selftests/unit/test_model.c $(CORE_SOURCES) \
		$(UNIT_SUPPORT) $(UNIT_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(CFLAGS) -flto -Iinclude -Ikmod/core -o $@ $(filter %.c,$^) -lcmocka

test-model: SCHEDULES ?= 100000000
test-model: ## Run the model test on 10^8 schedules, or on SCHEDULES=
	@$(call install-deps,build)
	@$(MAKE) $(LAB) $(BUILD)/unit/fast_model
	@SCHEDULES=$(SCHEDULES) $(BUILD)/unit/fast_model

test-guards: ## Check that the model test misses no guard taken out of the core
	@$(call install-deps,build test)
	@selftests/unit/mutate.py

test-fuzz: ## Fuzz the parsers of packets, settings and the lane exchange; takes RUNS= and SEED=
	@$(call install-deps,build fuzz)
	@$(MAKE) $(LAB) fuzz-programs
	@selftests/fuzz/run.sh $(FUZZ_PROGRAMS)

test-package: ## Build the packages from HEAD, and install them in the guest
	@$(call install-deps,build lab test package)
	@$(MAKE) $(LAB) tools
	@selftests/package/run.sh

demo: ## Compare stock soft-RoCE with SeqBalance on colliding paths
	@$(call install-deps,build lab)
	@$(MAKE) $(LAB) kmod-6.12 clock $(BUILD)/bin/flows
	@scripts/demo.sh

shell: ## Open a root shell in the guest with the fabric up; takes KERNEL=
	@$(call install-deps,build lab)
	@$(MAKE) $(LAB) cli shim tools kmod-$(KERNEL) kmod-$(KERNEL)-test
	@scripts/vm --kernel $(KERNEL) --clock wall --timeout 0 --tty \
		bash --rcfile scripts/guest/bashrc.sh -i

lint: ## Run the linters
	@$(call install-deps,build sim lint)
	@scripts/lint.sh

format: ## Apply clang-format
	@$(call install-deps,lint)
	@scripts/lint.sh --format

netlink: ## Generate the UAPI header and the netlink policies from their YAML
	@$(call install-deps,lint)
	@scripts/gen-netlink.sh

clean: ## Delete build/, but keep the cached kernels
	rm -rf $(BUILD)

version:
	@echo $(VERSION)

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z_-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' \
		$(filter Makefile %.mk,$(MAKEFILE_LIST))
