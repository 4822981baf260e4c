"""What the first release stored must open, whole, in every later one. Never regenerate it."""

import math
import shutil
from pathlib import Path

import pytest

import pytest_heurbench as hb
from pytest_heurbench.cli import main

STORED = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("name", ["results", "baseline.json"])
def test_every_run_opens_with_its_values(name):
    experiments = hb.load(STORED / name)
    assert set(experiments) == {"traced", "lexicographic", "network"}
    large = experiments["traced"].where(algorithm="poor", kind="=b").rows()
    assert [row["objective"] for row in large[:5]] == [2**60 + 10 + k for k in range(5)]
    assert [row["status"] for row in large] == ["ok"] * 5 + ["infeasible"]
    small = experiments["traced"].where(kind="é")
    assert small.sqd("good").x == pytest.approx([0, 0.01, 0.02, 0.03, 0.04, 0.05])
    assert small.ert("good", gap=0.1) == 2
    fleet = experiments["lexicographic"].rows()[0]
    assert (fleet["objective"], fleet["sense"], fleet["gap"]) == ((2, 8.0), "max", 0.2)
    assert [row["objective"] for row in experiments["network"].rows()] == [0.5] * 8


def test_the_folder_keeps_metrics_files_series_and_verdicts(tmp_path):
    experiments = hb.load(STORED / "results")
    traced = experiments["traced"]
    assert [(row["restarts"], row["ratio"]) for row in traced.rows()[:2]] == [
        (0, math.inf),
        (1, math.inf),
    ]
    assert b"".join(traced.table.read_file(traced.table.records[0], "solution.json").split()) == (
        b"[3,1,2]"
    )
    series = experiments["network"].series("x_error", "halving", "pair")
    assert series.values[:, :, 0].tolist() == [[2, 1, 0.5]] * 8
    assert main(["report", str(STORED / "results"), "-o", str(tmp_path)]) == 0
    assert "good: mean gap at most 5%" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_baseline_still_gates_and_the_folder_still_resumes(pytester):
    """This also pins the seeds and the fingerprints."""
    shutil.copytree(STORED, pytester.path, dirs_exist_ok=True)
    options = ["suite.py", "--heurbench-no-report", "--heurbench-baseline=baseline.json"]
    pytester.runpytest(*options, "--heurbench-out=new").assert_outcomes(passed=11)
    resumed = pytester.runpytest(*options, "--heurbench-resume=results", "--heurbench-rerun=none")
    resumed.assert_outcomes(passed=5, deselected=6)
