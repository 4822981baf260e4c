"""Stored series, and the tables and charts made of them."""

import json

import numpy as np
import pytest
from network_support import pair
from numpy.testing import assert_array_equal
from support import record, table

import pytest_heurbench as hb
from pytest_heurbench.analysis.network_series import series
from pytest_heurbench.analysis.network_statistics import statistic_rows
from pytest_heurbench.report.content.network import (
    network_chart,
    network_charts,
    network_summary,
    network_tables,
)

NAN = np.nan
HEIGHT = hb.Metric("height", lambda s: s.states[:, 0], label="Height", format=".1f")


def heights(snapshots, messages=0, crash=False):
    """Return a body whose agents have these heights, by iteration."""

    def body(network, run):
        network.attach(2, metrics=[HEIGHT, "sent_messages", "hessian_calls", "regret"])
        for iteration, values in snapshots.items():
            network.snapshot(iteration, values)
            network.message(0, 1, size=messages)
        assert not crash

    return body


def texts(found):
    return [[cell.text for cell in row] for row in found.rows]


def marks(chart):
    return {(mark.kind, mark.name): mark for mark in chart.panels[0].marks}


def test_only_a_finished_run_keeps_its_last_value(lab):
    lab.run(heights({0: [9, 9], 2: [2, 2]}))
    lab.run(heights({0: [8, 8], 1: [1, 1], 4: [0, 0]}))
    lab.attempt(heights({0: [7, 7], 1: [6, 6]}, crash=True))
    lab.attempt(heights({}, crash=True))
    found = lab.series("height")
    assert found.iterations.tolist() == [0, 1, 2, 4]
    assert found.values.dtype == np.float64
    assert_array_equal(
        found.values[..., 0], [[9, 9, 2, 2], [8, 1, 1, 0], [7, 6, NAN, NAN], [NAN] * 4]
    )
    assert (found.status, found.reached) == (["ok", "ok", "error", "error"], [2, 4, 1, None])


def test_the_instance_must_be_named_where_there_are_several(lab):
    for instance in ("ring", "star"):
        lab.run(heights({0: [1, 1]}), instance=instance)
    with pytest.raises(hb.InputError, match="ring, star"):
        lab.series("height")
    with pytest.raises(hb.InputError, match="Did you mean 'ring'"):
        series(lab.table, "height", "a", "rung")


def test_tables_reduce_over_agents_and_then_over_seeds(lab):
    for algorithm, final in [("a", [1, 3]), ("a", [2, 10]), ("b", [5, 5])]:
        lab.run(heights({0: [0, 0], 1: final}, messages=4), algorithm)
    main, metrics, unavailable = network_tables(lab.table)
    assert main.columns[3:] == ["Height", "messages"]
    assert texts(main)[0] == ["i", "a", "2 of 2", "4.0 ± 2.0", "4"]
    assert metrics.columns == ["metric", "agents", "a", "b"]
    assert texts(metrics)[:4] == [
        ["runs finished", "", "2 of 2", "1 of 1"],
        ["Height", "mean", "4.0 ± 2.0", "5.0 ± 0.0"],
        ["Height", "std", "2.5 ± 1.5", "0.0 ± 0.0"],
        ["sent messages", "mean", "2 ± 0", "2 ± 0"],
    ]
    assert [cell.text for row in metrics.rows for cell in row if cell.best] == ["4.0 ± 2.0"]
    assert "None counted: hessian calls" in metrics.caption
    assert "x_optimal" in texts(unavailable)[0][1]
    rows = statistic_rows(lab.table, ["min", "max", "median"])
    assert [(row["statistic"], row["mean"], row["std"]) for row in rows[:3]] == [
        ("min", 1.5, 0.5), ("max", 6.5, 3.5), ("median", 4, 2),
    ]  # fmt: skip
    with pytest.raises(hb.InputError, match="statistic 'avg'"):
        statistic_rows(lab.table, ["avg"])


def test_a_spread_has_three_digits_and_none_from_rounding(lab):
    for size in (0.3, 0.1 + 0.2):
        lab.run(heights({0: [0, 0], 1: [0, 0]}, messages=size), "a")
    for size in (0, 4.93827):
        lab.run(heights({0: [0, 0], 1: [0, 0]}, messages=size), "b")
    row = texts(network_tables(lab.table)[1])[3]
    assert row == ["sent messages", "mean", "0.15 ± 0", "1.23457 ± 1.23"]


def test_diverged_and_crashed_runs_are_counted_and_never_the_best(lab):
    lab.run(heights({0: [9, 9], 2: [1, 1]}))
    lab.run(heights({0: [9, 9], 1: [1e100, 1e100], 2: [NAN, 0]}))
    lab.attempt(heights({0: [9, 9], 1: [0, 0]}, crash=True))
    lab.run(heights({0: [9, 9], 2: [5, 5]}), "b")
    _, metrics, unfinished, _ = network_tables(lab.table)
    assert [row[2:] for row in texts(metrics)[:2]] == [
        ["1 of 3", "1 of 1"], ["1.0 ± 0.0*", "5.0 ± 0.0"],
    ]  # fmt: skip
    assert not metrics.rows[1][2].best
    assert texts(unfinished) == [["a", "i", "diverged", "1", "2"], ["a", "i", "error", "1", "1"]]
    assert texts(network_summary(lab.table))[0] == ["i", "a", "1 of 3", "1.0*"]

    chart = network_chart(lab.table, "height")
    top = chart.panels[0].y_limits[1]
    assert 9 < top < 20
    assert np.isnan(marks(chart)["line", "a"].y[-1])
    assert (marks(chart)["band", "a"].y[-1], marks(chart)["band", "a"].high[-1]) == (1, top)
    assert "a on i (2 of 3)" in chart.caption


