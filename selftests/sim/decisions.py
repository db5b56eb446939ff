#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What the module decides: where QPs go, and what share of a link they get."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import eq, gt, lt
from statistics import fmean, median
from typing import Any

from harness import KIB, MIB, MS, SEED, Test, case, run_cases

import grid
import grid_cases
import simulator
from simulator import FOREVER, Case, Fabric, Habit, Link, Op, Result, guest_link
from workloads import Flow

# The UAPI's values.
NORMAL, NEVER, LOW, HIGH = range(4)
AUTO, LATENCY, BULK = range(3)
PORT = 50000
SEEDS = range(8 * SEED, 8 * SEED + 8)

Work = Sequence[tuple[Flow, Habit]]


def wide(host_mbit: int, spine_mbit: int, delays_ms: Sequence[int]) -> Fabric:
    """Host 0 on one leaf, and host 1 on the other."""
    return simulator.two_tiers(2, 1, Link(host_mbit), [Link(spine_mbit)] * len(delays_ms),
                               [Link(spine_mbit, ms * MS) for ms in delays_ms])


def run(fabric: Fabric, work: Work, seed: int = SEED, module: Sequence[int] | None = None,
        timeout_ns: int = 4096 << 20, lossless: bool = True) -> Result:
    result = simulator.run(Case(fabric, work, seed, 60_000 * MS, timeout_ns,
                                range(fabric.hosts) if module is None else module))
    if lossless:
        assert all(done or habit.rival for done, (_, habit) in zip(result.finished, work))
        assert not any(result.counters[name] for name in ("drops", "disorder", "overtaken")), \
            result.counters
    return result


def moves(result: Result) -> int:
    return result.counters["moves_idle"] + result.counters["moves_drained"]


def spine_shares(result: Result) -> list[float]:
    _, *sent = result.uplinks[0][-1]
    return [size / sum(sent) for size in sent]


def towards(op: Op, flow: Flow) -> Flow:
    """The flow that makes data go this way."""
    return flow._replace(src=flow.dst, dst=flow.src) if op == Op.READ else flow


@case("colliding QPs stay on one spine with stock rxe", Op.WRITE, (), (1,))
@case("and so do READs", Op.READ, (), (1,))
@case("colliding WRITEs spread over paths of unequal delay", Op.WRITE, (0, 1), (3, 4))
@case("they do towards a stock peer", Op.WRITE, (0,), (3, 4))
@case("colliding READs spread too", Op.READ, (0, 1), (3, 4))
def collide(op: Op, module: Sequence[int], spines: Sequence[int]) -> None:
    work = [(towards(op, Flow(0, 0, 1, 64 * KIB)), Habit(op, 128, 16, port=PORT))] * 4
    for seed in SEEDS[:4]:
        shares = spine_shares(run(wide(400, 100, (0, 2, 4, 6)), work, seed, module))
        assert sum(share > 0.1 for share in shares) in spines, (seed, shares)


# Hosts 0 to 3 are on one leaf, and send to host 4.
LAST_HOP = simulator.two_tiers(2, 4, Link(100, buffer=400e3), [Link(400, buffer=400e3)])


def incast(op: Op = Op.WRITE, **settings: Any) -> Work:
    """Together they have more under way than the buffer holds."""
    return [(towards(op, Flow(0, host, 4, 32 * KIB)), Habit(op, 16, 8, **settings))
            for host in range(4)]


@case("stock rxe overflows a last hop", incast(), ())
@case("so does the module with congestion control off", incast(congestion_control=False), None)
def overflows(work: Work, module: Sequence[int] | None) -> None:
    assert run(LAST_HOP, work, module=module, lossless=False).counters["drops"]


@case("with it on, WRITEs share the hop and lose nothing", incast(), None)
@case("so do READs", incast(Op.READ), None)
@case("so do WRITEs to a stock peer", incast(), range(4))
def shares_without_loss(work: Work, module: Sequence[int] | None) -> None:
    counters = run(LAST_HOP, work, module=module).counters
    assert module is None or not counters["cnps"]


@case("the shares are even")
def shares_evenly() -> None:
    """Each QP first times the empty path. Then they join one after another."""
    work = [(Flow(start + host * step, host, 4, size), Habit())
            for start, step, size in ((0, 10 * MS, 1), (40 * MS, 2 * MS, 10**6))
            for host in range(4)]
    times = [run(LAST_HOP, work, seed).fct_ns[4:] for seed in SEEDS]
    assert median(min(each) / max(each) for each in times) > 0.75, times


