# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The seqbalance command. Each selftests/unit/cli_NAME.c is a cmocka program,
# linked with all of it but main().

PKG_CONFIG ?= pkg-config

CLI_PACKAGES := libnl-genl-3.0 json-c libkmod libsodium
LIB_SOURCES := $(wildcard lib/*.c) kmod/base/settings.c
CLI_SOURCES := $(wildcard cli/*.c cli/map/*.c) $(LIB_SOURCES)
CLI_HEADERS := $(wildcard cli/*.h cli/map/*.h lib/*.h include/*/*.h include/uapi/linux/*.h)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/obj/%.o)
CLI_FLAGS = -D_GNU_SOURCE -DSEQBALANCE_VERSION='"$(VERSION)"' -Iinclude -Ilib -Icli \
	$(shell $(PKG_CONFIG) --cflags $(CLI_PACKAGES))
CLI_LIBS = $(shell $(PKG_CONFIG) --libs $(CLI_PACKAGES))

.PHONY: cli
cli: $(BUILD)/bin/seqbalance

$(CLI_OBJECTS): $(BUILD)/obj/%.o: %.c $(CLI_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(CPPFLAGS) $(CLI_FLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/bin/seqbalance: $(CLI_OBJECTS)
	@mkdir -p $(@D)
	@echo "  LD      $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CLI_LIBS)

CLI_UNIT_FLAGS = $(CLI_FLAGS) -fsanitize=address,undefined \
	-fno-sanitize-recover=all
CLI_UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/unit/%.o, \
	$(filter-out cli/main.c,$(CLI_SOURCES)))
CLI_UNIT_PROGRAMS := $(patsubst selftests/unit/%.c,$(BUILD)/unit/%, \
	$(wildcard selftests/unit/cli_*.c))
UNIT_PROGRAMS += $(CLI_UNIT_PROGRAMS)

unit-programs: $(CLI_UNIT_PROGRAMS)

$(CLI_UNIT_OBJECTS): $(BUILD)/unit/%.o: %.c $(CLI_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(CPPFLAGS) $(CLI_UNIT_FLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/unit/cli_module: CLI_LIBS += \
	$(foreach call,open request dump,-Wl,--wrap=sb_netlink_$(call))

$(CLI_UNIT_PROGRAMS): $(BUILD)/unit/%: selftests/unit/%.c $(CLI_UNIT_OBJECTS)
	@echo "  CC      $@"
	@$(CC) $(CPPFLAGS) $(CLI_UNIT_FLAGS) $(CFLAGS) -o $@ $^ $(CLI_LIBS) -lcmocka

# The guest has no network to fetch it by.
programs: $(BUILD)/bin/promtool
$(BUILD)/bin/promtool:
	@mkdir -p $(@D)
	@path=$$(scripts/promtool.sh) && ln -sf "$$path" $@
