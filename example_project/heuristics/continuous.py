"""Two of scipy's global optimisers behind one interface, and a landscape to try them on."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

RADIUS = 5.12


@dataclass(frozen=True)
class Rastrigin:
    """A bowl with a local minimum near each whole step from ``centre``, where it is 0."""

    centre: np.ndarray

    def __call__(self, x):
        offset = x - self.centre
        return float(np.sum(offset**2 + 10 * (1 - np.cos(2 * np.pi * offset))))

    @property
    def box(self):
        return [(-RADIUS, RADIUS)] * len(self.centre)


def shifted_rastrigin(rng, size):
    return Rastrigin(rng.uniform(-3, 3, size))


def differential_evolution(function, box, rng):
    return optimize.differential_evolution(function, box, seed=rng, popsize=8, tol=0).x


def dual_annealing(function, box, rng):
    return optimize.dual_annealing(function, box, seed=rng).x
