"""Reading and scoring standard instances, against vrplib and tsplib95."""

from __future__ import annotations

import copy
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Figure, cpu_time, data_folder, peer_python, process, show

import pytest_heurbench as hb

PEERS = {"vrplib": "vrplib==2.2.0", "tsplib95": "tsplib95==0.7.1"}

# Each job is an expression of a `path`, for us and for each peer that can do it.
JOBS = {
    "list": {
        "ours": "hb.read_tsplib(path)[0].size",
        "vrplib": "vrplib.read_instance(path, compute_edge_weights=False)['dimension']",
        "tsplib95": "tsplib95.load(path).dimension",
    },
    "matrix": {
        "ours": "hb.read_tsplib(path)[0].data.distances.sum()",
        "vrplib": "np.floor(vrplib.read_instance(path)['edge_weight'] + 0.5).sum()",
    },
    "any matrix": {
        "ours": "hb.read_tsplib(path)[0].data.distances.sum()",
        "tsplib95": "[p := tsplib95.load(path), sum(p.get_weight(a, b) for a, b in p.get_edges() "
        "if a != b)][1]",
    },
    "tour": {
        "ours": "(i := hb.read_tsplib(path)[0]).data.tour_length(range(i.size))",
        "tsplib95": "tsplib95.load(path).trace_canonical_tour()",
    },
    "solved routing": {
        "ours": "(d := hb.read_cvrplib(path)[0].data).distances.sum() + d.cost(d.best_routes)",
        "vrplib": "[d := np.floor(vrplib.read_instance(path)['edge_weight'] + 0.5), d.sum() + sum("
        "d[[0, *r], [*r, 0]].sum() for r in vrplib.read_solution(path[:-3] + 'sol')['routes'])][1]",
    },
    "routing": {
        "ours": "hb.read_cvrplib(path)[0].data.distances.sum()",
        "vrplib": "np.floor(vrplib.read_instance(path)['edge_weight'] + 0.5).sum()",
    },
}

TIMER = """
import json, sys, time
import numpy as np
module, expression, *paths = sys.argv[1:]
names = {"np": np, module: __import__("pytest_heurbench" if module == "hb" else module)}
job, times = eval(f"lambda path: {expression}", names), []
while len(times) < 2 or sum(times) < 0.5:
    started = time.process_time()
    answers = [int(job(path)) for path in paths]
    times.append(time.process_time() - started)
print(json.dumps([min(times), answers]))
"""


def compared(title: str, job: str, paths: list[Path]) -> Figure:
    """Time a job for us and the fastest peer, whose answers must be the same."""
    results = {}
    for who, expression in JOBS[job].items():
        python = sys.executable if who == "ours" else peer_python(who, PEERS[who], "numpy")
        output = process(python, "-c", TIMER, "hb" if who == "ours" else who, expression, *paths)
        results[who] = json.loads(output.output)
    ours, answers = results.pop("ours")
    assert all(theirs == answers for _, theirs in results.values()), (title, answers, results)
    peer = min(results, key=lambda who: results[who][0])
    return Figure(title, ours * 1e3, "ms", PEERS[peer].replace("==", " "), results[peer][0] * 1e3)


def written(path: Path, nodes: int, kind: str) -> list[Path]:
    rng = np.random.default_rng(nodes)
    numbers = np.arange(1, nodes + 1)
    with path.open("w") as file:
        file.write(f"NAME: {path.stem}\nTYPE: {kind}\nDIMENSION: {nodes}\n")
        if kind == "ATSP":
            file.write("EDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n")
            file.write("EDGE_WEIGHT_SECTION\n")
            np.savetxt(file, rng.integers(10**4, size=(nodes, nodes)), "%d")
        else:
            file.write("CAPACITY: 100\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n")
            np.savetxt(file, np.c_[numbers, rng.integers(10**6, size=(nodes, 2))], "%d")
        if kind == "CVRP":
            file.write("DEMAND_SECTION\n")
            np.savetxt(file, np.c_[numbers, rng.integers(10, size=nodes)], "%d")
        file.write("EOF\n")
    return [path]


def fresh_data() -> Figure:
    data = np.random.default_rng(0).random((500, 500)).tolist()
    instance = hb.Instance("copied", data)
    instance.prepare()
    ours, theirs = cpu_time(instance.for_run), cpu_time(lambda: copy.deepcopy(data))
    title = "A run's own copy of a 500 × 500 list of lists"
    return Figure(title, ours * 1e3, "ms", "copy.deepcopy", theirs * 1e3)


def measure() -> Iterator[Figure]:
    tsplib = sorted(data_folder().glob("tsplib/*.tsp"))
    # For GEO, tsplib95 takes the exact pi instead of TSPLIB's 3.141592, and a few edges differ.
    small = [i.path for i in hb.read_tsplib(tsplib) if i.size < 300 and i.weight_type != "GEO"]
    yield compared("Read 26 TSPLIB files and score a tour of each", "tour", tsplib)
    yield compared("Distance matrices of TSPLIB files under 300 cities", "any matrix", small)
    cvrplib = sorted(data_folder().glob("cvrplib/*.vrp"))
    yield compared("11 CVRPLIB files: matrix and the solution's cost", "solved routing", cvrplib)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        huge = written(folder / "huge.tsp", 85_900, "TSP")
        yield compared("Collect an instance of 85,900 cities", "list", huge)
        yield compared("Read 85,900 cities and score a tour", "tour", huge)
        yield compared("Matrix of 3,000 cities", "matrix", written(folder / "a.tsp", 3000, "TSP"))
        explicit = written(folder / "a.atsp", 1000, "ATSP")
        yield compared("Explicit matrix of 1,000 cities", "matrix", explicit)
        routing = written(folder / "a.vrp", 1001, "CVRP")
        yield compared("Matrix of 1,000 customers", "routing", routing)
    yield fresh_data()


if __name__ == "__main__":
    show(measure())
