# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Each fuzz_NAME.c is a libFuzzer target, with its words in NAME.dict.

FUZZ_CC ?= clang
FUZZ_FLAGS := -O1 -g -Wall -Wextra $(WERROR) \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_PROGRAMS := $(BUILD)/fuzz/fuzz_packets $(BUILD)/fuzz/fuzz_config \
	$(BUILD)/fuzz/fuzz_exchange

.PHONY: fuzz-programs
fuzz-programs: $(FUZZ_PROGRAMS)

$(BUILD)/fuzz/fuzz_packets: $(CORE_SOURCES) $(UNIT_HEADERS)
$(BUILD)/fuzz/fuzz_packets: FUZZ_USES = -Iinclude -Ikmod/core
$(BUILD)/fuzz/fuzz_config: $(filter-out cli/main.c,$(CLI_SOURCES)) $(CLI_HEADERS)
$(BUILD)/fuzz/fuzz_config: FUZZ_USES = $(CLI_FLAGS) -Icli $(CLI_LIBS)
$(BUILD)/fuzz/fuzz_exchange: provider/shaper/exchange.c $(SHIM_HEADERS)
$(BUILD)/fuzz/fuzz_exchange: FUZZ_USES = $(SHIM_FLAGS) -lsodium

$(FUZZ_PROGRAMS): $(BUILD)/%: selftests/%.c selftests/fuzz/fuzz.h
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(FUZZ_CC) $(FUZZ_FLAGS) -o $@ $(filter %.c,$^) $(FUZZ_USES)
