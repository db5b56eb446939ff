#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Check that a netlink spec is valid, and that a header says exactly the same."""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Constants = dict[str, int | str]


def load_spec(kernel_source: Path, spec: Path) -> Any:
    """Parse the spec with the kernel's YNL, which also applies the schema."""
    sys.path.insert(0, str(kernel_source / "tools/net/ynl/lib"))
    from nlspec import SpecFamily

    schema = kernel_source / "Documentation/netlink/genetlink.yaml"
    return SpecFamily(str(spec), str(schema))


def spec_constants(family: Any) -> Constants:
    """The names and values that the kernel's generator would emit."""
    constants: Constants = {}

    def name(*words: str) -> str:
        return "_".join((family.name, *words)).upper().replace("-", "_")

    def add_numbered(prefix: str, values: dict[str, int]) -> None:
        for member, value in values.items():
            constants[name(prefix, member)] = value
        constants[name(prefix, "max")] = max(values.values())
        constants["__" + name(prefix, "max")] = max(values.values()) + 1

    constants[name("family-name")] = family.name
    constants[name("family-version")] = family.yaml.get("version", 1)
    for group in family.mcast_groups:
        constants[name("mcgrp", group)] = group
    for key, definition in family.consts.items():
        if definition["type"] == "const":
            constants[name(key)] = definition["value"]
            continue
        for entry in definition.entries.values():
            constants[name(key, entry.name)] = entry.user_value()
    for key, attributes in family.attr_sets.items():
        add_numbered(f"a-{key}", {k: a.value for k, a in attributes.items()})
    add_numbered("cmd", {k: op.value for k, op in family.msgs.items()})
    return constants


def dangling_references(family: Any) -> Iterator[str]:
    """Names that the schema accepts, but that the spec does not declare."""
    for key, attributes in family.attr_sets.items():
        for attribute in attributes.attrs.values():
            for field, known in (
                ("enum", family.consts),
                ("nested-attributes", family.attr_sets),
            ):
                if field in attribute and attribute[field] not in known:
                    yield f"{key}.{attribute.name}: no {field} {attribute[field]}"
    for op in family.ops.values():
        for mode in op.modes:
            for message in op[mode].values():
                for attribute in message["attributes"]:
                    if attribute not in op.attr_set:
                        yield f"{op.name}: no attribute {attribute}"


def header_names(header: Path) -> set[str]:
    """Every macro with a value and every enumerator, whatever its prefix."""
    text = subprocess.check_output(
        ["gcc", "-fpreprocessed", "-dD", "-E", "-P", header], text=True
    )
    names = set(re.findall(r"^#\s*define\s+(\w+)\b.*\S", text, re.MULTILINE))
    for body in re.findall(r"\benum\b[^{;]*\{([^}]*)\}", text):
        names.update(re.findall(r"(?:^|,)\s*(\w+)", body))
    return names


def value_differences(header: Path, constants: Constants) -> list[str]:
    """Let the compiler work out the header's values."""
    assertions = []
    for name, value in constants.items():
        literal = json.dumps(value)
        if isinstance(value, str):
            test = f"!__builtin_strcmp({name}, {literal})"
        else:
            test = f"{name} == {literal}"
        assertions.append(f'_Static_assert({test}, "{name} is {value} in the spec");')
    compiler = subprocess.run(
        ["gcc", "-fsyntax-only", "-include", header, "-xc", "-"],
        input="\n".join(assertions),
        stderr=subprocess.PIPE,
        text=True,
    )
    if compiler.returncode == 0:
        return []
    return re.findall("error: (.*)", compiler.stderr) or [compiler.stderr]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in "kernel_source", "spec", "header":
        parser.add_argument(argument, type=Path)
    args = parser.parse_args()

    family = load_spec(args.kernel_source, args.spec)
    wanted = spec_constants(family)
    found = header_names(args.header)
    shared = {name: value for name, value in wanted.items() if name in found}

    problems = [f"{args.spec}: {text}" for text in dangling_references(family)]
    problems += [f"{args.spec}: lacks {n}" for n in sorted(found - wanted.keys())]
    problems += [f"{args.header}: lacks {n}" for n in sorted(wanted.keys() - found)]
    problems += [f"{args.header}: {t}" for t in value_differences(args.header, shared)]
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
