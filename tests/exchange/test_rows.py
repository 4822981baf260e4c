import math

import numpy as np
import pytest
from analysis_support import experiment, runs

import pytest_heurbench as hb

from_rows = hb.Experiment.from_rows


def rows(**columns):
    count = len(next(iter(columns.values())))
    return [
        {"algorithm": "a", "instance": "i"} | {name: cells[n] for name, cells in columns.items()}
        for n in range(count)
    ]


def column(imported, name):
    return [row[name] for row in imported.rows()]


def test_two_columns_are_enough_and_repeats_get_unused_seeds():
    imported = from_rows(rows(seed=[None, 0, None]), name="study")
    assert column(imported, "seed") == [1, 0, 2]
    assert (imported.name, set(column(imported, "status"))) == ("study", {"ok"})


def test_statuses_follow_from_the_numbers():
    objectives = [101, None, math.nan, math.inf, -math.inf, 99, 101]
    feasible = [True] * 6 + [False]
    imported = from_rows(rows(objective=objectives, optimum=[100] * 7, feasible=feasible))
    assert column(imported, "status") == [
        "ok", "infeasible", "invalid", "infeasible", "invalid", "invalid", "infeasible",
    ]  # fmt: skip
    assert column(imported, "gap") == [0.01] + [math.inf] * 6


def test_numpy_scalars_and_big_integers_are_not_rounded():
    objectives = [np.int64(2**60 + 1), np.float32(0.5), 2**70 + 1, "9007199254740993"]
    expected = [2**60 + 1, 0.5, 2**70 + 1, 2**53 + 1]
    assert column(from_rows(rows(objective=objectives)), "objective") == expected


def test_further_columns_are_features_or_metrics():
    imported = from_rows(rows(kind=["ring"] * 2, loss=[0.5, math.nan], host=["x", "y"]))
    assert (imported.table.feature_names, imported.table.metric_names) == (["kind"], ["loss"])
    assert "'host' is left out" in imported.table.results.notes[0]
    assert len(imported.where(kind="ring").rows()) == 2


def test_bounds_that_differ_by_row_are_what_each_run_proved():
    imported = from_rows(rows(objective=[110, 120], lb=[90, 100], ub=[110, 120]))
    assert column(imported, "gap") == [0.1, 0.2]


def test_one_of_several_experiments_is_chosen_by_name():
    mixed = rows(experiment=["tsp", "vrp"], objective=[1, 2])
    assert column(from_rows(mixed, name="vrp"), "objective") == [2]
    with pytest.raises(hb.InputError, match="tsp, vrp"):
        from_rows(mixed)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "no rows"),
        ("runs.csv", "one dict a run"),
        ([{"solver": "a", "instance": "i"}], "no column 'algorithm', only solver, instance"),
        (rows(algorithm=["a", None]), "Row 2 has no algorithm"),
        (rows(seed=[1, 1]), "Row 2 repeats seed 1"),
        (rows(seed=[1.5]), "not a whole number"),
        (rows(objective=[1, "1O"]), "Row 2, column 'objective': '1O' is not a number"),
        (rows(loss=[1, 2, "x"]), "Row 3, column 'loss'"),
        (rows(wall_time=[-1]), "negative"),
        (rows(status=["timout"]), "Did you mean 'timeout'"),
        (rows(sense=["up"]), "'min' or 'max'"),
        (rows(sense=["min", "max"], objective=[1, 2]), "mixes minimised and maximised"),
        (rows(size=[10, 20]), "Row 2 gives its instance the size 20"),
        (rows(gap=[0.1]), "Gaps are computed"),
        (rows(Size=[1], SIZE=[2]), "two columns named 'size'"),
    ],
)
def test_bad_rows_are_refused_with_their_place(given, message):
    with pytest.raises(hb.InputError, match=message):
        from_rows(given)


def test_a_sense_that_contradicts_the_rows_is_refused():
    with pytest.raises(hb.InputError, match="says 'min', but sense='max'"):
        from_rows(rows(sense=["min"]), sense="max")


@pytest.mark.parametrize(
    "objectives", [[101, 102.5, "crash"], [2**60 + 1, "error"], ["ok", "error"]]
)
def test_a_pandas_frame_gives_the_same_rows_back(objectives):
    pytest.importorskip("pandas")
    original = experiment(runs(objectives, features={"kind": "x"}) + runs(["error"], "b", "j"))
    frame = original.to_pandas()
    assert list(frame.columns) == list(original.rows()[0])
    assert frame["wall_time"].dtype == float
    assert from_rows(frame).rows() == original.rows()
    assert from_rows(frame.to_dict("records")).rows() == original.rows()


def test_a_notebook_shows_names_as_text():
    html = experiment(runs([101], "<b>bold</b>"))._repr_html_()
    assert "&lt;b&gt;bold" in html
    assert "<b>bold" not in html


def test_an_experiment_describes_itself():
    described = repr(experiment(runs([101, "crash"]) + runs([102], "b")))
    assert described == "<Experiment 'toy' (min): 3 runs of a, b on 1 instance, 1 failed>"
