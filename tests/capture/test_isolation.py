"""Hard limits: a run that hangs, crashes or hogs memory costs one run, and leaves no process."""

import os
import signal
import subprocess
import sys
import time

import pytest
from capture_support import experiment, linux_only, survivors, write_test

pytestmark = linux_only

MISBEHAVING = """
    import logging, resource, signal, subprocess, warnings

    @pytest.mark.heuristic(
        instances=[3], seeds=[1, 2, 3, 4], time_limit=2, memory_limit="300MB", isolate={way!r}
    )
    def test_it(run, pytestconfig):
        cost = run.track(lambda x: x)
        cost(2**70), cost(2**70 - run.seed), cost(2**71)
        run.record(restarts=run.seed)
        run.attach([run.seed])
        print("printed", run.seed, pytestconfig.getoption("--flavour"))
        ctypes.CDLL(None).printf(b"from C %d\\n", run.seed)
        logging.warning("logged %d", run.seed)
        warnings.warn(f"warned {{run.seed}}", RuntimeWarning)
        if run.seed < 3:
            subprocess.run([{solver!r}, "note", "pids", "deaf", "fork", "escape"])
        if run.seed == 1:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            ctypes.PyDLL(None).sleep(60)
        if run.seed == 2:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            ctypes.string_at(0)
        if run.seed == 3:
            subprocess.run([{solver!r}, "leak", "hang"])
"""


@pytest.mark.parametrize("way", ["fork", "spawn"])
def test_a_hang_a_crash_and_a_leak_each_cost_one_run(pytester, solver, way):
    pytester.makeconftest("def pytest_addoption(parser): parser.addoption('--flavour')")
    source = MISBEHAVING.format(way=way, solver=str(solver))
    outcome = experiment(pytester, source, "--flavour=mint", "-Werror", "-Walways::RuntimeWarning")

    assert outcome.statuses == ["timeout", "crash", "memory", "ok"]
    assert survivors(pytester.path / "pids") == []
    outcome.result.assert_outcomes(failed=1)
    outcome.result.stdout.fnmatch_lines(["*killed by SIGSEGV*", "1 of 4 seeds*", "*-replay=2"])
    assert "in test_it" in outcome.output  # where it crashed
    for seed, record in enumerate(outcome.records, 1):
        assert record.trace.objective == [2**70, 2**70 - seed]
        assert (record.objective, record.evaluations) == (2**70 - seed, 3)
        assert record.metrics == {"restarts": seed}
        assert outcome.file(record, "solution.json") == b"[%d]" % seed
        for text in ("printed {} mint", "from C {}", "logged {}", "RuntimeWarning: warned {}"):
            assert text.format(seed) in outcome.output
    hung, _, hog, good = outcome.records
    assert hung.wall_time >= 2.5 > hung.cpu_time
    assert hog.peak_memory > 300e6 > good.peak_memory > 0


def test_fixtures_are_torn_down_once_a_seed_even_after_a_crash(pytester):
    outcome = experiment(
        pytester,
        """
        @pytest.fixture
        def server(run):
            print("up", run.seed)
            yield
            print("down", run.seed)

        @pytest.mark.heuristic(instances=[3], seeds=[1, 2], isolate="fork")
        def test_it(run, server, request):
            request.addfinalizer(lambda: print("finalized"))
            print("run", run.seed)
            if run.seed == 1: os._exit(3)
        """,
        "--capture=sys",
    )
    assert [record.message for record in outcome.records] == [
        "Its process exited with code 3.",
        None,
    ]
    assert "\nrun 1\ndown 1\nup 2\nrun 2\nfinalized\ndown 2\n" in outcome.output


def test_a_new_child_gets_new_fixtures_and_may_use_a_pool_of_processes(pytester):
    outcome = experiment(
        pytester,
        """
        import logging, multiprocessing

        def square(number):
            logging.warning("squaring")
            return number**2

        @pytest.mark.heuristic(instances=[3], seeds=[1, 2, 3], isolate="fork")
        def test_it(run, tmp_path):
            (tmp_path / "mine").mkdir()
            with multiprocessing.get_context("fork").Pool(1) as pool:
                run.improve(pool.apply(square, [run.seed]))
                if run.seed == 1: os.kill(os.getpid(), 9)
        """,
    )
    assert outcome.statuses == ["crash", "ok", "ok"]
    assert [record.objective for record in outcome.records] == [1, 4, 9]


