"""A small project in a git repository, and ways to run ``heurbench check`` on it."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pytest_heurbench.cli import main
from pytest_heurbench.store.folder import read_folder

# A run costs 100, plus its algorithm's handicap, plus up to 1 of noise.
SOLVER = """
HANDICAP = {"steady": 0, "tuned": 0}

def solve(algorithm, rng):
    return 100 + HANDICAP[algorithm] + rng.random()
"""
SUITE = """
import pytest
import pytest_heurbench as hb
import solver

INSTANCES = [hb.Instance(f"n{n}", size=n, optimum=100) for n in (1, 2, 3, 4)]

@pytest.mark.heuristic(instances=INSTANCES, algorithms={"steady": "steady", "tuned": "tuned"})
def test_solve(algorithm, instance, run):
    pass  # body
    run.record(objective=solver.solve(algorithm, run.rng))

def test_gate(experiment):
    raise AssertionError("gates are left to pytest")

def test_unit():
    raise AssertionError("unit tests are left to pytest")
"""
WORSE = (
    "solver.py",
    'HANDICAP = {"steady": 0, "tuned": 0}',
    'HANDICAP = {"steady": 0, "tuned": 1}',
)


@dataclass
class Project:
    top: Path

    def write(self, name, text):
        path = self.top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def edit(self, name, old, new):
        text = (self.top / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def git(self, *words):
        settings = ["user.name=test", "user.email=test@example.org", "protocol.file.allow=always"]
        options = [word for setting in settings for word in ("-c", setting)]
        return subprocess.check_output(["git", *options, *map(str, words)], cwd=self.top, text=True)

    def commit(self):
        if not (self.top / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", ".")
        self.git("commit", "-q", "-m", "Change")

    def seeds(self, folder="out"):
        """Return the number of stored runs of each algorithm on the first instance."""
        runs = read_folder(self.top / folder).records
        return Counter(run.algorithm for run in runs if run.instance == "n1")

    def files(self):
        return {path: path.read_bytes() for path in self.top.rglob("*") if path.is_file()}


def check(capfd, *words):
    """Return the exit code, and all output on one line."""
    capfd.readouterr()
    code = main(["check", *map(str, words)])
    return code, re.sub(r"\s+", " ", "".join(capfd.readouterr()))
