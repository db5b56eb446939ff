# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The Shaper's test program, and the shim's variants for it: under sanitizers,
# and without its fence, to show that the test can fail.

MIX := selftests/tools/mix
MIX_SOURCES := $(filter-out %/call_cost.c %/drivers.c %/seeded.c,$(wildcard $(MIX)/*.c)) \
	provider/shaper/exchange.c lib/key.c lib/parse.c kmod/base/settings.c
MIX_HEADERS := $(wildcard $(MIX)/*.h) $(FLOWS_HEADERS) $(SHIM_HEADERS)
MIX_PROGRAMS := $(BUILD)/bin/mix $(BUILD)/asan/mix $(BUILD)/tsan/mix
SHIM_VARIANTS := $(foreach v,asan tsan unfenced,$(BUILD)/$v/libseqbalance.so)

tools: $(MIX_PROGRAMS) $(SHIM_VARIANTS) $(BUILD)/bin/call_cost \
	$(BUILD)/bin/drivers $(BUILD)/seeded.so

$(BUILD)/asan/%: SANITIZE = -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
$(BUILD)/tsan/%: SANITIZE = -O1 -fsanitize=thread

$(BUILD)/unfenced/backlog.c: provider/shaper/backlog.c
	@mkdir -p $(@D)
	@sed 's/ && !request->chunks;/;/; s/free(first);/{}/; s/free(cut);//' $< >$@

$(BUILD)/asan/libseqbalance.so $(BUILD)/tsan/libseqbalance.so: $(SHIM_SOURCES)
$(BUILD)/unfenced/libseqbalance.so: $(BUILD)/unfenced/backlog.c \
	$(SHIM_OBJECTS)
$(SHIM_VARIANTS): $(SHIM_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(SHIM_FLAGS) -iquote provider/shaper $(CFLAGS) $(SANITIZE) $(SHIM_LINK) \
		-o $@ $(filter-out %.h %/backlog.o,$^) $(SHIM_LIBS)
	@ln -sf $(@F) $(@D)/$(SHIM_SONAME)

$(BUILD)/bin/mix: $(BUILD)/lib/$(SHIM_FILE)
$(BUILD)/asan/mix: $(BUILD)/asan/libseqbalance.so
$(BUILD)/tsan/mix: $(BUILD)/tsan/libseqbalance.so
$(MIX_PROGRAMS): $(MIX_SOURCES) $(MIX_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(SHIM_FLAGS) $(CFLAGS) $(SANITIZE) -o $@ $(filter-out %.h,$^) \
		-Wl,-rpath,'$$ORIGIN:$$ORIGIN/../lib' -libverbs -lsodium -ldl \
		-Wl,--export-dynamic-symbol='ibv_cmd_*_qp'

$(BUILD)/bin/call_cost: $(MIX)/call_cost.c $(MIX)/pair.c $(MIX_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(CFLAGS) -D_GNU_SOURCE -pthread -o $@ $(filter %.c,$^) -libverbs

$(BUILD)/bin/drivers: $(MIX)/drivers.c $(MIX)/pair.c $(MIX)/split.c $(SHIM_OBJECTS) \
		$(MIX_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(SHIM_FLAGS) $(CFLAGS) -o $@ $(filter-out %.h,$^) $(SHIM_LIBS) -libverbs \
		-Wl,--export-dynamic-symbol=verbs_set_ops

$(BUILD)/seeded.so: $(MIX)/seeded.c
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(CFLAGS) -shared -fPIC -o $@ $< -lsodium

SHAPER_UNIT_PROGRAMS := $(BUILD)/unit/shaper_parts $(BUILD)/unit/shaper_choices
UNIT_PROGRAMS += $(SHAPER_UNIT_PROGRAMS)
unit-programs: $(SHAPER_UNIT_PROGRAMS)

$(SHAPER_UNIT_PROGRAMS): $(BUILD)/unit/%: selftests/unit/%.c $(SHIM_OBJECTS)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(SHIM_FLAGS) $(CFLAGS) -o $@ $^ $(SHIM_LIBS) -lcmocka
