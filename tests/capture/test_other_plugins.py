"""The seed loop beside the plugins that also wrap, repeat or reseed tests."""

import random

import pytest
from capture_support import experiment, linux_only


@linux_only
@pytest.mark.parametrize("isolate", [False, "fork"])
def test_pytest_timeout_ends_the_item_and_is_no_run_s_failure(pytester, monkeypatch, isolate):
    # The plugin turns itself off for good once any test has entered a debugger.
    monkeypatch.setattr(pytest.importorskip("pytest_timeout"), "SUPPRESS_TIMEOUT", False)
    outcome = experiment(
        pytester,
        f"""
        @pytest.mark.timeout(0.5)
        @pytest.mark.heuristic(instances=[3], seeds=[1, 2, 3], isolate={isolate!r})
        def test_it(run):
            time.sleep(10 if run.seed == 2 else 0)
        """,
    )
    assert "Timeout" in outcome.output and outcome.result.ret == pytest.ExitCode.TESTS_FAILED
    assert outcome.statuses == ["ok"]


def test_a_rerun_leaves_one_record_a_seed(pytester, monkeypatch):
    pytest.importorskip("pytest_rerunfailures")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:asyncio")
    outcome = experiment(
        pytester,
        """
        attempts = []

        @pytest.mark.flaky(reruns=1)
        @pytest.mark.heuristic(instances=[3], seeds=[1, 2], algorithms={"a": []})
        def test_it(run, algorithm, tmp_path):
            assert algorithm == []
            algorithm.append(attempts.append(run.seed))
            assert attempts != [1, 2]
        """,
    )
    assert outcome.result.parseoutcomes() == {"passed": 1, "rerun": 1}
    assert [(record.seed, record.status) for record in outcome.records] == [(1, "ok"), (2, "ok")]


def test_a_plugin_that_reseeds_each_phase_does_not_reach_the_runs(pytester):
    pytester.makeconftest("import random\ndef pytest_runtest_call(): random.seed(0)")
    outcome = experiment(
        pytester,
        """
        @pytest.fixture
        def drawn(): return random.random()

        @pytest.mark.heuristic(instances=[3], seeds=[5, 6])
        def test_it(run, drawn): run.record(fixture=drawn, body=random.random())
        """,
    )
    first = [random.Random(seed).random() for seed in (5, 6)]
    assert [record.metrics for record in outcome.records] == [
        {"fixture": number, "body": number} for number in first
    ]


def test_async_tests_get_fresh_fixtures_and_end_at_their_budget(pytester, monkeypatch):
    pytest.importorskip("pytest_asyncio")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-W ignore::pytest.PytestDeprecationWarning")
    outcome = experiment(
        pytester,
        """
        import asyncio, pytest_asyncio

        @pytest_asyncio.fixture
        async def queue(): return asyncio.Queue()

        @pytest.mark.asyncio
        @pytest.mark.heuristic(instances=[3], seeds=3, max_evaluations=4)
        async def test_it(run, queue):
            cost = run.track(lambda: -queue.qsize())
            while True:
                await queue.put(cost())
        """,
    )
    assert [(record.status, record.objective) for record in outcome.records] == [("ok", -3)] * 3
