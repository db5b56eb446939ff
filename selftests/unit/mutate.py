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
    """Without the guard, `code` in `file` reads `without`. Spacing is free."""

    name: str
    file: str
    code: str
    without: str


GUARDS = [
    Guard("the proof needs the tail's PSN", "order.c",
          "order->tail_unique && sb_psn_diff(psn, order->tail) >= 0",
          "order->tail_unique"),
    Guard("the proof needs a unique tail", "order.c",
          "order->tail_unique && sb_psn_diff(psn, order->tail) >= 0",
          "sb_psn_diff(psn, order->tail) >= 0"),
    Guard("a sent request withdraws the proof", "order.c",
          "order->drained = false;", ""),
    Guard("the fast path withdraws the proof", "order.h",
          "order->drained = false;", ""),
    Guard("a NAK is no proof", "requests.c",
          "sb_sense_cancel(&stream->sense); sb_phases_open(stream, step);",
          "sb_sense_cancel(&stream->sense); sb_phases_open(stream, step);"
          " sb_order_answered(&stream->order, psn);"),
    Guard("a READ spans its responses", "order.c",
          "sb_order_span(order, request->read_bytes)", "1"),
    Guard("PSNs wrap", "psn.h",
          "(s32)((a - b) << 8) >> 8", "(s32)(a - b)"),
    Guard("an idle move needs the proof", "phases.c",
          "stream->was_busy = !stream->order.drained;", "stream->was_busy = false;"),
    Guard("a race needs the proof", "phases.c",
          "!stream->order.drained || stream->raced", "stream->raced"),
    Guard("so does a race after a slow lap", "phases.c",
          "stream->steering.target_port = 0; enter(stream, SB_PHASE_DRAINING);",
          "stream->steering.target_port = 0; sb_phases_finish_drain(stream, step);"),
    Guard("a drain ends only with the proof", "requests.c",
          "== SB_PHASE_DRAINING && stream->order.drained)",
          "== SB_PHASE_DRAINING)"),
    Guard("a drain holds only if the tail asks", "order.h",
          "order->tail_asks && order->tail_unique", "order->tail_unique"),
    Guard("the window holds only if the tail asks", "requests.c",
          "|| !stream->order.tail_asks", ""),
    Guard("a hold has a deadline", "requests.c",
          "else if (!stream->deadline) sb_hold_set_deadline(stream, step);", ""),
    Guard("a rate cap lets a retransmission go", "requests.c",
          "sb_pacer_on(step) && !stream->open &&", "sb_pacer_on(step) &&"),
    Guard("a rate cap's wait is bounded", "pacer.h",
          "step->now + longest_wait_ns", "~0ULL"),
    Guard("a hold ends at its deadline", "requests.c",
          "stream->deadline && step->now >= stream->deadline", "false"),
    Guard("a hold has a cap", "requests.c",
          "held >= SB_REQUESTS_MAX_HELD", "false"),
    Guard("a NAK ends the hold", "requests.c",
          "sb_sense_cancel(&stream->sense); sb_phases_open(stream, step);",
          "sb_sense_cancel(&stream->sense);"),
    Guard("a rewind ends the hold", "requests.c",
          "is_retry(stream, request)", "false"),
    Guard("so does a rewind into a READ", "requests.c",
          "stream->offered_read_bytes = request->read_bytes;", ""),
    Guard("a response move needs the fence's echo", "responses.c",
          "(step->paths->echoed_at) { fence(stream, step);",
          "(step->paths->echoed_at) {"
          " move(stream, SEQBALANCE_EVENT_TYPE_MOVED_DRAINED, step);"),
    Guard("a stale fence echo does not count", "responses.c",
          "&& echo->sent_at >= stream->since", ""),
    Guard("a survey echo is no fence", "responses.c",
          "echo->port == steering->port && echo->flags & SB_PROBE_FENCE &&", ""),
    Guard("a response hold ends at its deadline", "responses.c",
          "!deadline || step->now < deadline", "true"),
    Guard("a trial holds every packet", "steering.h",
          "|| steering->phase == SB_PHASE_TRYING", ""),
    Guard("requests move only after their trial", "phases.c",
          "if (sb_steering_target_fits(steering, step)) {", "if (true) {"),
    Guard("so do responses", "responses.c",
          "sb_steering_target_fits(steering, step)", "true"),
    Guard("ICMP fails a trial", "steering.h", "== SB_TRIAL_TOO_BIG", "== 0xffff"),
    Guard("a verdict needs a lead", "escape.c",
          "escape->lead_ns < escape->patience_ns", "false"),
    Guard("or else a timeout", "escape.c", "if (!has_timed_out(escape, step))", "if (false)"),
    Guard("a port that echoes is alive", "escape.c",
          "escape->forward_alive = true;", ";"),
    Guard("stragglers are dropped", "recovery.c",
          "sb_is_straggler(&stream->stragglers, psn, from_port)", "false"),
    Guard("so they are once the new port is in use", "stragglers.h",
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


def try_without(guard: Guard, intact: Path) -> tuple[bool, str]:
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", guard.code)))
    text, count = re.subn(pattern, guard.without, (intact / guard.file).read_text())
    if count != 1:
        return False, f"its code is in {guard.file} {count} times"

    tree = intact.with_name(str(GUARDS.index(guard)))
    shutil.copytree(intact, tree)
    (tree / guard.file).write_text(text)
    # The model has its own use for psn.h, and must keep the right one.
    stale = "*.c" if guard.file.endswith(".h") else guard.file
    sources = [path for path in tree.glob(stale)
               if guard.file != "psn.h" or "model" not in path.name]
    try:
        build(tree, sources)
        broken = run_model(tree)
    except subprocess.SubprocessError as error:
        return False, str(error)
    return bool(broken), broken or "the model did not notice"


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        intact = Path(scratch, "intact")
        shutil.copytree(ROOT / "kmod/core", intact)
        for pattern in "model_*", "test_model.c", "unit.h":
            for path in (ROOT / "selftests/unit").glob(pattern):
                shutil.copy(path, intact)
        build(intact, list(intact.glob("*.c")))
        if broken := run_model(intact):
            sys.exit(f"the model fails with every guard in place: {broken}")

        failed = 0
        print(f"1..{len(GUARDS)}")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = pool.map(lambda guard: try_without(guard, intact), GUARDS)
            for number, (guard, (ok, why)) in enumerate(zip(GUARDS, results), 1):
                print(f"{'ok' if ok else 'not ok'} {number} {guard.name} # {why}",
                      flush=True)
                failed += not ok
    print(f"{len(GUARDS) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
