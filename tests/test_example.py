"""The example project, as its README says to run it."""

import shutil
from pathlib import Path

import pytest

import pytest_heurbench as hb

EXAMPLE = Path(__file__).parents[1] / "example_project"


@pytest.fixture
def example(pytester, monkeypatch):
    monkeypatch.delenv("TSPLIB_DIR", raising=False)
    junk = shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(EXAMPLE, pytester.path, ignore=junk, dirs_exist_ok=True)
    return pytester


@pytest.mark.docs
def test_it_passes_its_committed_baseline_and_draws_its_figures(example):
    result = example.runpytest_subprocess("--heurbench-out=out")
    assert result.ret == 0
    assert result.parseoutcomes()["skipped"] == 1  # TSPLIB; an ungated algorithm would be another
    figures = {path.name for path in (example.path / "out" / "figures").iterdir()}
    assert {"tsp_rtd.svg", "tsp_sqd.svg", "tsp_scaling.svg"} <= figures
    experiments = hb.load(example.path / "out")
    assert all(row["gap_low"] < row["gap_high"] for row in experiments["tsp"].rows()[-10:])
    assert experiments["knapsack"].sense == "max"


@pytest.mark.docs
def test_a_weaker_annealer_fails_its_committed_baseline(example):
    source = example.path / "heuristics" / "tsp.py"
    source.write_text(source.read_text().replace("STEPS_PER_CITY = 500", "STEPS_PER_CITY = 100"))
    result = example.runpytest_subprocess("--heurbench-no-report", "-k", "annealing-cities")
    result.assert_outcomes(passed=10, failed=1, skipped=1)
    result.stdout.fnmatch_lines(["FAILED *regression-annealing*"])


@pytest.mark.docs
def test_it_runs_tsplib_from_a_named_folder(example, data, monkeypatch):
    monkeypatch.setenv("TSPLIB_DIR", str(data / "tsplib"))
    options = ["--heurbench-out=out", "--heurbench-no-report", "-k", "berlin52"]
    assert example.runpytest_subprocess("tests/test_tsplib.py", *options).ret == 0
    assert {row["ub"] for row in hb.load(example.path / "out")["tsplib"].rows()} == {7542}
