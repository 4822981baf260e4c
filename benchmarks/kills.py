"""Kill a study at 100 random moments, resuming each time: no finished run is lost or doubled."""

from __future__ import annotations

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest_heurbench as hb

KILLS = 100
# A run notes that it has started, so the one before it in that process had finished.
SUITE = """
import os, time, pytest
@pytest.mark.heuristic(instances=range(1, 41), seeds=100, algorithms=["a", "b"])
def test_it(algorithm, instance, run):
    with open("started.log", "a") as log:
        log.write(f"{os.getpid()} {algorithm} {instance.name} {run.seed}\\n")
    time.sleep(0.004)
    run.record(objective=run.rng.random())
"""


def outcomes(folder: Path) -> list[tuple[object, ...]]:
    rows = hb.load(folder)["it"].rows()
    return [(row["algorithm"], row["instance"], row["seed"], row["objective"]) for row in rows]


def main(project: Path) -> None:
    (project / "pytest.ini").touch()
    (project / "test_it.py").write_text(SUITE)
    (project / "out").mkdir()
    pytest = [sys.executable, "-m", "pytest", "--heurbench-no-report"]
    resume = [*pytest, "--heurbench-resume=out"]
    quiet = {"cwd": project, "stdout": subprocess.DEVNULL}
    log, rng = project / "started.log", random.Random(0)
    log.touch()
    for kill in range(KILLS):
        size = log.stat().st_size
        child = subprocess.Popen(resume, **quiet)
        while kill % 4 and log.stat().st_size == size and child.poll() is None:
            time.sleep(0.005)  # three kills in four hit the runs, the fourth the start-up
        time.sleep(rng.uniform(0, 0.3 if kill % 4 else 0.8))
        assert child.poll() is None, "the study ended before it was killed"
        child.kill()
        child.wait()
    subprocess.run(resume, check=True, **quiet)

    starts = [line.split(maxsplit=1) for line in log.read_text().splitlines()]
    cut_short = Counter(dict(starts).values())  # the last run that each process started
    lost = Counter(run for _, run in starts) - cut_short - Counter({run for _, run in starts})
    lines = [line for file in project.glob("out/*.jsonl") for line in file.open()]
    whole = [json.loads(line) for line in lines if line.endswith("\n")]
    doubled = len(whole) - len({(run["algorithm"], run["instance"], run["seed"]) for run in whole})
    subprocess.run([*pytest, "--heurbench-out=whole"], check=True, **quiet)
    same = outcomes(project / "out") == outcomes(project / "whole")
    print(f"{KILLS} kills, {len(whole):,} runs: {lost.total()} lost, {doubled} doubled.")
    print(f"The rows {'equal' if same else 'differ from'} those of an undisturbed study.")
    sys.exit(bool(lost or doubled or not same))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
