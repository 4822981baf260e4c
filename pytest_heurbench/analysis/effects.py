"""How much the runs changed, and how much they would have to change for the tests to notice."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.samples import NORMAL, Block, Sample

CONFIDENCE = 0.95
POWER = 0.8


@dataclass(frozen=True, slots=True)
class Effect:
    """The mean over instances of the change in an instance's mean, over runs that did not fail."""

    change: float
    interval: tuple[float, float] | None  # None where single runs show no spread


@dataclass(frozen=True, slots=True, kw_only=True)
class Detectable:
    """The smallest shifts that the gate finds four times in five, tolerance included."""

    everywhere: float
    on_one_instance: float
    everywhere_in_sd: float
    on_one_instance_in_sd: float


def effect(blocks: Sequence[Block]) -> Effect | None:
    """Estimate the change, with Welch's interval. None if no instance has runs on both sides.

    Where shared seeds clearly remove noise, their differences are used instead.
    """
    unpaired = [_terms([(s.old, s.new) for s in block]) for block in blocks]
    estimate = _combined(unpaired)
    if estimate is None:
        return None
    if all(len(block[0].pairs[0]) > 1 for block in blocks):
        paired = _combined([_terms([(_differences(s),) for s in block]) for block in blocks])
        if paired and paired[1] < estimate[1] / 2:
            estimate = paired
    change, variance, freedom = estimate
    if not math.isfinite(variance):
        return Effect(change, None)
    margin = _t_quantile(freedom) * math.sqrt(variance) if variance else 0.0
    return Effect(change, (change - margin, change + margin))


def detectable(samples: Sequence[Sample], level: float) -> Detectable | None:
    """Return the shifts that so many runs can find. None if the old runs have no spread."""
    spreads, weights, tolerances = [], [], []
    for sample in samples:
        finite = sample.old[np.isfinite(sample.old)]
        if len(finite) > 1 and np.ptp(finite) > 0:
            spreads.append(finite.std(ddof=1))
            weights.append(len(sample.old) * len(sample.new) / (len(sample.old) + len(sample.new)))
            tolerances.append(sample.tolerance)
    if not spreads:
        return None
    z = NORMAL.inv_cdf
    everywhere = (z(POWER) - z(level / 3)) / math.sqrt(sum(weights))
    on_one = 1.15 * (z(POWER) - z(level / (3 * len(spreads)))) / math.sqrt(median(weights))
    return Detectable(
        everywhere=median(tolerances) + everywhere * float(median(spreads)),
        on_one_instance=median(tolerances) + on_one * float(median(spreads)),
        everywhere_in_sd=everywhere,
        on_one_instance_in_sd=on_one,
    )


def finite_mean(values: Floats) -> float | None:
    """Return the mean of the runs that did not fail, if any."""
    finite = values[np.isfinite(values)]
    return float(finite.sum()) / len(finite) if len(finite) else None


_Terms = tuple[list[float], list[tuple[float, int]]]  # changes; variances with their freedom


def _differences(sample: Sample) -> Floats:
    old, new = sample.pairs
    with np.errstate(invalid="ignore"):  # two failed runs
        return sample.new[new] - sample.old[old]


def _terms(instances: Sequence[tuple[Floats, ...]]) -> _Terms:
    """Return each instance's last mean less the others, and the variance of the changes' sum."""
    changes = []
    errors = [np.zeros(len(side)) for side in instances[0]]
    for sides in instances:
        means = [mean for side in sides if (mean := finite_mean(side)) is not None]
        if len(means) == len(sides):
            changes.append(means[-1] - sum(means[:-1]))
            for error, side, mean in zip(errors, sides, means, strict=True):
                finite = np.isfinite(side)
                count = int(np.count_nonzero(finite))
                error[finite] += (side[finite] - mean) / math.sqrt(count * max(1, count - 1))
    return changes, [(float(error @ error), len(error) - 1) for error in errors]


def _combined(terms: Sequence[_Terms]) -> tuple[float, float, float] | None:
    """Return the mean change, its variance and Satterthwaite's degrees of freedom."""
    changes = [change for found, _ in terms for change in found]
    if not changes:
        return None
    parts = [part for _, found in terms for part in found]
    total = sum(variance if freedom else math.inf for variance, freedom in parts)
    spread = sum((v / total) ** 2 / f for v, f in parts) if 0 < total < math.inf else 1.0
    return sum(changes) / len(changes), total / len(changes) ** 2, 1 / spread


def _t_quantile(freedom: float) -> float:
    """Expand Student's quantile in 1 / freedom: importing scipy would cost ten comparisons."""
    z = NORMAL.inv_cdf((1 + CONFIDENCE) / 2)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, start=1))
