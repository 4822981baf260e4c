"""Turn tests of heuristics into performance experiments.

The public names load on first use, so that pytest starts no slower with this plugin installed.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_heurbench.analysis.anytime import shifted_geometric_mean as shifted_geometric_mean
    from pytest_heurbench.capture.run import Run as Run
    from pytest_heurbench.errors import CannotJudge as CannotJudge
    from pytest_heurbench.errors import GateFailed as GateFailed
    from pytest_heurbench.errors import HeurbenchError as HeurbenchError
    from pytest_heurbench.errors import InputError as InputError
    from pytest_heurbench.experiment import Experiment as Experiment
    from pytest_heurbench.gates.comparison import Comparison as Comparison
    from pytest_heurbench.gates.verdict import Verdict as Verdict
    from pytest_heurbench.instances.bounds import read_bounds as read_bounds
    from pytest_heurbench.instances.cvrplib import read_cvrplib as read_cvrplib
    from pytest_heurbench.instances.export import write_instances as write_instances
    from pytest_heurbench.instances.generated import generate as generate
    from pytest_heurbench.instances.instance import Instance as Instance
    from pytest_heurbench.instances.jobshop import read_jobshop as read_jobshop
    from pytest_heurbench.instances.knapsack import read_knapsack as read_knapsack
    from pytest_heurbench.instances.tsplib import read_tour as read_tour
    from pytest_heurbench.instances.tsplib import read_tsplib as read_tsplib
    from pytest_heurbench.loading import load as load
    from pytest_heurbench.network.costs import LeastSquares as LeastSquares
    from pytest_heurbench.network.costs import Logistic as Logistic
    from pytest_heurbench.network.metric import Metric as Metric
    from pytest_heurbench.network.metric import Snapshot as Snapshot
    from pytest_heurbench.network.recorder import SERVER as SERVER
    from pytest_heurbench.network.recorder import Network as Network
    from pytest_heurbench.record import RunRecord as RunRecord
    from pytest_heurbench.report.model import Chart as Chart
    from pytest_heurbench.report.model import Section as Section
    from pytest_heurbench.report.model import Table as Table

_HOMES = {
    "CannotJudge": "errors",
    "Chart": "report.model",
    "Comparison": "gates.comparison",
    "Experiment": "experiment",
    "GateFailed": "errors",
    "HeurbenchError": "errors",
    "InputError": "errors",
    "Instance": "instances.instance",
    "LeastSquares": "network.costs",
    "Logistic": "network.costs",
    "Metric": "network.metric",
    "Network": "network.recorder",
    "Run": "capture.run",
    "RunRecord": "record",
    "SERVER": "network.recorder",
    "Section": "report.model",
    "Snapshot": "network.metric",
    "Table": "report.model",
    "Verdict": "gates.verdict",
    "generate": "instances.generated",
    "load": "loading",
    "read_bounds": "instances.bounds",
    "read_cvrplib": "instances.cvrplib",
    "read_jobshop": "instances.jobshop",
    "read_knapsack": "instances.knapsack",
    "read_tour": "instances.tsplib",
    "read_tsplib": "instances.tsplib",
    "shifted_geometric_mean": "analysis.anytime",
    "write_instances": "instances.export",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
