"""What ``snapshot`` takes, and what the state metrics make of it."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from network_support import Lab, Quadratic, pair
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

import pytest_heurbench as hb
from pytest_heurbench.network import history

NAN = np.nan


def ready_pair():
    return [hb.Logistic([[1, 0], [0, 1]], [1, 0]), hb.Logistic([[1, 1]], [1])]


def test_states_are_copied(lab):
    def body(network, run):
        network.attach(pair(), x_optimal=[1, 0])
        states = np.array([[0.0, 0.0], [8.0, 8.0]])
        network.snapshot(0, states)
        states[:] = [1, 0]
        network.snapshot(5, states)
        states[:] = 99

    assert lab.run(body).network.iteration == 5
    assert lab.values("x_error").tolist() == [[5], [0]]
    assert lab.values("regret").tolist() == [[12.5], [0]]
    assert lab.values("loss").tolist() == [[0, 50], [0.5, 0.5]]


class Tensor:
    """Behaves as a torch tensor that tracks gradients."""

    dtype = "torch.float32"

    def __init__(self, values, attached=True):
        self.values, self.requires_grad = values, attached
        self.shape = np.shape(values)

    def new_empty(self, size, requires_grad):
        return Tensor([], requires_grad)

    def new_tensor(self, values, requires_grad):
        return Tensor(values, requires_grad)

    def clone(self):
        return self

    def equal(self, other):
        return self.values == other.values

    def detach(self):
        return Tensor(self.values, attached=False)

    def cpu(self):
        return self

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad:
            raise RuntimeError("detach first")
        return np.array(self.values)


@pytest.mark.parametrize(
    "model",
    [
        lambda a, b: [a, 0, 0, b],
        lambda a, b: np.array([[a, 0], [0, b]], dtype=np.float32),
        lambda a, b: [np.array([[a, 0, 0]]), np.array([b])],
        lambda a, b: [(np.array([a, 0]), 0.0), (np.array([b]),)],
        lambda a, b: {"w": [a, 0, 0], "b": b} if a else {"b": b, "w": [a, 0, 0]},
        lambda a, b: (Tensor(layer) for layer in ([a, 0], [0, b])),
    ],
)
def test_a_state_is_anything_that_converts_to_arrays(lab, model):
    def body(network, run):
        network.attach([Quadratic(0, 0, 0, 0)] * 2, x_optimal=model(3, 0))
        for iteration in (0, 1):
            network.snapshot(iteration, [model(6, 8), model(0, 0)], server=model(0, 8))

    record = lab.run(body)
    assert (record.metric("x_error"), record.metric("gradient_norm")) == (4, 5)
    assert lab.values("client_drift_from_server").tolist() == [[6, 8]] * 2


def test_states_may_be_a_sparse_matrix(lab):
    def body(network, run):
        network.attach(2, x_optimal=[0, 0])
        network.snapshot(0, csr_matrix([[6, 0], [0, 8]]))

    assert lab.run(body).metric("x_error") == 5


def test_a_snapshot_past_the_time_limit_ends_the_run_and_keeps_its_result(lab):
    def body(network, run):
        network.attach(pair(), x_optimal=[1, 0], objective="x_error")
        network.snapshot(0, [[4, 4], [4, 4]])
        pytest.fail("the run went on")

    record = lab.run(body, time_limit=1e-9)
    assert (record.status, record.objective) == ("ok", 5)


def test_a_client_is_predicted_again_only_when_its_state_changes(lab):
    seen = []

    class Sign:
        def predict(self, x, features):
            seen.append(x[0])
            return [int(x[0] > 0)]

    def body(network, run):
        network.attach([Sign(), Sign()], test_data=([0], [1]))
        for iteration, first in enumerate([-1, 3, 3]):
            network.snapshot(iteration, [[first], [2]], server=[-5])

    lab.run(body)
    assert lab.values("accuracy").tolist() == [[0, 1], [1, 1], [1, 1]]
    assert sorted(seen) == [-5, -1, 2, 3]


def test_a_cost_of_layers_gets_layers(lab):
    class Layered:
        def function(self, model):
            weights, bias = model
            return np.trace(weights) + bias[0]

        def gradient(self, model):
            return [np.eye(2), np.array([np.sqrt(2)])]

    def body(network, run):
        network.attach([Layered()])
        network.snapshot(0, [[np.array([[1, 2], [3, 4]]), np.array([10])]])

    record = lab.run(body)
    assert (record.metric("loss"), record.metric("gradient_norm")) == (15, pytest.approx(2))


def test_a_cost_that_changes_its_argument_harms_nothing(lab):
    class InPlace(Quadratic):
        def gradient(self, x):
            x -= self.centre
            return x

    def body(network, run):
        network.attach([InPlace(0, 0), InPlace(2, 0), InPlace(4, 0)], x_optimal=[2, 0])
        network.snapshot(0, [[2, 3]] * 3)

    record = lab.run(body)
    assert (record.metric("gradient_norm"), record.metric("x_error")) == (3, 3)


updates = st.tuples(st.integers(0, 2), st.sets(st.integers(0, 3)), st.integers(0, 99))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(updates, max_size=12), st.integers(1, 4))
def test_each_node_has_its_latest_state_whatever_the_buffer(tmp_path, monkeypatch, steps, rows):
    monkeypatch.setattr(history, "_MOST_BUFFERED", rows)
    latest, expected = np.array([[0.0, 0], [0, 0], [0, 0], [NAN, NAN]]), {}

    def body(network, run):
        network.attach([Quadratic(0, 0)] * 3)
        iteration = 0
        for advance, nodes, seed in [(0, {0, 1, 2}, 0), *steps, (1, {3}, 0)]:
            iteration += advance
            latest[list(nodes)] = np.random.default_rng(seed).normal(size=(len(nodes), 2))
            states = [latest[agent] if agent in nodes else None for agent in range(3)]
            network.snapshot(iteration, states, latest[3] if 3 in nodes else None)
            expected[iteration] = latest.copy()

    lab = Lab(tmp_path)
    assert lab.run(body).status == "ok"
    agents, server = np.split(np.array(list(expected.values())), [3], axis=1)
    assert lab.series("loss").iterations.tolist() == list(expected)
    assert_allclose(lab.values("loss"), (agents**2).sum(axis=2) / 2)
    assert_allclose(lab.values("client_drift_from_server"), np.linalg.norm(agents - server, axis=2))


def test_agents_may_report_one_by_one(lab):
    def body(network, run):
        network.attach(pair())
        for agent in (0, 1):
            network.snapshot(0, {agent: [2 * agent, 0]})

    lab.run(body)
    assert lab.values("consensus_error").tolist() == [[1, 1]]


def test_snapshots_are_off_the_timer(lab):
    def body(network, run):
        def probe(snapshot):
            return run.state.clock.running

        network.attach(2, metrics=[hb.Metric("timed", probe)])
        for iteration in range(3):
            network.snapshot(iteration, np.eye(2))

    record = lab.run(body)
    assert lab.values("timed").tolist() == [[0]] * 3
    times = lab.series("timed").time[0].tolist()
    assert times == sorted(times)
    assert 0 < times[-1] <= record.wall_time


def test_time_before_the_first_timer_is_preparation(lab):
    def body(network, run):
        network.attach(2)
        network.snapshot(0, np.eye(2))
        with run.timer():
            pass
        network.snapshot(1, np.eye(2))

    record = lab.run(body)
    assert lab.series("consensus_error").time.tolist() == [[0, record.wall_time]]


def test_memory_does_not_grow_with_the_snapshots(lab):
    states = np.ones((10, 30_000))

    def body(network, run):
        network.attach(10, keep_states=lab.folder / "states")
        tracemalloc.start()
        for iteration in range(12):
            network.snapshot(iteration, states)
        run.record(peak=tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    assert lab.run(body).metric("peak") < 4 * states.nbytes


def test_raw_states_are_kept_only_on_request_and_never_replaced(lab):
    def body(network, run, folder=lab.folder / "states"):
        network.attach(2, keep_states=folder)
        network.snapshot(0, np.eye(2), server=[1, 2])
        network.snapshot(3, {1: [5, run.repeat]})

    lab.run(body, instance="../a b")
    lab.run(body, instance="../a b")
    lab.run(lambda network, run: body(network, run, None), instance="../a b")
    first, second, third = lab.series("consensus_error").state_files
    assert third is None
    assert set((lab.folder / "states").iterdir()) == {first, second}
    with np.load(second) as kept:
        assert kept["states_3"].tolist() == [[1, 0], [5, 1]]
        assert kept["server_0"].tolist() == [1, 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bad", [NAN, np.inf])
@pytest.mark.parametrize("subclass", [False, True])
def test_a_state_that_is_not_finite_has_no_score(lab, bad, subclass):
    class Own(hb.Logistic):
        def _point(self, x):
            assert np.isfinite(x).all()
            return x

    costs = [Own(c.features, c.targets) for c in ready_pair()] if subclass else ready_pair()

    def body(network, run):
        network.attach(costs, [0, 0], ([[1, 1], [-1, -1]], [1, 0]), objective="accuracy")
        network.snapshot(0, np.ones((2, 2)), server=[1, 1])
        network.snapshot(4, {1: [bad, 1]})
        network.snapshot(5, {}, server=[bad, 1])

    record = lab.run(body)
    assert (record.status, record.objective, record.network.diverged) == ("infeasible", None, True)
    assert "agent 1 is not finite at iteration 4" in record.message
    for metric in ("accuracy", "precision", "recall"):
        assert_array_equal(lab.values(metric), [[1, 1], [1, NAN], [1, NAN]])
    for metric in ("regret", "gradient_norm", "x_error", "consensus_error"):
        assert np.isnan(lab.values(metric)).all(axis=1).tolist() == [False, True, True]
    assert np.isnan(lab.values("loss")[1]).tolist() == [False, True]
    assert_array_equal(lab.values("server_accuracy"), [[1], [1], [NAN]])
    assert_array_equal(lab.values("client_drift_from_server"), [[0, 0], [0, NAN], [NAN, NAN]])


@pytest.mark.parametrize(
    ("states", "server", "message"),
    [
        ([1, NAN, 1], 1, None),
        ([1, 1, 1], NAN, "the server is not finite at iteration 0"),
        ([NAN, 1, NAN, NAN], 1, "agent 0 is not finite at iteration 2"),
        ([1, 1e200], 1, "consensus_error is infinite at iteration 1"),
    ],
)
def test_a_run_has_diverged_if_it_ends_that_way(lab, states, server, message):
    def body(network, run):
        network.attach(2)
        for iteration, state in enumerate(states):
            network.snapshot(iteration, [state, 0], server)

    record = lab.run(body)
    assert record.status == ("infeasible" if message else "ok")
    assert record.message is None or message in record.message


class Failing(Quadratic):
    def function(self, x):
        if x[0] == 7:
            raise ZeroDivisionError("no luck")
        return super().function(x)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda n: n.snapshot(4, np.zeros((3, 2))), "shape (3, 2), but there are 2 agents"),
        (lambda n: n.snapshot(4, np.zeros((2, 3))), "(2,) for the state of agent 0 at iteration 4"),
        (lambda n: n.snapshot(3, [[9, 9], [1, 2, 3]]), "agent 1 at iteration 3"),
        (lambda n: n.snapshot(4, np.eye(2), server=[1]), "the server's state"),
        (lambda n: n.snapshot(4, np.eye(2) * 1j), "real numbers"),
        (lambda n: n.snapshot(2, np.eye(2)), "goes backwards, from 3 to 2"),
        (lambda n: n.snapshot(4.5, np.eye(2)), "not 4.5"),
        (lambda n: n.snapshot(4, {2: [0, 0]}), "2 is an unknown agent"),
        (lambda n: n.snapshot(4, {hb.SERVER: [0, 0]}), "server="),
        (
            lambda n: n.snapshot(4, [[0, 0], [7, 0]]),
            "'loss' at iteration 4: function() of the cost of agent 1 raised ZeroDivisionError",
        ),
        (lambda n: n.snapshot(4, {1: [7, 0]}), "no luck"),
        (lambda n: n.attach(pair()), "twice"),
        (lambda n: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_mistake_is_named_and_what_came_before_is_kept(lab, mistake, message):
    def body(network, run):
        network.attach([Quadratic(0, 0), Failing(2, 0)], x_optimal=[1, 0])
        network.snapshot(0, [[1, 2], [1, 2]])
        network.snapshot(3, [[1, 1], [1, 1]])
        mistake(network)

    record = lab.attempt(body)
    assert record.status == "error"
    assert message in record.message
    assert (record.network.iteration, record.metric("x_error")) == (3, 1)
    assert lab.values("x_error").tolist() == [[2], [1]]
    assert lab.values("regret").tolist() == [[2], [0.5]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda n: n.snapshot(0, np.eye(2)), "network.attach(costs) first"),
        (lambda n: n.attach([]), "one cost for each agent"),
        (lambda n: n.attach([len]), "function(x) and gradient(x)"),
        (lambda n: (n.attach(2), n.snapshot(0, {0: [1]})), "lacks the states of the agents 1"),
        (lambda n: (n.attach(2, [1]), n.snapshot(0, np.eye(2))), "for x_optimal"),
        (lambda n: (n.attach(ready_pair()), n.snapshot(0, np.ones((2, 3)))), "2 features"),
        (lambda n: n.attach(ready_pair(), test_data=([[1, 1]], [1, 0])), "shape (2, 2)"),
        (lambda n: n.attach(ready_pair(), test_data=([[1, 1]], [-1])), "0 and 1"),
        (lambda n: n.attach(2, test_data=np.eye(3)), "(features, targets)"),
        (lambda n: n.attach(2, keep_states=True), "Give keep_states a folder"),
    ],
)
def test_a_mistake_in_setting_up_is_named(lab, mistake, message):
    record = lab.attempt(lambda network, run: mistake(network))
    assert isinstance(lab.error, hb.InputError)
    assert message in record.message
