#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Takes each guard out of a copy of kmod/core, and requires the model to notice."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
CC = [*os.environ.get("CC", "cc").split(), "-O1", "-w", f"-I{ROOT}/include"]
# Fewer than the model test runs, so that it catches each with room to spare.
SCHEDULES = 50000


class Guard(NamedTuple):
    """Without the guard, `code` in `file` reads `without`. Spacing is free.

    `backed_by` is a second line of defence, which has to go too.
    """

    name: str
    file: str
    code: str
    without: str
    backed_by: "Guard | None" = None


GUARDS = [
    Guard("the proof needs the tail's PSN", "order/proof.c",
          "order->tail_unique && sb_psn_diff(psn, order->tail) >= 0",
          "order->tail_unique"),
    Guard("the proof needs a unique tail", "order/proof.c",
          "order->tail_unique && sb_psn_diff(psn, order->tail) >= 0",
          "sb_psn_diff(psn, order->tail) >= 0"),
    Guard("a sent request withdraws the proof", "order/proof.c",
          "order->drained = false;", ""),
    Guard("the fast path withdraws the proof", "order/proof.h",
          "order->unused = order->next; order->drained = false;", "order->unused = order->next;",
          Guard("an answer ends the fast path", "requests.c",
                "u32 delivered; sb_requests_leave_fast_path(stream);", "u32 delivered;")),
    Guard("a NAK is no proof", "escape/recovery.c",
          "sb_gate_nak(gate, psn, step);",
          "sb_gate_nak(gate, psn, step); sb_order_answered(&gate->order, psn);"),
    Guard("a READ spans its responses", "order/proof.c",
          "sb_order_span(order, request->read_bytes)", "1"),
    Guard("PSNs wrap", "wire/psn.h",
          "(s32)((a - b) << 8) >> 8", "(s32)(a - b)"),
    Guard("a move is refused without the proof", "order/steering.c",
          "!drained ||", ""),
    Guard("an idle move needs the proof", "order/gate.c",
          "gate->order.drained, step) ||", "true, step) ||"),
    Guard("a drain ends only with the proof", "order/gate.c",
          "gate->order.drained, step);", "true, step);"),
    Guard("a pin overrules a choice", "order/steering.c",
          "&& !steering->pinned_port", ""),
    Guard("so does the mode", "order/steering.c",
          "return sb_step_balancing(step) &&", "return"),
    Guard("a drain holds only if the tail asks", "order/proof.h",
          "order->tail_asks && order->tail_unique", "order->tail_unique"),
    Guard("the window holds only if the tail asks", "order/gate.c",
          "gate->order.tail_asks &&", ""),
    Guard("a hold has a deadline", "order/gate.c", "set_deadline(gate, step);", ""),
    Guard("a rate cap lets a retransmission go", "order/gate.c",
          "gate->open || step->now >= limit.due", "step->now >= limit.due"),
    Guard("a rate cap's wait is bounded", "policy/pacer.h",
          "step->now + longest_wait_ns", "~0ULL"),
    Guard("so is the wait for a race", "policy/choose.c",
          "rtt_ns, longest_ns)", "rtt_ns, ~0ULL)"),
    Guard("only a stream that has paused waits for one", "requests.c",
          "if (stream->starting) limit.due", "limit.due"),
    Guard("a hold ends at its deadline", "order/gate.c",
          "gate->deadline && step->now >= gate->deadline", "false"),
    Guard("a hold has a cap", "order/gate.c",
          "held >= SB_REQUESTS_MAX_HELD", "false"),
    Guard("a NAK ends the hold", "escape/recovery.c",
          "sb_gate_nak(gate, psn, step);", ""),
    Guard("a rewind ends the hold", "order/gate.c",
          "may_be_retry(gate, request)", "false"),
    Guard("so does a rewind into a READ", "order/gate.c",
          "gate->offered_read_bytes = request->read_bytes;", ""),
    Guard("a stale NAK discards nothing", "order/gate.c",
          "sb_psn_diff(psn, gate->order.acked) >= 0", "true"),
    Guard("nor does one past the tail", "order/gate.c",
          "sb_psn_diff(psn, gate->order.next) < 0", "true"),
    Guard("nor one that rxe will ignore", "order/gate.c", "!gate->retrying &&", ""),
    Guard("nor a READ that only looks like a retry", "order/gate.c",
          "sb_psn_diff(request->psn, gate->offered) <= 0", "true"),
    Guard("nor a silence with no retransmission", "order/gate.c", "!gate->retrying ||", ""),
    Guard("nor a short one", "order/gate.c", "patience_ns < step->timeout_ns / 2", "patience_ns < 0"),
    Guard("a response move needs the fence's echo", "order/fence.c",
          "fence->steering.draining = true;",
          "sb_steering_move(&fence->steering, true, step);"),
    Guard("a stale fence echo does not count", "order/fence.c",
          "echo->sent_at < fence->since", "false"),
    Guard("a race's echo is no fence", "order/fence.c",
          "!(echo->flags & SB_PROBE_FENCE) || echo->port != steering->port", "false"),
    Guard("a response hold ends at its deadline", "order/fence.c",
          "step->now < sb_fence_deadline(fence)", "true"),
    Guard("a trial comes before a move", "policy/choose.c",
          "mtu >= step->mtu || (too_big && !sb_paths_peer_echoes(step->paths)))"
          " return judge_trial(chooser, false,",
          "true) return judge_trial(chooser, true,"),
    Guard("and still stands when the drain ends", "order/steering.c",
          "fails_trial(steering, step)", "false"),
    Guard("ICMP fails a trial", "paths.c",
          "return trial & 0xffff;", "return trial & 0xffff & ~SB_TRIAL_TOO_BIG;"),
    Guard("a verdict needs a lead", "escape/escape.c",
          "escape->lead_ns < escape->patience_ns", "false"),
    Guard("or else a timeout", "escape/escape.c",
          "if (!has_timed_out(escape, step))", "if (false)"),
    Guard("a port that echoes is alive", "escape/escape.c",
          "escape->forward_alive = true;", ";"),
    Guard("stragglers are dropped", "escape/recovery.c",
          "sb_is_straggler(&recovery->stragglers, psn, from_port)", "false"),
    Guard("so they are once the new port is in use", "escape/stragglers.h",
          "|| sb_psn_diff(psn, stragglers->limit) < 0", ""),
]


