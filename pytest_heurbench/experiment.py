"""The object users hold: a thin front for analysis, gates and the report."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from pytest_heurbench.analysis import (
    anytime,
    distributions,
    network_budget,
    network_series,
    network_statistics,
    profiles,
    ranking,
    records,
    scaling,
)
from pytest_heurbench.analysis.distributions import StepFunction
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.gates import anytime as anytime_gates
from pytest_heurbench.gates import completeness, dominance, growth, regression, thresholds
from pytest_heurbench.gates.comparison import Comparison
from pytest_heurbench.gates.verdict import ALPHA, Verdict
from pytest_heurbench.record import Number, Sense
from pytest_heurbench.store.frames import data_frame
from pytest_heurbench.store.rebound import with_bounds
from pytest_heurbench.store.results import Results
from pytest_heurbench.store.rows import results_from_rows
from pytest_heurbench.wording import condition_text

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Experiment:
    """A set of runs that can be compared.

    It comes from the ``experiment`` fixture, ``hb.load`` or ``Experiment.from_rows``. Gaps are
    fractions (0.03 is 3%) and times are seconds. A failed run ranks worst and is never dropped.
    Each ``assert_`` method returns its ``Verdict``, or raises ``GateFailed`` or ``CannotJudge``.
    """

    def __init__(
        self,
        table: RunTable,
        on_verdict: Callable[[Verdict], None] | None = None,
        scope: Sequence[str] = (),
    ) -> None:
        """Wrap a table. With ``on_verdict`` it serves a gate, and refuses to show partial runs."""
        self.table = table
        self._on_verdict = on_verdict
        self._scope = scope  # how it was narrowed, which its verdicts must say

    @classmethod
    def from_rows(
        cls,
        rows: Iterable[Mapping[str, Any]],
        name: str | None = None,
        sense: Sense | None = None,
    ) -> Experiment:
        """Build an experiment from runs made anywhere.

        Parameters
        ----------
        rows
            Dicts, or a pandas frame, with the columns of ``rows()``. Only ``algorithm`` and
            ``instance`` are required. ``optimum`` stands for equal ``lb`` and ``ub``.
        name
            The experiment's name. If the rows hold several experiments, the one to take.
        sense
            For rows that state none. The default is ``"min"``.
        """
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

    def __repr__(self) -> str:
        table = self.table
        failed = int((~table.valid).sum())
        return (
            f"<Experiment {self.name!r} ({self.sense}): {counted(len(table), 'run')} of "
            f"{listed(table.algorithms) or 'no algorithm'} on "
            f"{counted(len(table.instances), 'instance')}{f', {failed:,} failed' * bool(failed)}>"
        )

    def _repr_html_(self) -> str:
        from pytest_heurbench.report.page.notebook import experiment_html

        return experiment_html(self.table)

    # The runs

    def rows(self) -> list[dict[str, Any]]:
        """Return one dict a run, with ``None`` where a value is unknown."""
        return self._runs().rows()

    def to_pandas(self) -> pandas.DataFrame:
        """Return ``rows()`` as a frame. It needs the ``pandas`` extra."""
        return data_frame(self.rows())

    def where(self, **features: Any) -> Experiment:
        """Narrow by size, instance, algorithm or features: a value, a collection or a predicate."""
        scope = [condition_text(name, wanted) for name, wanted in features.items()]
        return self._narrowed(self.table.where(features), scope)

    def within(self, **budget: float) -> Experiment:
        """Cut network runs off at a number of messages, gradient calls, iterations or seconds."""
        __tracebackhide__ = True
        table = network_budget.within(self.table, budget)
        return self._narrowed(table, [f"{name} ≤ {limit:g}" for name, limit in budget.items()])

    def with_bounds(self, bounds: str | os.PathLike[str] | Mapping[str, Any]) -> Experiment:
        """Return the same runs, with gaps and validity judged by new bounds.

        Parameters
        ----------
        bounds
            A table that ``hb.read_bounds`` reads, or a mapping of name to ``(lb, ub)``. An
            instance or a side that it leaves out keeps its old value.
        """
        table = RunTable(self.name, with_bounds(self.table.results, bounds))
        return self._narrowed(table, [])

    def new_records(self) -> list[records.NewRecord]:
        """Return the best run of each instance on which a run beat the best known value."""
        return records.new_records(self._runs())

    # Distributions and growth

    def rtd(
        self, algorithm: str, of: str = "wall_time", size: Number | None = None
    ) -> StepFunction:
        """Return the share of runs that finished within each cost, over all sizes or one."""
        return distributions.rtd(self._runs(algorithm), algorithm, of=of, size=size)

    def sqd(self, algorithm: str, of: str = "gap") -> StepFunction:
        """Return the share of runs that ended within each ``gap``, ``gap_low`` or ``gap_high``."""
        return distributions.sqd(self._runs(algorithm), algorithm, of=of)

    def scaling(self, algorithm: str, of: str = "cpu_time") -> scaling.ScalingFit:
        """Fit how a cost grows with the size. Sizes with failed or cut-off runs are left out."""
        return scaling.fit_scaling(self._runs(algorithm), algorithm, of=of)

    # Anytime measures. `of` is "wall_time" or "evaluations"; None is time where traces have it.

    def sqd_at(self, algorithm: str, budget: float, of: str | None = None) -> StepFunction:
        """Return the distribution of the gaps reached after ``budget`` seconds or evaluations."""
        return anytime.sqd_at(self._runs(algorithm), algorithm, budget, of=of)

    def convergence(
        self, algorithm: str, of: str | None = None, band: tuple[float, float] = (0.25, 0.75)
    ) -> anytime.Convergence:
        """Return the median gap, and a band of two quantiles, against time or evaluations."""
        return anytime.convergence(self._runs(algorithm), algorithm, of=of, band=band)

    def time_to_target(
        self, algorithm: str, gap: float | Sequence[float], of: str | None = None
    ) -> StepFunction:
        """Return the share of all runs that reached a gap by each time or evaluation count.

        Several gaps give the share of all pairs of a run and a target.
        """
        return anytime.time_to_target(self._runs(algorithm), algorithm, gap, of=of)

    def ert(self, algorithm: str, gap: float, of: str = "evaluations") -> float:
        """Return the cost of all runs, up to the gap, per run that reached it; inf if none did."""
        return anytime.ert(self._runs(algorithm), algorithm, gap, of=of)

    def primal_integral(
        self, algorithm: str, of: str | None = None, until: float | None = None
    ) -> float:
        """Return the mean area under the primal gap, in seconds or evaluations.

        Parameters
        ----------
        until
            Where the area ends. The default is the budget, or else each instance's longest run.
        """
        return anytime.primal_integral(self._runs(algorithm), algorithm, of=of, until=until)

    def par(
        self,
        algorithm: str,
        k: float = 10,
        gap: float | None = None,
        time_limit: float | None = None,
    ) -> float:
        """Return the mean wall time, counting each unsolved run as ``k`` time limits.

        Parameters
        ----------
        gap
            The gap that counts as solved. Without it, a run must end before its limit.
        time_limit
            In place of the runs' own.
        """
        return anytime.par(self._runs(algorithm), algorithm, k, gap, time_limit)

    # Comparisons over instances

    def ranking(
        self, alpha: float = 0.05, of: str | None = None, *, higher_is_better: bool = False
    ) -> ranking.Ranking:
        """Rank the algorithms on each instance, with Friedman's test and tests of each pair.

        Parameters
        ----------
        of
            The gap by default, or time where no run has an objective; or any other column.
        higher_is_better
            For a metric. Gaps and objectives follow the experiment's sense.
        """
        return ranking.rank(self._runs(), alpha, of, higher_is_better=higher_is_better)

    def mean_interval(
        self, algorithm: str, of: str = "gap", confidence: float = 0.95
    ) -> tuple[float, float]:
        """Return a bootstrap interval of the mean over instances."""
        return ranking.mean_interval(self._runs(algorithm), algorithm, of, confidence)

    def performance_profiles(
        self, of: str = "wall_time", gap: float | None = None, floor: float = 0.0
    ) -> dict[str, StepFunction]:
        """Return by algorithm the share of instances solved within τ times the best cost.

        Parameters
        ----------
        gap
            The gap that counts as solved. Without it, a run solves by finishing.
        floor
            Costs below it count as equal, such as times below the clock's resolution.
        """
        return profiles.performance_profiles(self._runs(), of, gap, floor)

    def data_profiles(self, tolerance: float = 1e-3) -> dict[str, StepFunction]:
        """Return by algorithm the share of runs that converge in κ·(size + 1) evaluations."""
        return profiles.data_profiles(self._runs(), tolerance)

    def compare(self, baseline: Experiment, **options: Any) -> Comparison:
        """Judge these runs against a baseline's, as the regression gate does.

        It raises ``CannotJudge`` if no algorithm can be judged.

        Parameters
        ----------
        **options
            ``alpha``, ``tolerance``, ``max_slowdown``, ``anytime`` and ``deterministic``. One
            that is left out is what the marker said.
        """
        if not isinstance(baseline, Experiment):
            raise InputError(
                f"compare takes an Experiment, such as hb.load(path)[{self.name!r}], "
                f"not a {type(baseline).__name__}."
            )
        return regression.compare_tables(baseline.table, self.table, **options)

    # Network metrics and figures

    def series(
        self, metric: str, algorithm: str, instance: str | None = None
    ) -> network_series.Series:
        """Return a network metric at each snapshot of each run."""
        return network_series.series(self._runs(algorithm), metric, algorithm, instance)

    def network_table(self, statistics: Sequence[str] = ("mean", "std")) -> list[dict[str, Any]]:
        """Return the network metrics' final values: reduced over agents, then over seeds."""
        return network_statistics.statistic_rows(self._runs(), statistics)

    @property
    def unavailable(self) -> dict[str, str]:
        """The network metrics that could not be computed, each with its reason."""
        return network_series.unavailable(self.table)

    def plot(self, kind: str, ax: Axes | None = None, **options: Any) -> Figure:
        """Draw one of the report's figures, on ``ax`` if given."""
        from pytest_heurbench.report.drawing.plot import plot

        return plot(self._runs(), kind, ax, **options)

    # Gates

    def assert_gap(
        self, algorithm: str, at_most: float, of: str | float = "mean", *, proven: bool = False
    ) -> Verdict:
        """Require that a summary of the gap stays within a limit.

        Parameters
        ----------
        of
            ``"mean"`` of the instances' means, ``"each"`` instance's mean, or the ``"median"``,
            ``"min"``, ``"max"`` or a quantile of all runs.
        proven
            Judge ``gap_high``, which holds wherever the optimum lies between the bounds.
        """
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
        """Require that a time, count or metric ends within limits; ``of`` is as for gaps."""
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
        """Require that ``a`` dominates ``b`` in solution quality.

        Parameters
        ----------
        kind
            ``"probabilistic"``: ``a`` is significantly better, and the SQD curves do not
            significantly cross. ``"strict"``: its mean gap is no worse on any instance.
        ties
            Accept "at least as good".
        tolerance
            By how much ``a``'s gap may be higher.
        """
        __tracebackhide__ = True
        options = {"kind": kind, "ties": ties, "tolerance": tolerance, "alpha": alpha}
        return self._judge(dominance.dominance_verdict, [a, b], **options)

    def assert_better(self, a: str, b: str, *, alpha: float = ALPHA) -> Verdict:
        """Require that ``a`` is better than ``b`` in quality or CPU time, and worse in neither."""
        __tracebackhide__ = True
        return self._judge(dominance.better_verdict, [a, b], alpha=alpha)

    def assert_scaling(self, algorithm: str, exponent: float, of: str = "cpu_time") -> Verdict:
        """Require that a cost grows no faster than size ** exponent. It needs four sizes."""
        __tracebackhide__ = True
        return self._judge(growth.scaling_verdict, [algorithm], exponent=exponent, of=of)

    def assert_time_to_target(
        self, algorithm: str, gap: float, at_most: float, of: str | None = None, share: float = 0.9
    ) -> Verdict:
        """Require that ``share`` of runs reach ``gap`` in ``at_most`` seconds or evaluations."""
        __tracebackhide__ = True
        options = {"gap": gap, "at_most": at_most, "of": of, "share": share}
        return self._judge(anytime_gates.time_to_target_verdict, [algorithm], **options)

    def assert_primal_integral(
        self, algorithm: str, at_most: float, of: str | None = None, until: float | None = None
    ) -> Verdict:
        """Require that the mean primal integral, to the budget or ``until``, is within a limit."""
        __tracebackhide__ = True
        options = {"at_most": at_most, "of": of, "until": until}
        return self._judge(anytime_gates.primal_integral_verdict, [algorithm], **options)

    def _judge(
        self, gate: Callable[..., Verdict], algorithms: list[str], **options: Any
    ) -> Verdict:
        __tracebackhide__ = True
        lacking = completeness.lacking_runs(self.table, algorithms)
        return self._enforce(lacking or gate(self.table, *algorithms, **options))

    def _runs(self, *algorithms: str) -> RunTable:
        """Return the table. In a gate, a hand-written check must not pass on partial runs."""
        __tracebackhide__ = True
        if self._on_verdict and (verdict := completeness.lacking_runs(self.table, algorithms)):
            self._enforce(verdict)
        return self.table

    def _enforce(self, verdict: Verdict) -> Verdict:
        __tracebackhide__ = True
        if self._scope:
            verdict = replace(verdict, gate=f"{verdict.gate} ({', '.join(self._scope)})")
        if self._on_verdict:
            self._on_verdict(verdict)
        verdict.enforce()
        return verdict

    def _narrowed(self, table: RunTable, scope: Sequence[str]) -> Experiment:
        return Experiment(table, self._on_verdict, [*self._scope, *scope])


def experiments_of(results: Results) -> dict[str, Experiment]:
    """Return the experiments that have runs or planned runs, by name."""
    parts = results.by_experiment()
    return {name: Experiment(RunTable(name, part)) for name, part in parts.items()}
