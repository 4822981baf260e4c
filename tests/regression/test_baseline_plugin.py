import json
from xml.etree import ElementTree

import pytest

from pytest_heurbench.cli import main

SUITE = """
import pytest
import pytest_heurbench as hb

INSTANCES = [hb.Instance(name, data={data}, size=5, ub=100) for name in {instances!r}]

@pytest.mark.heuristic(
    instances=INSTANCES, seeds={seeds}, algorithms={algorithms!r}, deterministic={exact!r}, {more}
)
def test_solve(algorithm, instance, run):
    {first}
    run.record(objective=algorithm + (run.rng.normal() if algorithm % 1 else 0))
"""
DEFAULTS = {
    "data": 1,
    "instances": ["x", "y", "z"],
    "seeds": 4,
    "algorithms": {"annealing": 110.5, "greedy": 120},
    "exact": ["greedy"],
    "more": "",
    "first": "",
}
UPDATE = "--heurbench-update-baseline"
WORSE = {"annealing": 115.5, "greedy": 120}


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path / "heurbench-baseline.json"
        pytester.makeini("[pytest]")
        self.write()

    def write(self, name="test_toy", **changes):
        self.pytester.makepyfile(**{name: SUITE.format(**DEFAULTS | changes)})

    def run(self, *arguments, exits=0):
        """Return the output as one line, since it is wrapped to the terminal."""
        self.result = self.pytester.runpytest("--heurbench-no-report", "-v", *arguments)
        assert self.result.ret == exits
        return " ".join(" ".join([*self.result.outlines, *self.result.errlines]).split())

    def entries(self):
        stored = json.loads(self.path.read_text())["entries"]
        return {(entry["algorithm"], entry["instance"]): entry["runs"] for entry in stored}


@pytest.fixture
def fresh(pytester, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # edits come within one second
    return Project(pytester)


@pytest.fixture
def project(fresh):
    fresh.run(UPDATE)
    return fresh


def test_without_a_baseline_it_says_so_and_a_named_one_must_exist(fresh):
    assert "Regressions are not gated" in fresh.run()
    assert "nowhere.json does not exist" in fresh.run("--heurbench-baseline=nowhere.json", exits=4)
    fresh.run("--heurbench-baseline=ci/base.json", UPDATE)
    assert "[regression-greedy] PASSED" in fresh.run("--heurbench-baseline=ci/base.json")
    assert not fresh.path.exists()
    fresh.write(algorithms=WORSE)
    advice = f"accept it with: pytest {UPDATE} --heurbench-baseline=ci/base.json"
    assert advice in fresh.run("--heurbench-baseline=ci/base.json", exits=1)


def test_many_passes_become_one_table(fresh):
    algorithms = {
        "annealing": 110.5,
        "tabu": 108.5,
        "genetic": 112.5,
        "grasp": 109.5,
        "greedy": 120,
    }
    fresh.write(algorithms=algorithms)
    fresh.run(UPDATE)
    fresh.write(algorithms=algorithms | {"tabu": 103.5}, first="run.rng.random()")
    output = fresh.run()
    fresh.result.stdout.fnmatch_lines(["Regression gates that passed (4)*", "  grasp *% to *%*"])
    assert "greedy 0% same results" in output
    assert output.count("against the baseline") == 1
    assert "tabu against the baseline: passed. Improved" in output


def test_the_baseline_has_four_times_the_seeds_and_another_stream_passes(project):
    counts = {key[0]: len(runs) for key, runs in project.entries().items()}
    assert counts == {"annealing": 16, "greedy": 1}
    project.write(first="run.rng.random()")
    output = project.run()
    assert "test_toy.py::test_solve[regression-annealing] PASSED" in output
    assert "Smallest detectable regression: +" in output


def test_a_regression_fails_in_the_terminal_in_junit_and_in_the_job_summary(project, monkeypatch):
    folder = project.pytester.path
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(folder / "job.md"))
    (folder / "job.md").write_text("earlier")
    project.write(algorithms=WORSE)
    output = project.run("--junitxml=junit.xml", "--heurbench-out=out", exits=1)
    project.result.assert_outcomes(passed=7, failed=1)
    assert "Worse: mean gap +5% (95% interval" in output
    assert "pytest_heurbench" not in output
    (case,) = ElementTree.parse(folder / "junit.xml").findall(".//testcase[failure]")
    assert case.get("name") == "test_solve[regression-annealing]"
    assert "mean gap +5%" in case.find("failure").text
    markdown = (folder / "out" / "comparison.md").read_text(encoding="utf-8")
    assert markdown.startswith("## heurbench: ❌ Failed")
    assert (folder / "job.md").read_text(encoding="utf-8") == f"earlier\n{markdown}"
    assert main(["compare", str(project.path), str(folder / "out")]) == 1


def test_xdist_gives_the_same_verdicts(project):
    pytest.importorskip("xdist")
    project.write(algorithms=WORSE, first="run.rng.random()")
    texts = []
    for name, arguments in (("alone", []), ("workers", ["-n", "2"])):
        project.run(f"--heurbench-out={name}", *arguments, exits=1)
        markdown = (project.pytester.path / name / "comparison.md").read_text(encoding="utf-8")
        texts.append([line for line in markdown.splitlines() if "×" not in line])  # times vary
    assert texts[0] == texts[1]


