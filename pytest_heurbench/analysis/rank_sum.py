"""The one-sided Mann–Whitney test, given the ties."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.analysis.gaps import Floats

_EXACT_STEPS = 20_000_000  # reached at about 40 runs a side


def rank_sum_p(doubled_ranks: NDArray[np.intp], new: int) -> float:
    """Return the share of all subsets whose rank sum is at least that of the last ``new`` runs.

    It is exact while counting is cheap, and a saddlepoint approximation beyond.
    """
    runs = len(doubled_ranks)
    if 2 * new > runs:  # the smaller side has fewer sums
        doubled_ranks, new = (2 * runs + 2 - doubled_ranks)[::-1], runs - new
    scores = doubled_ranks - doubled_ranks.min()
    scores //= np.gcd.reduce(scores) or 1
    observed = int(scores[-new:].sum())
    scores.sort()
    if runs * new * int(scores[-new:].sum()) > _EXACT_STEPS:
        return _saddlepoint_p(scores, new, observed)
    return float(_upper_tails(tuple(scores.tolist()), new)[observed])


@lru_cache(maxsize=256)
def _upper_tails(ascending: tuple[int, ...], new: int) -> Floats:
    """Return, for each sum, the share of the subsets of size ``new`` that reach it."""
    ways = np.zeros((new + 1, sum(ascending[-new:]) + 1))  # by size and sum
    ways[0, 0] = 1
    for seen, score in enumerate(ascending):
        width = sum(ascending[max(0, seen - new + 1) : seen]) + 1
        low, high = max(0, new - len(ascending) + seen), min(seen + 1, new)
        ways[low + 1 : high + 1, score : score + width] += ways[low:high, :width]
    tails: Floats = ways[new, ::-1].cumsum()[::-1]
    return tails / float(tails[0])


def _saddlepoint_p(scores: NDArray[np.intp], new: int, observed: int) -> float:
    """Approximate the tail by tilting each run's chance of being new (the double saddlepoint).

    Unlike the normal approximation, it follows the skew that ties and unequal sides cause.
    """
    values, counts = np.unique(scores, return_counts=True)
    runs, mean, spread = len(scores), scores.mean(), scores.std()
    share = new / runs
    target = np.array([new, (observed - np.diff(values).min() / 2 - new * mean) / spread])
    z = target[1] / math.sqrt(runs * share * (1 - share))
    if z > 0.5:
        design = np.array([np.ones(len(values)), (values - mean) / spread])
        tilt = np.array([math.log(share / (1 - share)), 0.0])
        untilted = -runs * math.log1p(-share) - tilt[0] * new
        for _ in range(200):  # Newton's method, in steps short enough not to overshoot
            chance = (1 + np.tanh(tilt @ design / 2)) / 2
            curvature = (design * counts * chance * (1 - chance)) @ design.T
            step = np.linalg.solve(curvature, target - design @ (counts * chance))
            length = np.abs(step @ design).max()
            tilt += step / max(1.0, length / (2 + np.abs(tilt @ design).max() / 2))
            if length < 1e-6:
                break
        w = math.sqrt(2 * (untilted + tilt @ target - counts @ np.logaddexp(0, tilt @ design)))
        u = tilt[1] * math.sqrt(np.linalg.det(curvature) / (runs * share * (1 - share)))
        z = w + math.log(u / w) / w
    return math.erfc(z / math.sqrt(2)) / 2
