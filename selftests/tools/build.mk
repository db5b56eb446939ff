# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

FLOWS_SOURCES := $(wildcard selftests/tools/*.c)
FLOWS_HEADERS := $(wildcard selftests/tools/*.h)
BAD_REQUESTS_SOURCES := $(wildcard selftests/tools/netlink/*.c)
BAD_REQUESTS_HEADERS := $(wildcard selftests/tools/netlink/*.h) include/uapi/linux/seqbalance.h
FORGE_SOURCES := $(wildcard selftests/tools/forge/*.c)
FORGE_HEADERS := $(wildcard selftests/tools/forge/*.h) include/seqbalance/wire.h

.PHONY: tools
tools: $(BUILD)/bin/flows $(BUILD)/bin/bad_requests $(BUILD)/bin/forge

$(BUILD)/bin/flows: $(FLOWS_SOURCES) $(FLOWS_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -o $@ $(FLOWS_SOURCES) $(LDFLAGS) -libverbs -ljson-c

$(BUILD)/bin/bad_requests: $(BAD_REQUESTS_SOURCES) $(BAD_REQUESTS_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -Iinclude -o $@ $(BAD_REQUESTS_SOURCES) $(LDFLAGS) \
		$(shell pkg-config --cflags --libs libnl-genl-3.0)

$(BUILD)/bin/forge: $(FORGE_SOURCES) $(FORGE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -Iinclude -o $@ $(FORGE_SOURCES) $(LDFLAGS) -lz
