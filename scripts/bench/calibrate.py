#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Sets the simulator's figures beside the guest's. Use "make sim-calibrate"."""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import plan
import simulator
from figures import percentile
from simulator import Link
from table import heading, row

# The simulator's switches hash otherwise than Linux's, so each of the guest's
# schedules is run under several hashes.
HASHES = 8
UNSHAPED_MBIT = 1e7
TICK_NS = 4e6


def guest_case(cell: plan.Cell, scheme: str, seed: int, variant: int) -> simulator.Case:
    port = simulator.guest_link(cell.mbit, 1000 * cell.buffer_kb)
    fabric = simulator.two_tiers(
        2, cell.work.hosts, port, [replace(port, mbit=mbit) for mbit in cell.spine_mbit],
        [Link(UNSHAPED_MBIT, 1000 * us, mark_max=0) for us in cell.delays_us])
    return simulator.Case(
        fabric, [(flow, simulator.Habit()) for flow in plan.flows_of(cell, seed)],
        HASHES * seed + variant, 1e9 * plan.deadline_s(cell, seed), 4096 << cell.timeout,
        range(fabric.hosts if scheme == "seqbalance" else 0),
        settings={"pool": 4, "tick_ns": TICK_NS})


def simulate(job: tuple[plan.Cell, str, int, int],
             program: Path = simulator.PROGRAM) -> dict[str, float]:
    case = guest_case(*job)
    result = simulator.run(case, program)
    size = sum(flow.size for (flow, _), done in zip(case.work, result.finished) if done)
    fct_ms = [ns / 1e6 for ns in result.fct_ns]
    return {"mbit_s": 8e3 * size / result.counters["end_ns"], "mean_fct_ms": fmean(fct_ms),
            "p99_fct_ms": percentile(fct_ms, 99)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("guest", nargs="?", type=Path,
                        default=simulator.ROOT / "build/bench/calibration",
                        help="the folder of run.py's calibration suite")
    summary = json.loads((parser.parse_args().guest / "results.json").read_text())["summary"]
    print(*heading("Cell", "Scheme", "Figure", "Guest", "Its range", "Simulator", "Apart"),
          sep="\n")
    for cell in plan.calibration():
        for scheme in cell.schemes:
            runs = simulator.run_all(simulate, [
                (cell, scheme, seed, variant) for seed in range(1, cell.seeds + 1)
                for variant in range(HASHES)], simulator.FOREVER)
            for name in ("mbit_s",) if cell.work.pattern else ("mean_fct_ms", "p99_fct_ms"):
                guest, ours = summary[cell.name][scheme][name], fmean(run[name] for run in runs)
                print(row(cell.name, scheme, name, f"{guest['mean']:.5g}",
                          f"{guest['min']:.5g} to {guest['max']:.5g}", f"{ours:.5g}",
                          f"{ours / guest['mean'] - 1:+.0%}"), flush=True)


if __name__ == "__main__":
    main()
