import pytest
from analysis_support import experiment, runs
from support import record

import pytest_heurbench as hb
from pytest_heurbench.analysis.records import updated_bounds


def test_the_best_valid_run_holds_the_record(tmp_path):
    known = {"known_lb": 90, "known_ub": 100}
    found = experiment(
        [
            record("a", seed=0, objective=99, **known),
            record("a", seed=1, objective=97, **known),
            record("b", seed=2, objective=97, files={"solution.txt": "f/s.txt"}, **known),
            record("b", seed=3, objective=50, status="invalid", **known),
        ],
        folder=tmp_path,
    ).new_records()
    assert [(r.algorithm, r.seed, r.objective, r.previous, r.gap, r.solution) for r in found] == [
        ("b", 2, 97, 100, -0.03, tmp_path / "f/s.txt")
    ]


@pytest.mark.parametrize(
    ("objective", "fields", "is_record"),
    [
        (101, {"sense": "max", "known_lb": 100}, True),
        (-101, {"known_ub": -100}, True),
        (2**60 - 1, {"known_ub": 2**60}, True),
        ((2, 500), {"known_ub": (3, 100)}, True),
        ((4, 50), {"known_ub": (3, 100)}, False),
        (99.99999999, {"known_ub": 100}, False),
        (99, {}, False),
    ],
)
def test_what_counts_as_a_record(objective, fields, is_record):
    assert bool(experiment([record(objective=objective, **fields)]).new_records()) == is_record


def test_runs_tighten_the_bounds_unless_they_contradict_each_other():
    known = {"known_lb": 80, "known_ub": 100}
    records = [
        record("a", "better", objective=95, lb=85, **known),
        record("a", "contradicted", objective=99, lb=98, **known),
        record("b", "contradicted", objective=90, **known),
        record("a", "fresh", objective=7),
    ]
    expected = {"better": (85, 95), "contradicted": (80, 100), "fresh": (None, 7)}
    assert updated_bounds(experiment(records).table) == expected


def test_new_bounds_change_gaps_and_validity_both_ways():
    old = experiment(runs([110, 130]))
    raised = old.with_bounds({"i": (120, 120)})
    assert [row["status"] for row in raised.rows()] == ["invalid", "ok"]
    assert raised.rows()[1]["gap"] == pytest.approx(10 / 120)
    assert raised.with_bounds({"i": (100, 100)}).rows() == old.rows()


def test_a_best_known_value_keeps_the_proof_that_it_agrees_with(tmp_path):
    (tmp_path / "best.csv").write_text("name;best known\nI;105\n")
    old = experiment(runs([110], known_ub=108) + runs([7], instance="other", optimum=7))
    new = old.with_bounds(tmp_path / "best.csv")
    assert [(row["lb"], row["ub"]) for row in new.rows()] == [(100, 105), (7, 7)]
    corrected = old.with_bounds({"i": 90}).rows()[0]
    assert (corrected["lb"], corrected["ub"]) == (None, 90)


def test_new_bounds_do_not_revive_other_failures():
    failed = experiment(runs([101, "invalid", "crash"])).with_bounds({"i": (1, 1)})
    assert [row["status"] for row in failed.rows()] == ["ok", "invalid", "crash"]


def test_bounds_that_match_nothing_are_refused():
    with pytest.raises(hb.InputError, match=r"berlin52 \(near: berlin5\)"):
        experiment(runs([101], instance="berlin52")).with_bounds({"berlin5": (1, 2)})
