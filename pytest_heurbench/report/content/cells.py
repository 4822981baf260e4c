"""Numbers as a table's cells, with the best in bold."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from pytest_heurbench.record import Objective, components
from pytest_heurbench.report.model import Cell
from pytest_heurbench.wording import gap_text

_UNKNOWN = Cell.of(None)


def number_column(
    values: Sequence[float], text: Callable[[float], str], contest: Sequence[bool] | None = None
) -> list[Cell]:
    """Mark the lowest value, and any that reads the same, among the entries in the ``contest``."""
    entered = [True] * len(values) if contest is None else contest
    rivals = [value for value, enters in zip(values, entered, strict=True) if enters]
    lowest = min((value for value in rivals if math.isfinite(value)), default=None)
    best = text(lowest) if lowest is not None and len(values) > 1 else None
    return [
        _UNKNOWN
        if math.isnan(value)
        else Cell(shown := text(value), value, best=enters and shown == best)
        for value, enters in zip(values, entered, strict=True)
    ]


def gap_figure(gap: float, absolute: bool) -> str:
    """Write a gap for a column: percentages get two decimals, unless those would hide it."""
    if absolute or not (gap == 0 or 1e-3 <= abs(gap) < 100):
        return gap_text(gap, absolute, 3 if absolute else 2)
    return f"{100 * gap:,.2f}%"


def objective_cell(value: Objective | None) -> Cell:
    """Show an objective or a size in full."""
    if value is None:
        return _UNKNOWN
    parts = [str(part) if isinstance(part, int) else f"{part:.10g}" for part in components(value)]
    return Cell(parts[0] if len(parts) == 1 else f"({', '.join(parts)})", components(value)[0])
