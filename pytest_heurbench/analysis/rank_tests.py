"""Rank statistics over instances, on plain arrays. None needs the slow import of scipy.stats."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.measures import quantile

_EXACT_UP_TO = 100  # instances; beyond, the normal approximation is as good
_RESAMPLES = 2000


def mid_ranks(values: Floats, slack: Floats | float = 0.0) -> Floats:
    """Rank along the last axis from 1. Neighbours within ``slack`` share their mean rank."""
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, axis=-1)
    margin = np.take_along_axis(np.broadcast_to(slack, values.shape), order, axis=-1)
    opens = np.ones(values.shape, dtype=bool)
    opens[..., 1:] = ordered[..., 1:] > ordered[..., :-1] + margin[..., :-1]
    group = np.cumsum(opens.ravel()) - 1
    places = np.broadcast_to(np.arange(1.0, values.shape[-1] + 1), values.shape).ravel()
    shared = (np.bincount(group, places) / np.bincount(group))[group].reshape(values.shape)
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, shared, axis=-1)
    return ranks


def friedman(ranks: Floats) -> tuple[float, float]:
    """Return Friedman's χ², corrected for ties, and its p-value, from instances × algorithms."""
    from scipy.special import chdtrc

    k = ranks.shape[1]
    centred = ranks - (k + 1) / 2
    spread = float((centred**2).sum())  # ties shrink it by exactly the usual correction
    statistic = (k - 1) * float((centred.sum(axis=0) ** 2).sum()) / spread if spread else 0.0
    return statistic, float(chdtrc(k - 1, statistic))


def critical_difference(algorithms: int, instances: int, alpha: float) -> float:
    """Return the distance at which Nemenyi's test tells two mean ranks apart."""
    q = _range_quantile(algorithms, 1 - alpha) / math.sqrt(2)
    return q * math.sqrt(algorithms * (algorithms + 1) / (6 * instances))


def wilcoxon(differences: Floats, slack: Floats | float = 0.0) -> tuple[float, float]:
    """Return the signed-rank statistic T and its two-sided p-value, exact given the ties.

    Zero differences are ranked with the rest, and count half for each side.
    """
    ranks = mid_ranks(np.abs(differences), slack)
    signed = ranks[differences != 0]
    smaller = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    statistic = float(smaller + ranks[differences == 0].sum() / 2)
    if len(signed) > _EXACT_UP_TO:
        z = (signed.sum() / 2 - smaller) / math.sqrt(signed @ signed / 4)
        return statistic, math.erfc(z / math.sqrt(2))
    chances = np.zeros(round(2 * smaller) + 1)  # of each doubled rank sum up to the observed one
    chances[0] = 1
    for doubled in np.rint(2 * signed).astype(int).tolist():
        chances[doubled:] += chances[:-doubled].copy()
        chances /= 2
    return statistic, min(1.0, 2 * float(chances.sum()))


def bootstrap_interval(values: Floats, confidence: float = 0.95) -> tuple[float, float]:
    """Return the percentile interval of the mean. The same values give the same interval."""
    if np.isinf(values).any():
        return (float(values.mean()),) * 2
    rng = np.random.default_rng(0)
    batches = np.array_split(np.arange(_RESAMPLES), min(1 + len(values) // 100, _RESAMPLES))
    means = [
        values[rng.integers(len(values), size=(len(batch), len(values)))].mean(axis=1)
        for batch in batches
    ]
    low, high = quantile(np.concatenate(means), [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)


@cache
def _range_quantile(count: int, share: float) -> float:
    """Return a quantile of the range of ``count`` standard normal values."""
    from scipy.special import ndtr

    z, step = np.linspace(-9, 9, 361, retstep=True)
    weights = count * step * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    low, high = 0.0, 20.0
    while high - low > 1e-11:
        middle = (low + high) / 2
        below = weights @ (ndtr(z + middle) - ndtr(z)) ** (count - 1) < share
        low, high = (middle, high) if below else (low, middle)
    return high
