"""Choosing metrics, users' own, scores, and the objective."""

import numpy as np
import pytest
from network_support import pair

import pytest_heurbench as hb


class Oracle:
    """Predicts its state."""

    def predict(self, x, features):
        return x


def score(lab, predicted, targets, **options):
    def body(network, run):
        network.attach([Oracle()], test_data=(None, targets), **options)
        network.snapshot(0, [predicted])

    return lab.run(body)


@pytest.mark.parametrize(
    ("predicted", "targets", "average", "precision", "recall"),
    [
        ([1, 1, 1, 0], [1, 0, 0, 0], None, 1 / 3, 1),
        ([1, 1, 1, -1], [1.0, -1.0, -1.0, -1.0], None, 1 / 3, 1),
        ([1, 1, 1, 0], [1, 0, 0, 0], "macro", 2 / 3, 2 / 3),
        ([1, 1, 1, 0], [1, 0, 0, 0], "micro", 1 / 2, 1 / 2),
        ([0, 0], [0, 0], None, 0, 0),
        # The example in scikit-learn's documentation of precision_score and recall_score.
        ([0, 2, 1, 0, 0, 1], [0, 1, 2, 0, 1, 2], None, 2 / 9, 1 / 3),
        ([0, 1, 7], [0, 1, 1], "macro", 2 / 3, 1 / 2),
    ],
)
def test_precision_and_recall(lab, predicted, targets, average, precision, recall):
    record = score(lab, predicted, targets, average=average)
    assert record.metric("precision") == pytest.approx(precision)
    assert record.metric("recall") == pytest.approx(recall)


@pytest.mark.parametrize("average", ["binary", "weighted"])
def test_an_average_that_does_not_apply_is_refused(lab, average):
    with pytest.raises(hb.InputError, match="macro"):
        score(lab, [0, 1, 2], [0, 1, 2], average=average)


def test_predictions_of_the_wrong_shape_are_refused(lab):
    with pytest.raises(hb.InputError, match=r"each of the 3 test samples.*\(2,\)"):
        score(lab, [0, 1], [0, 1, 2])


def test_real_predictions_have_an_error_and_no_accuracy(lab):
    record = score(lab, [0.5, 1], [0, 1])
    assert (record.metric("mse"), record.metric("accuracy")) == (0.125, None)
    assert "integer labels" in record.network.unavailable["accuracy"]


def test_every_metric_has_a_value_or_a_reason(lab):
    def body(network, run):
        network.attach(pair())
        network.snapshot(0, np.eye(2))

    record = lab.run(body)
    reasons = record.network.unavailable
    assert (len(record.metrics), len(reasons), len(record.metrics | reasons)) == (11, 10, 21)
    assert "x_optimal" in reasons["regret"]
    with pytest.raises(hb.InputError, match=r"'accuracy' is unavailable.*test_data"):
        lab.series("accuracy")
    with pytest.raises(hb.InputError, match="Did you mean 'loss'"):
        lab.series("los")


def test_without_a_snapshot_nothing_is_measured(lab):
    record = lab.run(lambda network, run: network.attach(pair()))
    assert record.metrics is None
    assert "no snapshot" in record.network.unavailable["sent_messages"]


def test_an_own_metric_sees_the_loop_as_it_is_at_the_snapshot(lab):
    def body(network, run):
        tracker = np.zeros(2)
        own = [
            hb.Metric("tracker", lambda s: tracker),
            hb.Metric("first", lambda s: s.iteration + s.states[1, 0] + s.counters["x_updates"][0]),
            hb.Metric("far", lambda s: s.server[0], needs="server"),
        ]
        network.attach(pair(), metrics=own)
        for iteration in (0, 10):
            tracker += [1, 2]
            network.count("x_updates", 100)
            network.snapshot(iteration, [[0, 0], [5, 0]])

    record = lab.run(body)
    assert lab.values("tracker").tolist() == [[1, 2], [2, 4]]
    assert record.metrics == {"tracker": 3, "first": 215}
    assert list(record.network.unavailable) == ["far"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": ["regert"]}, "no network metric 'regert'. Did you mean 'regret'"),
        ({"metrics": ["loss", hb.Metric("loss", len)]}, "Two network metrics are named 'loss'"),
        (
            {"metrics": [hb.Metric("m", lambda s: {}["k"])]},
            "'m' at iteration 0: it raised KeyError",
        ),
        ({"metrics": [hb.Metric("m", lambda s: s.states)]}, r"shape \(2, 2\)"),
        ({"metrics": [hb.Metric("m", lambda s: None)]}, "NoneType"),
        ({"metrics": [hb.Metric("m", lambda s: s.states.fill(0))]}, "read-only"),
        ({"objective": "regret"}, "'regret' is unavailable.*x_optimal"),
        ({"objective": "client_drift_from_server"}, "unavailable.*server"),
        ({"objective": "fraction_selected_clients"}, "neither"),
    ],
)
def test_a_bad_choice_is_named(lab, options, message):
    def body(network, run):
        network.attach(pair(), **options)
        network.snapshot(0, np.eye(2))

    with pytest.raises(hb.InputError, match=message):
        lab.run(body)


@pytest.mark.parametrize(
    "options", [{"name": "gap"}, {"better": "up"}, {"format": "%.2f"}, {"needs": ["gpu"]}]
)
def test_a_bad_metric_is_refused_when_it_is_made(options):
    with pytest.raises(hb.InputError, match=next(iter(options))[:4]):
        hb.Metric(**{"name": "m", "compute": len, **options})


def test_the_objective_brings_its_sense(lab):
    record = score(lab, [1, 1, 1, 0], [1, 1, 0, 0], metrics=["mse"], objective="accuracy")
    assert (record.objective, record.sense, record.network.objective) == (0.75, "max", "accuracy")


def test_a_second_objective_is_refused(lab):
    def body(network, run):
        network.attach(pair(), objective="loss")
        network.snapshot(0, np.eye(2))
        run.record(objective=3)

    with pytest.raises(hb.InputError, match="two objectives"):
        lab.run(body)


def test_a_feature_or_a_recorded_number_keeps_its_name(lab):
    def body(network, run):
        network.attach(pair(), metrics=["loss", "consensus_error"])
        network.snapshot(0, np.zeros((2, 2)))
        run.record(consensus_error=7)

    record = lab.run(body, instance=hb.Instance("lossy", loss=0.1))
    assert record.metrics == {"consensus_error": 7, "network_consensus_error": 0, "network_loss": 1}
