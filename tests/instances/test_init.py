import re
from pathlib import Path

from pytest_heurbench.cli import main

WORKFLOW = ".github/workflows/heurbench.yml"


def test_the_starter_passes_as_it_is(pytester):
    assert main(["init"]) == 0
    assert not (pytester.path / ".github").exists()
    pytester.runpytest().assert_outcomes(passed=2, deselected=1)
    pytester.runpytest("--heurbench-no-report").assert_outcomes(passed=2 * 9 + 1)


def test_the_workflow_has_the_documented_steps(tmp_path):
    (tmp_path / "tests").mkdir()
    assert main(["init", str(tmp_path), "--ci"]) == 0
    assert (tmp_path / "tests/test_heuristics.py").is_file()
    steps = re.sub(r"(?m)^#.*\n", "", (tmp_path / WORKFLOW).read_text())
    page = Path(__file__).parents[2] / "docs/ci.md"
    assert f'title="{WORKFLOW}"\n{steps}```' in page.read_text(encoding="utf-8")


def test_nothing_is_overwritten(tmp_path, capsys):
    (tmp_path / "test_heuristics.py").write_text("mine")
    assert main(["init", str(tmp_path), "--ci"]) == 0
    assert "Kept" in capsys.readouterr().out
    (tmp_path / WORKFLOW).write_text("also mine")
    assert main(["init", str(tmp_path), "--ci"]) == 2
    assert "Nothing was written" in capsys.readouterr().err
    assert (tmp_path / "test_heuristics.py").read_text() == "mine"
    assert (tmp_path / WORKFLOW).read_text() == "also mine"
