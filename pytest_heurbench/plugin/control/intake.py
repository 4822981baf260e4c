"""The storing side of the link: it takes in collections and runs, from any thread."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping

from pytest_heurbench.errors import InputError
from pytest_heurbench.plan import ItemKey, seeds_of
from pytest_heurbench.plugin.control.progress import Progress
from pytest_heurbench.plugin.control.recorder import Recorder
from pytest_heurbench.plugin.messages import Collected, without_group
from pytest_heurbench.record import RunRecord


class Intake:
    """Implements ``Link``. It never raises: xdist calls it from threads that must not die.

    After a ``problem`` nothing more is stored, and the controller ends the session.
    """

    def __init__(
        self, recorder: Recorder, durations: Mapping[str, float], say: Callable[[str], None]
    ) -> None:
        self.collected: Collected | None = None  # the first to arrive; all collect the same
        self.problem: InputError | OSError | None = None
        self.unseen: list[RunRecord] = []  # stored, but not yet shown to the hooks
        self.progress = Progress([], {})
        self.resumed = 0  # runs of this share that earlier invocations made
        self._recorder = recorder
        self._durations = durations
        self._say = say
        self._lock = threading.Lock()
        self._stored: dict[ItemKey, list[int]] = {}
        self._arrived: dict[ItemKey, list[int]] = defaultdict(list)
        self._lost: dict[ItemKey, list[int]] = {}

    def announce(self, collected: Collected) -> dict[ItemKey, list[int]] | None:
        with self._lock:
            try:
                if self.collected is None:
                    self.collected = collected
                    self._stored = self._recorder.open(collected)
                    self._start_counting(collected)
                elif self.problem is None:
                    self._recorder.admit(collected)
            except (InputError, OSError) as error:
                self.problem = error
            return None if self.problem else self._stored

    def settled(self, item: ItemKey) -> list[int]:
        with self._lock:
            return self._arrived[item] + self._lost[item] if item in self._lost else []

    def deliver(self, record: RunRecord, files: Mapping[str, bytes]) -> None:
        with self._lock:
            if isinstance(self.problem, OSError):
                return
            try:
                self._recorder.store(record, files)
            except OSError as error:
                self.problem = error
                return
            item = record.item
            self.unseen.append(record)
            self._arrived[item].append(record.seed)
            if line := self.progress.count(item, record.wall_time or 0.0):
                self._say(line)

    def worker_died(self, nodeid: str) -> tuple[int, bool] | None:
        """Give up the run that a worker died in. Return its seed, and whether to run the rest.

        The second death in one item gives up all its seeds, or each would cost a worker.
        """
        with self._lock:
            plan = self.collected.plan if self.collected else []
            item = next((item for item in plan if item.test == without_group(nodeid)), None)
            if item is None:
                return None
            lost = self._lost.setdefault(item.key, [])
            over = {*self._stored.get(item.key, ()), *self._arrived[item.key], *lost}
            left = [seed for seed in seeds_of(item.instance, item.seeds) if seed not in over]
            given_up = left if lost else left[:1]
            lost.extend(given_up)
            return (left[0], len(given_up) < len(left)) if left else None

    def _start_counting(self, collected: Collected) -> None:
        share = set(collected.share)
        todo = []
        for item in collected.plan:
            if item.key in share:
                done = min(len(self._stored.get(item.key, ())), item.run_count)
                self.resumed += done
                todo.append((item, item.run_count - done))
        self.progress = Progress(todo, self._durations)
