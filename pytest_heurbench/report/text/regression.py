"""The regression gates that did not fail, as lines for the terminal."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pytest_heurbench.gates.comparison import AlgorithmComparison
from pytest_heurbench.gates.regression_text import QUANTITY, interval_text
from pytest_heurbench.report.comparison import change_cell
from pytest_heurbench.report.model import Table
from pytest_heurbench.report.text.terminal import WIDTH, table_lines
from pytest_heurbench.store.baseline import UPDATE

_MOST_IN_PROSE = 3
_COMMAND = re.compile(f"{UPDATE}.*")


def comparison_lines(
    compared: Sequence[AlgorithmComparison], *, with_experiment: bool
) -> list[str]:
    """Return each verdict in full, except that many plain passes become one table."""
    passes = [c for c in compared if c.verdict.outcome == "passed" and not c.improved]
    tabled = passes if len(passes) > _MOST_IN_PROSE else []
    lines = _table_of(tabled) if tabled else []
    for result in compared:
        if result not in tabled:
            verdict = result.verdict
            name = f"{verdict.experiment}: {verdict.gate}" if with_experiment else verdict.gate
            details = (f"  {line}" for line in verdict.details)
            lines += folded_lines([f"{name}: {verdict.outcome}. {verdict.summary}", *details])
    return lines


def folded_lines(sentences: Iterable[str]) -> list[str]:
    """Wrap to the terminal, keeping the update command in one piece."""
    glued = (_COMMAND.sub(lambda found: found[0].replace(" ", "\0"), text) for text in sentences)
    wrapper = textwrap.TextWrapper(
        WIDTH, subsequent_indent="    ", break_on_hyphens=False, break_long_words=False
    )
    return [line.replace("\0", " ") for text in glued for line in wrapper.wrap(text)]


def _table_of(passes: Sequence[AlgorithmComparison]) -> list[str]:
    rows: list[list[object]] = []
    namesakes = Counter(result.algorithm for result in passes)
    for result in passes:
        is_unique = namesakes[result.algorithm] == 1
        name = result.algorithm if is_unique else f"{result.experiment}: {result.algorithm}"
        rows += _rows(result, name)
    columns = ["algorithm", "mean gap", "95% interval", "on all", "on one", "time"]
    unreported = {f.reason: None for result in passes for f in result.findings.values() if f.reason}
    caption = "Smallest detectable regression: on all instances, and on one alone."
    return [
        f"Regression gates that passed ({len(passes)}), with the change in each:",
        *table_lines(Table("", columns, rows)),
        *folded_lines(f"  {line}" for line in (caption, *unreported)),
    ]


def _rows(result: AlgorithmComparison, name: str) -> Iterator[list[object]]:
    """Yield a row for quality, and one for each further measure that is gated."""
    time = result.findings.get("time")
    for finding in result.findings.values():
        if finding.outcome == "passed":
            is_first, least = finding is result.quality, finding.detectable
            same = "same results" if finding.unchanged and finding.measure == "quality" else None
            yield [
                name if is_first else f"  {QUANTITY[finding.measure].removeprefix('mean ')}",
                change_cell(finding, finding.effect),
                same or ("exact" if finding.exact else interval_text(finding)),
                change_cell(finding, least.everywhere if least else None),
                change_cell(finding, least.on_one_instance if least else None),
                change_cell(time, time.effect) if time and is_first else None,
            ]
