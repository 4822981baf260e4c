"""Trials for the gates, drawn from recorded outcomes of real randomised heuristics."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from harness import data_folder

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.experiment import Experiment
from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.results import Results

POOLS = ("tsp", "maxcut", "continuous")
STORED = 40


@dataclass(frozen=True)
class Pool:
    """Instances × runs of objective values: ``base``, ``diffuse`` and ``local``."""

    values: dict[str, np.ndarray]
    reference: np.ndarray  # instances × 1
    sense: str

    @classmethod
    def named(cls, name: str) -> Pool:
        with np.load(data_folder() / "gate_pools" / f"{name}.npz") as file:
            values = {case: file[case] for case in ("base", "diffuse", "local")}
            return cls(values, file["reference"][:, None], str(file["sense"]))

    @property
    def sign(self) -> int:
        return 1 if self.sense == "min" else -1

    def repeated(self, times: int) -> Pool:
        """Return the pool with each instance so many times over."""
        values = {case: np.tile(rows, (times, 1)) for case, rows in self.values.items()}
        return Pool(values, np.tile(self.reference, (times, 1)), self.sense)

    def draw(
        self, rng: np.random.Generator, case: str, seeds: int, stored: int = STORED
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return stored and new objectives. ``case`` may be "catastrophic 5%" or "failing 5%"."""
        base = self.values["base"]
        columns = np.array([rng.choice(base.shape[1], stored + seeds, replace=False) for _ in base])
        old = np.take_along_axis(base, columns[:, :stored], axis=1)
        new = np.take_along_axis(self.values.get(case, base), columns[:, stored:], axis=1)
        if case.endswith("%"):
            kind, rate = case[:-1].split()
            worst = np.abs(base - self.reference).max(axis=1, keepdims=True)
            bad = self.reference + self.sign * 10 * np.maximum(worst, np.abs(self.reference) / 100)
            struck = rng.random(new.shape) < float(rate) / 100
            new = np.where(struck, np.nan if kind == "failing" else bad, new)
        return old, new

    def gaps(self, objectives: np.ndarray) -> np.ndarray:
        scale = np.where(self.reference == 0, 1, np.abs(self.reference))
        return self.sign * (objectives - self.reference) / scale

    def runs(self, objectives: np.ndarray, first_seed: int = 0, name: str = "a") -> list[RunRecord]:
        """Return records whose seeds differ between instances, as a count of seeds makes them."""
        side = "known_ub" if self.sense == "min" else "known_lb"
        return [
            RunRecord(
                experiment="pool",
                algorithm=name,
                instance=instance,
                seed=10_000 * row + first_seed + repeat,
                repeat=repeat,
                status="ok" if value == value else "infeasible",
                objective=value if value == value else None,
                sense=self.sense,
                **bound,
            )
            for row, values in enumerate(objectives.tolist())
            for instance, bound in [(f"i{row}", {side: float(self.reference[row, 0])})]
            for repeat, value in enumerate(values)
        ]


def experiment(runs: list[RunRecord]) -> Experiment:
    return Experiment(RunTable("pool", Results(records=runs)))