def build(tree: Path, sources: list[Path]) -> None:
    subprocess.run([*CC, "-c", "-I.", *sources], cwd=tree, check=True)
    subprocess.run([*CC, "-o", "model", *sorted(tree.glob("*.o")), "-lcmocka"],
                   cwd=tree, check=True)


def run_model(tree: Path) -> str | None:
    """Returns the broken promise. A crash or a lack of coverage is not one."""
    result = subprocess.run(
        [tree / "model"], env={"SCHEDULES": str(SCHEDULES)}, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120)
    broken = re.search(r"schedule \d+: .*", result.stdout)
    return broken[0] if broken else None


def take_out(guard: Guard, tree: Path) -> None:
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", guard.code)))
    text, count = re.subn(pattern, guard.without, (tree / guard.file).read_text())
    if count != 1:
        raise LookupError(f"its code is in {guard.file} {count} times")
    (tree / guard.file).write_text(text)
    if guard.backed_by:
        take_out(guard.backed_by, tree)


def try_without(guard: Guard, intact: Path) -> tuple[bool, str]:
    tree = intact.with_name(str(GUARDS.index(guard)))
    shutil.copytree(intact, tree)
    # The model has its own use for psn.h, and must keep the right one.
    stale = "**/*.c" if guard.file.endswith(".h") or guard.backed_by else guard.file
    sources = [path for path in tree.glob(stale)
               if guard.file != "wire/psn.h" or "model" not in path.name]
    try:
        take_out(guard, tree)
        build(tree, sources)
        broken = run_model(tree)
    except (LookupError, subprocess.SubprocessError) as error:
        return False, str(error)
    return bool(broken), broken or "the model did not notice"


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        intact = Path(scratch, "intact")
        shutil.copytree(ROOT / "kmod/core", intact)
        for pattern in "model_*", "test_model.c", "unit.h":
            for path in (ROOT / "selftests/unit").glob(pattern):
                shutil.copy(path, intact)
        build(intact, list(intact.glob("**/*.c")))
        if broken := run_model(intact):
            sys.exit(f"the model fails with every guard in place: {broken}")

        failed = 0
        print(f"1..{len(GUARDS)}")
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = pool.map(lambda guard: try_without(guard, intact), GUARDS)
            for number, (guard, (ok, why)) in enumerate(zip(GUARDS, results), 1):
                print(f"{'ok' if ok else 'not ok'} {number} {guard.name} # {why}",
                      flush=True)
                failed += not ok
    print(f"{len(GUARDS) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
