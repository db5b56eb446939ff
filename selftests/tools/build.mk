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
	$(CC) $(CFLAGS) -D_GNU_SOURCE -o $@ $(FLOWS_SOURCES) $(LDFLAGS) -libverbs -ljson-c -lm

$(BUILD)/bin/bad_requests: $(BAD_REQUESTS_SOURCES) $(BAD_REQUESTS_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -Iinclude -o $@ $(BAD_REQUESTS_SOURCES) $(LDFLAGS) \
		$(shell pkg-config --cflags --libs libnl-genl-3.0)

$(BUILD)/bin/forge: $(FORGE_SOURCES) $(FORGE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -Iinclude -o $@ $(FORGE_SOURCES) $(LDFLAGS) -lz

SHIM_USER := selftests/tools/shim/pair.c selftests/tools/shim/pair.h

tools: $(BUILD)/bin/late_verbs $(BUILD)/bin/direct_verbs other-rdma-core

$(BUILD)/bin/late_verbs: selftests/tools/shim/late_verbs.c $(SHIM_USER)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -pthread -o $@ $(filter %.c,$^) $(LDFLAGS) -ldl

# After libibverbs, the shim is too late to stand in for any of its symbols.
$(BUILD)/bin/direct_verbs: selftests/tools/shim/direct_verbs.c $(SHIM_USER) \
		$(BUILD)/lib/$(SHIM_FILE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -Iinclude -o $@ $(filter %.c,$^) $(LDFLAGS) \
		-L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' -libverbs -lseqbalance -ldl

# With OTHER_RDMA_CORE=PREFIX, shim.sh also tries that rdma-core. The guest may
# not see the prefix itself, which may bring a libnl and a C library of its own.
.PHONY: other-rdma-core
other-rdma-core:
	@rm -rf $(BUILD)/$@
ifneq ($(OTHER_RDMA_CORE),)
	@mkdir -p $(BUILD)/$@
	@cp -L $(addprefix $(OTHER_RDMA_CORE)/lib/,libibverbs.so.1 \
		libibverbs/librxe-rdmav*.so) \
		$(wildcard $(addprefix $(OTHER_RDMA_CORE)/lib/,libnl*.so.200 \
			lib[cm].so.6 ld-linux-x86-64.so.2)) $(BUILD)/$@
endif
