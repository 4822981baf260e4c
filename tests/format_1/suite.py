"""The suite that made the results and the baseline beside it. Its values are easy to work out."""

import pytest

import pytest_heurbench as hb

ROUTES = [
    hb.Instance("small", [1, 2.5], size=5, optimum=100, kind="é"),
    hb.Instance("large", {"a": (3, 4)}, size=50, lb=2**60, ub=2**60 + 8, kind="=b"),
]


@pytest.mark.heuristic(
    instances=ROUTES,
    algorithms={"good": 0, "poor": 10},
    seeds=6,
    max_evaluations=10,
    anytime=True,
    tolerance=0.01,
    experiment="traced",
)
def test_traced(algorithm, instance, run):
    cost = run.track(lambda excess: instance.lb + excess)
    for excess in (50, algorithm + run.repeat):
        cost(excess)
    run.record(lb=instance.lb, restarts=run.repeat, ratio=float("inf"))
    run.record(feasible=(algorithm, run.repeat) != (10, 5))
    if run.repeat == 0 and not algorithm:
        run.attach([3, 1, 2])


@pytest.mark.heuristic(
    instances=[hb.Instance("fleet", lb=(2, 10.0), sense="max")],
    deterministic=True,
    experiment="lexicographic",
)
def test_fixed(run):
    run.record(objective=(2, 8.0))


@pytest.mark.heuristic(instances=["pair"], seeds=list(range(8)), experiment="network")
def test_halving(run, network):
    network.attach([hb.LeastSquares([[1.0]], [0.0])] * 2, x_optimal=[0.0], objective="x_error")
    for step in range(3):
        network.message(0, 1)
        network.snapshot(step, [[4 / 2**step], [0.0]])


def test_gap(experiments):
    experiments["traced"].assert_gap("good", at_most=0.05)
