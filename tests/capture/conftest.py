import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def solver(tmp_path_factory):
    """The path of solver.c, compiled."""
    compiler = shutil.which("cc")
    if compiler is None or sys.platform == "win32":
        pytest.skip("needs a C compiler for POSIX")
    program = tmp_path_factory.mktemp("solver") / "toy solver"
    subprocess.run([compiler, "-o", program, Path(__file__).with_name("solver.c")], check=True)
    return program


@pytest.fixture
def seconds(monkeypatch):
    """Replace the run's clocks by one that only ``seconds.spend`` moves."""

    class Seconds:
        now = 0.0

        def spend(self, amount):
            self.now += amount

    fake = Seconds()
    for name in ("clock.perf_counter", "run.perf_counter", "tracking.perf_counter"):
        monkeypatch.setattr(f"pytest_heurbench.capture.{name}", lambda: fake.now)
    monkeypatch.setattr("pytest_heurbench.capture.clock._own_and_finished_cpu", lambda: fake.now)
    monkeypatch.setattr("pytest_heurbench.capture.clock._living_cpu", lambda: 0)
    return fake
