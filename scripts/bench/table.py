# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The results as Markdown."""

import plan
from figures import Figures

# By cell, scheme and figure.
Summary = dict[str, dict[str, dict[str, Figures]]]

COLUMNS = (
    ("Mbit/s", "mbit_s", ".0f"),
    ("FCT, ms", "mean_fct_ms", ".1f"), ("p99", "p99_fct_ms", ".0f"),
    ("Small FCT", "small_mean_fct_ms", ".1f"), ("p99", "small_p99_fct_ms", ".1f"),
    ("Large FCT", "large_mean_fct_ms", ".0f"), ("p99", "large_p99_fct_ms", ".0f"),
    ("Slowdown", "mean_slowdown", ".1f"), ("p99", "p99_slowdown", ".1f"),
    ("Imbalance", "imbalance", ".2f"), ("Moves", "moves", ".0f"),
    ("Disorder", "disorder", ".1f"), ("Out of sequence", "out_of_sequence", ".0f"),
    ("Unfinished", "unfinished", ".0f"),
    ("Control, %", "control_percent", ".2f"),
    ("Instructions", "instructions_per_packet", ".0f"),
)


def row(*texts: str) -> str:
    return f"| {' | '.join(texts)} |"


def heading(*titles: str) -> list[str]:
    return [row(*titles), "|---" * len(titles) + "|"]


def main_figure(cell: plan.Cell) -> tuple[str, str]:
    """A pattern is judged by its last flow, and a distribution by its mean."""
    return ("mbit_s", ".0f") if cell.work.pattern else ("mean_fct_ms", ".1f")


def lead_percent(cell: plan.Cell, means: dict[str, float]) -> float | None:
    """How far SeqBalance is ahead of the best real scheme that does not reorder."""
    rivals = [means[scheme.name] for scheme in plan.SCHEMES
              if scheme.name in means.keys() - {"seqbalance"}
              and not scheme.ideal and not scheme.reorders]
    if not rivals or "seqbalance" not in means:
        return None
    if cell.work.pattern:
        return 100 * (means["seqbalance"] / max(rivals) - 1)
    return 100 * (1 - means["seqbalance"] / min(rivals))


def overview(cells: list[plan.Cell], schemes: list[plan.Scheme], summary: Summary) -> str:
    lines = heading("Work", "Fabric", "Unit", *(scheme.name for scheme in schemes), "Lead")
    for cell in cells:
        figure, style = main_figure(cell)
        found = summary[cell.name]
        means = {name: figures[figure]["mean"] for name, figures in found.items()}
        lead = lead_percent(cell, means)
        lines.append(row(
            cell.work.name, cell.fabric.name, "Mbit/s" if cell.work.pattern else "ms",
            *(format(means[scheme.name], style)
              + ("†" if found[scheme.name]["unfinished"]["max"] else "")
              for scheme in schemes),
            "" if lead is None else f"{lead:+.0f}%"))
    return "\n".join(lines)


def details(cell: plan.Cell, summary: Summary) -> str:
    spread, _ = main_figure(cell)
    found = summary[cell.name]
    columns = [column for column in COLUMNS if column[1] in next(iter(found.values()))]
    lines = [f"## {cell.work.name} on {cell.fabric.name}, seeds: {cell.seeds}", "",
             *heading("Scheme", *(title for title, _, _ in columns))]
    for scheme, figures in found.items():
        lines.append(row(scheme, *(
            format(figures[name]["mean"], style)
            + (f" ({figures[name]['min']:{style}} to {figures[name]['max']:{style}})"
               if name == spread else "")
            for _, name, style in columns)))
    return "\n".join(lines)
