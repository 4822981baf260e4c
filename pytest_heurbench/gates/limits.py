"""Judging a summary of one algorithm's runs against a written limit."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.measures import ROUNDING, group_means, instance_means, quantile
from pytest_heurbench.analysis.run_table import Mask, RunTable
from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.gates.verdict import Verdict
from pytest_heurbench.wording import digits_apart

_QUANTILES = {"min": 0.0, "median": 0.5, "max": 1.0}
_NAMES = {"mean": "mean", "each": "worst instance's mean", "min": "lowest", "max": "highest"}
_NOISY_WITHIN = 2.33  # standard errors: the one-sided 1% point


def require_number(name: str, value: object) -> None:
    """Refuse a limit that no run could break, or that is no number."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")


def summary_name(of: str | float) -> str:
    """Return how a summary reads in a sentence, and refuse one that does not exist."""
    if isinstance(of, str) and (of in _NAMES or of in _QUANTILES):
        return _NAMES.get(of, of)
    if isinstance(of, Real) and not isinstance(of, bool) and 0 <= float(of) <= 1:
        return f"{float(of):g} quantile of the"
    raise InputError(
        f"of must be 'mean', 'median', 'min', 'max', 'each' or a quantile from 0 to 1, not {of!r}."
    )


def refusal(table: RunTable, gate: str, reason: str) -> Verdict:
    """Return "cannot judge"."""
    return Verdict(experiment=table.name, gate=gate, outcome="cannot judge", summary=reason)


def failed_runs(table: RunTable, runs: slice, failed: Mask) -> str:
    """Describe the runs without a usable result: how many, why and where."""
    positions = np.flatnonzero(failed) + runs.start
    causes = Counter("no finite value" if s == "ok" else s for s in table.status[positions])
    why = ", ".join(f"{count} {cause}" for cause, count in causes.most_common())
    names = listed(table.instances[position] for position in np.unique(table.instance[positions]))
    return f"{len(positions):,} of {counted(len(failed), 'run')} failed ({why}), on {names}."


@dataclass(frozen=True, kw_only=True)
class Limit:
    """An upper or a lower limit on a summary of some values."""

    subject: str  # such as "gap"
    of: str | float
    bound: float
    upper: bool = True
    text: Callable[[float, int], str]  # a value and its significant digits
    unit: float = 0.0  # the size of the numbers whose rounding the values carry

    def __str__(self) -> str:
        return f"at {'most' if self.upper else 'least'} {self.text(self.bound, 6)}"

    def judge(self, table: RunTable, runs: slice, values: Floats, gate: str) -> Verdict:
        """Judge the runs' values, in which NaN marks a failed run, which counts as the worst."""
        failed = np.isnan(values)
        values = np.where(failed, self._sign * np.inf, values)
        value = self._summarise(table, runs, values)
        passed = not self._breaks(value)
        digits = digits_apart(value, self.bound) if not passed else 3
        margin = f"{self.text(abs(value - self.bound), 3)} " if math.isfinite(value) else ""
        side = "within" if passed else f"{margin}{'above' if self.upper else 'below'}"
        instances = counted(len(np.unique(table.instance[runs])), "instance")
        notes = (failed_runs(table, runs, failed),) if failed.any() else ()
        return Verdict(
            experiment=table.name,
            gate=gate,
            outcome="passed" if passed else "failed",
            summary=(
                f"The {summary_name(self.of)} {self.subject} is {self.text(value, digits)}, {side} "
                f"the limit of {self.text(self.bound, max(digits, 6))} "
                f"({counted(len(values), 'run')} on {instances})."
            ),
            details=() if passed else (*notes, *self._culprits(table, runs, values)),
            warnings=(*(notes if passed else ()), *self._noise(table, runs, values, value)),
        )

    @property
    def _sign(self) -> int:
        return 1 if self.upper else -1

    def _breaks(self, value: float) -> bool:
        slack = ROUNDING * max(abs(self.bound), self.unit)
        return not self._sign * (value - self.bound) <= slack

    def _summarise(self, table: RunTable, runs: slice, values: Floats) -> float:
        if self.of not in ("mean", "each"):
            share = _QUANTILES[self.of] if isinstance(self.of, str) else self.of
            return float(quantile(values, share))
        means = instance_means(table, runs, values)
        return float(means.mean() if self.of == "mean" else self._sign * (self._sign * means).max())

    def _culprits(self, table: RunTable, runs: slice, values: Floats) -> list[str]:
        """Name the instances beyond the limit, worst first."""
        by_mean = self.of in ("mean", "each")
        if by_mean:
            worst = self._sign * group_means(table.instance[runs], values, len(table.instances))
        else:
            worst = np.full(len(table.instances), np.nan)
            np.fmax.at(worst, table.instance[runs], self._sign * values)
        shown = [
            f"{table.instances[position]} {self.text(value, digits_apart(value, self.bound))}"
            for position in np.argsort(-worst, kind="stable").tolist()
            if not math.isnan(value := self._sign * float(worst[position])) and self._breaks(value)
        ]
        basis = "mean" if by_mean else "worst run"
        return [f"Beyond it on {counted(len(shown), 'instance')}, by {basis}: {listed(shown)}."]

    def _noise(self, table: RunTable, runs: slice, values: Floats, mean: float) -> list[str]:
        if self.of != "mean" or not math.isfinite(mean):
            return []
        _, groups, counts = np.unique(table.instance[runs], return_inverse=True, return_counts=True)
        deviations = values - instance_means(table, runs, values)[groups]
        variances = np.bincount(groups, deviations**2) / np.maximum(counts - 1, 1)
        error = math.sqrt((variances / counts).sum()) / len(counts)
        if error <= ROUNDING * abs(mean) or abs(mean - self.bound) >= _NOISY_WITHIN * error:
            return []
        return [
            f"This verdict is noisy: the mean lies within {_NOISY_WITHIN} standard errors "
            f"({self.text(error, 2)} each) of the limit. Use more seeds, or move the limit."
        ]
