"""Numbers as people read them, alike in verdicts, the terminal and reports."""

from __future__ import annotations

import math
from collections.abc import Collection

from pytest_heurbench.errors import listed

TIMES = ("wall_time", "cpu_time")

_TIME_UNITS = ((3600, "h"), (120, "min"), (1, "s"), (1e-3, "ms"), (1e-6, "µs"))
_LABELS = {"wall_time": "wall time", "cpu_time": "CPU time", "peak_memory": "peak memory"}


def number_text(value: float, digits: int = 3, *, signed: bool = False) -> str:
    """Round to significant digits, but keep a whole part below 10**12 whole.

    >>> number_text(0.012345), number_text(12345.6), number_text(2e-9), number_text(math.inf)
    ('0.0123', '12,346', '2e-09', '∞')
    """
    sign = "+" if signed and value > 0 else ""
    if math.isnan(value):
        return "n/a"
    if math.isinf(value):
        return f"{sign}∞" if value > 0 else "-∞"
    if 10**digits - 0.5 <= abs(value) < 1e12:
        return f"{sign}{value:,.0f}"
    return f"{sign}{value + 0.0:.{digits}g}"


def gap_text(gap: float, absolute: bool = False, digits: int = 3, *, signed: bool = False) -> str:
    """Return a gap in percent, or as a plain difference where the reference is 0.

    >>> gap_text(0.0312), gap_text(0.0312, absolute=True), gap_text(0.02, signed=True)
    ('3.12%', '0.0312', '+2%')
    """
    if absolute or not math.isfinite(gap):
        return number_text(gap, digits, signed=signed)
    return f"{number_text(100 * gap, digits, signed=signed)}%"


def time_text(seconds: float, digits: int = 3) -> str:
    """Return a duration in the unit that suits it.

    >>> time_text(0.01234), time_text(75), time_text(5400)
    ('12.3 ms', '75 s', '1.5 h')
    """
    if not math.isfinite(seconds):
        return number_text(seconds)
    rounded = abs(float(f"{seconds:.{digits}g}")) or 1
    start, unit = next((pair for pair in _TIME_UNITS if rounded >= pair[0]), _TIME_UNITS[-1])
    return f"{number_text(seconds / (60 if unit == 'min' else start), digits)} {unit}"


def value_text(value: float, of: str, digits: int = 3) -> str:
    """Return a value of the column ``of`` with its unit."""
    if of in TIMES:
        return time_text(value, digits)
    if of == "peak_memory" and math.isfinite(value):
        return f"{number_text(value / 2**20, digits)} MiB"
    return number_text(value, digits)


def column_label(of: str) -> str:
    """Return a column's name as it reads in a sentence."""
    return _LABELS.get(of, of)


def condition_text(name: str, wanted: object) -> str:
    """Return one keyword of ``Experiment.where`` as it reads in a verdict.

    >>> condition_text("size", 8), condition_text("size", {9, 8}), condition_text("size", bool)
    ('size = 8', 'size in 8, 9', 'selected by size')
    """
    if callable(wanted):
        return f"selected by {name}"
    if isinstance(wanted, Collection) and not isinstance(wanted, str):
        return f"{name} in {listed(sorted(map(str, wanted)))}"
    return f"{name} = {wanted}"


def digits_apart(value: float, limit: float) -> int:
    """Return the significant digits, from 3, at which a value and its limit look different."""
    return next((n for n in range(3, 17) if f"{value:.{n}g}" != f"{limit:.{n}g}"), 3)
