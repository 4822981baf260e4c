"""Who dominates whom, for display: quick, and never more than ``assert_dominates`` would grant.

Bounds on that gate's two tests settle most pairs. The gate itself settles the close ones while
that is affordable, and a pair that stays open is reported as undecided.
"""

from __future__ import annotations

import math
from itertools import combinations

import numpy as np

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.measures import absolute_gaps
from pytest_heurbench.analysis.run_table import Indices, RunTable, once_per_table
from pytest_heurbench.analysis.samples import merge_ties
from pytest_heurbench.analysis.worsening import normal_scores
from pytest_heurbench.gates.dominance import dominance_verdict
from pytest_heurbench.gates.verdict import ALPHA

# In standard deviations. By Hoeffding's inequality, p <= exp(-z² / 2) under random sign flips.
_SURELY_BETTER = math.sqrt(-2 * math.log(ALPHA / 2))
_NOT_BETTER = 2.0
_SURELY_NOT_CROSSING, _CROSSING = 1.5, 4.0
_FEWEST_PAIRS = math.ceil(-math.log2(ALPHA))  # of runs, with which the gate can pass
# Instances that the gate may look at, about a millisecond each. Every pytest session waits for it.
_EFFORT = 400
_RUNS_PER_EFFORT = 40  # an instance with more runs counts as several


def dominance_pairs(table: RunTable) -> set[tuple[str, str]]:
    """Return each (a, b) where ``a`` is shown to dominate ``b`` in quality."""
    return {pair for pair, dominates in _search(table).items() if dominates}


def undecided_pairs(table: RunTable) -> set[frozenset[str]]:
    """Return the pairs that the gate cannot judge, or that it would take too long to."""
    return {frozenset(pair) for pair, dominates in _search(table).items() if dominates is None}


@once_per_table
def _search(table: RunTable) -> dict[tuple[str, str], bool | None]:
    """Say of each pair, with the likelier winner first, whether that dominates the other."""
    if not table.has_objectives or len(table.algorithms) < 2:
        return {}
    screen, effort = _Screen(table), float(_EFFORT)
    incomplete = {algorithm for algorithm, _ in table.missing}
    found: dict[tuple[str, str], bool | None] = {}
    for pair in combinations(table.algorithms, 2):
        a, b = sorted(pair, key=screen.mean_level.__getitem__)
        found[a, b] = None
        if incomplete.intersection(pair) or not screen.share_instances(a, b):
            continue
        found[a, b] = screen.dominates(a, b)
        runs = screen.counts[a] + screen.counts[b]
        cost = np.maximum(runs[runs > 0] / _RUNS_PER_EFFORT, 1).sum()
        if found[a, b] is None and cost <= effort:
            effort -= cost
            outcome = dominance_verdict(table, a, b).outcome
            found[a, b] = None if outcome == "cannot judge" else outcome == "passed"
    return found


