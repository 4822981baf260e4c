"""What a run hands in, and the status and times that it gets."""

import json
import math
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from capture_support import finished, linux_only, new_run

from pytest_heurbench import InputError, Instance


class Tensor:
    shape = ()

    def item(self):
        return 2.5


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (np.int64(2**62 + 1), 2**62 + 1),
        (2**100 + 1, 2**100 + 1),
        (np.float32(0.5), 0.5),
        (np.array([3]), 3),
        (Tensor(), 2.5),
        (Decimal(2**60 + 1), 2**60 + 1),
        (Fraction(1, 4), 0.25),
        ((np.int32(3), np.float64(7.5)), (3, 7.5)),
    ],
)
def test_numbers_of_any_library_are_kept_exactly(given, kept):
    for hand_in in ("record", "improve"):
        objective = finished(lambda run, name=hand_in: getattr(run, name)(given)).objective
        assert repr(objective) == repr(kept)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"objective": "12"}, "objective must be one number, not the str '12'"),
        ({"objective": np.ones(3)}, "not the ndarray"),
        ({"tour": [1, 2]}, "run.attach"),
        ({"gap": 1}, "'gap' is a column of the results"),
        ({"density": 1}, "'density' is the instance's feature"),
        ({"evaluations": -1}, "at least 0"),
    ],
)
def test_what_cannot_be_stored_is_refused_at_the_call(values, words):
    with pytest.raises(InputError, match=words):
        new_run(Instance("i", density=0.5)).record(**values)


def test_calls_to_record_merge():
    def body(run):
        run.record(objective=9, moves=1, loss=math.nan)
        run.record(objective=8, lb=3, ub=math.inf, moves=2, evaluations=40)

    record = finished(body)
    assert (record.objective, record.lb, record.ub, record.evaluations) == (8, 3, None, 40)
    assert (record.status, record.metrics) == ("ok", {"moves": 2, "loss": "nan"})


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("objective", "extra", "status"),
    [
        (15, {}, "ok"),  # better than the best known: a record
        (10 - 1e-7, {}, "ok"),
        (9, {}, "invalid"),
        (9, {"feasible": np.False_}, "infeasible"),
        (math.nan, {}, "invalid"),
        (math.inf, {}, "infeasible"),
        (-math.inf, {}, "invalid"),
        (30, {"proved": 25}, "invalid"),  # a solution of 20 is known
    ],
)
def test_statuses_in_either_sense(sign, objective, extra, status):
    sense, proven, solved = ("min", "lb", "ub") if sign == 1 else ("max", "ub", "lb")
    instance = Instance("i", **{proven: sign * 10, solved: sign * 20})
    if "proved" in extra:
        extra = {proven: sign * extra["proved"]}
    record = finished(lambda run: run.record(sign * objective, **extra), instance, sense=sense)
    assert record.status == status
    assert (record.message is None) == (status == "ok")


def test_an_impossible_point_of_the_trace_makes_the_run_invalid():
    record = finished(lambda run: (run.improve(1), run.record(12)), Instance("i", lb=10))
    assert record.status == "invalid"


def test_only_timed_blocks_count_and_pauses_do_not(seconds):
    def body(run):
        seconds.spend(100)
        for _ in range(2):
            with run.timer(), run.timer():
                seconds.spend(1)
                with run.paused():
                    seconds.spend(100)
                    with run.paused():
                        pass
                    seconds.spend(100)
                Instance("lazy", load=lambda: seconds.spend(100)).prepare()
                seconds.spend(2)
            seconds.spend(100)

    record = finished(body)
    assert (record.wall_time, record.cpu_time) == (6, 6)
    assert finished(lambda run: seconds.spend(5)).wall_time == 5


@linux_only
def test_cpu_time_includes_children_that_ended_and_children_that_live_on(solver, monkeypatch):
    monkeypatch.setattr("pytest_heurbench.capture.clock.process_time", lambda: 0)  # theirs alone
    ended = finished(lambda run: subprocess.run([solver, "burn", "100"]))
    assert ended.cpu_time == pytest.approx(0.1, abs=0.05)

    steps = ["burn", "100", "half", "a", "sleep", "100", "burn", "100", "half", "b", "hang"]
    with subprocess.Popen([solver, *steps], stdout=subprocess.PIPE, bufsize=0) as server:
        server.stdout.read(1)
        living = finished(lambda run: server.stdout.read(1))
        server.kill()
    assert 0.02 < living.cpu_time < 0.17


def test_callbacks_follow_a_failed_body_with_the_timer_stopped(seconds):
    def body(run):
        run.at_end(lambda: (seconds.spend(9), run.record(late=1)))
        run.at_end(lambda: {}["second"])
        sys.exit(4)

    record = finished(body)
    assert (record.status, record.wall_time, record.metrics) == ("crash", 0, {"late": 1})
    assert finished(lambda run: run.at_end(lambda: {}["key"])).message == "KeyError: 'key'"


def test_a_sense_is_adopted_only_where_none_was_given():
    assert finished(lambda run: run.adopt_sense("max")).sense == "max"
    with pytest.raises(InputError, match="needs sense='max'"):
        new_run(sense="min").adopt_sense("max")


def test_attachments_are_copied_at_the_call_in_a_plain_format(tmp_path):
    run, tour, path = new_run(), np.arange(3), tmp_path / "best.sol"
    path.write_text("Route 1")
    run.attach(tour)
    run.attach("flow", {(0, np.int64(1)): {2**70}, np.int64(2): [np.float32(0.5)]})
    run.attach("alpha=0.5", "é")
    run.attach("model.npz", b"\0")
    run.attach("routes", path)
    tour[0] = path.write_text("")
    files = run.state.all_files()
    assert json.loads(files.pop("flow.json")) == {"[0, 1]": [2**70], "2": [0.5]}
    assert files == {
        "solution.json": b"[0, 1, 2]",
        "alpha=0.5.txt": "é".encode(),
        "model.npz": b"\0",
        "routes.sol": b"Route 1",
    }
    with pytest.raises(InputError, match="object has no JSON form"):
        run.attach(object())
    with pytest.raises(InputError, match="No such file"):
        run.attach(tmp_path / "absent")
