"""How many runs are done, and how long the rest will take."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from pytest_heurbench.plan import ItemKey, PlannedItem

_FIRST_LINE = 2.0  # seconds; the pause then doubles
_LONGEST_PAUSE = 60.0


class Progress:
    """Counts runs as they arrive."""

    def __init__(self, todo: list[tuple[PlannedItem, int]], last_time: Mapping[str, float]) -> None:
        """Take each item with its number of runs to make, and seconds a run by node id."""
        self._items = {item.key: item for item, _ in todo}
        self._todo = {item.key: count for item, count in todo}
        self._last_time = last_time
        self._spent: dict[ItemKey, list[float]] = {}  # runs, seconds
        self._started = time.monotonic()
        self._pause = _FIRST_LINE
        self._due = self._started + self._pause

    def count(self, item: ItemKey, seconds: float) -> str | None:
        """Note a run. Return a line when one is due."""
        spent = self._spent.setdefault(item, [0, 0.0])
        spent[0] += 1
        spent[1] += seconds
        now = time.monotonic()
        if now < self._due or not (left := sum(self._left().values())):
            return None
        total = sum(self._todo.values())
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        self._due = now + self._pause
        estimate = _rounded(self.seconds_left(now - self._started))
        return f"heurbench: {total - left:,} of {total:,} runs, about {estimate} left"

    def seconds_left(self, elapsed: float) -> float:
        """Price each run by its item so far, by last time, or by its algorithm scaled to size."""
        known = {key: seconds / runs for key, (runs, seconds) in self._spent.items()}
        rates = defaultdict(list)  # seconds a unit of size, by algorithm
        for key, seconds in known.items():
            rates[key[:2]].append(seconds / self._size(key))
        rate = {algorithm: fmean(values) for algorithm, values in rates.items()}
        usual = fmean(known.values())
        work = 0.0
        for key, runs in self._left().items():
            guess = rate[key[:2]] * self._size(key) if key[:2] in rate else usual
            work += runs * known.get(key, self._last_time.get(self._items[key].test, guess))
        # The ratio of clock time to timed work so far covers both overheads and parallel workers.
        timed = sum(seconds for _, seconds in self._spent.values())
        return work * elapsed / timed if timed else 0.0

    def durations(self) -> dict[str, float]:
        """Return the seconds that a run of each item took, by node id."""
        spent = self._spent.items()
        return {self._items[key].test: round(seconds / runs, 6) for key, (runs, seconds) in spent}

    def _left(self) -> dict[ItemKey, int]:
        done = {key: int(runs) for key, (runs, _) in self._spent.items()}
        return {key: max(count - done.get(key, 0), 0) for key, count in self._todo.items()}

    def _size(self, key: ItemKey) -> float:
        return max(self._items[key].size or 1, 1)


def _rounded(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
