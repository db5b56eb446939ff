# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Each test_NAME.c is a cmocka program, linked with the module's own core.

CORE_SOURCES := $(wildcard kmod/core/*.c kmod/core/*/*.c)
UNIT_SUPPORT := $(wildcard selftests/unit/model_*.c)
UNIT_HEADERS := $(wildcard kmod/core/*.h kmod/core/*/*.h include/*/*.h \
	selftests/unit/*.h)
UNIT_FLAGS := -Iinclude -Ikmod/core -fsanitize=address,undefined \
	-fno-sanitize-recover=all
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/unit/%.o,$(CORE_SOURCES) $(UNIT_SUPPORT))
UNIT_PROGRAMS := $(patsubst selftests/unit/%.c,$(BUILD)/unit/%, \
	$(wildcard selftests/unit/test_*.c))

.PHONY: unit-programs
unit-programs: $(UNIT_PROGRAMS)

$(UNIT_OBJECTS): $(BUILD)/unit/%.o: %.c $(UNIT_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(CFLAGS) $(UNIT_FLAGS) -c -o $@ $<

$(BUILD)/unit/test_%: selftests/unit/test_%.c $(UNIT_OBJECTS) $(UNIT_HEADERS)
	@echo "  CC      $@"
	@$(CC) $(CFLAGS) $(UNIT_FLAGS) -o $@ $< $(UNIT_OBJECTS) -lcmocka -lz
