"""FedAvg with all clients in each round, against a random quarter of them."""

import numpy as np
import pytest
from heuristics import federated

import pytest_heurbench as hb

CLIENTS, DIMENSION, ROUNDS = 12, 6, 30


def classification(rng):
    """Each client sees its own corner of the feature space; the test data covers all of it."""
    truth = rng.uniform(-3, 3, DIMENSION)

    def samples(count, centre):
        features = centre + rng.uniform(-1.5, 1.5, (count, DIMENSION))
        return features, (features @ truth + rng.uniform(-2, 2, count) > 0).astype(int)

    centres = rng.uniform(-1, 1, (CLIENTS, DIMENSION))
    clients = [samples(20 + 5 * number, centre) for number, centre in enumerate(centres)]
    return {"clients": clients, "test": samples(400, 0)}


# Unit tests


def test_a_client_with_more_samples_weighs_more():
    assert federated.average([[0.0], [4.0]], samples=[1, 3]).tolist() == [3]


# The experiment

WORST_CLIENT = hb.Metric(
    "worst_client_loss",
    lambda snapshot: max(cost.function(snapshot.server) for cost in snapshot.costs),
    needs=["server", "function"],
)
METRICS = [
    "server_accuracy", "client_drift_from_server", "fraction_selected_clients", "sent_messages",
    "gradient_calls", WORST_CLIENT,
]  # fmt: skip


@pytest.mark.heuristic(
    instances=[hb.Instance("skewed", classification(np.random.default_rng(3)), ub=1)],
    algorithms={"fedavg_all": federated.everyone, "fedavg_quarter": federated.a_quarter},
    sense="max",
)
def test_federated(algorithm, instance, network, run):
    costs = network.attach(
        [hb.Logistic(*data) for data in instance.data["clients"]],
        test_data=instance.data["test"],
        metrics=METRICS,
        objective="server_accuracy",
    )
    server, models = np.zeros(DIMENSION), np.zeros((CLIENTS, DIMENSION))
    network.snapshot(0, models, server)
    for round_ in range(1, ROUNDS + 1):
        chosen = algorithm(CLIENTS, run.rng)
        network.select(chosen)
        network.message(hb.SERVER, chosen)
        models[chosen] = [federated.train(costs[client], server, run.rng) for client in chosen]
        network.message(chosen, hb.SERVER)
        server = federated.average(models[chosen], [costs[client].n_samples for client in chosen])
        network.snapshot(round_, models, server)


# Gates


def test_a_quarter_of_the_messages_is_enough(experiment):
    experiment.assert_metric("fedavg_quarter", "server_accuracy", at_least=0.85)
    experiment.assert_metric("fedavg_quarter", "worst_client_loss", at_most=0.5)
    experiment.assert_metric("fedavg_quarter", "sent_messages", at_most=15)
