"""How often the scaling gate fails, and how often the growth law is named, on synthetic times."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from harness import Figure, show

import pytest_heurbench as hb
from pytest_heurbench.gates.growth import scaling_verdict

TRIALS = 1000
DOUBLING = [100 * 2**step for step in range(6)]

Law = Callable[[float], float]

# Each law against a declared exponent of 1, with the most wrong verdicts to accept, in percent.
WITHIN: dict[str, tuple[Law, float]] = {
    "n": (lambda n: n, 0.5),
    "n log n": (lambda n: n * math.log(n), 1),
    "n^1.25": (lambda n: n**1.25, 4.5),  # on the edge of three 1% tests
}
BEYOND: dict[str, tuple[Law, float]] = {
    "n^1.5": (lambda n: n**1.5, 1),
    "n²": (lambda n: n**2, 1),
    "n² plus the cost of the third size": (lambda n: n**2 + DOUBLING[2] ** 2, 5),
}
FAMILIES: dict[str, tuple[Law, str]] = {
    "n³": (lambda n: n**3, "exponential"),
    "n³ plus the cost of size 20": (lambda n: n**3 + 20**3, "exponential"),
    "1.3ⁿ": (lambda n: 1.3**n, "polynomial"),
}


def measure() -> Iterator[Figure]:
    for laws, wrong in ((WITHIN, "not passed"), (BEYOND, "passed")):
        for name, (law, most) in laws.items():
            verdicts = (scaling_verdict(trial.table, "a", 1) for trial in _trials(law, DOUBLING))
            passes = sum(verdict.outcome == "passed" for verdict in verdicts)
            count = passes if laws is BEYOND else TRIALS - passes
            job = f"Scaling gate, {name} declared linear: {wrong}"
            yield Figure(job, 100 * count / TRIALS, "%", at_most=most)
    for name, (law, wrong) in FAMILIES.items():
        models = Counter(trial.scaling("a").model for trial in _trials(law, range(10, 46, 5)))
        job = f"Growth law of {name} on sizes 10 to 45"
        yield Figure(f"{job}: {wrong}", 100 * models[wrong] / TRIALS, "%", at_most=1)
        yield Figure(f"{job}: undecided", 100 * models["undecided"] / TRIALS, "%")


def _trials(law: Law, sizes: Sequence[int]) -> Iterator[hb.Experiment]:
    """Five runs a size, with noise of 10% a run and 5% a size."""
    rng = np.random.default_rng(0)
    for _ in range(TRIALS):
        yield hb.Experiment.from_rows(
            {"algorithm": "a", "instance": n, "size": n, "cpu_time": time}
            for n in sizes
            for time in (law(n) * rng.lognormal(0, 0.05) * rng.lognormal(0, 0.1, 5)).tolist()
        )


if __name__ == "__main__":
    show(measure())
