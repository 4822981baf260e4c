"""Calls, messages and selections."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from network_support import Quadratic, pair
from numpy.testing import assert_allclose, assert_array_equal

import pytest_heurbench as hb
from pytest_heurbench.network.counters import Counters

X = np.zeros(2)
STATES = np.zeros((2, 2))


def five_samples(kind=hb.LeastSquares):
    return kind(np.arange(10).reshape(5, 2) / 10, [0, 1, 0, 1, 1])


def test_calls_weigh_their_samples_from_the_set_up_on_and_measuring_adds_none(lab):
    def body(network, run):
        costs = []
        nosy = hb.Metric("nosy", lambda snapshot: costs[0].function(snapshot.mean))
        names = ["regret", "gradient_norm", "loss", "function_calls", "gradient_calls"]
        costs += network.attach(
            [five_samples(), Quadratic(0, 0)], X, metrics=[*names, "hessian_calls", nosy]
        )
        costs[0].gradient(X)
        network.snapshot(0, STATES)
        costs[0].gradient(X, [0, 3])
        costs[0].gradient(X, batch=np.arange(5) < 3)
        costs[0].hessian(X, slice(1, None))
        costs[1].gradient(X)
        costs[1].function(X)
        network.snapshot(1, STATES)
        network.snapshot(2, STATES)

    lab.run(body)
    assert lab.values("gradient_calls").tolist() == [[5, 0], [10, 1], [10, 1]]
    assert lab.values("function_calls").tolist() == [[0, 0], [0, 1], [0, 1]]
    assert lab.values("hessian_calls")[-1].tolist() == [4, 0]
    assert lab.series("regret").gradient_calls.tolist() == [[5, 11, 11]]


def test_gradients_inside_a_proximal_solve_count(lab):
    class Iterative(Quadratic):
        n_samples = 10

        def proximal(self, x, penalty):
            return sum(self.gradient(x) for _ in range(3))

    shared = Iterative(0, 0)

    def body(network, run):
        costs = network.attach([shared, shared, five_samples(), five_samples(hb.Logistic)])
        for cost in costs[1:]:
            cost.proximal(X, 1.0)
        network.snapshot(0, np.zeros((4, 2)))

    lab.run(body)
    assert lab.values("proximal_calls").tolist() == [[0, 10, 5, 5]]
    *exact, newton = lab.values("gradient_calls")[0]
    assert exact == [0, 30, 0]
    assert newton >= 10
    assert newton % 5 == 0
    assert "gradient" not in vars(shared)


def test_a_users_mini_batches_are_weighed_and_cannot_mix_with_unweighed_calls(lab):
    class Sampled(Quadratic):
        def gradient(self, x, indices=None):
            return x

    def body(network, run):
        (cost,) = network.attach([Sampled(0, 0)])
        cost.gradient(X, [1, 2, 3])
        cost.gradient(X, indices=(np.ones((4, 2)), np.ones(4)))
        cost.gradient(X, [True, False, True])
        with pytest.raises(hb.InputError, match="Cannot count the samples in the batch 32"):
            cost.gradient(X, 32)
        network.snapshot(0, [X])
        cost.gradient(X)

    record = lab.attempt(body)
    assert record.metric("gradient_calls") == 9
    assert "n_samples" in record.message


def test_a_counted_cost_stands_in_for_the_cost_also_when_copied(lab):
    bare = pair()

    def body(network, run):
        costs = network.attach(bare)
        costs[0].step = 0.5
        assert (bare[0].step, costs[1].centre[0], hasattr(costs[0], "hessian")) == (0.5, 2, False)
        copy.deepcopy(costs)[1].gradient(X)
        network.snapshot(0, STATES)

    lab.run(body)
    assert lab.values("gradient_calls").tolist() == [[0, 1]]


def test_messages_by_hand_with_the_server_last(lab):
    def body(network, run):
        network.attach(2)
        network.snapshot(0, STATES)
        network.message(hb.SERVER, {0, 1}, dropped=[False, True])
        network.message(np.array([0, 0]), hb.SERVER, size=0.125)
        network.message([], [])
        network.count("sent_messages", [0, 0, 10])
        network.count("x_updates", 1)
        network.snapshot(1, STATES)

    assert lab.run(body).metric("sent_messages") == 12.25 / 3
    assert lab.values("sent_messages").tolist() == [[0, 0, 0], [0.25, 0, 12]]
    assert lab.values("received_messages")[-1].tolist() == [1, 0, 0.25]
    assert lab.values("sent_messages_dropped")[-1].tolist() == [0, 0, 1]
    assert lab.values("x_updates")[-1].tolist() == [1, 1]


nodes = st.sampled_from([0, 1, 2, hb.SERVER])


@given(st.lists(st.tuples(nodes, nodes, st.floats(0, 5), st.booleans()), min_size=1))
def test_arrays_count_as_single_messages_do_and_none_goes_missing(messages):
    singly, together = Counters(3), Counters(3)
    for sender, receiver, size, dropped in messages:
        singly.messages_alike(singly.few_pairs(sender, receiver), size, dropped)
    together.messages(*zip(*messages, strict=True))
    assert_allclose(singly.totals, together.totals)
    assert singly.has_server == together.has_server
    total = {name: values.sum() for name, values in singly.by_name(singly.totals).items()}
    assert total["sent_messages"] == pytest.approx(sum(size for _, _, size, _ in messages))
    assert total["sent_messages"] == pytest.approx(
        total["received_messages"] + total["sent_messages_dropped"]
    )


def test_the_selected_fraction_is_over_the_rounds_so_far(lab):
    def body(network, run):
        network.attach(4)
        network.snapshot(0, np.eye(4), server=np.ones(4))
        for round_, clients in enumerate([[0, 1], np.array([True, False, False, False]), []], 1):
            network.select(clients)
            network.snapshot(round_, {})

    lab.run(body)
    assert_array_equal(
        lab.values("fraction_selected_clients")[:, 0], [np.nan, 2 / 4, 3 / 8, 3 / 12]
    )


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda n: n.message(0, 2), "receiver 2 is an unknown agent"),
        (lambda n: n.message(-1, 0), "sender -1 is an unknown agent"),
        (lambda n: n.message(0, [1, -1]), "receiver -1 is an unknown agent"),
        (lambda n: n.message([0, 1], [1, 2]), "receiver 2 is an unknown agent"),
        (lambda n: n.message(0, [True, False]), "receiver True is an unknown agent"),
        (lambda n: n.message(0.5, 1), "sender 0.5 is an unknown agent"),
        (lambda n: n.message(0, 1, size=-1), "size"),
        (lambda n: n.message([0], 1, size=np.nan), "size"),
        (lambda n: n.message(0, 1, dropped=0.1), "True or False"),
        (lambda n: n.message([0, 1], [0, 1, 0]), "(2,), (3,)"),
        (lambda n: n.select([5]), "client 5 is an unknown agent"),
        (lambda n: n.select([hb.SERVER]), "no client"),
        (lambda n: n.count("x_update", [1, 1]), "Did you mean 'x_updates'"),
        (lambda n: n.count("x_updates", [1, 1, 1]), "shape (3,)"),
    ],
)
def test_a_refused_call_is_named_and_counts_nothing(lab, mistake, message):
    def body(network, run):
        network.attach(2)
        with pytest.raises(hb.InputError) as refusal:
            mistake(network)
        assert message in str(refusal.value)
        network.snapshot(0, STATES)

    assert set(lab.run(body).metrics.values()) == {0}
