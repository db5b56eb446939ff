# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The schemes, fabrics and work, and which of them are run together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import workloads
from workloads import Flow

HOST_MBIT = 100


@dataclass(frozen=True)
class Scheme:
    name: str
    title: str
    module: str | None = None  # its parameters, or None for stock rxe
    lanes: int = 1
    ideal: bool = False
    reorders: bool = False


@dataclass(frozen=True)
class Fabric:
    name: str
    arguments: str = ""
    mbit: int = 400  # from leaf to leaf


@dataclass(frozen=True)
class Work:
    """Either a fixed `pattern`, or `count` flows of `sizes` at a `load`."""

    name: str
    hosts: int  # on each leaf
    pattern: Callable[[int], list[Flow]] | None = None
    sizes: workloads.Sizes = ()
    count: int = 0
    load: int = 0
    arguments: str = ""
    # Of the QPs: the shortest, 4.096 us * 2^N, that is twice what a full buffer takes.
    timeout: int = 18


@dataclass(frozen=True)
class Cell:
    work: Work
    fabric: Fabric
    seeds: int

    @property
    def name(self) -> str:
        return f"{self.work.name}.{self.fabric.name}"


@dataclass(frozen=True)
class Run:
    cell: Cell
    scheme: Scheme
    seed: int

    @property
    def name(self) -> str:
        return f"{self.cell.name}.{self.scheme.name}.{self.seed}"


SCHEMES = (
    Scheme("ecmp", "Stock ECMP"),
    Scheme("ecmp-cc", "ECMP with our congestion control", "eagerness=never"),
    Scheme("four-qps", "Four static QPs", lanes=4),
    Scheme("plb", "PLB's rule", "eagerness=never test_plb=1"),
    Scheme("spray", "Spraying", "congestion_control=0 test_move_every=1 "
           "test_skip_drain=1 eagerness=never", reorders=True),
    Scheme("seqbalance", "SeqBalance", ""),
    Scheme("ideal", "Ideal fabric", ideal=True),
    Scheme("ideal-cc", "Ideal with our congestion control", "eagerness=never",
           ideal=True),
)

EVEN = Fabric("even")
UNEVEN = (
    Fabric("slow-spine", "spine_mbit=100,100,100,25", 325),
    Fabric("delays", "delays_ms=0,2,5,0"),
    Fabric("spine-down", "down=1", 300),
    Fabric("three-tier", "tiers=3"),
)

PERMUTATION = Work("permutation", 4, workloads.permutation)
RING = Work("ring", 4, workloads.ring)
ALL_TO_ALL = Work("all-to-all", 4, workloads.all_to_all)
INCAST = Work("incast", 8, workloads.incast, arguments="buffer_kb=400", timeout=14)
LOADS = (30, 50, 70)
# With the flows in a run, which set how long it takes.
DISTRIBUTIONS = {
    "alistorage": (workloads.ALISTORAGE, 1000),
    "solar": (workloads.SOLAR, 1000),
    "websearch": (workloads.WEBSEARCH, 30),
}


def at_load(distribution: str, load: int) -> Work:
    sizes, count = DISTRIBUTIONS[distribution]
    return Work(f"{distribution}-{load}", 8, sizes=sizes, count=count, load=load)


def full() -> list[Cell]:
    busy = at_load("alistorage", 70)
    loaded = [at_load(name, load) for name in DISTRIBUTIONS for load in LOADS]
    return [
        Cell(PERMUTATION, EVEN, 12),
        *(Cell(PERMUTATION, fabric, 12 if fabric.name == "delays" else 3)
          for fabric in UNEVEN),
        *(Cell(work, EVEN, 2) for work in (RING, ALL_TO_ALL, INCAST)),
        # The p99 of 4,000 flows varies by a tenth from seed to seed.
        *(Cell(replace(work, count=4000), EVEN, 12) if work == busy else Cell(work, EVEN, 2)
          for work in loaded),
        # With delays the schemes are close, and two seeds do not tell them apart.
        *(Cell(busy, fabric, 12 if fabric.name == "delays" else 2) for fabric in UNEVEN),
    ]


def quick() -> list[Cell]:
    return [Cell(PERMUTATION, EVEN, 3), Cell(INCAST, EVEN, 1),
            *(Cell(at_load("alistorage", load), EVEN, 1) for load in LOADS)]


def runs_of(cell: Cell, scheme: Scheme, first_seed: int) -> list[Run]:
    # With one spine and fixed work, a seed changes nothing. And spraying under
    # load takes minutes to show that it is a hundred times slower.
    once = scheme.ideal if cell.work.pattern else scheme.reorders
    seeds = 1 if once else cell.seeds
    return [Run(cell, scheme, first_seed + i) for i in range(seeds)]


@cache
def flows_of(cell: Cell, seed: int) -> list[Flow]:
    work = cell.work
    if work.pattern:
        return work.pattern(work.hosts)
    return workloads.poisson(work.sizes, work.count, cell.fabric.mbit * work.load / 100,
                             work.hosts, seed)


def deadline_s(cell: Cell, seed: int) -> float:
    """Time for all the bytes to cross one host's link, and for a few timeouts."""
    flows = flows_of(cell, seed)
    size = sum(flow.size for flow in flows)
    return (flows[-1].start_us + 8 * size / HOST_MBIT) / 1e6 + 4
