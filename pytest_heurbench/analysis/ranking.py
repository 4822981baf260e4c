"""Comparing algorithms over many instances, as Demšar (2006) recommends."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from pytest_heurbench.analysis import rank_tests
from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.holm import holm
from pytest_heurbench.analysis.measures import (
    GAPS,
    ROUNDING,
    absolute_gaps,
    cost,
    group_means,
    instance_means,
    quality,
)
from pytest_heurbench.analysis.run_table import Mask, RunTable
from pytest_heurbench.errors import InputError, counted, unknown
from pytest_heurbench.wording import TIMES


@dataclass(frozen=True, slots=True, kw_only=True)
class Pair:
    """Algorithm ``a`` against ``b``, over the instances."""

    a: str
    b: str
    wins: int  # instances on which a is better
    ties: int
    losses: int
    statistic: float  # Wilcoxon's T
    p_value: float  # two-sided
    adjusted_p_value: float  # by Holm, over all pairs
    significant: bool
    a12: float  # Vargha–Delaney: the chance that a run of a beats one of b, ties counting half

    def reversed(self) -> Pair:
        """Return ``b`` against ``a``."""
        return replace(
            self, a=self.b, b=self.a, wins=self.losses, losses=self.wins, a12=1 - self.a12
        )


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Mean ranks, where 1 is best, with Friedman's test and the tests of each pair."""

    of: str
    alpha: float
    ranks: dict[str, float]  # best first
    statistic: float
    p_value: float
    critical_difference: float  # Nemenyi's
    pairs: list[Pair] = field(repr=False)  # each with the better-ranked algorithm as a
    instances: list[str] = field(repr=False)
    left_out: list[str]  # instances that some algorithm did not run

    def pair(self, a: str, b: str) -> Pair:
        """Return the comparison of two algorithms, in the order given."""
        for pair in self.pairs:
            if {pair.a, pair.b} == {a, b}:
                return pair if pair.a == a else pair.reversed()
        others = [name for name in self.ranks if name != a]
        raise InputError(unknown("other algorithm named", b if a in self.ranks else a, others))

    @cached_property
    def cliques(self) -> list[list[str]]:
        """The largest groups within the critical difference: the bars of its diagram."""
        groups: list[list[str]] = []
        names = list(self.ranks)
        for start, first in enumerate(names):
            reach = self.ranks[first] + self.critical_difference
            group = [name for name in names[start:] if self.ranks[name] < reach]
            if len(group) > 1 and not (groups and group[-1] in groups[-1]):
                groups.append(group)
        return groups


def rank(
    table: RunTable, alpha: float = 0.05, of: str | None = None, *, higher_is_better: bool = False
) -> Ranking:
    """Rank the algorithms on each instance by their share of failed runs, then by their mean.

    ``of`` defaults to the gap, or to time in an experiment without objectives.
    ``higher_is_better`` is for a metric: objectives and gaps follow the experiment's sense.
    """
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, not {alpha}.")
    of = of or default_measure(table)
    scores = _Scores(table, of, higher_is_better)
    if len(table.algorithms) < 2 or not scores.common.any():
        raise InputError(
            f"A ranking needs two algorithms and an instance that all of them ran. {table.name!r} "
            f"has {counted(len(table.algorithms), 'algorithm')} and "
            f"{counted(int(scores.common.sum()), 'such instance')}. Narrow it with where()."
        )
    mean_ranks = scores.ranks.mean(axis=0)
    order = np.argsort(mean_ranks, kind="stable").tolist()
    statistic, p_value = rank_tests.friedman(scores.ranks)
    return Ranking(
        of=of,
        alpha=alpha,
        ranks={table.algorithms[position]: float(mean_ranks[position]) for position in order},
        statistic=statistic,
        p_value=p_value,
        critical_difference=rank_tests.critical_difference(len(order), len(scores.ranks), alpha),
        pairs=_pairs(scores, list(combinations(order, 2)), alpha),
        instances=[table.instances[position] for position in np.flatnonzero(scores.common)],
        left_out=[table.instances[position] for position in np.flatnonzero(~scores.common)],
    )


def default_measure(table: RunTable) -> str:
    """Return the column that an experiment is about: the gap, or else the time that it has."""
    if table.has_objectives:
        return "gap"
    return "wall_time" if np.isnan(table.column("cpu_time")[table.valid]).any() else "cpu_time"


