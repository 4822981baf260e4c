"""Times decent-bench on the job of ``network.py``. It runs in that library's own environment."""

import json
import logging
import sys
import time

import networkx
import numpy as np
from decent_bench import benchmark
from decent_bench.agents import Agent
from decent_bench.algorithms.p2p import DGD
from decent_bench.costs import LinearRegressionCost
from decent_bench.metrics import NetworkMetricsView, metric_library
from decent_bench.networks import P2PNetwork
from decent_bench.utils.array import Array

data, steps, classes = np.load(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]


def samples(features, targets):
    return [(Array(row), Array(np.array([b]))) for row, b in zip(features, targets, strict=True)]


agents = [
    Agent(LinearRegressionCost(samples(features, targets)))
    for features, targets in zip(data["features"], data["targets"], strict=True)
]
problem = benchmark.BenchmarkProblem(
    P2PNetwork(networkx.cycle_graph(len(agents)), agents),
    x_optimal=Array(data["optimum"]),
    test_data=samples(data["test_features"], data["test_targets"]),
)
result = benchmark.benchmark(
    [DGD(iterations=steps, step_size=0.01)], problem, log_level=logging.ERROR
)
((network,),) = result.states.values()
view = NetworkMetricsView.from_network(network)
metrics = [getattr(metric_library, name)() for name in classes]
started = time.process_time()
for metric in metrics:
    for iteration in range(steps + 1):
        metric.compute(view, problem, iteration)
print("\n" + json.dumps(time.process_time() - started))
