"""Models and costs in PyTorch, checked against that library's own results."""

import pytest
from numpy.testing import assert_allclose

import pytest_heurbench as hb

torch = pytest.importorskip("torch")
nn, cross_entropy = torch.nn, torch.nn.functional.cross_entropy

X = torch.linspace(-1, 1, 24).reshape(8, 3).sin()
Y = torch.tensor([0, 1, 2, 0, 1, 2, 0, 1])


def models(count):
    torch.manual_seed(0)
    return [nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3)).eval() for _ in range(count)]


class Client:
    """Loads the weights into the model that it also trains."""

    def __init__(self, model):
        self.model = model

    def function(self, weights):
        self.model.load_state_dict(weights)
        return cross_entropy(self.model(X), Y)

    def predict(self, weights, features):
        self.model.load_state_dict(weights)
        return self.model(features).argmax(1)


def test_measuring_leaves_the_models_in_training_as_they_were(lab):
    first, second, server = models(3)
    losses = [cross_entropy(model(X), Y).item() for model in (first, second)]

    def body(network, run):
        network.attach([Client(first), Client(second)], test_data=(X, Y))
        network.snapshot(0, [first.state_dict(), second.state_dict()], server.state_dict())
        network.snapshot(1, {1: second.state_dict()})
        network.snapshot(2, {0: first.state_dict()})

    record = lab.run(body)
    assert_allclose(lab.values("loss"), [losses] * 3)
    assert cross_entropy(first(X), Y).item() == losses[0]
    assert record.metric("server_accuracy") == (server(X).argmax(1) == Y).float().mean()


def test_a_cost_of_modules_gets_a_module_and_step_counts_are_no_distance(lab):
    class Cost:
        def function(self, model):
            return cross_entropy(model(X), Y)

    (first,), (twin,) = models(1), models(1)
    twin[1].num_batches_tracked += 1000

    def body(network, run):
        network.attach([Cost(), Cost()])
        network.snapshot(0, [first, twin])

    record = lab.run(body)
    assert record.metric("consensus_error") == 0
    assert record.metric("loss") == pytest.approx(cross_entropy(first(X), Y).item())


def test_parameters_indices_and_masks_may_be_tensors(lab):
    class Cost:
        n_samples = 8

        def gradient(self, layers, batch=slice(None)):
            loss = cross_entropy(X[batch] @ layers[0].T + layers[1], Y[batch])
            return torch.autograd.grad(loss, layers)

    model = nn.Linear(3, 3)

    def body(network, run):
        (cost,) = network.attach([Cost()])
        for client in torch.arange(1):
            network.message(client, hb.SERVER, size=torch.tensor(0.25))
            cost.gradient(list(model.parameters()), Y == 2)
            network.snapshot(0, {client: model.parameters()})

    record = lab.run(body)
    slope = torch.cat([part.ravel() for part in Cost().gradient(list(model.parameters()))])
    assert record.metric("gradient_norm") == pytest.approx(slope.norm().item())
    assert record.metric("gradient_calls") == 2
    assert lab.values("sent_messages").tolist() == [[0.25, 0]]
