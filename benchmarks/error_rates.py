"""How often the regression and dominance gates fail, beside the rules that others use.

``python benchmarks/error_rates.py [TRIALS]`` prints the tables of docs/statistics.md.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from gate_pools import POOLS, STORED, Pool, experiment
from harness import Figure, show
from scipy import stats

from pytest_heurbench.errors import GateFailed
from pytest_heurbench.gates.sequential import LOOKS, take_look
from pytest_heurbench.store.results import Results

TRIALS = int(sys.argv[1]) if __name__ == "__main__" and sys.argv[1:] else 1000
Rule = Callable[[Pool, np.ndarray, np.ndarray], object]

# column -> what changed, and the number of new seeds
CASES = {
    "unchanged, 5 seeds": ("unchanged", 5),
    "unchanged, 10 seeds": ("unchanged", 10),
    "unchanged, 20 seeds": ("unchanged", 20),
    "diffuse": ("diffuse", 10),
    "two instances": ("local", 10),
    "5% catastrophic": ("catastrophic 5%", 10),
}
LEAST_POWER = {
    "diffuse": (85, 84, 82),
    "two instances": (82, 84, 76),
    "5% catastrophic": (93, 81, 58),
}


def gate_with_other_seeds(pool: Pool, old: np.ndarray, new: np.ndarray) -> bool:
    return experiment(pool.runs(new, STORED)).compare(experiment(pool.runs(old))).regressed


def gate_with_same_seeds(pool: Pool, old: np.ndarray, new: np.ndarray) -> bool:
    """The seeds pair up, but the change has altered the random stream, so pairing cannot help."""
    return experiment(pool.runs(new)).compare(experiment(pool.runs(old))).regressed


def threshold(pool: Pool, old: np.ndarray, new: np.ndarray) -> bool:
    before = old.mean(axis=1)
    return (pool.sign * (new.mean(axis=1) - before) > 0.01 * np.abs(before)).any()


def mann_whitney(pool: Pool, old: np.ndarray, new: np.ndarray) -> bool:
    old, new = pool.gaps(old), pool.gaps(new)
    p = stats.mannwhitneyu(new, old, axis=1, method="asymptotic").pvalue
    return ((p < 0.002) & (np.median(new, axis=1) > 1.1 * np.median(old, axis=1))).any()


def wilcoxon(pool: Pool, old: np.ndarray, new: np.ndarray) -> bool:
    rises = pool.gaps(new).mean(axis=1) - pool.gaps(old).mean(axis=1)
    return stats.wilcoxon(rises[rises != 0], alternative="greater", method="exact").pvalue <= 0.01


def bootstrap(pool: Pool, old: np.ndarray, new: np.ndarray) -> bool:
    rises = _resampled_mean(pool.gaps(new)) - _resampled_mean(pool.gaps(old))
    return np.quantile(rises, 0.01) > 0


RULES: dict[str, Rule] = {
    "this gate, other seeds": gate_with_other_seeds,
    "this gate, same seeds": gate_with_same_seeds,
    "any instance's mean objective over 1% worse": threshold,
    "any instance with Mann–Whitney p < 0.002 and 1.1 × the median gap": mann_whitney,
    "one-sided Wilcoxon on the instances' mean gaps": wilcoxon,
    "stratified bootstrap of the mean gap": bootstrap,
}


@cache
def rates(rule: Rule, case: str, seeds: int, stored: int = STORED) -> np.ndarray:
    """Return each pool's mean of what the rule returns. Every rule sees the same trials."""
    trials = TRIALS if case == "unchanged" or rule in RULES.values() else max(1, TRIALS // 5)
    means = []
    for pool in map(Pool.named, POOLS):
        rng = np.random.default_rng([seeds, *case.encode()])
        found = [rule(pool, *pool.draw(rng, case, seeds, stored)) for _ in range(trials)]
        means.append(np.mean(found, axis=0))
    return np.array(means)


def looks(pool: Pool, old: np.ndarray, new: np.ndarray) -> tuple[bool, int]:
    """Return the verdict of the sequential looks, and the seeds that they used."""
    baseline, head, progress = (
        Results(records=pool.runs(old)),
        Results(records=pool.runs(new)),
        None,
    )
    for look in LOOKS:
        progress = take_look(baseline, head, look, progress)
        if not progress.undecided:
            break
    return progress.comparison.regressed, look.seeds


def dominates(pool: Pool, old: np.ndarray, new: np.ndarray) -> bool:
    try:
        experiment(pool.runs(old, name="a") + pool.runs(new, name="b")).assert_dominates("a", "b")
    except GateFailed:
        return False
    return True


def is_dominated(pool: Pool, old: np.ndarray, new: np.ndarray) -> bool:
    return dominates(pool, new, old)


def measure() -> Iterator[Figure]:
    most = round(1 + 300 * (0.01 * 0.99 / TRIALS) ** 0.5, 1)  # 1% and three standard errors
    for column, (case, seeds) in CASES.items():
        found = 100 * rates(gate_with_other_seeds, case, seeds)
        for at, pool in enumerate(POOLS):
            if case == "unchanged":
                yield Figure(f"false alarms, {column}, {pool}", found[at], "%", at_most=most)
            else:
                limit = 100 - LEAST_POWER[column][at]
                yield Figure(f"missed, {column}, {pool}", 100 - found[at], "%", at_most=limit)
    for pool, (alarms, seeds) in zip(POOLS, rates(looks, "unchanged", 20), strict=True):
        yield Figure(f"false alarms of the looks, {pool}", 100 * alarms, "%", at_most=most)
        yield Figure(f"seeds that the looks use of 20, {pool}", seeds, "seeds", at_most=10)


def print_rules() -> None:
    _row("% of trials that fail", *CASES)
    for name, rule in RULES.items():
        _row(name, *(_triple(100 * rates(rule, *case)) for case in CASES.values()))


def print_looks() -> None:
    _row("sequential looks", "% of trials that fail", "mean seeds")
    for case in ("unchanged", "diffuse", "local", "catastrophic 5%"):
        failed, seeds = rates(looks, case, 20).T
        _row(case, _triple(100 * failed), " / ".join(f"{mean:.1f}" for mean in seeds))


def print_dominance() -> None:
    _row("assert_dominates, 20 runs each", "% of trials that pass")
    for name, rule, case in (
        ("equal algorithms", dominates, "unchanged"),
        ("the better over the worse", dominates, "diffuse"),
        ("the worse over the better", is_dominated, "diffuse"),
    ):
        _row(name, _triple(100 * rates(rule, case, 20, stored=20)))


def _resampled_mean(gaps: np.ndarray) -> np.ndarray:
    return np.einsum("ir,irb->b", gaps, _resampling_weights(*gaps.shape))


@cache
def _resampling_weights(instances: int, runs: int) -> np.ndarray:
    counts = np.random.default_rng(runs).multinomial(runs, [1 / runs] * runs, (instances, 2000))
    return np.ascontiguousarray(counts.transpose(0, 2, 1)) / (instances * runs)


def _triple(percents: np.ndarray) -> str:
    return " / ".join(f"{value:.1f}" if value < 9.95 else f"{value:.0f}" for value in percents)


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print_rules()
    print_looks()
    print_dominance()
    show(measure())
