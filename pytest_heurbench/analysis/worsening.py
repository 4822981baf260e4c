"""Are the new runs worse than the old? Five permutation tests, each for one way of being worse."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import median

import numpy as np

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.permutation import DRAWS, Stratum, count_p, sum_p
from pytest_heurbench.analysis.rank_sum import rank_sum_p
from pytest_heurbench.analysis.samples import NORMAL, Block, Sample


@dataclass(frozen=True, slots=True)
class Worsening:
    """The p-values of the tests that ran, and of each instance on its own."""

    tests: dict[str, float]
    instances: dict[str, float]

    @property
    def p_value(self) -> float:
        """The smallest p-value, corrected for the number of tests."""
        return min(1.0, len(self.tests) * min(self.tests.values())) if self.tests else 1.0

    def deciding_test(self, draws: int) -> str | None:
        """Name the test with the smallest p-value, as far as ``draws`` can tell them apart."""
        order = ("failures", "rank", "far outliers", "size", "worst instance")
        ran = (name for name in order if name in self.tests)
        return min(ran, key=lambda name: max(self.tests[name], 1 / (draws + 1)), default=None)


def worsening(blocks: Sequence[Block], draws: int = DRAWS) -> Worsening:
    """Run the tests of rank, size and worst instance, and of failures and outliers if any."""
    blocks = varying(blocks)
    if not blocks:
        return Worsening({}, {})
    instances = {
        sample.instance: rank_sum_p(sample.doubled_ranks, len(sample.new))
        for block in blocks
        for sample in block
    }
    tests = {
        "rank": rank_p(blocks, draws),
        "size": sum_p(strata_of(blocks, _size_scores), draws),
        "worst instance": min(1.0, len(instances) * min(instances.values())),
    }
    outliers = _far_outliers({s.instance: s.pooled for block in blocks for s in block})
    counts: dict[str, Callable[[Sample], Floats]] = {
        "failures": _failure_scores,
        "far outliers": lambda sample: outliers[sample.instance],
    }
    for name, score in counts.items():
        if strata := [stratum for stratum in strata_of(blocks, score) if stratum[0].any()]:
            binary = all(scores.max() == 1 for scores, _ in strata)
            tests[name] = count_p(strata) if binary else sum_p(strata, draws)
    return Worsening(tests, instances)


def rank_p(blocks: Sequence[Block], draws: int = DRAWS) -> float:
    """Test the sum of normal scores. The two runs of a shared seed swap labels with each other."""
    strata, differences = [], []
    for block, (scores, new) in zip(blocks, strata_of(blocks, _rank_scores), strict=True):
        old_at, new_at = block[0].pairs
        new_at = [position + len(scores) - new for position in new_at]
        differences += (scores[new_at] - scores[old_at]).tolist()
        if len(new_at) < min(new, len(scores) - new):
            strata.append((np.delete(scores, old_at + new_at), new - len(new_at)))
    return sum_p(strata, draws, differences)


def smallest_rank_p(blocks: Sequence[Block]) -> float:
    """Return the p-value of ``rank_p`` if every new run were worse than every old one."""
    p = 1.0
    for sample, *_ in blocks:
        paired = len(sample.pairs[0])
        old, new = len(sample.old) - paired, len(sample.new) - paired
        p *= 1 / (2**paired * math.comb(old + new, new))
    return p


def smallest_p(blocks: Sequence[Block], seeds: int | None = None) -> float:
    """Return the p-value of ``worsening`` if every new run had failed.

    With ``seeds``, suppose that each side had at least so many runs.
    """
    p = 1.0
    stored: dict[str, Floats] = {}
    for block in blocks:
        judged = [sample for sample in block if sample.old.min() < np.inf]
        if judged:
            old, new = len(block[0].old), len(block[0].new)
            failed = min(int(np.isinf(sample.old).sum()) for sample in judged)
            if seeds:
                failed, old, new = failed * max(old, seeds) // old, max(old, seeds), max(new, seeds)
            p *= math.comb(failed + new, new) / math.comb(old + new, new)
            if p < 1e-30:
                return p
            stored |= {sample.instance: sample.old for sample in judged}
    tests = 5 if any(flags.any() for flags in _far_outliers(stored).values()) else 4
    return min(1.0, tests * p)


def varying(blocks: Sequence[Block]) -> list[Block]:
    """Drop the instances whose values are all equal: they say nothing either way."""
    kept = ([sample for sample in block if sample.varies] for block in blocks)
    return [block for block in kept if block]


def strata_of(blocks: Sequence[Block], score: Callable[[Sample], Floats]) -> list[Stratum]:
    """Score every run, adding up the runs that change sides together."""
    return [(sum(map(score, rest), score(first)), len(first.new)) for first, *rest in blocks]


def _rank_scores(sample: Sample) -> Floats:
    return normal_scores(len(sample.pooled))[sample.doubled_ranks - 2]


@lru_cache(maxsize=64)
def normal_scores(runs: int) -> Floats:
    """Return the score of each mid-rank, at the index of twice that rank less 2."""
    return np.array([NORMAL.inv_cdf(rank / (2 * runs + 2)) for rank in range(2, 2 * runs + 1)])


def _size_scores(sample: Sample) -> Floats:
    values = sample.pooled
    largest = np.abs(values[values < np.inf]).max() or 1.0
    scores: Floats = np.minimum(values / largest, 2.0)
    return scores


def _failure_scores(sample: Sample) -> Floats:
    return np.isinf(sample.pooled).astype(float)


def _far_outliers(instances: dict[str, Floats]) -> dict[str, Floats]:
    """Score 1 for a finite value above q + 6 (q − lowest), where q is the 80th percentile.

    Where nearly all runs reach the lowest value, every near miss would count and drown the real
    outliers. There the other instances' median spread stands in for q − lowest.
    """
    ranges = {}
    for name, values in instances.items():
        finite = np.sort(values[values < np.inf])
        q = float(np.interp(0.8 * (len(finite) - 1), np.arange(len(finite)), finite))
        ranges[name] = q, q - float(finite[0])
    typical = median([spread for _, spread in ranges.values() if spread] or [0.0])
    return {
        name: ((values > q + 6 * (spread or typical)) & (values < np.inf)).astype(float)
        for name, values in instances.items()
        for q, spread in [ranges[name]]
    }
