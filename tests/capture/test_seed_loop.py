"""Seeds inside one item: what each run sees, and how a failing one is reported."""

import random
import shlex
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from capture_support import experiment, write_test

from pytest_heurbench.capture import quiet


def test_every_generator_starts_from_the_seed_and_is_restored(pytester):
    random.seed(1), np.random.seed(1)
    outcome = experiment(
        pytester,
        """
        @pytest.mark.heuristic(instances=[3], seeds=[5, 6])
        def test_draw(run):
            run.record(a=random.random(), b=np.random.rand(), c=run.rng.random())
        """,
        "-pno:randomly",
    )
    assert random.random() == random.Random(1).random()
    assert np.random.rand() == np.random.RandomState(1).rand()
    assert [record.metrics for record in outcome.records] == [
        {
            "a": random.Random(seed).random(),
            "b": np.random.RandomState(seed).rand(),
            "c": np.random.default_rng(seed).random(),
        }
        for seed in (5, 6)
    ]


@pytest.mark.parametrize("isolate", [False, "fork"])
def test_no_run_sees_what_the_last_one_changed(pytester, isolate):
    outcome = experiment(
        pytester,
        f"""
        import logging, threading

        class Tabu:
            def __init__(self):
                self.seen, self.lock, self.library = [], threading.Lock(), np

        marker = pytest.mark.heuristic(
            instances={{"a": [1], "b": [1]}}, seeds=3, algorithms={{"tabu": Tabu()}},
            isolate={isolate!r},
        )

        @marker
        @pytest.mark.parametrize("options", [{{"moves": []}}], ids=["usual"])
        def test_plain(algorithm, instance, options):
            assert (algorithm.seen, instance.data, options) == ([], [1], {{"moves": []}})
            for changeable in (algorithm.seen, instance.data, options["moves"]):
                changeable.append(0)

        @pytest.fixture(scope="module")
        def built():
            with open("built", "a") as file:
                file.write("once")

        @pytest.fixture
        def pool(run):
            return [run.seed]

        class TestMethods:
            def setup_method(self):
                self.ready = True

            @pytest.mark.heuristic(instances=["a"], seeds=3, isolate={isolate!r}, experiment="own")
            def test_fixtures(self, run, pool, built, tmp_path, monkeypatch, capsys, caplog):
                assert vars(self) == {{"ready": True}} and pool == [run.seed]
                assert not list(tmp_path.iterdir()) and "LEFT" not in os.environ
                print("printed"), logging.warning("logged")
                assert capsys.readouterr().out == "printed\\n" and caplog.messages == ["logged"]
                self.left = pool.append(0), (tmp_path / "left").touch()
                monkeypatch.setenv("LEFT", "1")
        """,
    )
    outcome.result.assert_outcomes(passed=3)
    assert outcome.statuses == ["ok"] * 9
    assert (pytester.path / "built").read_text() == "once"


def test_an_algorithm_that_changes_and_cannot_be_copied_fails_and_says_why(pytester):
    outcome = experiment(
        pytester,
        """
        class Handle:
            calls = 0
            def __reduce__(self):
                raise TypeError("native")

        @pytest.mark.heuristic(instances=[3], seeds=2, algorithms={"native": Handle()})
        def test_it(algorithm):
            algorithm.calls += 1
        """,
    )
    assert outcome.statuses == ["ok", "error"]
    assert "The Handle given as 'algorithm' cannot be copied" in outcome.output


