"""pytest-xdist: a channel of our own from each worker, so that no disk need be shared."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
import pytest
import threadpoolctl

from pytest_heurbench.plan import ItemKey
from pytest_heurbench.plugin.control.late_items import load_conftests
from pytest_heurbench.plugin.messages import Collected
from pytest_heurbench.plugin.running.runner import Crew
from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.environment import usable_cores

if TYPE_CHECKING:
    from pytest_heurbench.plugin.control.controller import Controller

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


class Workers:
    """The controller's end of the channels."""

    def __init__(self, config: pytest.Config, controller: Controller) -> None:
        self._config = config
        self._controller = controller
        self._hosts: Counter[str] = Counter()
        self._conftests_loaded = False

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        self._hosts = Counter(map(_host, specs))
        if self._config.option.maxschedchunk is None:  # items differ too much to go out in batches
            self._config.option.maxschedchunk = 1

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel = node.gateway.newchannel()
        channel.setcallback(partial(self._receive, channel))
        node.workerinput["heurbench"] = {
            "channel": channel,
            "size": self._hosts.total(),
            "on_this_host": self._hosts[_host(node.gateway.spec)],
            "mode": self._config.option.dist,
            "durations": self._controller.durations,
        }

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        collected = self._controller.intake.collected
        if collected and not self._conftests_loaded:
            self._conftests_loaded = True
            files = {item.file for item in collected.plan}
            for file in sorted(files):
                # One that imports what only the workers have cannot serve the controller.
                with suppress(Exception):
                    load_conftests(self._config, (self._config.rootpath / file).parent)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport, sched: Any) -> None:
        if death := self._controller.intake.worker_died(crashitem):
            seed, go_on = death
            report.longrepr = (
                f"{report.longrepr}\nThe run with seed {seed} is lost; resuming makes it again. "
                "If the solver crashed, give the marker isolate=True."
            )
            if go_on and self._config.option.dist in ("load", "worksteal"):  # others do so anyway
                sched.mark_test_pending(crashitem)

    def _receive(self, channel: Any, message: tuple[str, bytes, dict[str, bytes]]) -> None:
        """Store or answer at once, in execnet's thread: pytest's own wakes only between items."""
        intake = self._controller.intake
        kind, body, files = message
        if kind == "run":
            intake.deliver(msgspec.json.decode(body, type=RunRecord), files)
        elif kind == "collected":
            channel.send(intake.announce(msgspec.json.decode(body, type=Collected)))
        else:
            channel.send(intake.settled(msgspec.json.decode(body, type=ItemKey)))


class WorkerLink:
    """A worker's end: the ``Link`` to the controller."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel

    def announce(self, collected: Collected) -> dict[ItemKey, list[int]] | None:
        self._channel.send(("collected", msgspec.json.encode(collected), {}))
        return self._channel.receive()  # type: ignore[no-any-return]

    def settled(self, item: ItemKey) -> list[int]:
        self._channel.send(("settled", msgspec.json.encode(item), {}))
        return self._channel.receive()  # type: ignore[no-any-return]

    def deliver(self, record: RunRecord, files: Mapping[str, bytes]) -> None:
        self._channel.send(("run", msgspec.json.encode(record), dict(files)))


def join_crew(orders: Mapping[str, Any]) -> tuple[WorkerLink, Crew]:
    """Set this worker up as ``Workers`` ordered."""
    crew = Crew(
        size=orders["size"],
        on_this_host=orders["on_this_host"],
        threads=_share_threads(orders["on_this_host"]),
        mode=orders["mode"],
        durations=orders["durations"],
    )
    return WorkerLink(orders["channel"]), crew


def _share_threads(workers: int) -> int | None:
    """Give this worker its share of the cores, unless the user has set the threads."""
    if any(name in os.environ for name in _THREAD_VARIABLES):
        return None
    threads = max(usable_cores() // workers, 1)
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))  # for what loads later
    threadpoolctl.threadpool_limits(threads)
    return threads


def _host(spec: Any) -> str:
    if spec.socket:
        return str(spec.socket).rpartition(":")[0]
    return str(spec.ssh or spec.via or "")
