"""How a cost grows with the instance size: c·nᵃ or c·bⁿ."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.measures import at_budget, cost, group_means
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.wording import column_label

Model = Literal["polynomial", "exponential", "undecided"]

CONFIDENCE = 0.98  # of every interval: each end is a one-sided bound at 1%
_DECISIVE = 20  # the likelihood ratio at which one family is named


@dataclass(frozen=True, slots=True)
class Line:
    """A least-squares line, with Student's intervals."""

    slope: float
    intercept: float
    slope_error: float
    intercept_error: float
    freedom: int

    @classmethod
    def through(cls, x: Floats, y: Floats) -> Line:
        centred, freedom = x - x.mean(), len(x) - 2
        slope = float(centred @ y / (centred @ centred))
        residuals = y - y.mean() - slope * centred
        variance = residuals @ residuals / freedom if freedom else math.inf
        error = math.sqrt(variance / (centred @ centred))
        intercept = float(y.mean() - slope * x.mean())
        return cls(slope, intercept, error, error * math.sqrt(x @ x / len(x)), freedom)

    @property
    def slope_interval(self) -> tuple[float, float]:
        return self._around(self.slope, self.slope_error)

    @property
    def intercept_interval(self) -> tuple[float, float]:
        return self._around(self.intercept, self.intercept_error)

    def _around(self, estimate: float, error: float) -> tuple[float, float]:
        from scipy.special import stdtrit

        margin = float(stdtrit(max(self.freedom, 1), (1 + CONFIDENCE) / 2)) * error
        return estimate - margin, estimate + margin


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScalingFit:
    """Both growth laws, fitted to the geometric mean cost at each size.

    ``constant`` and ``predict`` follow the exponential law if ``model`` names it, and the
    polynomial one otherwise. Intervals hold 98%.
    """

    of: str
    run_sizes: Floats  # every run in the fit
    run_costs: Floats
    sizes: Floats  # ascending
    means: Floats
    censored_sizes: Floats  # left out, because a run there failed or met its budget
    polynomial: Line  # log cost against log size
    exponential: Line  # log cost against size

    @cached_property
    def model(self) -> Model:
        """The family that fits far better, allowing for a start-up cost. It needs five sizes."""
        if len(self.sizes) < 5:
            return "undecided"
        y = np.log(self.means)
        ratio = _misfit(np.log(self.sizes), y) / _misfit(self.sizes, y)
        evidence = (len(y) - 3) / 2 * math.log(ratio)
        if abs(evidence) <= math.log(_DECISIVE):
            return "undecided"
        return "exponential" if evidence > 0 else "polynomial"

    @property
    def tail(self) -> Line:
        """Log cost against log size at the largest three sizes, where start-up costs least."""
        return Line.through(np.log(self.sizes[-3:]), np.log(self.means[-3:]))

    @property
    def pooled_tail(self) -> Line:
        """The same line with the scatter of all sizes, around a start-up cost plus a power.

        Three points alone leave one degree of freedom, and so an interval that excludes little.
        """
        x, freedom = np.log(self.sizes), len(self.sizes) - 3
        error = math.sqrt(_misfit(x, np.log(self.means)) / freedom / (3 * x[-3:].var()))
        return replace(self.tail, slope_error=error, freedom=freedom)

    @property
    def exponent(self) -> float:
        return self.polynomial.slope

    @property
    def exponent_interval(self) -> tuple[float, float]:
        return self.polynomial.slope_interval

    @property
    def base(self) -> float:
        return float(_exp(self.exponential.slope))

    @property
    def base_interval(self) -> tuple[float, float]:
        low, high = _exp(self.exponential.slope_interval).tolist()
        return low, high

    @property
    def constant(self) -> float:
        return float(_exp(self._line(self.model).intercept))

    @property
    def constant_interval(self) -> tuple[float, float]:
        low, high = _exp(self._line(self.model).intercept_interval).tolist()
        return low, high

    @overload
    def predict(self, n: float, model: Model | None = None) -> float: ...
    @overload
    def predict(self, n: ArrayLike, model: Model | None = None) -> Floats | float: ...
    def predict(self, n: ArrayLike, model: Model | None = None) -> Floats | float:
        """Return the cost expected at size ``n``, by the fitting law or by the one named."""
        line, sizes = self._line(model or self.model), np.asarray(n, dtype=float)
        x = sizes if line is self.exponential else np.log(sizes)
        costs = _exp(line.intercept + line.slope * x)
        return costs if costs.ndim else float(costs)

    def __repr__(self) -> str:
        law = f"{self.base:.4g}^n" if self.model == "exponential" else f"n^{self.exponent:.3g}"
        return f"<ScalingFit {self.of} = {self.constant:.3g} × {law}, {self.model}>"

    def _line(self, model: Model) -> Line:
        return self.exponential if model == "exponential" else self.polynomial