def test_the_limit_is_on_the_timer_and_a_hang_off_it_ends_too(pytester, monkeypatch):
    monkeypatch.setattr("pytest_heurbench.capture.budget.UNTIMED_SECONDS", 1.5)
    outcome = experiment(
        pytester,
        """
        @pytest.mark.heuristic(instances=[3], seeds=[1, 2], time_limit=0.1, isolate="fork")
        def test_it(run):
            time.sleep(0.7 if run.seed == 1 else 0)
            with run.timer():
                run.improve(5)
            time.sleep(60 if run.seed == 2 else 0)
        """,
    )
    assert outcome.statuses == ["ok", "timeout"]
    assert "outside run.timer()" in outcome.records[1].message
    assert [record.objective for record in outcome.records] == [5, 5]


def test_memory_is_each_run_s_own(pytester):
    outcome = experiment(
        pytester,
        """
        import psutil

        LIMIT, leaked = psutil.Process().memory_info().rss + 100_000_000, []
        marker = pytest.mark.heuristic

        @marker(instances=[3], seeds=[1, 2, 3, 4, 5], memory_limit=LIMIT, isolate="fork")
        def test_it(run):
            run.improve(4)
            if run.seed == 1:
                np.ones(60_000_000, np.uint8)
            if run.seed == 2:
                leaked.append(np.ones(60_000_000, np.uint8))
            if run.seed == 4:
                raise MemoryError
            if run.seed == 5:
                np.ones(LIMIT, np.uint8)
                run.record(objective=1)

        @marker(instances=[3], seeds=[1], memory_limit="1MB", isolate="fork")
        def test_too_tight(run): pass
        """,
    )
    assert outcome.statuses == ["ok", "ok", "ok", "memory", "memory"]
    assert {record.objective for record in outcome.records} == {4}
    spike, leak, calm = (record.peak_memory for record in outcome.records[:3])
    assert [spike - calm, leak - calm] == pytest.approx([60e6, 60e6], abs=8e6)
    outcome.result.assert_outcomes(passed=1, failed=1)
    assert "before the run begins" in outcome.output


def test_a_long_trace_survives_a_kill_with_its_first_and_best_points(pytester):
    outcome = experiment(
        pytester,
        """
        @pytest.mark.heuristic(instances=[3], seeds=1, isolate="fork", sense="max")
        def test_it(run):
            for step in range(20_000):
                run.improve((step // 100, step + 0.5))
            os.kill(os.getpid(), 9)
        """,
    )
    trace = outcome.records[0].trace
    assert len(trace.time) <= 400
    assert (trace.objective[0], trace.objective[-1]) == ((0, 0.5), (199, 19_999.5))


def test_an_xdist_worker_forks_and_loses_no_run_to_a_crash(pytester):
    pytest.importorskip("xdist")
    outcome = experiment(
        pytester,
        """
        importer = os.getpid()

        @pytest.mark.heuristic(instances=[3], seeds=[1, 2], isolate=True)
        def test_it(run):
            run.record(forked=os.getpid() != importer)
            if run.seed == 1: os.kill(os.getpid(), 9)
        """,
        "-n1",
    )
    assert [(run.status, run.metrics) for run in outcome.records] == [
        ("crash", {"forked": 1}),
        ("ok", {"forked": 1}),
    ]
    assert "--heurbench-replay=1" in outcome.output


def test_a_pool_of_threads_that_a_fork_would_lose_gets_a_fresh_process(pytester):
    outcome = experiment(
        pytester,
        """
        from concurrent.futures import ThreadPoolExecutor

        @pytest.fixture(scope="module")
        def pool():
            with ThreadPoolExecutor(1) as pool:
                pool.submit(int).result()
                yield pool
            print("pool closed by", os.getpid(), file=open("closed", "a"), flush=True)

        @pytest.mark.heuristic(instances=[3], seeds=2, time_limit=5)
        def test_it(run, pool):
            run.record(objective=pool.submit(abs, -3).result())
        """,
    )
    assert [(record.status, record.objective) for record in outcome.records] == [("ok", 3)] * 2
    assert len(set((pytester.path / "closed").read_text().splitlines())) == 2


@pytest.mark.parametrize(
    ("isolate", "how"), [(False, signal.SIGKILL), (True, signal.SIGKILL), (True, signal.SIGINT)]
)
def test_nothing_outlives_pytest(pytester, solver, isolate, how):
    write_test(
        pytester,
        f"""
        @pytest.mark.heuristic(instances=[3], seeds=1, isolate={isolate})
        def test_it(run):
            print(os.getpid(), file=open("pids", "w"), flush=True)
            run.command([{str(solver)!r}, *"note pids deaf fork escape note ready hang".split()])
        """,
    )
    pytest_process = subprocess.Popen(
        [sys.executable, "-m", "pytest", "--heurbench-no-report"],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (pytester.path / "ready").exists():
        assert pytest_process.poll() is None
        time.sleep(0.02)
    os.kill(pytest_process.pid, how)
    pytest_process.wait()
    assert survivors(pytester.path / "pids") == []
