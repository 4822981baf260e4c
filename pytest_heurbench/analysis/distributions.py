"""Run-time and solution-quality distributions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.measures import cost, quality
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.record import Number


@dataclass(frozen=True, eq=False, repr=False)
class StepFunction:
    """A right-continuous distribution: 0 before ``x[0]``, and ``y[i]`` from ``x[i]`` on.

    Failures count in the total but never arrive, so the curve levels off at ``success_rate``.

    >>> curve = StepFunction.of([2, 1, 2, np.inf])
    >>> curve(0.5), curve(1), curve(2), curve(1e9)
    (0.0, 0.25, 0.75, 0.75)
    """

    x: Floats
    y: Floats
    total: int  # how many runs or instances the shares refer to

    @classmethod
    def of(cls, values: ArrayLike) -> StepFunction:
        """Return the empirical distribution of values, in which +inf is a failure."""
        array = np.asarray(values, dtype=float).ravel()
        x, counts = np.unique(array[array < np.inf], return_counts=True)
        return cls(x, np.cumsum(counts) / max(len(array), 1), len(array))

    @property
    def success_rate(self) -> float:
        return float(self.y[-1]) if len(self.y) else 0.0

    @overload
    def __call__(self, at: float) -> float: ...
    @overload
    def __call__(self, at: ArrayLike) -> Floats | float: ...
    def __call__(self, at: ArrayLike) -> Floats | float:
        """Return the share of values at or below ``at``, a number or an array."""
        shares = np.append(0.0, self.y)[np.searchsorted(self.x, np.asarray(at), side="right")]
        return shares if np.ndim(shares) else float(shares)

    def quantile(self, share: float) -> float:
        """Return the least x at which the curve reaches ``share``; infinity if it never does."""
        return float(np.append(self.x, np.inf)[np.searchsorted(self.y, share)])

    def __repr__(self) -> str:
        span = f" from {self.x[0]:.4g} to {self.x[-1]:.4g}" if len(self.x) else ""
        return f"<StepFunction of {self.total:,} values{span}, reaching {self.success_rate:.4g}>"


def rtd(
    table: RunTable, algorithm: str, of: str = "wall_time", size: Number | None = None
) -> StepFunction:
    """Return the share of runs that finished within each cost. Killed runs never finish."""
    runs = table.of(algorithm)
    costs = cost(table, runs, of)
    if size is None:
        return StepFunction.of(costs)
    sizes = table.column("size")[runs]
    if size not in sizes:
        known = listed((f"{n:g}" for n in np.unique(sizes[~np.isnan(sizes)])), 25)
        raise InputError(f"{algorithm!r} has no run of size {size!r}. Sizes: {known or 'none'}.")
    return StepFunction.of(costs[sizes == size])


def sqd(table: RunTable, algorithm: str, of: str = "gap") -> StepFunction:
    """Return the share of runs that ended within each gap."""
    return StepFunction.of(quality(table, table.of(algorithm), of))
