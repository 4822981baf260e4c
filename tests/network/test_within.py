"""Runs compared at the same budget of messages."""

import pytest

import pytest_heurbench as hb

HEIGHT = hb.Metric("height", lambda s: s.states[:, 0])
COUNTED = ["sent_messages", "sent_messages_dropped", "x_updates"]


def descent(size, step, crash=False):
    """Start at height 100. Each of 20 rounds sends a message and descends by a step."""

    def body(network, run):
        network.attach(2, metrics=[HEIGHT, *COUNTED], objective=HEIGHT)
        for round_ in range(21):
            network.snapshot(round_, [[100 - step * round_]] * 2)
            network.message(0, 1, size=size)
        run.record(at_the_end=1)
        assert not crash

    return body


@pytest.fixture
def both(lab):
    lab.run(descent(size=1, step=4), "whole")
    lab.run(descent(size=0.1, step=1), "sparse")
    return hb.Experiment(lab.table)


def test_the_budget_decides_who_wins(both):
    early = both.within(messages=1.2)
    assert {row["algorithm"]: row["objective"] for row in early.rows()} == {
        "sparse": 88, "whole": 96,
    }  # fmt: skip
    early.assert_dominates("sparse", "whole", kind="strict")
    both.assert_dominates("whole", "sparse", kind="strict")
    with pytest.raises(hb.GateFailed, match="96"):
        early.assert_metric("whole", "height", at_most=90)


def test_series_and_tables_end_at_the_first_limit(both):
    early = both.within(messages=0.3, iterations=5)  # in floats, 0.1 + 0.1 + 0.1 > 0.3
    assert early.series("height", "sparse").iterations.tolist() == [0, 1, 2, 3]
    rows = early.network_table(["mean"])
    assert [row["mean"] for row in rows if row["metric"] == "height"] == [97, 100]


def test_what_was_measured_only_at_the_end_cannot_be_judged(both):
    for column in ("cpu_time", "at_the_end"):
        with pytest.raises(hb.CannotJudge):
            both.within(messages=1).assert_metric("whole", column, at_most=10)


def test_a_failed_run_and_one_without_a_snapshot_in_the_budget_fail_the_gate(lab):
    def late(network, run):
        network.attach(2, metrics=[HEIGHT], objective=HEIGHT)
        network.message(0, 1, size=5)
        network.snapshot(0, [[0], [0]])

    lab.run(late, "late")
    lab.attempt(descent(size=1, step=4, crash=True), "crashed")
    for algorithm in ("late", "crashed"):
        with pytest.raises(hb.GateFailed):
            hb.Experiment(lab.table).within(messages=2).assert_metric(algorithm, "height", 1000)


def test_a_budget_that_nothing_was_counted_against_cannot_be_judged(lab, both):
    with pytest.raises(hb.CannotJudge, match="counted no gradient calls"):
        both.within(gradient_calls=10)
    lab.run(lambda network, run: run.record(objective=1), "central")
    with pytest.raises(hb.CannotJudge, match="central"):
        hb.Experiment(lab.table).within(messages=10)


def test_a_gate_on_a_counter_that_was_never_fed_cannot_judge(both):
    with pytest.raises(hb.CannotJudge, match="No run counted x_updates"):
        both.assert_metric("whole", "x_updates", at_most=10)
    both.assert_metric("whole", "sent_messages_dropped", at_most=0)


@pytest.mark.parametrize("budget", [{}, {"mesages": 1}, {"messages": -1}, {"time": "1s"}])
def test_a_wrong_budget_is_refused(both, budget):
    with pytest.raises(hb.InputError, match="budget"):
        both.within(**budget)
