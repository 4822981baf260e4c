import json

import pytest
from suite_support import measure, resume, rows, said, stored_lines, toy

pytestmark = pytest.mark.usefixtures("stored")


@pytest.fixture
def stored(pytester):
    toy(pytester)
    pytester.makepyfile(solver="STEPS = 1")
    measure(pytester).assert_outcomes(passed=9)


def test_with_nothing_missing_only_the_gates_and_unit_tests_run(pytester):
    resume(pytester).assert_outcomes(passed=3, deselected=6)
    assert len(stored_lines(pytester)) == 24


def test_more_seeds_add_only_the_new_ones(pytester):
    resume(pytester, "--heurbench-seeds=6").assert_outcomes(passed=9)
    measure(pytester, "--heurbench-seeds=6", out="fresh")
    assert len(stored_lines(pytester)) == 36
    assert rows(pytester) == rows(pytester, "fresh")


def test_results_are_never_overwritten(pytester):
    before = stored_lines(pytester)
    result = measure(pytester)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "--heurbench-resume" in said(result)
    assert stored_lines(pytester) == before


@pytest.mark.parametrize("workers", ["0", "2"])
def test_changed_sources_stop_it_and_are_named(pytester, workers):
    pytester.makepyfile(solver="STEPS = 2")
    manifest = (pytester.path / "out" / "manifest.json").read_bytes()
    result = resume(pytester, "--heurbench-seeds=6", "-n", workers)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "Changed sources: solver.py" in said(result)
    assert "--heurbench-rerun" in said(result)
    assert (pytester.path / "out" / "manifest.json").read_bytes() == manifest


@pytest.mark.parametrize("name", ["Makefile", "CMakeLists.txt", "solve.sh"])
def test_build_files_and_wrappers_are_sources(pytester, name):
    (pytester.path / name).write_text("-O0")
    assert resume(pytester).ret == 0
    (pytester.path / name).write_text("-O3")
    assert f"Changed sources: {name}" in said(resume(pytester))


def test_other_line_ends_and_new_files_are_no_change(pytester):
    source = pytester.path / "test_toy.py"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    pytester.makepyfile(plots="pass")
    assert resume(pytester).ret == 0


def test_a_new_algorithm_runs_alone(pytester):
    toy(pytester, new=('"poor": 5', '"poor": 5, "third": 3'))
    resume(pytester, "--heurbench-rerun=none").assert_outcomes(passed=6)
    assert len(stored_lines(pytester)) == len(rows(pytester)) == 36
    assert resume(pytester).ret == 0  # the new sources are now the folder's


def test_rerun_replaces_an_algorithm_even_with_fewer_seeds(pytester):
    toy(pytester, worse=('"poor": 5', '"poor": 50'))
    resume(pytester, "--heurbench-rerun=poor", "--heurbench-seeds=2").assert_outcomes(passed=6)
    poor = [row["objective"] for row in rows(pytester) if row["algorithm"] == "poor"]
    assert len(poor) == 6
    assert min(poor) >= 150


def test_rerun_refuses_a_name_that_matches_nothing(pytester):
    assert "Did you mean 'poor'?" in said(resume(pytester, "--heurbench-rerun=por"))


@pytest.mark.parametrize(
    ("edit", "change", "items"),
    [
        (("seeds=4", "seeds=4, max_evaluations=9"), "max_evaluations (None to 9): n30", 6),
        (('}", n,', '}", min(n, 25),'), "instance content: n30", 2),
    ],
)
def test_a_changed_budget_or_instance_is_named_and_never_kept(pytester, edit, change, items):
    toy(pytester, edit=edit)
    assert change in said(resume(pytester))
    resume(pytester, "--heurbench-rerun=none").assert_outcomes(passed=3 + items)
    assert len(rows(pytester)) == 24


def test_corrected_bounds_need_no_rerun(pytester):
    toy(pytester, bounds=("optimum=100", "ub=101"))
    resume(pytester, "--heurbench-rerun=none").assert_outcomes(passed=3)
    for row in rows(pytester):
        assert (row["lb"], row["gap"]) == (None, pytest.approx(row["objective"] / 101 - 1))


def test_a_removed_instance_leaves_the_gates_but_not_the_folder(pytester):
    extra = "def test_count(experiment): assert len(experiment.rows()) == 16"
    toy(pytester, extra=extra, fewer=("(30, 10, 20)", "(10, 20)"))
    resume(pytester, "--heurbench-rerun=none").assert_outcomes(passed=4)
    assert len(rows(pytester)) == 24


def test_a_stored_failure_still_fails_until_it_is_rerun(pytester):
    toy(pytester, body="assert algorithm == 1 or instance.size < 30")
    assert measure(pytester, out="bad").ret == 1
    result = resume(pytester, folder="bad")
    assert result.ret == 1
    assert "4 runs failed in earlier invocations" in said(result)
    toy(pytester)
    assert resume(pytester, "--heurbench-rerun=poor", folder="bad").ret == 0


def test_a_torn_last_line_is_skipped_with_a_note_and_run_again(pytester):
    whole = rows(pytester)
    file = pytester.path / "out" / "runs.jsonl"
    file.write_bytes(file.read_bytes()[:-20])
    assert len(rows(pytester)) == 23
    result = resume(pytester)
    result.assert_outcomes(passed=4)
    assert "torn last line" in said(result)
    assert rows(pytester) == whole


def test_an_empty_folder_starts_afresh(pytester):
    pytester.mkdir("empty")
    resume(pytester, folder="empty").assert_outcomes(passed=9)


def test_each_invocation_is_recorded(pytester):
    resume(pytester, "--heurbench-seeds=5")
    manifest = json.loads((pytester.path / "out" / "manifest.json").read_text())
    first, second = manifest["invocations"]
    assert "--heurbench-out=out" in first["command"]
    assert "--heurbench-seeds=5" in second["command"]


def test_other_seeds_replace_the_stored_ones_but_a_lower_count_keeps_them(pytester):
    assert "toy: 24 runs" in said(resume(pytester, "--heurbench-seeds=2"))
    toy(pytester, seeds=("seeds=4", "seeds=[1, 2, 3]"))
    summary = said(resume(pytester, "--heurbench-rerun=none"))
    assert "toy: 18 runs" in summary
    assert "Left out: 24 stored runs" in summary