@pytest.mark.parametrize("isolate", [False, True])
def test_the_printed_command_replays_the_first_failing_seed(pytester, monkeypatch, isolate):
    pytester.makeini("[pytest]")
    write_test(
        pytester,
        f"""
        @pytest.mark.heuristic(instances=["it's $n 1"], seeds=[1, 2, 3, 4], isolate={isolate})
        def test_it(run):
            print("made", run.seed)
            assert run.seed % 2 == 1
        """,
    )
    monkeypatch.chdir(pytester.mkdir("elsewhere"))
    result = pytester.runpytest("..", "--heurbench-no-report")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([">*assert run.seed % 2 == 1", "2 of 4 seeds failed*", "made 4"])
    assert "pytest_heurbench/" not in result.stdout.str()

    (command,) = (line for line in result.outlines if "--heurbench-replay" in line)
    replay = pytester.runpytest(*shlex.split(command)[1:])
    replay.assert_outcomes(failed=1)
    assert [line for line in replay.outlines if line.startswith("made")] == ["made 2"]


@pytest.mark.parametrize("isolate", [False, True])
def test_a_fixture_that_raises_costs_one_run(pytester, isolate):
    outcome = experiment(
        pytester,
        f"""
        @pytest.fixture
        def licence(run):
            if run.seed in (1, 3):
                raise OSError("no licence")
            yield
            if run.seed == 4:
                raise OSError("not returned")

        @pytest.mark.heuristic(instances=[3], seeds=[1, 2, 3, 4, 5], isolate={isolate})
        def test_it(licence): pass
        """,
    )
    outcome.result.assert_outcomes(failed=1)
    assert [record.message for record in outcome.records] == [
        "OSError: no licence", None, "OSError: no licence", "OSError: not returned", None,
    ]  # fmt: skip
    outcome.result.stdout.fnmatch_lines(['>*raise OSError("no licence")', "3 of 5 seeds failed*"])


@pytest.mark.parametrize("isolate", [False, True])
def test_skip_xfail_and_sys_exit_keep_their_meaning(pytester, isolate):
    outcome = experiment(
        pytester,
        f"""
        marker = pytest.mark.heuristic(instances=[3], seeds=[1, 2], isolate={isolate})

        @marker
        def test_skips(): pytest.skip("no solver")

        @marker
        def test_fails_then_skips(run):
            assert run.seed == 2
            pytest.skip()

        @marker
        def test_xfails(run): pytest.xfail("known")

        @marker
        def test_xfails_then_fails(run):
            pytest.xfail() if run.seed == 1 else pytest.fail("new")

        @marker
        @pytest.mark.xfail(raises=KeyError, strict=True)
        def test_marked(): raise KeyError

        @marker
        def test_exits(run):
            if run.seed == 1: sys.exit(0)
        """,
        "-rsf",
    )
    outcome.result.assert_outcomes(skipped=1, xfailed=2, failed=3)
    outcome.result.stdout.fnmatch_lines(["SKIPPED*test_toy.py*no solver"])
    statuses = {}
    for record in outcome.records:
        statuses.setdefault(record.algorithm, []).append(record.status)
    assert "skips" not in statuses
    assert statuses["exits"] == ["crash", "ok"]
    assert statuses["xfails"] == statuses["marked"] == ["error", "error"]


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize("stop", ["raise KeyboardInterrupt", "pytest.exit('enough')"])
def test_an_interruption_keeps_finished_runs_and_records_no_failure(pytester, stop, isolate):
    outcome = experiment(
        pytester,
        f"""
        @pytest.mark.heuristic(instances=[3, 4], seeds=[1, 2, 3], isolate={isolate})
        def test_it(run):
            if run.seed == 2: {stop}
        """,
        no_reraise_ctrlc=True,
    )
    assert outcome.result.ret == pytest.ExitCode.INTERRUPTED
    assert outcome.statuses == ["ok"]


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize("fixture", ["", "tmp_path"])
def test_warm_ups_come_first_in_the_same_process_and_leave_nothing(pytester, isolate, fixture):
    outcome = experiment(
        pytester,
        f"""
        calls = []

        @pytest.mark.heuristic(instances={{"a": []}}, seeds=2, warmup=2, isolate={isolate})
        def test_it(run, instance, {fixture}):
            run.record(earlier=len(calls), left=len(instance.data))
            if not calls:
                run.attach("warm", [1])
            calls.append(instance.data.append(0))
        """,
    )
    assert [(record.metrics, record.files) for record in outcome.records] == [
        ({"earlier": 2, "left": 0}, None),
        ({"earlier": 3, "left": 0}, None),
    ]


