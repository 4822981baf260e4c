"""Heuristics for the symmetric travelling salesman problem, and a lower bound.

Each heuristic takes a distance matrix and a random generator, and returns the cities in order.
"""

import numpy as np

STEPS_PER_CITY = 500  # the annealer's effort: try 100, and the regression gate fails
NEIGHBOURS = 8


def tour_length(distances, tour):
    """Return the length of a tour, with the way back to its start."""
    return int(distances[tour, np.roll(tour, -1)].sum())


def nearest_neighbour(distances, rng):
    """Start anywhere, and always go on to the nearest city not yet visited."""
    unvisited = list(range(len(distances)))
    tour = [unvisited.pop(rng.integers(len(distances)))]
    while unvisited:
        tour.append(min(unvisited, key=distances[tour[-1]].tolist().__getitem__))
        unvisited.remove(tour[-1])
    return tour


def two_opt(distances, rng):
    """Reverse stretches of a nearest-neighbour tour for as long as that shortens it."""
    tour = nearest_neighbour(distances, rng)
    tour = np.array([*tour, tour[0]])
    improved = True
    while improved:
        improved = False
        for i in range(len(tour) - 3):
            a, b, c, d = tour[i], tour[i + 1], tour[i + 2 : -1], tour[i + 3 :]
            gains = distances[a, b] + distances[c, d] - distances[a, c] - distances[b, d]
            if gains.max() > 0:
                stretch = slice(i + 1, i + 3 + gains.argmax())
                tour[stretch] = tour[stretch][::-1]
                improved = True
    return tour[:-1].tolist()


def annealing(distances, rng):
    """Try random 2-opt moves towards near cities, accepting fewer bad ones as it cools."""
    n, steps = len(distances), STEPS_PER_CITY * len(distances)
    tour = nearest_neighbour(distances, rng)
    near = np.argsort(distances, axis=1, kind="stable")[:, 1 : NEIGHBOURS + 1]
    cities = rng.integers(n, size=steps)
    partners = near[cities, rng.integers(near.shape[1], size=steps)]
    sides = rng.integers(2, size=steps) * 2 - 1
    temperatures = np.geomspace(0.35, 0.05, steps) * tour_length(distances, tour) / n
    allowances = -temperatures * np.log1p(-rng.random(steps))

    cost, place = distances.tolist(), np.argsort(tour).tolist()
    moves = (cities.tolist(), partners.tolist(), sides.tolist(), allowances.tolist())
    for a, c, side, allowance in zip(*moves, strict=True):
        i, j = place[a], place[c]
        b, d = tour[(i + side) % n], tour[(j + side) % n]
        if b != c and a != d and cost[a][c] + cost[b][d] - cost[a][b] - cost[c][d] < allowance:
            start, stop = min(i, j) + (side > 0), max(i, j) + (side > 0)
            tour[start:stop] = tour[start:stop][::-1]
            for k in range(start, stop):
                place[tour[k]] = k
    return tour


def held_karp_bound(distances, rounds=30):
    """Return a length that no tour can beat: the best of some 1-trees with city penalties."""
    penalties = np.zeros(len(distances), dtype=np.int64)
    best, step = 0, None
    for _ in range(rounds):
        weight, degrees = _one_tree(distances + penalties + penalties[:, None])
        best = max(best, int(weight - 2 * penalties.sum()))
        step = step * 0.9 if step else 0.25 * best / len(distances)
        penalties += int(step) * (degrees - 2)
    return best


def _one_tree(weights):
    """Span the cities from 1 up by Prim's algorithm, and join city 0 by its two best edges."""
    n, far = len(weights), np.iinfo(np.int64).max
    ends = np.argsort(weights[0, 1:], kind="stable")[:2] + 1
    outside, reach, parents = np.arange(n) > 1, np.full(n, far), np.zeros(n, dtype=int)
    city = 1
    for _ in range(n - 2):
        closer = outside & (weights[city] < reach)
        reach[closer], parents[closer] = weights[city, closer], city
        city = reach.argmin()
        outside[city], reach[city] = False, far
    a, b = np.r_[0, 0, 2:n], np.r_[ends, parents[2:]]
    return weights[a, b].sum(), np.bincount(np.r_[a, b], minlength=n)


def random_cities(rng, size):
    """Return the rounded distances between points in a square."""
    x, y = rng.integers(10_000, size=(2, size))
    squares = (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2
    return np.rint(np.sqrt(squares)).astype(np.int64)
