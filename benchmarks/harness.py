"""What the benchmarks share.

Each topic module has ``measure()``, which yields ``Figure``s, and ends with
``if __name__ == "__main__": show(measure())``. ``run.py`` runs them all.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

PEERS = Path(os.environ.get("HEURBENCH_PEERS", Path.home() / ".cache" / "heurbench-peers"))


@dataclass(frozen=True)
class Figure:
    """One measurement. Lower is better, for ours and for the peer's."""

    job: str
    ours: float
    unit: str
    peer: str = ""  # name and version
    theirs: float | None = None  # measured in the same run
    speedup: float | None = None  # the target for theirs / ours
    at_most: float | None = None  # the target for ours

    @property
    def met(self) -> bool:
        fast = self.speedup is None or (self.theirs or 0) >= self.speedup * self.ours
        return fast and (self.at_most is None or self.ours <= self.at_most)


@dataclass(frozen=True)
class Usage:
    """What a whole process cost, with the children that it waited for."""

    cpu: float
    wall: float
    mebibytes: float
    output: str


def show(figures: Iterable[Figure]) -> bool:
    """Print each figure as a Markdown table row. Return whether all targets were met."""
    all_met = True
    for figure in figures:
        peer = ratio = ""
        if figure.theirs is not None:
            peer = f"{figure.peer}: {figure.theirs:.3g} {figure.unit}"
            ratio = f"{figure.theirs / max(figure.ours, 1e-12):.1f}×"
        targets = [f"≥ {figure.speedup:g}×"] if figure.speedup else []
        targets += [f"≤ {figure.at_most:g} {figure.unit}"] if figure.at_most is not None else []
        target = ", ".join(targets) + ("" if figure.met else " (missed)")
        ours = f"{float(f'{figure.ours:.3g}'):g} {figure.unit}"
        print(f"| {figure.job} | {ours} | {peer} | {ratio} | {target} |", flush=True)
        all_met &= figure.met
    return all_met


def peer_python(name: str, *requirements: str, python: str | None = None) -> str:
    """Return the interpreter of an environment that holds a peer; uv builds it on first use."""
    folder = PEERS / name
    interpreter = str(folder / "bin" / "python")
    if not (folder / "ready").exists():
        version = python or sys.executable
        subprocess.run(["uv", "venv", "-q", "--clear", "--python", version, folder], check=True)
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", interpreter]
        subprocess.run([*install, *requirements], check=True)
        (folder / "ready").touch()
    return interpreter


def process(*argv: object, cwd: Path | None = None, expect: int = 0) -> Usage:
    """Run a program with bytecode caching on, and return what it cost."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        child = subprocess.Popen(
            [str(word) for word in argv], cwd=cwd, env=environment, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if child.returncode != expect:
        raise RuntimeError(f"{argv} exited with {child.returncode}:\n{output[-3000:]}")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Usage(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / unit, output)


def cpu_time(job: Callable[[], object], repeats: int = 3) -> float:
    """Return the least CPU time of a few calls in this process."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        job()
        times.append(time.process_time() - started)
    return min(times)


def data_folder() -> Path:
    """Return the folder of public benchmark data."""
    if "HEURBENCH_DATA" not in os.environ:
        raise SystemExit("Set HEURBENCH_DATA to the folder of public benchmark data.")
    return Path(os.environ["HEURBENCH_DATA"])
