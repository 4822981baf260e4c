"""Federated averaging: clients train on their own data, and a server averages their models."""

import numpy as np

STEP, LOCAL_STEPS, BATCH = 0.3, 3, 8


def everyone(clients, rng):
    return np.arange(clients)


def a_quarter(clients, rng):
    return np.argsort(rng.random(clients))[: max(clients // 4, 1)]


def train(cost, model, rng):
    """Return the model after a few steps of stochastic gradient descent."""
    for batch in (rng.random((LOCAL_STEPS, BATCH)) * cost.n_samples).astype(int):
        model = model - STEP * cost.gradient(model, batch)
    return model


def average(models, samples):
    """Return the mean of the models, weighted by the samples behind each."""
    return np.average(models, axis=0, weights=samples)