def test_an_update_accepts_a_regression_and_reports_it(project):
    project.write(algorithms=WORSE)
    output = project.run(UPDATE)
    assert "Worse: mean gap +5%" in output
    assert "accepts the regression of annealing" in output
    assert UPDATE not in output
    project.run()
    project.write()
    assert f"Lock the improvement in with: pytest {UPDATE}" in project.run()


def test_a_partial_selection_is_judged_as_such_and_its_update_keeps_the_rest(project):
    before = project.entries()
    assert "Judged on 2 of the baseline's 3 instances" in project.run("-k", "annealing and not z")
    project.write(algorithms=WORSE)
    assert "1 replaced, 5 kept" in project.run(UPDATE, "test_toy.py::test_solve[annealing-x]")
    after = project.entries()
    assert [key for key in before if before[key] != after[key]] == [("annealing", "x")]


def test_only_an_update_of_the_whole_file_drops_what_vanished_from_it(project):
    project.write(instances=["x", "y", "w"])
    assert "have vanished" in project.run(UPDATE, "-k", "greedy")
    assert ("annealing", "z") in project.entries()
    assert "2 dropped" in project.run(UPDATE)


def test_other_files_are_neither_judged_nor_dropped(project):
    project.write("test_other", algorithms={"tabu": 105.5}, exact=[])
    output = project.run("test_other.py")
    assert "does not hold it yet" in output
    assert "Not run, so not judged: 6 pairs" in output
    project.run(UPDATE, "test_other.py")
    assert len(project.entries()) == 9


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"instances": ["x", "y", "w"]}, "on z, from test_toy.py, is missing now. New: w."),
        ({"algorithms": {"sa": 110.5, "greedy": 120}}, "is missing now. New: sa."),
        ({"more": "experiment='other'"}, "New: annealing in other"),
        ({"data": 2}, "the instance's content changed"),
        ({"more": "max_evaluations=9"}, "max_evaluations changed from None to 9"),
    ],
)
def test_a_stale_baseline_fails_until_it_is_updated(project, changes, message):
    project.write(**changes)
    assert message in project.run(exits=1)
    project.run(UPDATE)
    assert len(project.entries()) == 6
    project.run()


def test_a_renamed_test_file_fails(project):
    (project.pytester.path / "test_toy.py").rename(project.pytester.path / "test_new.py")
    output = project.run("test_new.py", exits=1)
    assert "test_toy.py::test_solve[regression-annealing] FAILED" in output


@pytest.mark.parametrize("whole_file", [False, True])
def test_skipped_runs_neither_pass_nor_leave_the_baseline(project, whole_file):
    project.write("test_other", algorithms={"tabu": 105.5}, exact=[])
    project.write(first="pytest.skip()")
    if whole_file:
        project.pytester.makepyfile(test_toy="import pytest; pytest.importorskip('no_such_solver')")
    output = project.run(exits=1)
    assert "Runs are missing on x, y, z" in output
    assert ("test_toy.py was skipped" in output) == whole_file
    assert "3 added, 6 kept" in project.run(UPDATE)


@pytest.mark.parametrize(
    ("changes", "exits", "message"),
    [
        ({"first": "assert instance.name != 'y'"}, 1, "not updated. A run failed its item."),
        ({"exact": True}, 1, "annealing is declared deterministic, but is not"),
        ({"first": "if instance.name == 'z': raise KeyboardInterrupt"}, 2, "Stopped early"),
    ],
)
def test_a_failed_or_interrupted_update_writes_nothing(project, changes, exits, message):
    before = project.path.read_bytes()
    project.write(**changes)
    result = project.pytester.runpytest(UPDATE, "--heurbench-no-report", no_reraise_ctrlc=True)
    assert result.ret == exits
    assert message in " ".join(result.stdout.str().split())
    assert project.path.read_bytes() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<<<<<< HEAD\n{}", "merge-conflict"),
        ('{"heurbench_baseline": 9}', "newer"),
        ("{", "damaged"),
    ],
)
def test_a_bad_baseline_stops_an_update_before_any_run_and_is_left_as_it_is(fresh, text, message):
    fresh.path.write_text(text)
    assert message in fresh.run(UPDATE, exits=4)
    assert fresh.path.read_text() == text


def test_too_few_runs_fail(fresh):
    fresh.write(instances=["x"], seeds=[1, 2, 3])
    fresh.run(UPDATE)
    assert "It needs 6 seeds" in fresh.run(exits=1)


def test_a_results_folder_serves_as_the_baseline(fresh):
    fresh.run("--heurbench-out=before")
    fresh.write(algorithms=WORSE)
    assert "Worse: mean gap +5%" in fresh.run("--heurbench-baseline=before", exits=1)
    fresh.write(algorithms=WORSE, more="tolerance={'annealing': 0.06}")
    fresh.run("--heurbench-baseline=before")
    assert "is a folder" in fresh.run("--heurbench-baseline=before", UPDATE, exits=4)


def test_stored_traces_catch_the_same_quality_reached_later(fresh):
    def write(delay):
        wait = f"f = run.track(float); [f(200) for _ in range({delay} + run.seed % 5)]; f(111)"
        more = "anytime=True, max_evaluations=100"
        fresh.write(algorithms={"search": 110}, exact=[], first=wait, more=more)

    write(10)
    fresh.run(UPDATE)
    fresh.run()
    write(30)
    assert "Worse: mean primal integral +" in fresh.run(exits=1)
