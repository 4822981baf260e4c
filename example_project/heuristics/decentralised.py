"""Agents on a graph minimise the mean of their costs, talking only to their neighbours."""

import numpy as np

STEP = 0.1


def ring(agents):
    """Return the links of a ring, as pairs of agents."""
    return np.array([(agent, (agent + 1) % agents) for agent in range(agents)])


def random_graph(agents, rng, density=0.3):
    """Return random links, on top of a random tree that keeps the graph connected."""
    links = {(int(rng.random() * agent), agent) for agent in range(1, agents)}
    links |= {(a, b) for b in range(agents) for a in range(b) if rng.random() < density}
    return np.array(sorted(links))


def mixing_matrix(links, working, agents):
    """Return Metropolis weights. An agent keeps the weight of a link that is down for itself."""
    degrees = np.bincount(links.ravel(), minlength=agents)
    a, b = links[working].T
    weights = np.zeros((agents, agents))
    weights[a, b] = weights[b, a] = 1 / (1 + np.maximum(degrees[a], degrees[b]))
    return weights + np.diag(1 - weights.sum(axis=1))


# Each algorithm yields the agents' states after each step. `mix(*arrays)` is one exchange with
# the neighbours, and returns the arrays averaged.


def gradient_descent(costs, x, mix):
    """With a constant step it stalls near the optimum, as the agents' gradients disagree."""
    while True:
        (mixed,) = mix(x)
        x = mixed - STEP * _gradients(costs, x)
        yield x


def gradient_tracking(costs, x, mix):
    """Each agent follows an estimate of the mean gradient, at the price of a second message."""
    tracker = gradients = _gradients(costs, x)
    while True:
        mixed, mixed_tracker = mix(x, tracker)
        x = mixed - STEP * tracker
        previous, gradients = gradients, _gradients(costs, x)
        tracker = mixed_tracker + gradients - previous
        yield x


def _gradients(costs, x):
    return np.array([cost.gradient(own) for cost, own in zip(costs, x, strict=True)])
