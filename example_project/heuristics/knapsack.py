"""The 0/1 knapsack problem: a heuristic and two exact methods. Each returns the chosen items."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Knapsack:
    profits: list[int]
    weights: list[int]
    capacity: int

    def profit(self, items):
        return sum(self.profits[item] for item in items)

    def fits(self, items):
        return sum(self.weights[item] for item in items) <= self.capacity


def greedy(problem):
    """Take what still fits, in the order of profit per weight."""
    chosen, room = [], problem.capacity
    items = range(len(problem.weights))
    for item in sorted(items, key=lambda i: -problem.profits[i] / problem.weights[i]):
        if problem.weights[item] <= room:
            chosen.append(item)
            room -= problem.weights[item]
    return chosen


def dynamic_programming(problem):
    """Find an optimum in time proportional to items times capacity."""
    best = np.zeros(problem.capacity + 1, dtype=np.int64)  # for each amount of room
    takes = np.zeros((len(problem.weights), len(best)), dtype=bool)
    for item, (profit, weight) in enumerate(zip(problem.profits, problem.weights, strict=True)):
        with_item = best[:-weight] + profit
        takes[item, weight:] = with_item > best[weight:]
        best[weight:] = np.maximum(best[weight:], with_item)
    chosen, room = [], problem.capacity
    for item in reversed(range(len(takes))):
        if takes[item, room]:
            chosen.append(item)
            room -= problem.weights[item]
    return chosen


def exhaustive_search(problem):
    """Find an optimum by trying every set that fits. Also return how many sets that were."""

    def search(item, room):
        if item == len(problem.weights):
            return 0, [], 1
        profit, chosen, tried = search(item + 1, room)
        if problem.weights[item] > room:
            return profit, chosen, tried
        rest_profit, rest, rest_tried = search(item + 1, room - problem.weights[item])
        if rest_profit + problem.profits[item] > profit:
            profit, chosen = rest_profit + problem.profits[item], [item, *rest]
        return profit, chosen, tried + rest_tried

    return search(0, problem.capacity)[1:]


def random_items(rng, size, correlated=False):
    """Return items of which about half fit. Greedy does worse if profit follows weight."""
    weights = rng.integers(1, 101, size)
    profits = weights + 10 if correlated else rng.integers(1, 101, size)
    return Knapsack(profits.tolist(), weights.tolist(), int(weights.sum()) // 2)