class _Screen:
    """The runs' gaps with ties merged, and their levels: ranks that rise through the instances."""

    def __init__(self, table: RunTable) -> None:
        self.table = table
        self.gap = table.gap.copy()
        absolute = absolute_gaps(table)[table.instance]
        for alike, scale in ((absolute, 0.0), (~absolute, 1.0)):
            self.gap[alike] = merge_ties(self.gap[alike], scale)
        distinct, order = np.unique(self.gap, return_inverse=True)
        self.level = np.unique(table.instance * len(distinct) + order, return_inverse=True)[1]
        self.seed = np.unique([run.seed for run in table.records], return_inverse=True)[1]
        self.listed_seeds = any(isinstance(item.seeds, list) for item in table.results.plan)
        self.counts, self.mean_level = {}, {}
        for name in table.algorithms:
            runs = table.of(name)
            self.counts[name] = np.bincount(table.instance[runs], minlength=len(table.instances))
            self.mean_level[name] = np.average(
                order[runs], weights=1 / self.counts[name][table.instance[runs]]
            )

    def share_instances(self, a: str, b: str) -> bool:
        return bool(((self.counts[a] > 0) == (self.counts[b] > 0)).all())

    def dominates(self, a: str, b: str) -> bool | None:
        """Return None where only the gate can tell."""
        counts = np.maximum(self.counts[a], self.counts[b])
        ours, theirs = self._runs(a, counts), self._runs(b, counts)
        if ours is None or theirs is None:
            return None
        exact = [self.table.records[runs[0]].deterministic for runs in (ours, theirs)]
        curves = np.sort(self.gap[ours]), np.sort(self.gap[theirs])
        touches = bool((curves[0] > curves[1]).any())
        if all(exact):
            return (
                not touches and bool((curves[0] < curves[1]).any()) if counts.max() == 1 else None
            )
        if (counts.max() if self.listed_seeds else counts.sum()) < _FEWEST_PAIRS:
            return None
        seeds = self.seed[theirs if exact[0] else ours]
        paired = any(exact) or bool((seeds == self.seed[theirs]).all())
        better = self._better(ours, theirs, counts, seeds, paired)
        if better is False or not touches:
            return better
        z = self._crossing(ours, theirs, counts)
        return better if z <= _SURELY_NOT_CROSSING else False if z > _CROSSING else None

    def _runs(self, name: str, counts: Indices) -> Indices | None:
        """Return so many runs an instance. A deterministic run stands for every seed."""
        runs = self.table.of(name)
        positions = np.arange(runs.start, runs.stop)
        if (self.counts[name] == counts).all():
            return positions
        if self.table.records[runs.start].deterministic and self.counts[name].max() == 1:
            return np.repeat(positions, counts[counts > 0])
        return None

    def _better(
        self, ours: Indices, theirs: Indices, counts: Indices, seeds: Indices, paired: bool
    ) -> bool | None:
        levels = self.level[np.stack([ours, theirs])]
        instance = self.table.instance[ours]
        tied = np.bincount(levels.ravel())
        earlier = 2 * (np.cumsum(counts) - counts)[instance]
        doubled_ranks = 2 * (np.cumsum(tied)[levels] - earlier) - tied[levels] + 1
        scores = np.empty(levels.shape)
        for count in np.unique(counts[counts > 0]).tolist():
            alike = counts[instance] == count
            scores[:, alike] = normal_scores(2 * count)[doubled_ranks[:, alike] - 2]
        differences = scores[1] - scores[0]
        variance = (differences**2).sum() if paired else 2 * (scores**2).sum()
        if differences.sum() <= _NOT_BETTER * math.sqrt(variance) * paired:
            return False
        if differences.sum() < _SURELY_BETTER * math.sqrt(variance):
            return None
        # A seed that serves several instances may be one draw for them all.
        by_seed = np.bincount(seeds, differences)[np.bincount(seeds) > 0]
        unanimous = (by_seed > 0).all() and 0.5 ** len(by_seed) <= ALPHA / 2
        clear = by_seed.sum() >= _SURELY_BETTER * math.sqrt((by_seed**2).sum())
        return True if unanimous or clear or counts.max() == 1 else None

    def _crossing(self, ours: Indices, theirs: Indices, counts: Indices) -> float:
        """Return the gate's largest Z, which only the cuts where ``ours`` lags can give."""
        gaps: Floats = self.gap[np.stack([ours, theirs])]
        ordered = np.sort(gaps, axis=None)
        cuts = ordered[np.arange(1, 100) * (len(ordered) - 1) // 100]
        cuts = np.unique(np.minimum(cuts, ordered[ordered < np.inf].max()))
        within = [np.sort(side).searchsorted(cuts, "right") for side in gaps]
        lag = (within[1] - within[0]) / 2
        cuts, lag = cuts[lag > 0], lag[lag > 0]
        width, runs = len(cuts) + 1, counts[counts > 0, None]
        cells = self.table.instance[ours] * width + cuts.searchsorted(gaps)
        tally = np.bincount(cells.ravel(), minlength=len(counts) * width).reshape(-1, width)
        share = tally[counts > 0].cumsum(axis=1)[:, :-1] / (2 * runs)
        variance = (share * (1 - share) * runs**2 / (2 * runs - 1)).sum(axis=0)
        return float((lag / np.sqrt(variance)).max(initial=0))