def fit_scaling(table: RunTable, algorithm: str, of: str = "cpu_time") -> ScalingFit:
    """Fit a cost against the size, over the sizes at which every run ended by itself.

    A size with a censored run is left out whole: its surviving runs are the fast ones.
    """
    runs = table.of(algorithm)
    sizes, costs = table.column("size")[runs], cost(table, runs, of)
    _require_positive(table, runs, sizes, "size", "Give each instance a size above 0.")
    cure = "Use larger instances, or a finer measure with of=."
    _require_positive(table, runs, costs, column_label(of), cure)
    censored = np.unique(sizes[np.isinf(costs) | at_budget(table, runs, of)])
    kept = ~np.isin(sizes, censored)
    distinct, groups = np.unique(sizes[kept], return_inverse=True)
    if len(distinct) < 2:
        lost = f", after {len(censored)} with failed or cut-off runs" if len(censored) else ""
        raise InputError(
            f"{algorithm!r} has {counted(len(distinct), 'size')} to fit{lost}. "
            "A growth law needs at least 2."
        )
    y = group_means(groups, np.log(costs[kept]), len(distinct))
    return ScalingFit(
        of=of,
        run_sizes=sizes[kept],
        run_costs=costs[kept],
        sizes=distinct,
        means=np.exp(y),
        censored_sizes=censored,
        polynomial=Line.through(np.log(distinct), y),
        exponential=Line.through(distinct, y),
    )


def _require_positive(table: RunTable, runs: slice, values: Floats, what: str, cure: str) -> None:
    wrong = np.unique(table.instance[runs][~(values > 0)])
    if len(wrong):
        names = listed(table.instances[position] for position in wrong)
        raise InputError(f"A growth law needs a positive {what}, which {names} lacks. {cure}")


def _exp(values: ArrayLike) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(np.exp(values))


def _misfit(x: Floats, y: Floats) -> float:
    """Return the least sum of squares of y − log(a + b·exp(k·x)), over a ≥ 0, b > 0 and k.

    With u = log(a / b), log b is a mean, which leaves damped Gauss–Newton steps in u and k from
    several starts. That costs less than importing scipy.optimize.
    """
    x = (x - x[0]) / (x[-1] - x[0])
    rise = Line.through(x, y).slope

    def residuals(u: Floats, k: Floats) -> Floats:
        return _centred(y - np.logaddexp(u, k * x))

    u = np.array([[-50.0], [-2], [0], [2], [6], [15]])  # the first stands for a = 0
    k = rise + np.logaddexp(0, u)
    damping = np.full_like(u, 1e-3)
    for _ in range(60):
        error = residuals(u, k)
        overhead = np.exp(u - np.logaddexp(u, k * x))
        du, dk = _centred(overhead), _centred((1 - overhead) * x)
        uu, uk, kk = _dot(du, du) + damping, _dot(du, dk), _dot(dk, dk) + damping
        ue, ke, determinant = _dot(du, error), _dot(dk, error), uu * kk - uk * uk
        next_u, next_k = (
            u + (kk * ue - uk * ke) / determinant,
            k + (uu * ke - uk * ue) / determinant,
        )
        trial = residuals(next_u, next_k)
        better = _dot(trial, trial) < _dot(error, error)
        u, k = np.where(better, next_u, u), np.where(better, next_k, k)
        damping = np.maximum(damping * np.where(better, 0.2, 4), 1e-10)
    error = residuals(u, k)
    return max(float(_dot(error, error).min()), 1e-18)  # two exact fits are equally good


def _centred(rows: Floats) -> Floats:
    return np.asarray(rows - rows.sum(axis=1, keepdims=True) / rows.shape[1])


def _dot(left: Floats, right: Floats) -> Floats:
    return np.asarray((left * right).sum(axis=1, keepdims=True))
