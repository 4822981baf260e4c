"""A maximisation: greedy against dynamic programming, and an exact search that is exponential."""

import pytest
from heuristics import knapsack

import pytest_heurbench as hb


def optimum(problem):
    profit = problem.profit(knapsack.dynamic_programming(problem))
    return profit, profit


def items(**classes):
    return hb.generate(knapsack.random_items, bounds=optimum, sense="max", name="items", **classes)


# Unit tests

TRAP = knapsack.Knapsack(profits=[60, 100, 120], weights=[10, 20, 30], capacity=50)


def test_greedy_takes_the_densest_items():
    assert knapsack.greedy(TRAP) == [0, 1]


def test_exact_methods_leave_the_densest_item_out():
    assert sorted(knapsack.dynamic_programming(TRAP)) == [1, 2]
    assert knapsack.exhaustive_search(TRAP) == ([1, 2], 7)


# The experiments


@pytest.mark.heuristic(
    instances=items(size=[25, 50, 100, 200, 400], correlated=[False, True], per_class=2),
    algorithms=[knapsack.greedy, knapsack.dynamic_programming],
    deterministic=True,
    max_gap=0.02,
)
def test_knapsack(algorithm, instance, run):
    with run.timer():
        chosen = algorithm(instance.data)
    run.record(objective=instance.data.profit(chosen), feasible=instance.data.fits(chosen))


@pytest.mark.heuristic(
    instances=items(size=[8, 10, 12, 14, 16, 18], per_class=2),
    experiment="exact_knapsack",
    deterministic=True,
    max_gap=0,
)
def test_exhaustive_search(instance, run):
    with run.timer():
        chosen, tried = knapsack.exhaustive_search(instance.data)
    run.record(objective=instance.data.profit(chosen), evaluations=tried)


# Gates


def test_greedy_is_close_but_never_ahead(experiments):
    experiments["knapsack"].where(correlated=False).assert_gap("greedy", at_most=0.005)
    experiments["knapsack"].assert_dominates("dynamic_programming", "greedy", kind="strict")


def test_exhaustive_search_doubles_with_each_item(experiments):
    growth = experiments["exact_knapsack"].scaling("exhaustive_search", of="evaluations")
    assert growth.model == "exponential"
    assert growth.base == pytest.approx(2, abs=0.1)
