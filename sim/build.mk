# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The simulator: the module's own core, inside ns-3.

SIM := $(BUILD)/sim/simulate
SIM_OBJECTS := $(patsubst %,$(BUILD)/sim/%.o,$(CORE_SOURCES) $(wildcard sim/*.c sim/*.cc))
SIM_HEADERS := $(wildcard sim/*.h sim/*.hh)

SIM_TESTS := selftests/sim/decisions.py selftests/sim/fidelity.py

programs: $(SIM)

.PHONY: simulator sim sim-paper sim-ablate sim-calibrate

$(BUILD)/sim/%.c.o: %.c $(UNIT_HEADERS) $(SIM_HEADERS)
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(CFLAGS) -Iinclude -Ikmod/core -c -o $@ $<

$(BUILD)/sim/%.cc.o: %.cc $(SIM_HEADERS)
	@mkdir -p $(@D)
	@echo "  CXX     $@"
	@$(CXX) $(CFLAGS) -std=c++20 -c -o $@ $<

$(SIM): $(SIM_OBJECTS)
	@echo "  LD      $@"
	@$(CXX) -o $@ $^ -lns3-point-to-point -lns3-network -lns3-core

simulator:
	@$(call install-deps,build sim)
	@$(MAKE) $(LAB) $(SIM)

sim: simulator ## Simulate a grid of small cases, stock and with the module; takes SIM_OPTIONS=--help
	@scripts/bench/grid.py $(SIM_OPTIONS)

sim-paper: simulator ## Simulate the paper's experiment; takes SIM_OPTIONS=--help
	@scripts/bench/paper.py $(SIM_OPTIONS)

sim-ablate: simulator ## Run the grid without each of the controller's mechanisms
	@scripts/bench/ablate.py $(SIM_OPTIONS)

sim-calibrate: simulator ## Compare the simulator with the guest
	@$(MAKE) bench BENCH_OPTIONS=calibration
	@scripts/bench/calibrate.py
