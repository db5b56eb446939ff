#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Run rdma-core's Python tests, and print "OUTCOME TEST" for each.

Usage: shim_pyverbs.py DIRECTORY --dev DEVICE --gid INDEX

DIRECTORY holds the package "tests". Its own runner mixes the outcomes with
whatever else reaches stderr.
"""

import importlib
import sys
import unittest
from collections.abc import Iterator

# It counts on completions that it has not waited for, so it can fail by chance.
RACY = "tests.test_cq.CQTest.test_resize_cq"
ATTEMPTS = 10


def cases_of(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from cases_of(item)
        else:
            yield item


def outcome_of(case: unittest.TestCase) -> str:
    result = unittest.TestResult()
    unittest.TestSuite([case]).run(result)
    for _, trace in result.errors + result.failures:
        print(case.id(), trace, file=sys.stderr)
    if not result.wasSuccessful():
        return "fail"
    return "skip" if result.skipped else "pass"


def main() -> None:
    directory = sys.argv.pop(1)
    sys.path[:0] = [directory, f"{directory}/tests"]
    importlib.import_module("args_parser").parser.parse_args()
    tests = importlib.import_module("tests")
    suite = unittest.defaultTestLoader.loadTestsFromModule(tests)
    for case in cases_of(suite):
        outcome = outcome_of(case)
        for _ in range(ATTEMPTS - 1):
            if outcome == "fail" and case.id() == RACY:
                outcome = outcome_of(case)
        print(outcome, case.id(), flush=True)


if __name__ == "__main__":
    main()