def test_a_chart_has_the_mean_in_a_band_of_seeds_along_any_axis(lab):
    lab.run(heights({0: [8, 10], 1: [3, 5], 2: [0, 2]}, messages=2))
    lab.run(heights({0: [7, 7], 1: [6, 6], 2: [5, 5]}, messages=3))
    drawn = marks(network_chart(lab.table, "height"))
    assert drawn["line", "a"].y.tolist() == [8, 5, 3]
    assert (drawn["band", "a"].y.tolist(), drawn["band", "a"].high.tolist()) == (
        [7, 4, 1], [9, 6, 5],
    )  # fmt: skip
    line = marks(network_chart(lab.table, "height", x="messages"))["line", "a"]
    assert (line.x.tolist(), line.y.tolist()) == ([0, 2, 3, 4, 6], [8, 5.5, 5, 3.5, 3])
    assert marks(network_chart(lab.table, "height", x="time"))["line", "a"].y[-1] == 3
    assert marks(network_chart(lab.table, "height", x="time"))["line", "a"].y[0] == 8
    assert list(network_charts(lab.table)) == ["network_height", "network_height_by_messages"]
    with pytest.raises(hb.InputError, match="counted no gradient calls"):
        network_chart(lab.table, "height", x="gradient_calls")
    with pytest.raises(hb.InputError, match="x axis 'rounds'"):
        network_chart(lab.table, "height", x="rounds")


def test_all_21_metrics_have_a_table_row_and_a_chart(lab):
    def body(network, run):
        bare = [hb.Logistic([[1, 0], [0, 1]], [1, 0], l2=1)] * 2
        costs = network.attach(bare, hb.Logistic.optimum(bare), ([[1, 1], [1, -1]], [0, 1]))
        for iteration in range(2):
            costs[0].function(costs[0].proximal([0, 0], 1))
            network.count("x_updates", 1)
            network.select([0])
            network.message(hb.SERVER, [0, 1], dropped=[True, False])
            network.snapshot(iteration, np.eye(2), server=[1, 1])

    names = list(lab.run(body).metrics)
    _, metrics = network_tables(lab.table)
    assert len(names) == len({row[0] for row in texts(metrics)[1:]}) == 21
    panels = {name: network_chart(lab.table, name).panels[0] for name in names}
    assert {name for name, panel in panels.items() if panel.log_y} == {
        "regret", "gradient_norm", "x_error", "consensus_error", "mse", "server_mse",
        "client_drift_from_server",
    }  # fmt: skip


def test_other_experiments_get_no_network_part():
    plain = table([record(objective=1)])
    assert (network_tables(plain), network_charts(plain), network_summary(plain)) == ([], {}, None)
    with pytest.raises(hb.InputError, match="no network series"):
        series(plain, "regret", "a")


def version_1(path, version=1):
    """Write the documented layout with numpy alone. Every later release must read this."""
    metric = {
        "name": "m", "label": "M", "format": ".1f", "better": "lower", "log": False,
        "per_agent": True, "array": "metric_0",
    }  # fmt: skip
    header = {"version": version, "agents": 2, "metrics": [metric], "states_file": None}
    np.savez(
        path,
        header=np.frombuffer(json.dumps(header).encode(), np.uint8),
        iterations=[0, 5],
        time=[0.0, 0.5],
        metric_0=[[4.0, 3.0], [2.0, 1.0]],
        counter_sent_messages=[[0.0, 0.0], [1.0, 2.0]],
        counter_gradient_calls=np.zeros((2, 2)),
    )


def stored(folder):
    return series(table([record(files={"network.npz": "n.npz"})], folder=folder), "m", "a")


def test_version_1_of_the_file_opens(tmp_path):
    version_1(tmp_path / "n.npz")
    found = stored(tmp_path)
    assert found.values.tolist() == [[[4, 3], [2, 1]]]
    assert (found.messages.tolist(), found.time.tolist()) == ([[0, 3]], [[0, 0.5]])


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: version_1(path, version=2), "Upgrade"),
        (lambda path: path.write_bytes(path.read_bytes()[:300]), "seed 0, is damaged"),
        (lambda path: np.savez(path, header=np.array([{}], dtype=object)), "damaged"),
        (lambda path: path.unlink(), "whole results folder"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, harm, message):
    version_1(tmp_path / "n.npz")
    harm(tmp_path / "n.npz")
    with pytest.raises(hb.InputError, match=message):
        stored(tmp_path)


def test_an_algorithm_that_lacks_a_metric_gets_a_dash_and_no_curve(lab):
    def body(network, run):
        network.attach(pair(), x_optimal=[1, 0], metrics=["regret"])
        network.snapshot(0, np.zeros((2, 2)))

    lab.run(body, "a")
    lab.run(heights({0: [1, 1]}), "b")
    assert texts(network_tables(lab.table)[1])[1] == ["regret", "", "5.00e-01 ± 0.00e+00", "–"]
    assert list(marks(network_chart(lab.table, "regret"))) == [("points", "a")]
