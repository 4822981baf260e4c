"""Wires the plugin's parts together for the role that this process has."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from pytest_heurbench.errors import InputError
from pytest_heurbench.network import builtin as builtin_metrics
from pytest_heurbench.plugin.collecting.collection import Collection
from pytest_heurbench.plugin.running.seed_loop import SeedLoop
from pytest_heurbench.plugin.running.trial import TrialRunner
from pytest_heurbench.plugin.settings import Settings, read_settings

if TYPE_CHECKING:
    from pytest_heurbench.plugin.control.controller import Controller
    from pytest_heurbench.plugin.control.judging import Judging


class Engine:
    """Made once a process: at start-up if an option asks for it, else at the first marked test."""

    def __init__(self, config: pytest.Config, requested: bool) -> None:
        self._config = config
        self._controller: Controller | None = None
        try:
            settings = read_settings(config, requested)
            self.collection = Collection(config, settings)
            self._register(self.collection, SeedLoop(config), builtin_metrics)
            if not settings.measuring:
                self._register(TrialRunner(settings.replay))
            elif hasattr(config, "workerinput"):
                self._start_worker(settings, config.workerinput["heurbench"])
            else:
                self._start_controller(settings)
        except (InputError, OSError) as error:
            raise pytest.UsageError(str(error)) from None

    def judging(self) -> Judging:
        __tracebackhide__ = True
        if self._controller is None:
            raise InputError(
                "There is no experiment without pytest --heurbench, and only a test that names "
                "experiment or experiments among its arguments waits for one."
            )
        return self._controller.judging()

    def _start_worker(self, settings: Settings, orders: dict[str, object]) -> None:
        from pytest_heurbench.plugin.distributed import join_crew
        from pytest_heurbench.plugin.running.runner import Runner

        link, crew = join_crew(orders)
        self._register(Runner(settings, self.collection, link, crew, lambda session, written: []))

    def _start_controller(self, settings: Settings) -> None:
        # Workers and plain pytest do without the analysis, and the numpy that comes with it.
        from pytest_heurbench import builtin_report
        from pytest_heurbench.plugin.control.controller import Controller
        from pytest_heurbench.plugin.distributed import Workers
        from pytest_heurbench.plugin.running.runner import Crew, Runner

        controller = self._controller = Controller(self._config, settings)
        self._register(controller, builtin_report)
        option = self._config.option
        if getattr(option, "dist", "no") != "no" and option.tx and not option.collectonly:
            self._register(Workers(self._config, controller))
        else:
            self._register(Runner(settings, self.collection, controller, Crew(), controller.gates))

    def _register(self, *plugins: object) -> None:
        for plugin in plugins:
            self._config.pluginmanager.register(plugin)
