"""External solvers, with the C program of solver.c."""

from functools import partial

import pytest
from capture_support import experiment, finished, linux_only, new_run, survivors

from pytest_heurbench import InputError
from pytest_heurbench.capture.solver_log import SolverLog

COST = r"cost (\S+)"


@pytest.fixture
def solve(solver):
    def solve(*steps, settings=None, **options):
        run = new_run(**settings or {})
        error = run.state.execute(lambda: run.command([solver, *steps], **options))
        return run.state.finish(error), run.state.all_files().get("solver.log")

    return solve


def test_the_log_is_traced_as_it_streams_and_kept(solve):
    lines = ["bound 2", "\x1b[1mcost 9007199254740993\x1b[0m bound -inf", "$HOME; *", "cost 1e3"]
    steps = [word for line in lines for word in ("say", line, "sleep", 50)]
    record, log = solve(*steps, "half", "cost 7", objective=COST, lb=r"bound (\S+)")
    assert (record.status, record.objective, record.lb) == ("ok", 7, 2)
    assert record.trace.objective == [None, 2**53 + 1, 1000.0, 7]
    assert record.trace.time[0] < record.trace.time[2]  # although the program never flushes
    assert log.decode() == "\n".join([*lines, "cost 7"])


@linux_only
@pytest.mark.parametrize("megabytes", [20, 400])
def test_cpu_time_and_peak_memory_are_the_program_s(solve, megabytes):
    record, _ = solve("hold", megabytes, "burn", 100, "sleep", 100)
    assert record.peak_memory == pytest.approx(megabytes * 1e6, abs=5e6)
    assert 0.1 <= record.cpu_time <= record.wall_time - 0.05


def test_a_line_may_match_without_its_number_and_one_exit_code_will_do(solve):
    steps = ["say", "cost - bound 1", "say", "cost 4 bound 2", "exit", 10]
    record, _ = solve(*steps, objective=r"cost (?:(\d+)|-)", lb=r"bound (\d+)", exit_codes=10)
    assert (record.status, record.trace.objective, record.lb) == ("ok", [None, 4], 2)


def test_a_flood_is_read_to_its_last_line_and_kept_in_part(solve, monkeypatch):
    monkeypatch.setattr("pytest_heurbench.capture.attachments.LOG_END_BYTES", 1000)
    record, log = solve("flood", 20_000, objective=COST)
    assert (record.trace.objective[0], record.objective) == (20_000, 1)
    assert log.startswith(b"cost 20000\n") and log.endswith(b"cost 2\ncost 1\n")
    assert len(log) < 2100 and b"bytes left out" in log


@pytest.mark.parametrize(
    ("steps", "status", "words"),
    [
        (["say", "no licence", "exit", 3], "crash", ["exited with code 3", "no licence"]),
        (["say", "cost 5", "segfault"], "crash", ["SIGSEGV", "cost 5"]),
        (["say", "value: 5"], "error", ["No line", "cost (", "value: 5"]),
        ([], "error", ["It printed nothing"]),
        (["say", "cost 1,234"], "error", ["'1,234', which is not a number"]),
        (["say", "cost nan"], "invalid", ["nan"]),
        (["say", "UNSAT", "exit", 20], "infeasible", ["found no solution"]),
    ],
)
def test_each_way_to_end_badly_is_named(solve, steps, status, words):
    record, _ = solve(*steps, objective=COST, no_solution="UNSAT", exit_codes=[0, 20])
    assert record.status == status
    assert all(word in record.message for word in words), record.message


@pytest.mark.parametrize(
    ("argv", "options", "words"),
    [
        (["no-such-solver"], {}, "Cannot start 'no-such-solver'.*on PATH"),
        ("solver --seed 1", {}, "list of words"),
        (["solver"], {"objective": "cost ("}, "not a regular expression"),
    ],
)
def test_a_call_that_cannot_work_says_why(argv, options, words):
    with pytest.raises(InputError, match=words):
        new_run().command(argv, **options)


def test_without_isolation_the_limits_still_stop_the_whole_tree(solve, tmp_path):
    steps = ["note", tmp_path / "pids", "deaf", "fork", "escape", "say", "cost 95"]
    hung, _ = solve(*steps, "half", "cost 9", "hang", objective=COST, settings={"time_limit": 0.5})
    hog, _ = solve(
        *steps, "sleep", 150, "leak", "hang", objective=COST, settings={"memory_limit": 50e6}
    )
    done, _ = solve("note", tmp_path / "pids", "fork")
    assert [(record.status, record.objective) for record in (hung, hog, done)] == [
        ("timeout", 95), ("memory", 95), ("ok", None),
    ]  # fmt: skip
    assert survivors(tmp_path / "pids") == []


@pytest.mark.parametrize(("early", "objective"), [(b"", 5), (b"cost 9\n", 9)])
def test_a_result_printed_just_after_the_limit_counts_if_it_is_the_only_one(
    seconds, early, objective
):
    def body(run):
        log = SolverLog(run, objective=COST, no_solution=None)
        log.add(early), seconds.spend(10.5), log.add(b"cost 5\n")
        log.conclude("solver")

    assert finished(body, time_limit=10).objective == objective


def test_a_killed_solver_leaves_its_best_and_its_log_in_the_results(pytester, solver):
    outcome = experiment(
        pytester,
        f"""
        @pytest.mark.heuristic(instances=[3], seeds=1, time_limit=0.5)
        def test_it(run):
            steps = ["note", "pids", "deaf", "fork", "say", "cost 8", "hang"]
            run.command([{str(solver)!r}, *steps], objective={COST!r})
        """,
    )
    outcome.result.assert_outcomes(passed=1)
    (record,) = outcome.records
    assert (record.status, record.objective) == ("timeout", 8)
    assert outcome.file(record, "solver.log") == b"cost 8\n"
    assert survivors(pytester.path / "pids") == []


@linux_only
def test_a_killed_program_keeps_its_own_peak_and_not_python_s(pytester, solver):
    source = f"""
        @pytest.mark.heuristic(instances=[1], seeds=1, time_limit=0.01)
        def test_it(run): run.command([{str(solver)!r}, "hold", 10, "hang"])
    """
    (record,) = experiment(pytester, source).records
    assert record.status == "timeout"
    assert record.peak_memory == pytest.approx(10e6, abs=5e6)


def test_a_late_only_result_counts_only_for_a_program_that_was_given_the_budget(solver):
    def late(run, asks):
        budget = ["say", run.remaining] if asks else []
        run.command([solver, *budget, "sleep", 200, "say", "cost 5"], objective=COST)

    records = [finished(partial(late, asks=asks), time_limit=0.01) for asks in (True, False)]
    assert [(r.status, r.objective) for r in records] == [("ok", 5), ("timeout", None)]
