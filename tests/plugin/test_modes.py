"""Plain pytest, replays, and options that cannot work."""

import pytest
from suite_support import measure, rows, said, toy

from pytest_heurbench.plan import seeds_of


def test_plain_pytest_runs_each_algorithm_once_on_its_smallest_instance(pytester):
    toy(pytester, body="print('RAN', algorithm, instance.name)")
    result = pytester.runpytest("-s", "-p", "no:cacheprovider")
    result.assert_outcomes(passed=3, deselected=1)
    assert said(result).count("RAN") == 2
    result.stdout.fnmatch_lines(["*RAN 1 n10", "*RAN 5 n10"])
    assert not (pytester.path / ".heurbench").exists()


@pytest.mark.parametrize("selection", [["-k", "good-n30"], ["test_toy.py::test_solve[good-n30]"]])
def test_plain_pytest_runs_a_larger_instance_that_is_asked_for(pytester, selection):
    toy(pytester, body="assert instance.name == 'n30'")
    pytester.runpytest(*selection).assert_outcomes(passed=1)


def test_plain_pytest_cuts_the_time_budget(pytester):
    pytester.makepyfile("""
        import pytest
        @pytest.mark.heuristic(instances=[1], time_limit=3600)
        def test_it(run): assert 1 < run.remaining <= 2
    """)
    pytester.runpytest().assert_outcomes(passed=1)


def test_a_replay_runs_one_seed_on_the_items_that_have_it(pytester):
    seed = seeds_of("n20", 4)[2]
    toy(pytester, body=f"assert (instance.name, run.seed) == ('n20', {seed})")
    pytester.runpytest(f"--heurbench-replay={seed}").assert_outcomes(passed=2)
    assert not (pytester.path / ".heurbench").exists()


def test_a_project_keeps_its_own_fixtures_of_our_names(pytester):
    pytester.makepyfile("""
        import pytest
        @pytest.fixture
        def experiment(): return "mine"
        @pytest.fixture
        def run(): return "mine"
        def test_unmarked(experiment, run): assert experiment == run == "mine"
        @pytest.mark.heuristic(instances=[1], seeds=2, experiment="e")
        def test_marked(run): run.record(objective=1)
        def test_gate(experiments): assert len(experiments["e"].rows()) == 2
    """)
    pytester.runpytest().assert_outcomes(passed=2, deselected=1)
    measure(pytester).assert_outcomes(passed=3)


def test_unused_the_plugin_imports_next_to_nothing(pytester):
    pytester.makepyfile("""
        import sys
        def test_idle():
            assert "numpy" not in sys.modules and "msgspec" not in sys.modules
            assert len([name for name in sys.modules if "pytest_heurbench" in name]) == 4
    """)
    pytester.runpytest_subprocess("-p", "no:hypothesispytest").assert_outcomes(passed=1)


def test_without_a_report_matplotlib_is_not_imported(pytester):
    toy(pytester)
    pytester.makeconftest("""
        import sys
        def pytest_unconfigure(): print("LOADED", {"matplotlib", "scipy.stats"} & set(sys.modules))
    """)
    result = pytester.runpytest_subprocess("--heurbench-no-report")
    assert "LOADED set()" in said(result)
    (folder,) = (pytester.path / ".heurbench").iterdir()
    assert len(rows(pytester, folder)) == 24
    assert not (folder / "report.html").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--heurbench-seeds=0"], "whole number from 1"),
        (["--heurbench-replay=x"], "whole number from 0"),
        (["--heurbench-shard=0/2"], "K from 1 to N"),
        (["--heurbench-rerun=good"], "Add --heurbench-resume"),
        (["--heurbench-resume=nowhere"], "no results to resume"),
        (["--heurbench-resume=a", "--heurbench-out=b"], "Leave out --heurbench-out"),
        (["--heurbench-out="], "is empty"),
        (["--heurbench-out=test_toy.py"], "is a file"),
        (["--heurbench", "-o", "heurbench_alpha=5%"], "heurbench_alpha takes a number"),
        (["--heurbench", "-o", "heurbench_figure_formats=gif"], "svg, pdf and png"),
    ],
)
def test_a_wrong_option_is_a_usage_error(pytester, options, message):
    toy(pytester)
    result = pytester.runpytest(*options)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in said(result)


def test_collecting_lists_the_gates_last_and_stores_nothing(pytester):
    toy(pytester)
    result = measure(pytester, "--collect-only", "-q")
    result.stdout.fnmatch_lines(["*::test_unit", "*::test_good_wins", "*max_gap-good*"])
    assert not (pytester.path / "out").exists()


@pytest.mark.parametrize(
    "options",
    [["-W", "error", "--strict-markers", "--import-mode=importlib"], ["-p", "no:xdist"]],
    ids=["strict", "no xdist"],
)
def test_other_settings_of_pytest_change_nothing(pytester, options):
    toy(pytester)
    measure(pytester, *options).assert_outcomes(passed=9)


def test_it_works_without_a_terminal(pytester):
    toy(pytester)
    assert measure(pytester, "-p", "no:terminal").ret == 0
    assert len(rows(pytester)) == 24
