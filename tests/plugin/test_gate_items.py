import pytest
from suite_support import FAILING_GATE, junit_outcomes, measure, said, toy


def test_gates_run_last_even_when_a_plugin_reverses_the_tests(pytester):
    toy(pytester)
    pytester.makeconftest("""
        import pytest
        @pytest.hookimpl(trylast=True)
        def pytest_collection_modifyitems(items): items.reverse()
    """)
    result = measure(pytester, "-v")
    result.assert_outcomes(passed=9)
    result.stdout.fnmatch_lines(["*good-n30*PASSED*", "*good_wins PASSED*", "*max_gap*PASSED*"])


def test_the_summary_fits_80_columns_and_says_where_the_files_are(pytester):
    toy(pytester)
    lines = measure(pytester).outlines
    first = next(number for number, line in enumerate(lines) if "= heurbench =" in line)
    assert max(map(len, lines[first:])) <= 80
    assert {"Gates: 2 passed.", "Results: out"} <= set(lines)
    assert "not gated" in " ".join(lines[first:])


def test_a_failed_gate_is_a_failed_test_with_figures_and_no_traceback_of_ours(pytester):
    toy(pytester, extra=FAILING_GATE, limit=('"good": 0.03', '"good": 0.001'))
    result = measure(pytester, "--junitxml=junit.xml")
    assert result.ret == 1
    outcomes = junit_outcomes(pytester.path / "junit.xml")
    failed = {name for name, outcome in outcomes.items() if outcome == "failure"}
    assert failed == {"test_poor_is_close", "test_solve[max_gap-good]"}
    assert "n30" in (pytester.path / "junit.xml").read_text()
    assert "pytest_heurbench/" not in said(result)


def test_the_marker_selects_runs_and_gates_alone(pytester):
    toy(pytester)
    measure(pytester, "-m", "heuristic").assert_outcomes(passed=8, deselected=1)


def test_a_test_and_an_algorithm_select_their_gap_gate(pytester):
    toy(pytester)
    measure(pytester, "test_toy.py::test_solve", out="a").assert_outcomes(passed=7)
    measure(pytester, "-k", "good and solve", out="b").assert_outcomes(passed=4)


@pytest.mark.parametrize(
    "check", ["experiment.assert_gap('good', at_most=1)", "assert experiment.rows()"]
)
def test_a_gate_cannot_judge_a_part_of_its_runs(pytester, check):
    toy(pytester, extra=f"def test_part(experiment): {check}")
    result = measure(pytester, "-k", "n10 or part")
    result.assert_outcomes(passed=2, failed=1)
    assert "CannotJudge" in said(result)
    assert "good on n30" in said(result)
    assert "2 deselected" in said(result)


def test_a_gate_judges_when_only_other_algorithms_were_deselected(pytester):
    toy(pytester, extra="def test_part(experiment): experiment.assert_gap('good', at_most=1)")
    measure(pytester, "-k", "good-n or part").assert_outcomes(passed=4)


def test_skipped_runs_leave_a_gate_unable_to_judge(pytester):
    toy(pytester, body="instance.size < 30 or pytest.skip()")
    result = measure(pytester)
    result.assert_outcomes(passed=5, skipped=2, failed=2)
    assert "4 of its 12 planned runs are missing" in said(result)


@pytest.mark.parametrize(
    ("body", "selection", "message"),
    [("pass", "unit", "No run was selected"), ("pytest.skip()", "n10", "Every selected run was")],
)
def test_measuring_nothing_fails(pytester, body, selection, message):
    toy(pytester, body=body)
    result = measure(pytester, "-k", selection)
    assert result.ret == 1
    assert message in said(result)


def test_stopping_at_the_first_failure_says_that_no_gate_ran(pytester):
    toy(pytester, body="assert instance.size != 10")
    result = measure(pytester, "-x")
    result.assert_outcomes(passed=2, failed=1)
    assert "Stopped early" in said(result)


def test_last_failed_reruns_a_gate_with_its_runs(pytester):
    toy(pytester, extra=FAILING_GATE)
    pytester.runpytest("--heurbench-no-report").assert_outcomes(passed=9, failed=1)
    for _ in range(2):
        result = pytester.runpytest("--heurbench-no-report", "--lf")
        result.assert_outcomes(passed=6, failed=1)
        assert "GateFailed" in said(result)


def test_an_ambiguous_or_empty_experiment_points_to_experiments(pytester):
    pytester.makepyfile(
        test_two="""
            import pytest
            @pytest.mark.heuristic(instances=[1], seeds=1, experiment="x")
            def test_a(run): pass
            @pytest.mark.heuristic(instances=[1], seeds=1, experiment="y")
            def test_b(run): pass
            def test_ambiguous(experiment): pass
        """,
        test_gates="""
            def test_empty(experiment): pass
            def test_by_name(experiments): assert experiments["x"].algorithms == ["a"]
            def test_misspelt(experiments): experiments["z"]
        """,
    )
    result = measure(pytester)
    result.assert_outcomes(passed=3, failed=1, errors=2)
    assert "has the experiments x, y" in said(result)
    assert "experiments[name]" in said(result)
    assert "There is no experiment 'z'" in said(result)


def test_the_report_agrees_with_the_gate_tests(pytester):
    extra = """
def test_by_hand(experiment): assert len(experiment.rows()) == 1
def test_expected(experiment):
    with pytest.raises(hb.GateFailed): experiment.assert_gap("poor", at_most=0)
"""
    toy(pytester, extra=extra)
    assert "Gates: 3 passed, 1 failed." in said(measure(pytester))


def test_max_gap_judges_its_own_tests_instances(pytester):
    extra = """
@pytest.mark.heuristic(instances=[hb.Instance("hard", optimum=1)], algorithms=["good"])
def test_hard(run): run.record(objective=9)
"""
    toy(pytester, extra=extra)
    measure(pytester, "-k", "not wins").assert_outcomes(passed=9)
