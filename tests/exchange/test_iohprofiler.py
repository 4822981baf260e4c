import json
import math

import pytest
from analysis_support import traced
from support import record, table

import pytest_heurbench as hb
from pytest_heurbench.cli.export_iohprofiler import write_iohprofiler

HEADER = "evaluations raw_y\n"

# From iohinspector 0.0.8's aggregate_running_time: the ERT and the number of successes, of 15.
IOHINSPECTOR = {
    ("HillClimber", 1, 0.01): (218.4, 15),
    ("HillClimber", 2, 10): (627.3333333333, 12),
    ("HillClimber", 2, 0.01): (math.inf, 0),
    ("RandomSearch", 1, 0.01): (3264.0, 4),
    ("RandomSearch", 1, 10): (3.4, 15),
    ("RandomSearch", 2, 10): (7029.0, 2),
}


def write(folder, rows, best=(3, 1.5), runs=1, path="data/f1.dat", **fields):
    (folder / "data").mkdir(parents=True)
    (folder / "data" / "f1.dat").write_text(rows)
    entries = [{"instance": 1, "evals": 9, "best": {"evals": best[0], "y": best[1]}}] * runs
    index = {
        "function_id": 1,
        "function_name": "Sphere",
        "maximization": False,
        "algorithm": {"name": "ga", "info": ""},
        "scenarios": [{"dimension": 5, "path": path, "runs": entries}],
    }
    (folder / "IOHprofiler_f1.json").write_text(json.dumps(index | fields))
    return folder


def only(path):
    (loaded,) = hb.load(path).values()
    return loaded


def test_iohinspectors_running_times(data):
    loaded = only(data / "published" / "iohprofiler")
    assert (len(loaded.rows()), len(loaded.instances)) == (60, 30)
    for (algorithm, function, target), (ert, successes) in IOHINSPECTOR.items():
        one = loaded.where(function_id=function)
        assert one.time_to_target(algorithm, target).success_rate == successes / 15
        # It charges a miss 995 evaluations, the latest improvement of any run. They spent 1,000.
        unseen = 5 * (15 - successes) / max(successes, 1)
        assert one.ert(algorithm, target) == pytest.approx(ert + unseen)


def test_the_last_row_need_not_be_the_best_and_the_best_is_not_rounded(tmp_path):
    rows = HEADER + "1 8\n2 9\n3 0.0000000000\n9 4\n"
    (run,) = only(write(tmp_path, rows, best=(3, 3e-11))).table.records
    assert (run.trace.evaluations, run.trace.objective) == ([1, 3], [8, 3e-11])
    assert (run.instance, run.size, run.evaluations, run.known_ub) == ("f1_Sphere_d5_i1", 5, 9, 0)


def test_a_best_on_another_scale_is_ignored(tmp_path):
    assert only(write(tmp_path, HEADER + "3 1.5\n", best=(3, -80))).rows()[0]["objective"] == 1.5


def test_a_run_that_the_json_file_omits_does_not_shift_the_others(tmp_path):
    loaded = only(write(tmp_path, f"{HEADER}3 7\n{HEADER}1 9\n3 1.5\n{HEADER}1 4\n"))
    assert [run.trace.objective for run in loaded.table.records] == [[9, 1.5]]
    assert "holds 3 runs, but its JSON file lists 1" in loaded.table.results.notes[0]


def test_other_functions_have_no_known_optimum(tmp_path):
    rows = HEADER + "1 1\n3 1.5\n9 0\n"
    loaded = only(write(tmp_path, rows, function_name="OneMax", maximization=True))
    assert [(row["sense"], row["objective"], row["lb"]) for row in loaded.rows()] == [
        ("max", 1.5, None)
    ]


def test_namesakes_are_pooled_unless_their_settings_differ(tmp_path):
    for folder, rate in (("x", "0.1"), ("y", "0.1"), ("z", "0.2")):
        settings = [{"rate": rate}, {"size": "9"}]
        write(tmp_path / folder, (HEADER + "3 1.5\n") * 2, runs=2, experiment_attributes=settings)
    found = [(row["algorithm"], row["seed"]) for row in only(tmp_path).rows()]
    assert found == [("ga[rate=0.1]", n) for n in range(4)] + [("ga[rate=0.2]", n) for n in (0, 1)]


@pytest.mark.parametrize(
    ("rows", "fields", "message"),
    [
        (HEADER + "3 1.5\n", {"runs": 2}, "holds 1 run, but its JSON file lists 2"),
        (HEADER + "1 8\n3", {}, "no table of 'evaluations' and 'raw_y'"),
        (HEADER + "1 8\n", {"best": (3, 1.5), "path": "data/gone.dat"}, "not a file in its folder"),
        (HEADER, {"path": "../f1.dat"}, "not a file in its folder"),
        ("", {}, "no table"),
        (HEADER, {"scenarios": 1}, "is damaged"),
        (HEADER, {"scenarios": []}, "lists no runs"),
    ],
)
def test_damaged_data_is_refused(tmp_path, rows, fields, message):
    with pytest.raises(hb.InputError, match=message):
        hb.load(write(tmp_path, rows, **fields))


def test_exported_traces_stand_without_our_own_files(tmp_path):
    runs = [
        traced([(4, 130), (7, 100)], 0, "evaluations", evaluations=20, size=2),
        record(seed=1, status="crash", evaluations=5, size=2),
    ]
    assert write_iohprofiler([table(runs)], tmp_path) == []
    (rows,) = tmp_path.rglob("*.dat")
    # iohinspector starts a new run at each row of evaluation 1.
    assert rows.read_text() == f"{HEADER}1 inf\n4 130.0\n7 100.0\n20 100.0\n{HEADER}1 inf\n5 inf\n"
    next(tmp_path.rglob("*.jsonl")).unlink()
    assert only(tmp_path).ert("a", 0) == 7 + 5


def test_times_stand_in_for_evaluations_with_a_note(tmp_path):
    (note,) = write_iohprofiler([table([traced([(0.5, 100)], wall_time=2.0)])], tmp_path)
    assert "microseconds" in note
    assert "\n500000 100.0\n2000000 100.0\n" in next(tmp_path.rglob("*.dat")).read_text()
