# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

FLOWS_SOURCES := $(wildcard selftests/tools/*.c)
FLOWS_HEADERS := $(wildcard selftests/tools/*.h)

.PHONY: tools
tools: $(BUILD)/bin/flows

$(BUILD)/bin/flows: $(FLOWS_SOURCES) $(FLOWS_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -o $@ $(FLOWS_SOURCES) $(LDFLAGS) -libverbs -ljson-c
