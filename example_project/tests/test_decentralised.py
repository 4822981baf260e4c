"""Gradient descent against gradient tracking, on graphs that lose one message in five."""

import itertools

import numpy as np
import pytest
from heuristics import decentralised

import pytest_heurbench as hb

AGENTS, DIMENSION, SAMPLES, STEPS, LOST = 10, 5, 12, 120, 0.2


def regression(name, links):
    """Each agent's data follows a model of its own, so no agent can find the optimum alone."""
    rng = np.random.default_rng(1)
    features = rng.uniform(-1.5, 1.5, (AGENTS, SAMPLES, DIMENSION))
    models = 1 + rng.uniform(-1, 1, (AGENTS, 1, DIMENSION))
    data = {"links": links, "features": features, "targets": (features * models).sum(axis=2)}
    return hb.Instance(name, data, optimum=0)  # of the objective, which is an error


GRAPHS = [
    regression("ring", decentralised.ring(AGENTS)),
    regression("random", decentralised.random_graph(AGENTS, np.random.default_rng(2))),
]


# Unit tests


def test_mixing_keeps_the_mean_when_a_link_is_down():
    weights = decentralised.mixing_matrix(decentralised.ring(3), [True, True, False], 3)
    assert weights * 3 == pytest.approx(np.array([[2, 1, 0], [1, 1, 1], [0, 1, 2]]))


# The experiment


@pytest.mark.heuristic(
    instances=GRAPHS,
    algorithms=[decentralised.gradient_descent, decentralised.gradient_tracking],
    tolerance=1e-9,  # linear algebra rounds differently from CPU to CPU
)
def test_decentralised(algorithm, instance, network, run):
    links = instance.data["links"]
    costs = list(map(hb.LeastSquares, instance.data["features"], instance.data["targets"]))
    costs = network.attach(costs, x_optimal=hb.LeastSquares.optimum(costs), objective="x_error")

    def mix(*arrays):
        down = run.rng.random((len(links), 1)) < LOST  # a link fails in both directions at once
        network.message(links, links[:, ::-1], size=len(arrays), dropped=down)
        weights = decentralised.mixing_matrix(links, ~down[:, 0], AGENTS)
        return [weights @ array for array in arrays]

    start = run.rng.uniform(-1, 1, (AGENTS, DIMENSION))
    network.snapshot(0, start)
    for step, states in enumerate(itertools.islice(algorithm(costs, start, mix), STEPS), 1):
        network.count("x_updates", 1)
        network.snapshot(step, states)


# Gates


def test_tracking_reaches_the_optimum_where_descent_stalls(experiment):
    experiment.assert_metric("gradient_tracking", "consensus_error", at_most=0.01, of="max")
    experiment.assert_metric("gradient_descent", "consensus_error", at_least=0.03)
    experiment.assert_dominates("gradient_tracking", "gradient_descent")
