"""Do two solution-quality distributions cross by more than chance?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_heurbench.analysis.permutation import DRAWS, monte_carlo_p, relabelled_sums
from pytest_heurbench.analysis.samples import Block
from pytest_heurbench.analysis.worsening import strata_of, varying


@dataclass(frozen=True, slots=True)
class Crossing:
    """The gap that the new runs exceed most clearly more often than the old."""

    p_value: float
    gap: float


def crossing(blocks: Sequence[Block], draws: int = DRAWS) -> Crossing | None:
    """Run a one-sided, variance-weighted Kolmogorov–Smirnov test. None if nothing varies.

    The cuts are percentiles over all instances, so that being terrible on a few of them shows.
    """
    gaps = np.concatenate([sample.pooled for block in blocks for sample in block])
    if not (blocks := varying(blocks)):
        return None
    cuts = np.percentile(gaps, np.arange(1, 100), method="lower")
    cuts = np.unique(np.minimum(cuts, gaps[gaps < np.inf].max()))
    # Counts are exact in single precision, which halves the work.
    strata = strata_of(blocks, lambda sample: (sample.pooled > cuts[:, None]).astype(np.float32))
    observed, mean, variance = np.zeros((3, len(cuts)))
    for above, new in strata:
        runs = above.shape[1]
        observed += above[:, -new:].sum(axis=1)
        mean += new * above.mean(axis=1, dtype=float)
        variance += above.var(axis=1, dtype=float) * new * (runs - new) / (runs - 1)
    used = variance > 0
    if not used.any():
        return None
    mean, spread = mean[used], np.sqrt(variance[used])
    z = (observed[used] - mean) / spread
    sums = relabelled_sums([(above[used], new) for above, new in strata], draws)
    largest = ((sums.T - mean) / spread).max(axis=1)
    return Crossing(monte_carlo_p(largest - z.max()), float(cuts[used][z.argmax()]))
