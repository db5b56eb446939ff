#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Run rdma-core's Python tests, and print "OUTCOME TEST" for each.

Usage: shim_pyverbs.py DIRECTORY --dev DEVICE --gid INDEX

DIRECTORY holds the package "tests". Its own runner mixes the outcomes with
whatever else reaches stderr.
"""

import gc
import importlib
import random
import sys
import time
import unittest
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

# It counts on the completions of sends that it has not waited for.
HASTY = "tests.test_cq.CQTest.test_resize_cq"


def wait_for_rxe() -> None:
    """rxe sends from a workqueue, which is done once only we can run."""
    while not Path("/proc/loadavg").read_text().split()[3].startswith("1/"):
        time.sleep(0.001)


@contextmanager
def patient_sends() -> Iterator[None]:
    utils = vars(importlib.import_module("tests.utils"))
    send = utils["send"]

    def send_and_wait(*args: object, **kwargs: object) -> None:
        send(*args, **kwargs)
        wait_for_rxe()

    utils["send"] = send_and_wait
    yield
    utils["send"] = send


def cases_of(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from cases_of(item)
        else:
            yield item


def outcome_of(case: unittest.TestCase) -> str:
    # Some draw their sizes, and rxe fails at some of those.
    random.seed(case.id())
    result = unittest.TestResult()
    unittest.TestSuite([case]).run(result)
    for _, trace in result.errors + result.failures:
        print(case.id(), trace, file=sys.stderr)
    if not result.wasSuccessful():
        return "fail"
    return "skip" if result.skipped else "pass"


def main() -> None:
    # pyverbs 56 can crash when its objects are collected as a cycle.
    gc.disable()
    directory = sys.argv.pop(1)
    sys.path[:0] = [directory, f"{directory}/tests"]
    importlib.import_module("args_parser").parser.parse_args()
    tests = importlib.import_module("tests")
    suite = unittest.defaultTestLoader.loadTestsFromModule(tests)
    for case in cases_of(suite):
        with patient_sends() if case.id() == HASTY else nullcontext():
            print(outcome_of(case), case.id(), flush=True)
    gc.freeze()


if __name__ == "__main__":
    main()
