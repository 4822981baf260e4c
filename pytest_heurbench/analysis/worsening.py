"""Are the new runs worse than the old? Five permutation tests, each for one way of being worse."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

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
    for name, score in (("failures", _failure_scores), ("far outliers", _outlier_scores)):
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
    p, tests = 1.0, 4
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
            tests = 5 if any(_far_outliers(sample.old).any() for sample in judged) else tests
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


def _outlier_scores(sample: Sample) -> Floats:
    return _far_outliers(sample.pooled)


def _far_outliers(values: Floats) -> Floats:
    finite = np.sort(values[values < np.inf])
    high = np.interp(0.8 * (len(finite) - 1), np.arange(len(finite)), finite)
    flags: Floats = ((values > high + 6 * (high - finite[0])) & (values < np.inf)).astype(float)
    return flags
