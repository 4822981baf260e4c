"""Making, storing, loading and resuming runs, and what the idle plugin and xdist cost."""

from __future__ import annotations

import random
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Figure, Usage, peer_python, process, show

PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
# Only our plugin loads, as in a project that has no others.
ALONE = (*PYTEST, "--disable-plugin-autoload", "-p", "pytest_heurbench.plugin.entry")

OURS = """
import pytest
def up(n): return n + 1
def down(n): return n - 1

@pytest.mark.heuristic(instances=range(1, {instances} + 1), seeds={seeds}, algorithms=[up, down])
def test_trivial(algorithm, instance, run):
    run.record(objective=algorithm(instance.size))
"""
ALGBENCH = """
import sys, algbench
def up(n, seed): return {"objective": n + 1}
def down(n, seed): return {"objective": n - 1}
benchmark = algbench.Benchmark(sys.argv[1])
for algorithm in (up, down):
    for n in range(1, 101):
        for seed in range(100):
            benchmark.add(algorithm, n, seed)
"""
# What no pytest plugin can do without: 200 items, and for each run two seeds, the clocks, a write.
FLOOR = """
import random, resource, time, msgspec, numpy, pytest
def clocks():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), time.process_time(), children[0]

@pytest.mark.parametrize("n", range(200))
def test_bare(n):
    with open("runs.jsonl", "ab", buffering=0) as runs:
        for seed in range(100):
            random.seed(seed); numpy.random.seed(seed)
            runs.write(msgspec.json.encode([n, seed, clocks(), clocks()]) + b"\\n")
"""
PYTEST_BENCHMARK = """
import pytest
@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("n", range(1, 101))
@pytest.mark.parametrize("step", [1, -1])
def test_trivial(benchmark, step, n, seed):
    benchmark.extra_info["objective"] = benchmark.pedantic(lambda: n + step, rounds=1)
"""
BUSY = """
import time, pytest
@pytest.mark.heuristic(instances=range(1, 81), seeds=10)
def test_busy(run):
    end = time.process_time() + 0.05
    while time.process_time() < end: pass
    run.record(objective=1)
"""
LOAD = """
import sys, pytest_heurbench as hb
from pytest_heurbench.publish import terminal_summary
print(*terminal_summary(hb.load(sys.argv[1]), []), sep="\\n")
"""
IDLE = """
import time, pytest
started = time.process_time()
pytest.main({arguments})
print("SPENT", time.process_time() - started)
"""


def project(parent: Path, name: str, source: str) -> Path:
    folder = parent / name
    folder.mkdir()
    (folder / "pytest.ini").touch()
    (folder / "test_it.py").write_text(source)
    return folder


def least(usages: Iterator[Usage]) -> Usage:
    return min(usages, key=lambda usage: usage.cpu)


def stored(folder: Path, repeats: int = 3) -> Usage:
    options = ([f"--heurbench-out=out{n}", "--heurbench-no-report"] for n in range(repeats))
    return least(process(*ALONE, *given, cwd=folder) for given in options)


def trivial_runs(scratch: Path) -> Iterator[Figure]:
    folder = project(scratch, "trivial", OURS.format(instances=100, seeds=100))
    ours = stored(folder)
    peer = peer_python("algbench", "algbench==2.4.*")
    (scratch / "peer.py").write_text(ALGBENCH)
    theirs = least(process(peer, "peer.py", f"db{n}", cwd=scratch) for n in range(2))
    yield Figure("Store 20,000 trivial runs", ours.cpu, "s", "algbench 2.4", theirs.cpu, 4)
    yield Figure("… its peak memory", ours.mebibytes, "MiB", at_most=120)
    bare = project(scratch, "floor", FLOOR)
    floor = least(process(*ALONE[:-2], cwd=bare) for _ in range(3))
    yield Figure("… a bare loop in pytest, without us", floor.cpu, "s", "algbench 2.4", theirs.cpu)
    resumed = process(*ALONE, "--heurbench-resume=out0", "--heurbench-no-report", cwd=folder)
    yield Figure("Resume them, all finished", resumed.cpu, "s", "storing them", ours.cpu, 1)
    large = stored(project(scratch, "large", OURS.format(instances=1000, seeds=100)), repeats=1)
    yield Figure("Store 200,000 trivial runs", large.cpu, "s", at_most=round(10 * ours.cpu, 1))
    yield Figure("… its peak memory", large.mebibytes, "MiB")

    ours = stored(project(scratch, "few", OURS.format(instances=100, seeds=10)))
    peer = peer_python("pytest-benchmark", "pytest-benchmark==5.*")
    folder = project(scratch, "peer", PYTEST_BENCHMARK)
    command = (peer, *PYTEST[1:], "--benchmark-json=out.json")
    theirs = least(process(*command, cwd=folder) for _ in range(2))
    yield Figure("Store 2,000 trivial runs", ours.cpu, "s", "pytest-benchmark 5", theirs.cpu, 4)


