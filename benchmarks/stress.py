"""500 isolated runs that hang in C, segfault, hog memory or behave: is each recorded as such?

Usage: python benchmarks/stress.py [fork|spawn] [PYTEST ARGS]. Linux only.
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from harness import process

from pytest_heurbench.store.folder import read_folder

RUNS = 500
EXPECTED = ("ok", "timeout", "crash", "memory", "ok")  # by seed, modulo 5
TEST = """
import ctypes, resource, signal, subprocess, pytest

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

@pytest.mark.heuristic(
    instances=range(1, 11), seeds=list(range(50)), memory_limit="200MB", time_limit=0.5,
    isolate={way!r},
)
def test_mixed(run):
    run.improve(1000 + run.seed)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    subprocess.Popen(["sleep", "600"], start_new_session=run.seed % 2)
    kind = run.seed % 5
    if kind == 1:
        ctypes.PyDLL(None).sleep(600)
    if kind == 2:
        ctypes.string_at(0)
    hog = []
    while kind == 3 and len(hog) < 200:
        hog.append(b"x" * 10_000_000)
    run.improve(run.seed) if kind != 3 else None
"""


def main(way: str = "fork", *options: str) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "test_stress.py").write_text(TEST.format(way=way))
        options = ("--heurbench-no-report", "--heurbench-out=out", *options)
        usage = process(sys.executable, "-m", "pytest", *options, cwd=folder, expect=1)
        time.sleep(0.5)
        left = [p.pid for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(folder)]
        records = read_folder(folder / "out").records
    wrong = [
        record
        for record in records
        if record.status != EXPECTED[record.seed % 5]
        or record.objective != record.seed + 1000 * (record.status != "ok")
    ]
    print(
        f"{len(records)} records in {usage.wall:.0f} s:", dict(Counter(r.status for r in records))
    )
    print(f"{len(wrong)} with a wrong status or best so far; {len(left)} processes left")
    for record in wrong[:5]:
        print(record)
    return len(records) == RUNS and not wrong and not left


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
