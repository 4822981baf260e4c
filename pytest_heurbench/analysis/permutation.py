"""How a sum of scores varies when runs are relabelled as old or new within each stratum."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.errors import InputError

# The scores of exchangeable runs along the last axis, and how many (the last ones) are new.
Stratum: TypeAlias = tuple[Floats, int]

DRAWS = 9_999
_POOL_CELLS = 2**19  # 4 MiB
_BITS = ((np.arange(256) >> np.arange(8)[:, None]) & 1).astype(float)
_thread_pools = cache(ThreadpoolController)


def require_alpha(alpha: object) -> None:
    """Refuse a level that is none, or so small that its relabellings would take hours."""
    if not (isinstance(alpha, float | np.floating) and 1e-4 <= alpha <= 0.5):
        raise InputError(
            f"alpha is the chance of a false alarm, from 0.0001 to 0.5, not {alpha!r}."
        )


def draws_for(level: float) -> int:
    """Return enough relabellings for a p-value to fall well below ``level``."""
    return max(DRAWS, math.ceil(10 / level) - 1)


def monte_carlo_p(excess: Floats) -> float:
    """Return the p-value, given each relabelled statistic less the observed one."""
    return (1 + int(np.count_nonzero(excess >= -1e-9))) / (len(excess) + 1)


def sum_p(strata: Sequence[Stratum], draws: int, differences: Iterable[float] = ()) -> float:
    """Return the chance of a sum of the new runs' scores as large as the observed one.

    ``differences`` are new less old scores of paired runs, which swap labels with each other.
    """
    excess = _flipped_sums(np.array([d for d in differences if d]), draws)
    if strata:
        excess += relabelled_sums(strata, draws) - sum(s[-new:].sum() for s, new in strata)
    return monte_carlo_p(excess)


def relabelled_sums(strata: Sequence[Stratum], draws: int) -> Floats:
    """Return the sum of the new runs' scores under each of ``draws`` relabellings.

    Drawing relabellings costs far more than using them, so strata of one shape share a pool.
    Each reads it from another row on and in its own random order of runs, which keeps the
    strata of any one draw independent. Seeds are fixed: the same data give the same sums.
    """
    shapes: dict[tuple[int, int], list[Floats]] = {}
    for scores, new in strata:
        shapes.setdefault((scores.shape[-1], new), []).append(scores)
    first = strata[0][0]
    sums = np.zeros((*first.shape[:-1], draws), first.dtype)
    rng = np.random.default_rng(1)
    with _thread_pools().limit(limits=1):  # products this small only make threads spin
        for (runs, new), members in shapes.items():
            width = max(64, _POOL_CELLS // runs)
            for start in range(0, draws, width):
                part = sums[..., start : start + width]
                pool = _pool(runs, new, start, part.shape[-1]).astype(first.dtype, copy=False)
                for offset, scores in enumerate(members):
                    part += np.roll(scores[..., rng.permutation(runs)] @ pool, offset, axis=-1)
    return sums


def count_p(strata: Sequence[Stratum]) -> float:
    """Return ``sum_p`` exactly, for scores of 0 and 1: a sum of hypergeometric counts."""
    chances, observed = np.ones(1), 0
    for scores, new in strata:
        chances = np.convolve(chances, _hypergeometric(len(scores), int(scores.sum()), new))
        observed += int(scores[-new:].sum())
    return min(1.0, float(chances[observed:].sum()))


@lru_cache(maxsize=8)
def _pool(runs: int, new: int, start: int, width: int) -> Floats:
    """Return ``runs`` × ``width`` zeros and ones, with ``new`` ones at random in each column."""
    rng = np.random.default_rng([runs, new, start])
    labels = np.tile(np.arange(runs) < new, (width, 1)).astype(float)
    return np.ascontiguousarray(rng.permuted(labels, axis=1, out=labels).T)


def _flipped_sums(differences: Floats, draws: int) -> Floats:
    """Return what random swaps within pairs add to the sum. One random byte decides eight pairs."""
    rng = np.random.default_rng(2)
    sums = np.zeros(draws)
    for eight in np.pad(differences, (0, -len(differences) % 8)).reshape(-1, 8):
        sums -= (eight @ _BITS).take(np.frombuffer(rng.bytes(draws), np.uint8))
    return sums


@lru_cache(maxsize=1024)
def _hypergeometric(runs: int, marked: int, new: int) -> Floats:
    total = math.comb(runs, new)
    counts = range(min(marked, new) + 1)
    return np.array(
        [math.comb(marked, k) * math.comb(runs - marked, new - k) / total for k in counts]
    )