def idle(scratch: Path) -> Iterator[Figure]:
    folder = project(scratch, "idle", "def test_nothing(): pass")

    def spent(*arguments: str) -> float:
        code = IDLE.format(arguments=list(arguments))
        return float(process(sys.executable, "-c", code, cwd=folder).output.split("SPENT")[1])

    added = statistics.median(spent(*ALONE[3:]) - spent(*ALONE[3:-2]) for _ in range(21))
    yield Figure("Installed but unused", 1000 * added, "ms", at_most=10)


def workers(scratch: Path) -> Iterator[Figure]:
    folder = project(scratch, "busy", BUSY)
    command = (*ALONE, "-p", "xdist.plugin", "--heurbench-no-report")
    serial, spread = (process(*command, f"-n{n}", cwd=folder).wall for n in (0, 2))
    yield Figure("800 runs of 50 ms with -n 2, wall time", spread, "s", "serial", serial, 1.8)


def synthetic_folder(folder: Path, instances: int) -> None:
    """Store ten algorithms with 100 seeds on each instance, as the plugin would."""
    from pytest_heurbench.plan import PlannedItem, seeds_of
    from pytest_heurbench.record import RunRecord
    from pytest_heurbench.store.folder_writer import FolderWriter
    from pytest_heurbench.store.manifest import Manifest, write_manifest
    from pytest_heurbench.store.results import Invocation

    rng, writer, plan = random.Random(0), FolderWriter.new(folder), []
    for number in range(instances):
        seeds = seeds_of(f"i{number}", 100)
        for rank in range(10):
            item = {"experiment": "study", "algorithm": f"a{rank}", "instance": f"i{number}"}
            item |= {"size": 10 * (1 + number % 8), "features": {"density": number % 3}}
            plan.append(PlannedItem(**item, test=f"test_it.py::test[{rank}-{number}]", seeds=100))
            writer.append_all(
                RunRecord(
                    **item,
                    seed=seed,
                    repeat=repeat,
                    status="ok",
                    objective=1000 + rank + rng.expovariate(0.1),
                    wall_time=(seconds := rng.random() * item["size"]),
                    cpu_time=seconds,
                    known_lb=990,
                    known_ub=1000,
                    fingerprint=f"{number:016x}",
                    machine="0123abcd",
                )
                for repeat, seed in enumerate(seeds)
            )
    call = Invocation(runs_file=writer.runs_file, started="", command=["pytest"])
    write_manifest(folder, Manifest(invocations=[call], plan=plan))
    writer.close()


def loading(scratch: Path) -> Iterator[Figure]:
    for instances, seconds in ((100, 1), (1000, 10)):
        folder = scratch / f"stored{instances}"
        synthetic_folder(folder, instances)
        usage = least(process(sys.executable, "-c", LOAD, folder) for _ in range(2))
        yield Figure(
            f"Load and summarise {instances * 1000:,} runs", usage.cpu, "s", at_most=seconds
        )
    yield Figure("… its peak memory", usage.mebibytes, "MiB", at_most=1024)
    merge = (
        sys.executable,
        "-m",
        "pytest_heurbench.cli",
        "merge",
        folder,
        "-o",
        scratch / "merged",
    )
    yield Figure("heurbench merge, 1,000,000 runs", process(*merge).cpu, "s")


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        for part in (trivial_runs, idle, workers, loading):
            yield from part(Path(scratch))


if __name__ == "__main__":
    show(measure())
