"""``heurbench compare``: the regression gate on stored results."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from pytest_heurbench.gates.advice import for_baseline
from pytest_heurbench.gates.comparison import Comparison, worst
from pytest_heurbench.gates.regression import compare_results
from pytest_heurbench.gates.verdict import ALPHA, Verdict
from pytest_heurbench.report.comparison import append_to_job_summary, comparison_markdown
from pytest_heurbench.report.text.regression import comparison_lines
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
        advice=for_baseline(Path(arguments.base)),
        tolerance=arguments.tolerance,
        max_slowdown=arguments.max_slowdown,
        anytime=arguments.anytime,
        deterministic=arguments.deterministic,
    )
    files = [arguments.markdown] if arguments.markdown else []
    return announce(comparison, [], [*base.notes, *head.notes], files)


def announce(
    comparison: Comparison,
    others: Sequence[Verdict],
    notes: Sequence[str],
    markdown_files: Sequence[Path],
) -> int:
    """Print the verdicts with the worst last, write their Markdown, and return the exit code."""
    adverse = [
        v for v in (*comparison.verdicts, *others) if v.outcome in ("failed", "cannot judge")
    ]
    quiet = [result for result in comparison if result.verdict not in adverse]
    for line in (*notes, *comparison_lines(quiet, with_experiment=True)):
        print(line)
    for result in quiet:
        for warning in result.verdict.warnings:
            print(f"{result.experiment}: {result.verdict.gate}: {warning}")
    for verdict in sorted(adverse, key=lambda verdict: verdict.outcome == "failed"):
        print(f"{verdict.experiment}: {verdict}")
    outcome = worst([comparison.outcome, *(verdict.outcome for verdict in others)])
    print(f"Verdict: {outcome}.")
    markdown = comparison_markdown(comparison.algorithms, others, notes)
    append_to_job_summary(markdown)
    for file in markdown_files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(markdown, encoding="utf-8")
    return _EXIT_CODES[outcome]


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
