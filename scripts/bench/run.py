#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs each scheme on the same work, fabrics and seeds. Use "make bench"."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fnmatch import fnmatch
from itertools import count
from pathlib import Path

import figures
import plan
import plots
import table

ROOT = Path(__file__).resolve().parents[2]
# A guest takes seconds to start, and several short ones share the CPUs evenly.
RUNS_PER_GUEST = 24
IDLE_QPS_PER_PAIR = 4


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few cells and seeds")
    parser.add_argument("--cell", action="append", metavar="WORK.FABRIC",
                        help="only cells that match this pattern; may be repeated")
    parser.add_argument("--scheme", action="append",
                        choices=[scheme.name for scheme in plan.SCHEMES])
    parser.add_argument("--seeds", type=int, choices=range(1, 101), metavar="N",
                        help="seeds in each cell")
    parser.add_argument("--first-seed", type=int, default=1, metavar="N")
    parser.add_argument("--resume", action="store_true",
                        help="keep the runs that are in the folder")
    parser.add_argument("--out", type=Path, default=ROOT / "build/bench", metavar="DIR")
    return parser.parse_args()


def fabric_arguments(run: plan.Run) -> str:
    work = run.cell.work
    return (f"permutation hosts={work.hosts} {work.arguments} "
            f"{run.cell.fabric.arguments} ideal={run.scheme.ideal:d}")


def describe(run: plan.Run, folder: Path) -> str:
    """Writes the run's schedule, and returns its line for guest.sh."""
    schedule = folder / f"{run.cell.name}.{run.seed}.schedule"
    schedule.write_text("".join(
        f"{flow.start_us} 10.0.{flow.src}.2 10.0.{flow.dst}.2 {flow.size}\n"
        for flow in plan.flows_of(run.cell, run.seed)))
    scheme = run.scheme
    module = "-" if scheme.module is None else f"seed={run.seed} {scheme.module}"
    qps = scheme.lanes if run.cell.work.pattern else IDLE_QPS_PER_PAIR * scheme.lanes
    return (f"{folder / run.name}|{run.seed}|{module}|--schedule {schedule} --qps {qps} "
            f"--lanes {scheme.lanes} --timeout {run.cell.work.timeout} "
            f"--duration {plan.deadline_s(run.cell, run.seed):.1f}\n")


def guest_commands(runs: list[plan.Run], folder: Path) -> Iterator[list[str]]:
    numbers = count()
    for fabric in dict.fromkeys(map(fabric_arguments, runs)):
        lines = [describe(run, folder) for run in runs if fabric_arguments(run) == fabric]
        for start in range(0, len(lines), RUNS_PER_GUEST):
            listing = folder / f"guest-{next(numbers)}"
            listing.write_text("".join(lines[start:start + RUNS_PER_GUEST]))
            yield ["scripts/vm", "--timeout", "0", "--out", str(folder), "--",
                   "scripts/bench/guest.sh", str(listing), *fabric.split()]


def execute(runs: list[plan.Run], folder: Path) -> None:
    started, done = time.monotonic(), count(1)

    def run_guest(command: list[str]) -> int:
        with subprocess.Popen(command, cwd=ROOT, text=True, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE) as guest:
            for line in guest.stdout or ():
                print(f"[{next(done)}/{len(runs)}, {time.monotonic() - started:.0f} s]",
                      Path(line.strip()).name, file=sys.stderr)
        return guest.returncode

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if any(list(pool.map(run_guest, list(guest_commands(runs, folder))))):
            sys.exit("run.py: a guest has failed; --resume keeps the finished runs")


def report(cells: list[plan.Cell], schemes: list[plan.Scheme],
           results: list[figures.Result], out: Path) -> None:
    summary = {cell.name: {scheme.name: figures.over_seeds(
        plots.select(results, cell.name, scheme)) for scheme in schemes} for cell in cells}
    (out / "results.json").write_text(json.dumps(
        {"summary": summary,
         "runs": {result.run.name: result.figures for result in results}}, indent=1))
    overview = table.overview(cells, schemes, summary)
    (out / "results.md").write_text("\n\n".join(
        [overview, *(table.details(cell, summary) for cell in cells)]) + "\n")
    plots.draw_all(results, out)
    print(f"{overview}\n\n† Some flows failed or ran out of time.\n"
          f"All figures and the plots are in {out}")


def main() -> None:
    arguments = parse_arguments()
    cells = [replace(cell, seeds=arguments.seeds or cell.seeds)
             for cell in (plan.quick() if arguments.quick else plan.full())
             if any(fnmatch(cell.name, pattern) for pattern in arguments.cell or "*")]
    if not cells:
        sys.exit(f"run.py: the cells are {', '.join(cell.name for cell in plan.full())}")
    schemes = [scheme for scheme in plan.SCHEMES
               if scheme.name in (arguments.scheme or [scheme.name])]
    runs = [run for cell in cells for scheme in schemes
            for run in plan.runs_of(cell, scheme, arguments.first_seed)]

    folder = arguments.out.resolve() / "runs"
    if folder.exists() and not arguments.resume:
        shutil.rmtree(folder)
    folder.mkdir(parents=True, exist_ok=True)
    execute([run for run in runs if not (folder / f"{run.name}.json").exists()], folder)
    results = [figures.load(run, folder) for run in runs]
    report(cells, schemes, results, arguments.out)
    if any(result.figures["corrupt"] for result in results):
        sys.exit("run.py: wrong data has arrived")


if __name__ == "__main__":
    main()
