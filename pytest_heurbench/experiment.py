"""The object users hold: a thin front for analysis, gates and the report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from pytest_heurbench.analysis import anytime, distributions, network_series, ranking, scaling
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.gates import completeness, dominance, growth, regression, thresholds
from pytest_heurbench.gates.verdict import ALPHA, Verdict
from pytest_heurbench.record import Number, Sense
from pytest_heurbench.store.results import Results
from pytest_heurbench.store.rows import results_from_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Experiment:
    """A set of runs that can be compared."""

    def __init__(
        self, table: RunTable, on_verdict: Callable[[Verdict], None] | None = None
    ) -> None:
        """Wrap a table. With ``on_verdict`` it serves a gate, and refuses to show partial runs."""
        self.table = table
        self._on_verdict = on_verdict

    @classmethod
    def from_rows(
        cls,
        rows: Iterable[Mapping[str, Any]],
        name: str | None = None,
        sense: Sense | None = None,
    ) -> Experiment:
        """Build an experiment from dicts with the columns of ``rows()``."""
        name, results = results_from_rows(rows, name=name, sense=sense)
        return cls(RunTable(name, results))

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def sense(self) -> Sense:
        return self.table.sense

    @property
    def algorithms(self) -> list[str]:
        return list(self.table.algorithms)

    @property
    def instances(self) -> list[str]:
        return list(self.table.instances)

    def rows(self) -> list[dict[str, Any]]:
        """Return one dict a run, with ``None`` where a value is unknown."""
        return self._runs().rows()

    def where(self, **features: Any) -> Experiment:
        """Narrow by size, instance, algorithm or features: a value, a collection or a predicate."""
        return Experiment(self.table.where(features), self._on_verdict)

    def rtd(
        self, algorithm: str, of: str = "wall_time", size: Number | None = None
    ) -> distributions.StepFunction:
        """Return the run-time distribution, over all sizes or one."""
        return distributions.rtd(self._runs(algorithm), algorithm, of=of, size=size)

    def sqd(self, algorithm: str, of: str = "gap") -> distributions.StepFunction:
        """Return the solution-quality distribution."""
        return distributions.sqd(self._runs(algorithm), algorithm, of=of)

    def scaling(self, algorithm: str, of: str = "cpu_time") -> scaling.ScalingFit:
        """Fit how a cost grows with the instance size."""
        return scaling.fit_scaling(self._runs(algorithm), algorithm, of=of)

    def ert(self, algorithm: str, gap: float, of: str = "evaluations") -> float:
        """Return the expected cost of reaching a gap, over all the runs."""
        return anytime.ert(self._runs(algorithm), algorithm, gap, of=of)

    def ranking(self, alpha: float = 0.05) -> ranking.Ranking:
        """Rank the algorithms over the instances, with Friedman's and pairwise tests."""
        return ranking.rank(self._runs(), alpha=alpha)

    def series(
        self, metric: str, algorithm: str, instance: str | None = None
    ) -> network_series.Series:
        """Return a network metric at each snapshot of each run."""
        return network_series.series(self._runs(algorithm), metric, algorithm, instance)

    @property
    def unavailable(self) -> dict[str, str]:
        """The network metrics that could not be computed, each with its reason."""
        return network_series.unavailable(self.table)

    def compare(self, baseline: Experiment, **options: Any) -> regression.Comparison:
        """Judge these runs against a baseline's, as the regression gate does."""
        return regression.compare_tables(baseline.table, self.table, **options)

    def plot(self, kind: str, ax: Axes | None = None, **options: Any) -> Figure:
        """Draw one of the report's figures, on ``ax`` if given."""
        from pytest_heurbench.report.plot import plot

        return plot(self._runs(), kind, ax, **options)

    def assert_gap(
        self, algorithm: str, at_most: float, of: str | float = "mean", *, proven: bool = False
    ) -> Verdict:
        """Require that the mean, median, maximum or a quantile of the gap stays within a limit."""
        __tracebackhide__ = True
        return self._judge(
            thresholds.gap_verdict, [algorithm], at_most=at_most, of=of, proven=proven
        )

    def assert_metric(
        self,
        algorithm: str,
        metric: str,
        at_most: float | None = None,
        at_least: float | None = None,
        of: str | float = "mean",
    ) -> Verdict:
        """Require that a recorded or network metric ends within limits."""
        __tracebackhide__ = True
        limits = {"at_most": at_most, "at_least": at_least}
        return self._judge(thresholds.metric_verdict, [algorithm], metric=metric, of=of, **limits)

    def assert_dominates(
        self,
        a: str,
        b: str,
        kind: Literal["probabilistic", "strict"] = "probabilistic",
        ties: bool = False,
        *,
        tolerance: float = 0.0,
        alpha: float = ALPHA,
    ) -> Verdict:
        """Require that ``a`` dominates ``b`` in solution quality."""
        __tracebackhide__ = True
        options = {"kind": kind, "ties": ties, "tolerance": tolerance, "alpha": alpha}
        return self._judge(dominance.dominance_verdict, [a, b], **options)

    def assert_better(self, a: str, b: str, *, alpha: float = ALPHA) -> Verdict:
        """Require that ``a`` is better than ``b`` in quality or CPU time, and worse in neither."""
        __tracebackhide__ = True
        return self._judge(dominance.better_verdict, [a, b], alpha=alpha)

    def assert_scaling(self, algorithm: str, exponent: float, of: str = "cpu_time") -> Verdict:
        """Require that a cost grows no faster than size ** exponent."""
        __tracebackhide__ = True
        return self._judge(growth.scaling_verdict, [algorithm], exponent=exponent, of=of)

    def _judge(
        self, gate: Callable[..., Verdict], algorithms: list[str], **options: Any
    ) -> Verdict:
        __tracebackhide__ = True
        verdict = completeness.lacking_runs(self.table, algorithms) or gate(
            self.table, *algorithms, **options
        )
        if self._on_verdict:
            self._on_verdict(verdict)
        verdict.enforce()
        return verdict

    def _runs(self, *algorithms: str) -> RunTable:
        """Return the table. In a gate, a hand-written check must not pass on partial runs."""
        __tracebackhide__ = True
        if self._on_verdict and (verdict := completeness.lacking_runs(self.table, algorithms)):
            self._on_verdict(verdict)
            verdict.enforce()
        return self.table


def experiments_of(results: Results) -> dict[str, Experiment]:
    """Return the experiments that have runs or planned runs, by name."""
    parts = results.by_experiment()
    return {name: Experiment(RunTable(name, part)) for name, part in parts.items()}