@case("a cap holds for WRITEs", Op.WRITE, 20, 32)
@case("a cap holds for READs", Op.READ, 20, 32)
@case("the lowest cap causes no timeout", Op.WRITE, 1, 8)
def keeps_to_cap(op: Op, mbit: int, count: int) -> None:
    result = run(LAST_HOP, [(Flow(0, 0, 4, 16 * KIB), Habit(op, count, 16, rate_cap_mbit=mbit))],
                 timeout_ns=4096 << 14)
    assert 0.9 < 8e3 * result.delivered[0] / result.fct_ns[0] / mbit < 1.1, result.fct_ns
    assert not result.counters["holds_expired"] and not result.counters["probes"]


def beside_rival(habit: Habit, rival_class: int = AUTO) -> list[Result]:
    """A QP starts on the path that another is pinned to."""
    rival = Habit(Op.WRITE, FOREVER, 4, port=PORT, rival=True, pin=True, traffic_class=rival_class)
    fabric = simulator.two_tiers(2, 1, guest_link(40), [guest_link(10)] * 4)
    work = [(Flow(500 * MS, 0, 1, 64 * KIB), habit), (Flow(0, 0, 1, 64 * KIB), rival)]
    return [run(fabric, work, seed) for seed in SEEDS]


@case("eagerness high leaves a brief collision", HIGH, 6, gt)
@case("so does normal", NORMAL, 6, gt)
@case("low sits it out", LOW, 6, eq)
@case("low leaves a lasting one", LOW, 120, gt)
@case("never stays in that too", NEVER, 120, eq)
def eagerness_decides(eagerness: int, count: int, compare: Any) -> None:
    moved = list(map(moves, beside_rival(Habit(count=count, depth=16, port=PORT,
                                               eagerness=eagerness))))
    assert all(compare(count, 0) for count in moved), moved


@case("class bulk gets no more than its like", BULK, lt)
@case("class latency is slowed last", LATENCY, gt)
def class_shares(traffic_class: int, compare: Any) -> None:
    habit = Habit(count=16, depth=16, port=PORT, pin=True, traffic_class=traffic_class)
    shares = [8e3 * result.delivered[0] / result.fct_ns[0] / 10
              for result in beside_rival(habit, BULK)]
    assert compare(fmean(shares), 0.68), shares


@case("class auto takes a near path for short messages", AUTO, KIB, True)
@case("so does class latency, for long ones too", LATENCY, 40 * KIB, True)
@case("class bulk does not", BULK, KIB, False)
def class_chooses(traffic_class: int, size: int, comes_near: bool) -> None:
    """Half of these mostly idle QPs start on the near spine. Only the way out is long."""
    fabric = wide(10_000, 10_000, (2, 10))
    fabric.links = [(lower, upper, replace(link, delay_ns=1000) if upper == 2 else link)
                    for lower, upper, link in fabric.links]
    result = run(fabric, [(Flow(qp * MS, 0, 1, size), Habit(
        count=48, gap_ns=30 * MS, port=PORT + qp, traffic_class=traffic_class)) for qp in range(16)])
    assert spine_shares(result)[0] > 0.75 if comes_near else not moves(result), result.counters


def on_own_ports(count: int, flow: Flow, habit: Habit) -> list[tuple[Flow, Habit]]:
    return [(flow, replace(habit, port=PORT + qp)) for qp in range(count)]


@case("one QP at line rate is left alone", (0, 2, 4, 6),
      on_own_ports(1, Flow(0, 0, 1, 64 * KIB), Habit(count=64, depth=16)))
@case("so is two-way traffic on paths of unequal delay", (0, 2, 4, 6), [
    qp for op in (Op.WRITE, Op.READ) for src in (0, 1) for qp in on_own_ports(
        1, Flow(0, src, 1 - src, 4 * KIB), Habit(op, 64, 16, 2 * MS))])
@case("so are messages with pauses between them", (2, 2, 2, 2),
      on_own_ports(4, Flow(0, 0, 1, 16 * KIB), Habit(count=16, depth=16, gap_ns=20 * MS)))
def stays_quiet(delays_ms: Sequence[int], work: Work) -> None:
    """A host that is no faster than a spine cannot congest it."""
    counters = run(wide(100, 100, delays_ms), work).counters
    assert not any(counters[name] for name in ("marks", "cnps", "moves_drained", "moves_aborted")), \
        counters
    # An idle stream may take a nearer port, after its trial.
    assert counters["probes"] <= counters["moves_idle"], counters


def endless(qps: int) -> Work:
    return on_own_ports(qps, Flow(0, 0, 1, 64 * KIB), Habit(count=FOREVER, depth=16))


def slow_last_hop() -> Fabric:
    fabric = wide(100, 100, (0, 0, 0, 0))
    fabric.links = [(lower, upper, Link(25) if upper == 1 else link)
                    for lower, upper, link in fabric.links]
    return fabric


@case("it backs off with one path, as under an L3-only hash", wide(100, 25, (0,)))
@case("it backs off at a slow last hop", slow_last_hop())
def backs_off(fabric: Fabric) -> None:
    result = simulator.run(Case(fabric, endless(4), SEED, 10_000 * MS, 4096 << 20, (0, 1)))
    assert result.counters["probes"] and result.counters["moves_drained"] <= 20, result.counters
    assert not result.counters["disorder"]


