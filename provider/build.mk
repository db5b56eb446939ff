# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The shim. build/lib has the layout of an installed tree.

SHIM_SONAME := libseqbalance.so.1
SHIM_FILE := $(SHIM_SONAME).0.0
SHIM_SOURCES := $(wildcard provider/*.c provider/shaper/*.c lib/*.c)
SHIM_HEADERS := $(wildcard provider/*.h provider/shaper/*.h) $(CLI_HEADERS)
SHIM_PACKAGES := libnl-genl-3.0 libsodium
SHIM_FLAGS = -D_GNU_SOURCE -Iinclude -Ilib -Iprovider -fPIC -pthread \
	-fvisibility=hidden $(shell $(PKG_CONFIG) --cflags libibverbs $(SHIM_PACKAGES))
SHIM_LIBS = $(shell $(PKG_CONFIG) --libs $(SHIM_PACKAGES)) -ldl
# Providers keep pointers into it, so it is never unloaded.
SHIM_LINK = -shared -pthread -Wl,-soname,$(SHIM_SONAME),-z,nodelete \
	-Wl,--version-script,provider/libseqbalance.map
SHIM_OBJECTS := $(SHIM_SOURCES:%.c=$(BUILD)/shim/%.o)

# libibverbs looks for a provider under a name that holds its private ABI.
VERBS_ABI ?= $(shell $(PKG_CONFIG) --static --libs libibverbs | \
	sed -n 's/.*-rdmav\([0-9][0-9]*\).*/\1/p')
SHIM_AS_PROVIDER = libseqbalance-rdmav$(VERBS_ABI).so

.PHONY: shim
shim: $(BUILD)/lib/$(SHIM_FILE)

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
