"""What a network metric is, and what it is computed from."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from pytest_heurbench.errors import InputError, unknown
from pytest_heurbench.record import COLUMNS

if TYPE_CHECKING:
    from pytest_heurbench.network.archive import Better, Floats

# What a metric can need, with the reason to give where a run lacks it.
NEEDS = {
    "function": "it needs costs with a function(x) method",
    "gradient": "it needs costs with a gradient(x) method",
    "x_optimal": "it needs the optimum: pass x_optimal to network.attach()",
    "test_data": "it needs test data: pass test_data to network.attach()",
    "predict": "it needs costs with a predict(x, features) method",
    "labels": "it needs integer labels, as test_data's targets and from predict()",
    "server": "it needs a server: pass its state to network.snapshot()",
    "selections": "it needs a server's selections: call network.select() in each round",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Snapshot:
    """The network at one iteration. States are flat, finite and read-only."""

    iteration: int
    states: Floats  # agents × dimension
    mean: Floats  # of the agents' states
    server: Floats | None
    x_optimal: Floats | None
    costs: Sequence[Any]
    test_data: tuple[Any, Any] | None
    counters: Mapping[str, Floats]  # running totals by agent; the server's last, for messages


@dataclass(frozen=True)
class Metric:
    """A quantity to measure at each snapshot, for tables, plots, exports and gates.

    Parameters
    ----------
    name
        Its column in exports, and its name in gates.
    compute
        Takes a ``Snapshot``, and returns one number or one for each agent.
    label
        Its name in tables and on axes; by default ``name`` with spaces.
    better
        ``"lower"``, ``"higher"``, or None for neither.
    format
        A format specification for tables, such as ``".2e"`` or ``".1%"``.
    log
        Whether plots get a logarithmic axis.
    needs
        Keys of ``NEEDS``. A run that lacks one reports the metric as unavailable.
    """

    name: str
    compute: Callable[[Any], Any]
    _: KW_ONLY
    label: str = ""
    better: Better | None = "lower"
    format: str = ".3g"
    log: bool = False
    needs: Collection[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name in ("", "self", "feasible", *COLUMNS):
            raise InputError(
                f"A metric cannot be named {self.name!r}. Give it a text that is not among the "
                "columns of Experiment.rows()."
            )
        if not callable(self.compute):
            raise InputError(f"The metric {self.name!r} needs a function of a snapshot.")
        if self.better not in ("lower", "higher", None):
            raise InputError(
                f"The metric {self.name!r} has better={self.better!r}. "
                "Use 'lower', 'higher' or None."
            )
        try:
            format(1.0, self.format)
        except (TypeError, ValueError):
            raise InputError(
                f"The metric {self.name!r} has format={self.format!r}. Use a format "
                "specification for floats, such as '.2e' or '.1%'."
            ) from None
        needs = (self.needs,) if isinstance(self.needs, str) else tuple(self.needs)
        for need in set(needs) - NEEDS.keys():
            raise InputError(unknown(f"need for the metric {self.name!r} named", need, NEEDS))
        object.__setattr__(self, "needs", needs)
        object.__setattr__(self, "label", str(self.label or self.name.replace("_", " ")))


class BulkMetric(Metric):
    """A metric whose ``compute`` takes a ``Batch``, and returns a row for each of its snapshots."""


class CounterMetric(Metric):
    """The counter of the same name, which every run stores anyway."""