def test_a_fixture_may_do_the_solving(pytester):
    outcome = experiment(
        pytester,
        """
        @pytest.fixture
        def solved(run):
            with run.timer():
                list(map(run.track(abs), range(9, 0, -1)))

        @pytest.mark.heuristic(instances=[3], seeds=3, max_evaluations=4)
        def test_it(solved): pass
        """,
    )
    outcome.result.assert_outcomes(passed=1)
    assert [(record.status, record.objective) for record in outcome.records] == [("ok", 6)] * 3


def test_an_invalid_run_fails_the_item_and_an_infeasible_one_does_not(pytester):
    outcome = experiment(
        pytester,
        """
        marker = pytest.mark.heuristic(instances=[hb.Instance("a", optimum=10)], seeds=[1])

        @marker
        def test_cheat(run): run.record(objective=9)

        @marker
        def test_honest(run): run.record(objective=9, feasible=False)
        """,
    )
    outcome.result.assert_outcomes(failed=1, passed=1)
    outcome.result.stdout.fnmatch_lines(["*lb 10 is above the objective 9*", "*-replay=1"])


def test_a_debugger_gets_the_failing_run_in_process_with_its_fixtures(pytester):
    pytester.makepyfile(
        debugger="""
        class Debugger:
            quitting = False
            def __init__(self, *args, **kwargs): pass
            def reset(self): pass
            def interaction(self, frame, traceback):
                traceback = getattr(traceback, "__traceback__", traceback)
                while traceback.tb_next:
                    traceback = traceback.tb_next
                names = traceback.tb_frame.f_locals
                print("stopped at", names["run"].seed, names["door"])
        """
    )
    pytester.syspathinsert()
    outcome = experiment(
        pytester,
        """
        @pytest.fixture
        def door():
            state = ["open"]
            yield state
            state[0] = "closed"

        @pytest.mark.heuristic(instances=[3], seeds=[1, 2, 3], isolate=True)
        def test_it(run, door):
            assert run.seed == 1
        """,
        "--pdb",
        "--pdbcls=debugger:Debugger",
    )
    assert "stopped at 2 ['open']" in outcome.output


def test_pytorch_is_seeded_and_restored_if_it_is_imported(pytester, monkeypatch):
    generator = random.Random(0)
    torch = SimpleNamespace(
        manual_seed=generator.seed,
        get_rng_state=generator.getstate,
        set_rng_state=generator.setstate,
        rand=generator.random,
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    source = """
        import torch
        @pytest.mark.heuristic(instances=[1], seeds=[1, 2])
        def test_it(run): run.record(objective=torch.rand())
    """
    objectives = [record.objective for record in experiment(pytester, source).records]
    assert objectives == [random.Random(seed).random() for seed in (1, 2)]
    assert generator.random() == random.Random(0).random()


@pytest.mark.parametrize(("spin", "left"), [(0.1, 0), (60, pytest.approx(59.7))])
def test_an_item_waits_a_while_for_threads_that_were_left_spinning(
    pytester, monkeypatch, spin, left
):
    thread = SimpleNamespace(spent=0.01, left=spin)

    def sleep(seconds):
        thread.spent += min(seconds, thread.left)
        thread.left = max(thread.left - seconds, 0)

    clocks = SimpleNamespace(sleep=sleep, process_time=lambda: thread.spent, thread_time=lambda: 0)
    monkeypatch.setattr(quiet, "time", clocks)
    experiment(pytester, "@pytest.mark.heuristic(instances=[1, 2], seeds=2)\ndef test_it(): pass")
    assert thread.left == left
