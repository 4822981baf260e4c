"""Two sets of runs on one instance, as the permutation tests take them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.run_table import RunTable

TIE = 1e-12
NORMAL = NormalDist()


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Old and new values of one instance. Larger is worse, and a failed run is +inf."""

    instance: str
    old: Floats
    new: Floats
    old_seeds: tuple[int, ...]
    new_seeds: tuple[int, ...]
    tolerance: float = 0.0  # subtracted from each new value
    factor: float = 1.0  # divides each new value
    absolute: bool = False  # values have no natural scale, so those near 0 do not tie

    @cached_property
    def pooled(self) -> Floats:
        """The old values, then the new ones less their allowance, with ties merged."""
        values = np.concatenate([self.old, self.new / self.factor - self.tolerance])
        return merge_ties(values, max(abs(self.tolerance), 0.0 if self.absolute else 1.0))

    @cached_property
    def varies(self) -> bool:
        return bool(self.pooled.min() < self.pooled.max())

    @property
    def scatters(self) -> bool:
        """Whether the runs of either side differ from each other."""
        return any(side.min() < side.max() for side in np.split(self.pooled, [len(self.old)]))

    @cached_property
    def doubled_ranks(self) -> NDArray[np.intp]:
        """Twice each pooled value's mid-rank, which is a whole number."""
        ordered = np.sort(self.pooled)
        below = ordered.searchsorted(self.pooled, "left")
        return below + ordered.searchsorted(self.pooled, "right") + 1

    @cached_property
    def pairs(self) -> tuple[list[int], list[int]]:
        """The positions in ``old`` and in ``new`` of the seeds that both sides ran."""
        stored = {seed: position for position, seed in enumerate(self.old_seeds)}
        shared = {stored[seed]: at for at, seed in enumerate(self.new_seeds) if seed in stored}
        return list(shared), list(shared.values())

    @cached_property
    def unchanged(self) -> bool:
        """Whether every new run equals the old run of the same seed."""
        old, new = self.pairs
        return len(new) == len(self.new) and bool((self.old[old] == self.new[new]).all())

    def swapped(self) -> Sample:
        """Return the sample that asks whether the old runs are worse, with no allowance."""
        return Sample(
            instance=self.instance,
            old=self.new,
            new=self.old,
            old_seeds=self.new_seeds,
            new_seeds=self.old_seeds,
            absolute=self.absolute,
        )


Block = list[Sample]  # instances with the same seeds, whose runs change sides together


def sample_of(table: RunTable, values: Floats, old: slice, new: slice, **options: Any) -> Sample:
    """Take two cells of a column."""
    return Sample(
        instance=table.records[new.start].instance,
        old=values[old],
        new=values[new],
        old_seeds=tuple(run.seed for run in table.records[old]),
        new_seeds=tuple(run.seed for run in table.records[new]),
        **options,
    )


def merge_ties(values: Floats, scale: float) -> Floats:
    """Give values that differ only by rounding the lowest value of their group."""
    order = values.argsort()
    ordered = values[order]
    reach = ordered[:-1] + TIE * np.maximum(np.abs(ordered[:-1]), scale)
    ordered[1:][ordered[1:] <= reach] = -np.inf
    merged = np.empty_like(values)
    merged[order] = np.maximum.accumulate(ordered)
    return merged


def blocks_of(samples: Sequence[Sample], *, listed_seeds: bool) -> list[Block]:
    """Group the instances that are not independent, because the same seeds ran on them.

    Seeds that a user listed always tie instances together. In imported runs a repeated "seed"
    is often just a run's number, so there it does only if the values move together.
    """
    groups: dict[tuple[tuple[int, ...], ...], Block] = {}
    for sample in samples:
        groups.setdefault((sample.old_seeds, sample.new_seeds), []).append(sample)
    blocks = []
    for group in groups.values():
        if len(group) == 1 or listed_seeds or _move_together(group):
            blocks.append(group)
        else:
            blocks.extend([sample] for sample in group)
    return blocks


def _move_together(group: Block) -> bool:
    """Test whether a seed that is bad on one instance tends to be bad on the others."""
    ranks = np.array([sample.doubled_ranks for sample in group], dtype=float)
    for side in np.split(ranks, [len(group[0].old)], axis=1):
        side -= side.mean(axis=1, keepdims=True)  # a real change is no effect of the seeds
    if not ranks.any():
        return False
    ratio = (ranks.sum(axis=0) ** 2).sum() / (ranks**2).sum()
    seeds = len({*group[0].old_seeds, *group[0].new_seeds})
    level = 0.05 if seeds >= 20 else 0.001  # few seeds, taken together, may be too few to judge
    spread = 2 / (9 * max(1, seeds - 2))  # Wilson and Hilferty's form of chi-squared
    return bool(ratio ** (1 / 3) > 1 - spread + NORMAL.inv_cdf(1 - level) * spread**0.5)
