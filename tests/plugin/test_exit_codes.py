"""No way to end passes unjudged, and workers change no exit code."""

import pytest
from suite_support import FAILING_GATE, QUIET, TOY, measure, resume, said, toy

both_ways = pytest.mark.parametrize("workers", ["-n0", "-n1"])


@both_ways
def test_a_collection_error_stops_before_any_run(pytester, workers):
    toy(pytester)
    pytester.makepyfile(test_broken="import no_such_module")
    assert measure(pytester, workers).ret == pytest.ExitCode.INTERRUPTED
    result = measure(pytester, workers, "--continue-on-collection-errors")  # the same folder
    result.assert_outcomes(passed=9, errors=1)


def test_stopping_workers_at_the_first_failure_is_no_interruption(pytester):
    toy(pytester, body="assert False")
    assert measure(pytester, "-n1", "-x").ret == pytest.ExitCode.TESTS_FAILED


def test_pytest_exit_cannot_pass_for_the_gates_that_it_cut_off(pytester):
    toy(pytester, body="instance.size == 20 and pytest.exit('enough', returncode=0)")
    result = measure(pytester)
    assert result.ret == pytest.ExitCode.INTERRUPTED
    assert "--heurbench-resume=out" in said(result)


def test_gates_that_marks_excuse_are_counted(pytester):
    excused = "@pytest.mark.xfail" + FAILING_GATE.replace("close", "near")
    toy(pytester, extra=f"@pytest.mark.skip{FAILING_GATE}{excused}")
    assert "Gates: 2 passed, 1 skipped, 1 xfailed." in said(measure(pytester))


def test_gates_outside_the_root_directory_run_under_xdist(pytester):
    (pytester.mkdir("root") / "pytest.ini").touch()
    (pytester.mkdir("suite") / "test_toy.py").write_text(TOY + FAILING_GATE)
    result = measure(pytester, "-n1", "-c", "root/pytest.ini", "suite")
    result.assert_outcomes(passed=9, failed=1)


def test_no_plugin_drops_a_gate_that_the_workers_selected(pytester):
    toy(pytester, extra=FAILING_GATE)
    pytester.makeconftest("def pytest_collection_modifyitems(items): del items[:2]")
    assert "test_poor_is_close - " in said(measure(pytester, "-n1"))


@both_ways
def test_a_separate_path_elsewhere_does_not_move_the_root(pytester, tmp_path, workers):
    toy(pytester)
    pytester.makeini("[pytest]\npython_functions = test_solve test_good")
    pytester.runpytest("--heurbench-out", tmp_path, *QUIET, workers).assert_outcomes(passed=8)
    pytester.runpytest("--heurbench-resume", tmp_path, *QUIET).assert_outcomes(passed=2)


def test_a_mistyped_path_leaves_the_folder_free(pytester):
    toy(pytester)
    assert measure(pytester, "test_tyo.py").ret == pytest.ExitCode.USAGE_ERROR
    assert measure(pytester).ret == 0


@pytest.mark.parametrize(
    ("mark", "body", "code"),
    [
        ("@pytest.mark.xfail", "assert False", 0),
        ("", "pytest.xfail('known')", 0),
        ("@pytest.mark.xfail(False, reason='fixed')", "assert False", 1),
        ("@pytest.mark.xfail(raises=KeyError)", "assert False", 1),
    ],
)
def test_an_expected_failure_stays_one_on_resuming(pytester, mark, body, code):
    marks = f"{mark}\n@pytest.mark.heuristic(instances=[1], seeds=2)"
    pytester.makepyfile(f"import pytest\n{marks}\ndef test_it(run): {body}")
    assert measure(pytester).ret == resume(pytester).ret == code
