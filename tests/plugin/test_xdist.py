import json
import os
import shutil

import pytest
from suite_support import FAILING_GATE, junit_outcomes, measure, resume, rows, said, toy

import pytest_heurbench as hb
from pytest_heurbench.plan import seeds_of


@pytest.mark.parametrize(
    "mode", ["load", "worksteal", "loadscope", "loadfile", "loadgroup", "each"]
)
def test_every_mode_gives_the_serial_runs_and_verdicts(pytester, mode):
    group = ("@pytest.mark.heuristic", "@pytest.mark.xdist_group('g')\n@pytest.mark.heuristic")
    toy(pytester, extra=FAILING_GATE, **({"group": group} if mode == "loadgroup" else {}))
    serial = measure(pytester, "--junitxml=serial.xml", out="serial")
    spread = measure(pytester, "-n", "2", "--dist", mode, "--junitxml=spread.xml")
    assert spread.ret == serial.ret == 1
    assert rows(pytester) == rows(pytester, "serial")
    outcomes = junit_outcomes(pytester.path / "spread.xml")
    outcomes = {name.removesuffix("@g"): outcome for name, outcome in outcomes.items()}
    assert outcomes == junit_outcomes(pytester.path / "serial.xml")


def test_a_worker_elsewhere_sends_traces_series_and_files(pytester, tmp_path):
    body = (
        "run.improve(200); run.attach('text'); "
        "network.attach([hb.LeastSquares([[1.0]], [1.0])] * 2); network.snapshot(0, [[0.0], [2.0]])"
    )
    source = toy(pytester, body=body, fixture=("instance, run", "instance, run, network"))
    shutil.copy(source, tmp_path)
    measure(pytester, "--dist=load", f"--tx=popen//chdir={tmp_path}").assert_outcomes(passed=9)
    assert not (tmp_path / "out").exists()
    experiment = hb.load(pytester.path / "out")["toy"]
    assert experiment.series("consensus_error", "good", "n10").values.tolist() == [[[1, 1]]] * 4
    run = experiment.table.records[0]
    assert run.trace.objective[0] == 200
    assert experiment.table.read_file(run, "solution.txt") == b"text"


def test_a_worker_with_other_sources_stops_the_study(pytester, tmp_path):
    (tmp_path / "test_toy.py").write_text(toy(pytester).read_text().replace(": 5}", ": 6}"))
    result = measure(pytester, "--dist=load", "--tx=popen", f"--tx=popen//chdir={tmp_path}")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "other sources than the first: test_toy.py" in said(result)


def test_threads_are_shared_out_and_recorded(pytester, monkeypatch):
    for name in [name for name in os.environ if name.endswith("_THREADS")]:
        monkeypatch.delenv(name)
    body = (
        "import numpy, threadpoolctl; "
        "run.record(threads=max(p['num_threads'] for p in threadpoolctl.threadpool_info()))"
    )
    toy(pytester, body=body)
    measure(pytester, "-n", "2").assert_outcomes(passed=9)
    manifest = json.loads((pytester.path / "out" / "manifest.json").read_text())
    (machine,) = manifest["machines"].values()
    share = max(machine["cores"] // 2, 1)
    assert (machine["workers"], machine["threads"]) == (2, share)
    assert {row["threads"] for row in rows(pytester)} == {share}


@pytest.mark.parametrize("mode", ["load", "loadfile"])
def test_a_dead_worker_loses_only_the_run_it_was_in(pytester, monkeypatch, mode):
    seed = seeds_of("n10", 4)[1]
    fatal = f"os.environ['DIE'] and (algorithm, run.seed) == (1, {seed})"
    toy(pytester, body=f"import os; {fatal} and os.kill(os.getpid(), 9)")
    monkeypatch.setenv("DIE", "yes")
    result = measure(pytester, "-n", "2", "--dist", mode)
    assert result.ret == 1
    assert f"seed {seed} is lost" in said(result)
    assert "1 of its 12 planned runs are missing" in said(result)
    assert len(rows(pytester)) == 23
    monkeypatch.setenv("DIE", "")
    resume(pytester).assert_outcomes(passed=4)


def test_resuming_on_workers_runs_what_is_missing(pytester):
    toy(pytester)
    measure(pytester, "-k", "n10")
    resume(pytester, "-n", "2").assert_outcomes(passed=7)
    resume(pytester, "-n", "2", "-m", "heuristic").assert_outcomes(passed=2)
    assert len(rows(pytester)) == 24


def test_the_longest_item_of_last_time_starts_first(pytester):
    toy(pytester, body="import time; time.sleep(0.03 * ((algorithm, instance.size) == (5, 20)))")
    pytester.runpytest("--heurbench-no-report")
    pytester.runpytest("--heurbench-no-report", "--heurbench-out=out", "-n", "1")
    first = json.loads((pytester.path / "out" / "runs.jsonl").read_text().splitlines()[0])
    assert (first["algorithm"], first["instance"]) == ("poor", "n20")
