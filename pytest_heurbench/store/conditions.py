"""What must be equal for two runs of an item to belong together."""

from __future__ import annotations

import msgspec

from pytest_heurbench.record import Bounds, Feature, Number, RunRecord, Sense

_WORDS = {"fingerprint": "content"}
_SHOWN = ("size", "sense", "time_limit", "max_evaluations", "memory_limit")


class Conditions(msgspec.Struct, kw_only=True):
    """An item's instance and budget."""

    fingerprint: str | None
    size: Number | None
    features: dict[str, Feature]
    sense: Sense | None  # None when the run itself may choose
    time_limit: float | None
    max_evaluations: int | None
    memory_limit: int | None
    bounds: Bounds  # may change freely: gaps are derived

    @classmethod
    def of(cls, run: RunRecord) -> Conditions:
        return cls(
            fingerprint=run.fingerprint,
            size=run.size,
            features=run.features or {},
            sense=run.sense,
            time_limit=run.time_limit,
            max_evaluations=run.max_evaluations,
            memory_limit=run.memory_limit,
            bounds=(run.known_lb, run.known_ub),
        )

    def changes_since(self, run: RunRecord) -> list[str]:
        """Name what differs from a stored run, such as ``time_limit (1.0 to 2.0)``."""
        before = Conditions.of(run)
        own_sense = run.sense if run.network and run.network.objective else "min"
        now = msgspec.structs.replace(self, sense=self.sense or own_sense)
        changes = []
        for field in ("fingerprint", "features", *_SHOWN):
            old, new = getattr(before, field), getattr(now, field)
            if old != new:
                shown = f"{field} ({old} to {new})"
                changes.append(shown if field in _SHOWN else f"instance {_WORDS.get(field, field)}")
        return changes
