# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The shim. build/lib has the layout of an installed tree.

SHIM_SONAME := libseqbalance.so.1
SHIM_FILE := $(SHIM_SONAME).0.0
SHIM_SOURCES := $(wildcard provider/*/*.c) $(LIB_SOURCES)
SHIM_HEADERS := $(wildcard provider/*/*.h) $(CLI_HEADERS)
SHIM_PACKAGES := libnl-genl-3.0 libsodium
SHIM_FLAGS = -D_GNU_SOURCE -Iinclude -Ilib -Iprovider -fPIC -pthread \
	-fvisibility=hidden $(shell $(PKG_CONFIG) --cflags libibverbs $(SHIM_PACKAGES))
SHIM_LIBS = $(shell $(PKG_CONFIG) --libs $(SHIM_PACKAGES)) -ldl
# Providers keep pointers into it, so it is never unloaded.
SHIM_LINK = -shared -pthread -Wl,-soname,$(SHIM_SONAME),-z,nodelete \
	-Wl,--version-script,provider/libseqbalance.map
SHIM_OBJECTS := $(SHIM_SOURCES:%.c=$(BUILD)/shim/%.o)

# libibverbs looks for a provider under a name that holds its private ABI. Its
# pkg-config file tells that only where static libraries are shipped.
VERBS_LIBDIR = $(shell $(PKG_CONFIG) --variable=libdir libibverbs)
VERBS_ABI ?= $(shell grep -aos 'lib%s-rdmav[0-9]*' $(VERBS_LIBDIR)/libibverbs.so | \
	sed -n '1s/.*rdmav//p')
SHIM_AS_PROVIDER = libseqbalance-rdmav$(VERBS_ABI).so

.PHONY: shim
shim: $(BUILD)/lib/$(SHIM_FILE) $(BUILD)/lib/seqbalance/split-test

$(SHIM_OBJECTS): $(BUILD)/shim/%.o: %.c $(SHIM_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(CPPFLAGS) $(SHIM_FLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/lib/$(SHIM_FILE): $(SHIM_OBJECTS) provider/libseqbalance.map
	@mkdir -p $(@D)/seqbalance
	@echo "  LD      $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $(SHIM_LINK) -Wl,-z,defs -o $@ $(SHIM_OBJECTS) \
		$(SHIM_LIBS)
	@for name in $(SHIM_SONAME) libseqbalance.so $(SHIM_AS_PROVIDER); do \
		ln -sf $(SHIM_FILE) $(@D)/$$name; \
	done
	@ln -sf ../$(SHIM_FILE) $(@D)/seqbalance/shim.so

# The command preloads the shim, so the loader needs no path to it.
$(BUILD)/lib/seqbalance/split-test: $(wildcard cli/split_test/*) $(BUILD)/lib/$(SHIM_FILE)
	@echo "  CC      $@"
	@$(CC) $(CPPFLAGS) -D_GNU_SOURCE -Iinclude $(CFLAGS) $(LDFLAGS) -o $@ \
		$(filter %.c,$^) -L$(BUILD)/lib -lseqbalance \
		$(shell $(PKG_CONFIG) --cflags --libs libibverbs librdmacm)

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

programs: $(EXAMPLES)

$(EXAMPLES): $(BUILD)/%: %.c include/infiniband/seqbalancedv.h $(BUILD)/lib/$(SHIM_FILE)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(CPPFLAGS) -Iinclude $(CFLAGS) $(LDFLAGS) -o $@ $< \
		-L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' -lseqbalance \
		$(shell $(PKG_CONFIG) --cflags --libs libibverbs)
