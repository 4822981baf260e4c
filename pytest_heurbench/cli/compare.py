"""``heurbench compare``: the regression gate on stored results."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from pytest_heurbench.gates.comparison import Comparison
from pytest_heurbench.gates.regression import compare_results
from pytest_heurbench.gates.verdict import ALPHA
from pytest_heurbench.report.comparison import append_to_job_summary, comparison_markdown
from pytest_heurbench.store.results import Results
from pytest_heurbench.store.sources import read_results

_EXIT_CODES = {"passed": 0, "failed": 1, "cannot judge": 2}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("base", metavar="BASE", help="a baseline, results folder, table or IOHprofiler folder")
    add("head", metavar="HEAD", help="the runs to judge, of any of those kinds")
    add("--alpha", type=float, default=ALPHA, help="the chance of any false alarm (default: 0.01)")
    add("--tolerance", type=float, metavar="GAP", help="the rise in gap to accept, such as 0.005")
    add("--max-slowdown", type=float, metavar="FACTOR", help="gate CPU time, such as at 1.1")
    add("--anytime", action="store_true", default=None, help="gate the primal integral too")
    add(
        "--deterministic",
        action="append",
        default=[],
        metavar="ALGORITHM",
        help="compare its single runs exactly; repeat for several",
    )
    add("--sense", choices=["min", "max"], help="for tables without such a column")
    add("--markdown", type=Path, metavar="FILE", help="write the comparison for a pull request")
    parser.epilog = (
        "An option left out is what the marker said. "
        "Exits with 0 if it passed, 1 on a regression, and 2 if it could not judge."
    )


def run(arguments: argparse.Namespace) -> int:
    base, head = (read_results(path, arguments.sense) for path in (arguments.base, arguments.head))
    comparison = compare_results(
        _named_like(base, head),
        head,
        alpha=arguments.alpha,
        tolerance=arguments.tolerance,
        max_slowdown=arguments.max_slowdown,
        anytime=arguments.anytime,
        deterministic=arguments.deterministic,
    )
    return announce(comparison, [*base.notes, *head.notes], arguments.markdown)


def announce(comparison: Comparison, notes: Sequence[str], markdown_file: Path | None) -> int:
    """Print the verdicts, write their Markdown where it is wanted, and return the exit code."""
    for verdict in comparison.verdicts:
        print(f"{verdict.experiment}: {verdict}")
    for note in notes:
        print(note)
    print(f"Verdict: {comparison.outcome}.")
    markdown = comparison_markdown(comparison.algorithms, notes=notes)
    append_to_job_summary(markdown)
    if markdown_file:
        markdown_file.write_text(markdown, encoding="utf-8")
    return _EXIT_CODES[comparison.outcome]


def _named_like(base: Results, head: Results) -> Results:
    """Pair two lone experiments if one is imported: a table's is named after its file."""
    old, new = ({run.experiment for run in side.records} for side in (base, head))
    if (base.plan and head.plan) or not len(old) == len(new) == 1 or old == new:
        return base
    name = new.pop()
    return replace(
        base,
        records=[structs.replace(run, experiment=name) for run in base.records],
        plan=[structs.replace(item, experiment=name) for item in base.plan],
    )
