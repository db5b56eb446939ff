#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Takes each mechanism out of a copy of kmod/core, and runs the grid. Use "make sim-ablate"."""

import argparse
import re
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean

import calibrate
import grid_cases
import plan
import simulator
from simulator import ROOT
from table import heading, row

# Without the mechanism, the code in the file reads otherwise. Spacing is free.
MECHANISMS = {
    "Nothing": ("step.h", "#define SB_CORE_STEP_H", "#define SB_CORE_STEP_H"),
    "Moves": ("step.h", "step->config->eagerness == SEQBALANCE_EAGERNESS_NEVER", "true"),
    "The window": ("requests.h", "&& sb_window_on(&stream->window)", "&& false"),
    "Competing with a rival": ("policy/window.h", ">= SB_RIVAL_ROUNDS", "> 0xffff"),
    "Opening on long paths": ("policy/window.c", "if (is_needless(round, step))", "if (false)"),
    "Shrinking on a mark": ("policy/window.c", "round->pipe < SB_LONG_PIPE", "false"),
    "Short WRITEs going whole": ("policy/window.c", "message <= SB_SHORT_MESSAGE", "false"),
    "Halving on a loss": ("policy/window.c", "resize(window, window->size / 2);", ""),
    "Discarding after a NAK": ("order/gate.c", "step->outcomes |= SB_DISCARD_HELD;", ""),
        "And behind a lost retransmission": ("requests.h", "if (!stream->not_ready)", "if (false)"),
    "Races": ("policy/choose.c", "if (sb_paths_peer_silent(step->paths) ||", "if (true ||"),
    "Races before a message": ("policy/choose.c", "!READ_ONCE(paths->idle_races)", "true"),
    "Trying a late port": ("policy/choose.c", "chooser->far_port = echo->port;", ";"),
    "Leaving a long path": ("policy/choose.c", "round->far && !bulk", "false"),
    "Being content": ("policy/sense.c", "is_content(packet_ns, step->paths)", "false"),
    "The budget": ("policy/choose.c", "chooser->credit + advance < price", "false"),
}


# The grid's cases are mostly steady, and say little of short flows.
SOLAR = plan.at_load("solar", 70)
CELLS = {
    "Permutation, Mbit/s": (plan.Cell(plan.PERMUTATION, plan.EVEN, 12), "mbit_s"),
    "With delays": (plan.Cell(plan.PERMUTATION, plan.DELAYS, 12), "mbit_s"),
    "Solar, mean ms": (plan.Cell(SOLAR, plan.EVEN, 2), "mean_fct_ms"),
    "At 100 Gbit/s, p99": (plan.Cell(SOLAR, plan.EVEN, 2, 100_000), "p99_fct_ms"),
}


def figure(program: Path, cell: plan.Cell, name: str) -> str:
    jobs = [(cell, "seqbalance", seed, 0) for seed in range(1, cell.seeds + 1)]
    runs = simulator.run_all(partial(calibrate.simulate, program=program), jobs, simulator.FOREVER)
    return f"{fmean(run[name] for run in runs):.3g}"


def build(folder: Path, file: str, code: str, without: str) -> Path:
    core = shutil.copytree(ROOT / "kmod/core", folder / "core", dirs_exist_ok=True)
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", code)))
    text, count = re.subn(pattern, without, (core / file).read_text())
    if count != 1:
        raise SystemExit(f"ablate.py: '{code}' is in {file} {count} times")
    (core / file).write_text(text)
    subprocess.run(["cc", "-O2", "-w", f"-I{ROOT}/include", f"-I{core}", "-o", folder / "simulate",
                    *core.rglob("*.c"), ROOT / "sim/module.c", *ROOT.glob("build/sim/sim/*.cc.o"),
                    "-lns3-point-to-point", "-lns3-network", "-lns3-core", "-lstdc++", "-lm"],
                   check=True)
    return folder / "simulate"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, choices=range(1 << 16), metavar="N")
    parser.add_argument("--cases", type=int, default=100, choices=range(1, 1 << 16), metavar="N")
    arguments = parser.parse_args()

    def scores(program: Path, module: bool) -> list[float]:
        def score(number: int) -> float:
            point = grid_cases.draw(arguments.seed, number)
            case = grid_cases.case_of(point, arguments.seed << 16 | number, module)
            return grid_cases.score(point, case, simulator.run(case, program))

        return simulator.run_all(score, range(arguments.cases), simulator.FOREVER)

    stock = scores(simulator.PROGRAM, False)
    print(*heading("Taken out", "Gain", "Cases under 0.9", *CELLS), sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        for name, change in MECHANISMS.items():
            program = build(Path(folder), *change)
            gains = [ours / theirs for ours, theirs in zip(scores(program, True), stock)]
            print(row(name, f"{geometric_mean(gains):.3f}", str(sum(gain < 0.9 for gain in gains)),
                      *(figure(program, *cell) for cell in CELLS.values())), flush=True)


if __name__ == "__main__":
    main()