@case("a repaired spine is used again within two seconds, flap after flap")
def comes_back() -> None:
    """The spine is down for the last three seconds of every six."""
    seconds, flaps = 6, 3
    spines = [guest_link(25), replace(guest_link(25), up_ns=3000 * MS, down_ns=3000 * MS)]
    result = simulator.run(Case(
        simulator.two_tiers(2, 1, guest_link(100), spines), endless(2), SEED,
        (seconds * flaps + 2) * 1000 * MS, 4096 << 20, (0, 1), settings={"sample_ns": 1000 * MS}))
    sent = [0] + [row[2] for row in result.uplinks[0]]
    for repaired in range(seconds, seconds * flaps + 1, seconds):
        assert sent[repaired + 2] - sent[repaired] > 300_000, sent
    assert result.counters["moves_forced"] >= flaps and not result.counters["dead_qps"]
    # Away and back for each flap, and a few tries for each return.
    assert result.counters["moves_drained"] <= 10 + 5 * flaps, result.counters


def at_each_rate(name: str, *arguments: Any) -> Callable[[Test], Test]:
    def add(test: Test) -> Test:
        for mbit in 100_000, 10_000, 100:
            case(f"{name}, at {mbit} Mbit/s", mbit, *arguments)(test)
        return test
    return add


@at_each_rate("a permutation gets most of the fabric, and stock rxe about half")
def permutation(mbit: int) -> None:
    fabric = simulator.two_tiers(2, 4, Link(mbit), [Link(mbit)] * 4)
    work = [(Flow(0, host, 4 + host, 8 * MIB), Habit()) for host in range(4)]
    stock, module = (fmean(8e3 * 8 * MIB / max(run(fabric, work, seed, hosts).fct_ns) / mbit
                           for seed in SEEDS) for hosts in ((), None))
    assert stock < 0.7 and module > 0.75, (stock, module)


@at_each_rate("an incast of eight fills its link", 0, 0.95)
@at_each_rate("and most of it when the later ones meet a queue", 2, 0.85)
def incast_fills(mbit: int, packets_apart: int, share: float) -> None:
    link = guest_link(mbit, 400e3)
    gap_ns = packets_apart * 8000 * 4096 // mbit
    results = [run(simulator.two_tiers(2, 8, link, [link] * 4),
                   [(Flow(host * gap_ns, host, 8, 2 * MIB), Habit()) for host in range(8)], seed,
                   lossless=False) for seed in SEEDS[:4]]
    rate = fmean(8e3 * 16 * MIB / result.counters["end_ns"] for result in results)
    assert rate > share * mbit and all(all(result.finished) for result in results), rate


def keeps_up(point: grid_cases.Point, share: float) -> None:
    cases = [grid_cases.case_of(point, SEED, module) for module in (False, True)]
    stock, module = (grid_cases.score(point, each, simulator.run(each)) for each in cases)
    assert module > share * stock, (stock, module)


ALONE = grid_cases.Point(100, 8, 1, "permutation")


@at_each_rate("a QP competes with stock rxe", "rxe")
@at_each_rate("and with TCP", "tcp")
def competes(mbit: int, rival: str) -> None:
    keeps_up(replace(ALONE, mbit=mbit, rival=rival), 0.65)


case("short messages keep up beside a stock bulk QP",
     replace(ALONE, size=64, depth=100, rival="rxe"), 0.9)(keeps_up)


@case("jitter is no queue")
def jitter_is_no_queue() -> None:
    """2.5 ms each way, give or take one."""
    fabric = simulator.two_tiers(2, 1, guest_link(100), [guest_link(100)] * 4,
                                 [Link(10**7, 1.5 * MS, jitter_ns=2 * MS)] * 4)
    work = [(Flow(0, 0, 1, 64 * KIB), Habit(count=256, depth=16))]
    stock, module = (fmean(run(fabric, work, seed, hosts).fct_ns[0] for seed in SEEDS[:4])
                     for hosts in ((), None))
    assert stock > 0.9 * module, (stock, module)


case("nor is it for short messages", replace(ALONE, rtt_us=5000, jitter=0.4, size=64, depth=100),
     0.9)(keeps_up)
case("a long path is filled", replace(ALONE, rtt_us=40_000), 0.9)(keeps_up)
case("four QPs of a host lose no more in a shallow buffer than on stock rxe",
     replace(ALONE, pattern="wide", spines=2, qps=2, buffer_kb=32, ecn=False), 0.95)(keeps_up)


@case("the first cases of the grid show no fault")
def grid_has_no_fault() -> None:
    assert not [fault for number in range(6) for fault in grid.compare(SEED, number).faults()]


run_cases()
