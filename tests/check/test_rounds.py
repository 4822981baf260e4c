"""``heurbench check`` against a stored baseline."""

import pytest
from check_support import WORSE, check
from suite_support import junit_outcomes

from pytest_heurbench.cli import main


@pytest.fixture
def store_baseline(pytester, project, monkeypatch):
    def store(*options):
        monkeypatch.chdir(project.top)
        update = "--heurbench-update-baseline", "--heurbench-no-report", "-k", "test_solve"
        result = pytester.runpytest("-o", "pythonpath=.", *update, *options)
        assert result.ret == 0

    return store


def test_a_regression_fails_everywhere_that_ci_looks(project, store_baseline, capfd, monkeypatch):
    store_baseline()
    project.edit(*WORSE)
    summary = project.write("summary.md", "An earlier step.\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    code, said = check(capfd, "--markdown=pr.md", "--", "--heurbench-out=out", "--junitxml=j.xml")
    assert code == 1
    assert "tuned against the baseline: failed" in said
    assert "Made 40 runs. Seeds on each instance: steady 5, tuned 5." in said
    assert "Not judged here: unit tests and 1 other gate." in said
    assert "Results: out" in said
    outcomes = junit_outcomes(project.top / "j.xml")
    assert outcomes.pop("tuned against the baseline") == "failure"
    assert list(outcomes.values()) == ["passed"] * 9
    markdown = (project.top / "pr.md").read_text()
    assert markdown.startswith("## heurbench: ❌ Failed")
    assert summary.read_text() == f"An earlier step.\n\n{markdown}"
    assert "tuned against the baseline" in (project.top / "out" / "summary.md").read_text()


def test_only_undecided_algorithms_get_more_seeds(project, store_baseline, capfd):
    # An alpha this strict cannot be reached by one instance's first five runs.
    project.edit("pytest.ini", "]", "]\nheurbench_alpha = 0.0001\nheurbench_baseline = b.json")
    project.edit("test_toy.py", "(1, 2, 3, 4)", "(1,)")
    project.edit("test_toy.py", "pass  # body", "print(algorithm, file=open('calls', 'a'))")
    store_baseline("--heurbench-seeds=12")
    project.edit(*WORSE)
    calls = project.write("calls", "")
    code, _ = check(capfd, "--", "--heurbench-out=out")
    seeds = project.seeds()
    assert code == 1
    assert seeds["steady"] == 5 < seeds["tuned"]
    assert len(calls.read_text().split()) == seeds.total()  # none was made twice


def test_workers_and_a_selection_judge_their_part(project, store_baseline, capfd):
    pytest.importorskip("xdist")
    project.write("test_other.py", (project.top / "test_toy.py").read_text())
    store_baseline()
    project.edit(*WORSE)
    words = "-p", "xdist", "-n", "2", "test_toy.py", "-k", "steady", "--heurbench-out=out"
    code, said = check(capfd, "--", *words)
    assert (code, project.seeds()) == (0, {"steady": 5})
    assert "Not run, so not judged: 12 pairs" in said


def test_deterministic_algorithms_and_seed_lists_keep_their_seeds(project, store_baseline, capfd):
    settings = 'INSTANCES, seeds=[7, 8, 9], deterministic=["steady"],'
    project.edit("test_toy.py", "=INSTANCES,", f"={settings}")
    project.edit("solver.py", "return", 'return 100 if algorithm == "steady" else')
    store_baseline()
    project.edit(*WORSE)
    code, said = check(capfd, "--", "--heurbench-out=out")
    assert (code, project.seeds()) == (2, {"steady": 1, "tuned": 3})
    assert "steady against the baseline: passed" in said
    assert "Too few runs" in said
    assert said.count("heurbench: ") == 1  # pytest was not started again for nothing


def test_a_failed_run_fails_although_the_gate_passes(project, store_baseline, capfd):
    store_baseline("-k", "test_solve and steady")
    project.edit("test_toy.py", "pass  # body", 'assert (algorithm, instance.size) != ("tuned", 2)')
    code, said = check(capfd, "--", "--junitxml=j.xml")
    assert code == 1
    assert "steady against the baseline: passed" in said
    assert "tuned against the baseline: not gated" in said
    assert "--heurbench-replay=" in said
    assert junit_outcomes(project.top / "j.xml")["test_solve[tuned-n2]"] == "failure"


def test_renamed_instances_and_lost_files_cannot_pass(project, store_baseline, capfd):
    suite = (project.top / "test_toy.py").read_text()
    removed, _ = (project.write(f"test_{name}.py", suite) for name in ("removed", "skipped"))
    store_baseline()
    removed.unlink()
    project.write("test_skipped.py", "import pytest\npytest.importorskip('absent_solver')")
    project.edit("test_toy.py", "(1, 2, 3, 4)", "(1, 2, 3, 5)")
    code, said = check(capfd)
    assert code == 2
    for experiment in ("removed", "skipped", "toy"):
        assert f"{experiment}: steady against the baseline: cannot judge" in said
    assert "New: n5" in said


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--continue-on-collection-errors"], "could not collect the tests"),
        (["test_toy.py", "-k", "nothing"], "selected no heuristic test"),
        (["--heurbench-seeds=3"], "Leave out --heurbench-seeds"),
        (["--heurbench-baseline=lost.json"], "lost.json does not exist"),
    ],
)
def test_nothing_passes_unmeasured(project, store_baseline, capfd, words, cause):
    store_baseline("--heurbench-seeds=5")
    project.write("test_broken.py", "import absent_solver")
    code, said = check(capfd, "--markdown=pr.md", "--", *words)
    assert code == 2
    assert cause in said
    assert "Could not judge" in (project.top / "pr.md").read_text()


def test_without_a_baseline_it_names_both_ways_to_get_one(project, capfd):
    code, said = check(capfd)
    assert code == 2
    assert "--heurbench-update-baseline" in said
    assert "--against REF" in said
    assert not (project.top / ".heurbench").exists()


@pytest.mark.parametrize("words", [["--build", "make"], ["--against", ""]])
def test_options_that_make_no_sense_are_refused(project, capsys, words):
    assert main(["check", *words]) == 2
    assert "--against" in capsys.readouterr().err