def mean_interval(
    table: RunTable, algorithm: str, of: str = "gap", confidence: float = 0.95
) -> tuple[float, float]:
    """Return a bootstrap interval of the mean over instances. A failed run makes it infinite.

    It resamples instances, or the runs where there is only one instance.
    """
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence}.")
    runs = table.of(algorithm)
    values = (cost if of in TIMES else quality)(table, runs, of)
    means = instance_means(table, runs, values)
    return rank_tests.bootstrap_interval(means if len(means) > 1 else values, confidence)


class _Scores:
    """Each run's value, lower being better, and summaries as common instances × algorithms."""

    def __init__(self, table: RunTable, of: str, higher_is_better: bool) -> None:
        if of == "objective" and any(isinstance(f.best, tuple) for f in table.facts.values()):
            raise InputError("Lexicographic objectives have no mean. Rank them by of='gap'.")
        self.table = table
        values = (cost if of in TIMES else quality)(table, slice(None), of)
        failed = ~np.isfinite(values)
        if of == "objective":
            values = values * table.sign
        elif higher_is_better and of not in GAPS:
            values = -values
        self.values = np.where(failed, np.inf, values)

        shape = len(table.instances), len(table.algorithms)
        cell, cells = table.instance * shape[1] + table.algorithm, shape[0] * shape[1]
        failures = group_means(cell, failed.astype(float), cells).reshape(shape)
        means = np.nan_to_num(group_means(cell[~failed], values[~failed], cells)).reshape(shape)
        self.common: Mask = np.isnan(failures).sum(axis=1) == 0
        self.failures, self.means = failures[self.common], means[self.common]
        # A relative gap carries the rounding of its objective, which is about 1 in gap units.
        self._unit = (~absolute_gaps(table) if of in GAPS else np.zeros(shape[0])).astype(float)
        self.slack = ROUNDING * np.maximum(np.abs(self.means), self._unit[self.common, None])
        by_mean = rank_tests.mid_ranks(self.means, self.slack)
        self.ranks = rank_tests.mid_ranks(
            rank_tests.mid_ranks(self.failures) * 2 * shape[1] + by_mean
        )

    def differences(self, a: int, b: int) -> Floats:
        """Return by how much ``a`` is worse on each instance; infinitely if it fails more."""
        sign = np.sign(self.ranks[:, a] - self.ranks[:, b])
        size = np.abs(self.means[:, a] - self.means[:, b])
        return np.asarray(np.where(self.failures[:, a] == self.failures[:, b], size, np.inf) * sign)

    def a12(self, a: int, b: int) -> float:
        """Return the mean over instances of P(a run of ``a`` is better) + ½ P(tie)."""
        (ours, instance), (theirs, their_instance) = self._levels[a], self._levels[b]
        counts = np.bincount(their_instance, minlength=len(self.common))
        not_worse = np.searchsorted(theirs, ours, "left") + np.searchsorted(theirs, ours, "right")
        beaten = (np.cumsum(counts)[instance] - not_worse / 2) / np.maximum(counts[instance], 1)
        return float(group_means(instance, beaten, len(counts))[self.common].mean())

    @cached_property
    def _levels(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each algorithm, its runs' levels and instances, sorted. Tied runs share a level."""
        order = np.lexsort((self.values, self.table.instance))
        values, instance = self.values[order], self.table.instance[order]
        slack = ROUNDING * np.maximum(np.abs(np.nan_to_num(values)), self._unit[instance])
        opens = (values[1:] > values[:-1] + slack[:-1]) | (instance[1:] != instance[:-1])
        levels, algorithm = np.append(0, np.cumsum(opens)), self.table.algorithm[order]
        own = (algorithm == position for position in range(len(self.table.algorithms)))
        return [(levels[mask], instance[mask]) for mask in own]


def _pairs(scores: _Scores, positions: list[tuple[int, int]], alpha: float) -> list[Pair]:
    differences = [scores.differences(a, b) for a, b in positions]
    tests = [
        rank_tests.wilcoxon(difference, scores.slack[:, [a, b]].max(axis=1))
        for (a, b), difference in zip(positions, differences, strict=True)
    ]
    adjusted = holm([p_value for _, p_value in tests]).tolist()
    return [
        Pair(
            a=scores.table.algorithms[a],
            b=scores.table.algorithms[b],
            wins=int((difference < 0).sum()),
            ties=int((difference == 0).sum()),
            losses=int((difference > 0).sum()),
            statistic=statistic,
            p_value=p_value,
            adjusted_p_value=adjusted_p_value,
            significant=adjusted_p_value <= alpha,
            a12=scores.a12(a, b),
        )
        for (a, b), difference, (statistic, p_value), adjusted_p_value in zip(
            positions, differences, tests, adjusted, strict=True
        )
    ]
