# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Describes a case to the simulator in sim/, and reads its results."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import product
from math import ceil, log2
from pathlib import Path
from typing import TypeVar

from workloads import Flow

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build/sim/simulate"
FOREVER = 2**31
DEFAULTS = {"mtu": 4096, "retries": 6, "ack_every": 66, "pool": 1}

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


class Op(IntEnum):
    WRITE = 0
    READ = 1
    TCP = 2


@dataclass(frozen=True)
class Link:
    """As struct LinkSettings. With mark_max 0 it marks nothing."""

    mbit: float
    delay_ns: float = 1000
    jitter_ns: float = 0
    loss: float = 0
    buffer: float = 4e6
    mark_min: float = 40e3
    mark_max: float = 120e3
    mark_probability: float = 0.2
    weight: float = 1
    burst: float = 0
    up_ns: float = 0
    down_ns: float = 0

    def widened(self, times: int) -> "Link":
        return replace(self, mbit=times * self.mbit, buffer=times * self.buffer)


def guest_link(mbit: float, buffer: float = 4e6) -> Link:
    """A port of fabric.sh. Linux's RED marks twice as often as its probability says."""
    return Link(mbit, delay_ns=0, buffer=buffer, burst=10240, weight=1 / 16, mark_probability=0.4)


@dataclass(frozen=True)
class Habit:
    """As struct Habit. The last five are the module's settings."""

    op: int = Op.WRITE
    count: int = 1
    depth: int = 1
    gap_ns: float = 0
    port: int = 0
    rival: bool = False
    eagerness: int = 0
    traffic_class: int = 0
    congestion_control: bool = True
    rate_cap_mbit: int = 0
    pin: bool = False


@dataclass
class Fabric:
    """Nodes are numbered hosts first, then leaves, then the other switches."""

    leaves: int
    per_leaf: int
    links: list[tuple[int, int, Link]] = field(default_factory=list)

    @property
    def hosts(self) -> int:
        return self.leaves * self.per_leaf

    def join(self, lower: int, upper: int, up: Link, down: Link) -> None:
        self.links += [(lower, upper, up), (upper, lower, down)]

    def join_hosts(self, link: Link) -> "Fabric":
        for host in range(self.hosts):
            self.join(host, self.hosts + host // self.per_leaf,
                      replace(link, mark_max=0, buffer=1e6), link)
        return self


def two_tiers(leaves: int, per_leaf: int, host: Link, ups: Sequence[Link],
              downs: Sequence[Link] = ()) -> Fabric:
    fabric = Fabric(leaves, per_leaf).join_hosts(host)
    for leaf, (spine, links) in product(range(leaves), enumerate(zip(ups, downs or ups))):
        fabric.join(fabric.hosts + leaf, fabric.hosts + leaves + spine, *links)
    return fabric


def fat_tree(k: int, per_leaf: int, link: Link, merged: bool = False) -> Fabric:
    """k pods of k/2 leaves. `merged` makes each set of equal paths one wide link."""
    half = k // 2
    ways = 1 if merged else half
    lower, upper = link.widened(half // ways), link.widened((half // ways) ** 2)
    fabric = Fabric(k * half, per_leaf).join_hosts(link)
    first_middle = fabric.hosts + fabric.leaves
    for pod, way in product(range(k), range(ways)):
        middle = first_middle + pod * ways + way
        for leaf in range(half):
            fabric.join(fabric.hosts + pod * half + leaf, middle, lower, lower)
        for core in range(ways):
            fabric.join(middle, first_middle + (k + way) * ways + core, upper, upper)
    return fabric


@dataclass(frozen=True)
class Case:
    fabric: Fabric
    work: Sequence[tuple[Flow, Habit]]
    seed: int
    deadline_ns: float
    timeout_ns: float
    module: Sequence[int] = ()  # the hosts that run it
    balancer: str = "ecmp"
    settings: Mapping[str, float] = field(default_factory=dict)


@dataclass
class Result:
    """Flows are in the order of the case's work."""

    fct_ns: list[int]  # until the end of the run, if it did not finish
    finished: list[bool]
    delivered: list[int]
    counters: dict[str, int]
    # By leaf: rows of the time, and the bytes that each uplink has taken.
    uplinks: dict[int, list[list[int]]]
    # By flow: rows of the time, bytes delivered, window and port.
    traces: dict[int, list[list[int]]]


def timeout_above(ns: float) -> float:
    """The shortest of a QP's timeouts that is no shorter."""
    return 4096 * 2.0 ** ceil(log2(ns / 4096))


def describe(case: Case, order: list[int]) -> Iterator[str]:
    present: dict[str, float] = {}

    def changes(settings: Mapping[str, float]) -> Iterator[str]:
        for name, value in settings.items():
            if present.get(name) != value:
                present[name] = value
                yield f"set {name} {float(value)}"

    yield from changes({**DEFAULTS, "seed": case.seed, "timeout_ns": case.timeout_ns,
                        "deadline_ns": case.deadline_ns, "sample_ns": case.deadline_ns,
                        **case.settings})
    yield f"nodes {case.fabric.hosts} {case.fabric.leaves}"
    for lower, upper, link in case.fabric.links:
        yield from changes(vars(link))
        yield f"link {lower} {upper}"
    yield from (f"module {host}" for host in case.module)
    before = None
    for flow, habit in (case.work[i] for i in order):
        if habit is not before:
            yield from changes(vars(before := habit))
        yield "flow %d %d %d %d" % flow
    yield f"run {case.balancer}\n"


def run(case: Case, program: Path = PROGRAM) -> Result:
    order = sorted(range(len(case.work)), key=lambda i: case.work[i][0].start_ns)
    output = subprocess.run(program, input="\n".join(describe(case, order)), text=True,
                            stdout=subprocess.PIPE, check=True).stdout
    rows = defaultdict(list)
    for name, *words in map(str.split, output.splitlines()):
        rows[name].append(list(map(int, words)))
    flows = [row for _, row in sorted(zip(order, rows.pop("flow")))]
    uplinks, traces = defaultdict(list), defaultdict(list)
    for ns, leaf, *sent in rows.pop("uplinks"):
        uplinks[leaf].append([ns, *sent])
    for ns, i, *state in rows.pop("trace", []):
        traces[order[i]].append([ns, *state])
    counters = {name: row[0][0] for name, row in rows.items()}
    return Result([(end or counters["end_ns"]) - flow.start_ns
                   for (end, _), (flow, _) in zip(flows, case.work)],
                  [end > 0 for end, _ in flows], [size for _, size in flows],
                  counters, uplinks, traces)


def run_all(work: Callable[[Job], Outcome], jobs: Sequence[Job], every: int = 1) -> list[Outcome]:
    """On all CPUs, with a line of progress for `every` so many."""
    started, outcomes = time.monotonic(), []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for done, (job, outcome) in enumerate(zip(jobs, pool.map(work, jobs)), 1):
            outcomes.append(outcome)
            if done % every == 0:
                print(f"[{done}/{len(jobs)}, {time.monotonic() - started:.0f} s] {job}",
                      file=sys.stderr)
    return outcomes
