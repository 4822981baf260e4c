import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from regression_support import noisy, runs, suite

import pytest_heurbench as hb
from pytest_heurbench.record import NetworkFacts, Trace
from pytest_heurbench.store.baseline import coarse_trace, read_baseline, write_baseline
from pytest_heurbench.store.results import Machine

# Every later release must read this text.
FORMAT_1 = """\
{
 "heurbench_baseline": 1,
 "machines": {
  "m": {"cpu": "Alpha 1", "python": "CPython 3.11.7"}
 },
 "entries": [
  {"experiment": "bins", "algorithm": "fit", "instance": "u120", "test": "test_bins.py::test_fit[u120]", "sense": "max", "size": 120, "known_lb": 50, "max_evaluations": 99, "anytime": true, "machine": "m", "runs": [
   {"seed": 7, "objective": 45, "cpu_time": 0.25, "trace": {"objective": [30, 45], "evaluations": [1, 60]}},
   {"seed": 3, "status": "infeasible"}
  ]}
 ]
}
"""  # noqa: E501


@pytest.fixture
def path(tmp_path):
    return tmp_path / "heurbench-baseline.json"


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_format_1_opens(path, save):
    path.write_bytes(save(FORMAT_1).encode())
    rows = hb.load(path)["bins"].rows()
    assert [(row["seed"], row["gap"]) for row in rows] == [(7, 0.1), (3, float("inf"))]
    (item,) = read_baseline(path).plan
    assert (item.test, item.seeds, item.anytime) == ("test_bins.py::test_fit[u120]", [7, 3], True)


objectives = st.one_of(
    st.none(),
    st.integers(-(2**70), 2**70),
    st.floats(allow_nan=False, allow_infinity=False),
    st.tuples(st.integers(0, 9), st.floats(0, 1)),
)


@given(st.dictionaries(st.text(), st.lists(objectives, min_size=1, max_size=3), min_size=1))
def test_names_and_objectives_come_back_exactly(values):
    results = suite(runs(values, network=NetworkFacts(objective="loss")), tolerance=0.25)
    with tempfile.TemporaryDirectory() as folder:
        write_baseline(Path(folder, "b.json"), results)
        read = read_baseline(Path(folder, "b.json"))
    for run in read.records:
        run.machine = "m"
    assert read.records == sorted(results.records, key=lambda run: run.instance)
    assert read.plan == sorted(results.plan, key=lambda item: item.key)


def test_the_file_is_sorted_json_with_a_run_a_line_and_nothing_private(path):
    private = {"host": "secret-host", "packages": {"secret": "1"}, "facts": {"dir": "/home/secret"}}
    results = suite(runs(noisy(3), message="/home/secret"), Machine(cpu="Alpha", **private))
    write_baseline(path, results)
    text = path.read_text()
    results.records.reverse(), results.plan.reverse()
    write_baseline(path, results)
    assert path.read_text() == text
    write_baseline(path, read_baseline(path))
    assert path.read_text() == text
    assert len(json.loads(text)["entries"]) == 6
    assert sum(line.startswith('   {"seed"') for line in text.splitlines()) == 18
    assert "secret" not in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "damaged"),
        (FORMAT_1[:300], "damaged"),
        ('{"results": []}', "not a baseline"),
        ("[" * 100_000, "damaged"),
        (FORMAT_1.replace('"objective": 45', '"objective": "45"'), r"runs\[0\].objective"),
        (FORMAT_1.replace('"objective": 45', '"objectiv": 45'), "objectiv"),
        (FORMAT_1.replace('"seed": 3', '"seed": 7'), "fit on u120 has no runs, or a seed twice"),
        (FORMAT_1.replace('"m": {', '"n": {'), "machine"),
        (FORMAT_1.replace("[1, 60]", "[1]"), "trace"),
        (FORMAT_1.replace('   {"seed": 3', '<<<<<<< HEAD\n   {"seed": 3'), "merge-conflict"),
        ('{"heurbench_baseline": 2, "entries": 5}', "newer format 2.*Upgrade"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gets_a_clear_error(path, text, message):
    path.write_text(text)
    with pytest.raises(hb.InputError, match=message):
        read_baseline(path)


def test_a_full_disk_leaves_the_old_baseline_whole(path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    path.write_text(FORMAT_1)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_baseline(path, suite(runs(noisy(3))))
    assert path.read_text() == FORMAT_1
    assert list(path.parent.iterdir()) == [path]


@given(st.sets(st.integers(0, 10**6), min_size=1), st.sampled_from(["evaluations", "time"]))
def test_a_coarse_trace_is_short_keeps_its_ends_and_stays_as_it_is(costs, axis):
    costs = sorted(costs)
    coarse = coarse_trace(Trace(objective=[-cost for cost in costs], **{axis: costs}))
    assert (coarse.objective[0], coarse.objective[-1]) == (-costs[0], -costs[-1])
    assert len(coarse.objective) <= 82
    assert coarse_trace(coarse) == coarse
