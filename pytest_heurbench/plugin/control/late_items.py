"""Collecting and running items after pytest's own loop, as xdist's controller must for gates."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_heurbench.errors import listed


def collect_late(
    session: pytest.Session, nodeids: list[str], outside_root: bool
) -> list[pytest.Item]:
    """Collect these tests quietly. The workers have selected them, so no plugin may drop one."""
    if not nodeids:
        return []
    config, counted = session.config, session.testscollected
    for name in ("lfplugin-collwrapper", "lfplugin-collskip"):
        if plugin := config.pluginmanager.get_plugin(name):
            config.pluginmanager.unregister(plugin)
    files = dict.fromkeys(str(config.rootpath / nodeid.partition("::")[0]) for nodeid in nodeids)
    picker = _Picker(nodeids)
    config.pluginmanager.register(picker)
    with pytest.MonkeyPatch.context() as patch:
        if reporter := config.pluginmanager.get_plugin("terminalreporter"):
            patch.setattr(reporter, "report_collect", lambda final=False: None)
        # Outside the root directory, node ids depend on the arguments and name no file.
        session.perform_collect(config.args if outside_root else list(files))
    session.testscollected = counted
    if lost := [nodeid for nodeid in nodeids if nodeid not in picker.found]:
        raise pytest.UsageError(
            f"Gates run on xdist's controller, which could not collect {listed(lost)}. "
            "Their files must import there, and give them the same ids as on the workers."
        )
    return [picker.found[nodeid] for nodeid in nodeids]


class _Picker:
    def __init__(self, nodeids: list[str]) -> None:
        self._wanted = set(nodeids)
        self.found: dict[str, pytest.Item] = {}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        self.found = {item.nodeid: item for item in items if item.nodeid in self._wanted}
        items[:] = self.found.values()
        return (yield)


def run_late(session: pytest.Session, items: list[pytest.Item]) -> None:
    session.testscollected += len(items)
    for item, following in zip(items, [*items[1:], None], strict=False):
        session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise session.Interrupted(session.shouldstop)


def load_conftests(config: pytest.Config, folder: Path) -> None:
    """Load the conftest files that apply in a folder, whose hooks a controller would else miss."""
    config.pluginmanager._loadconftestmodules(
        folder,
        config.getoption("importmode"),
        rootpath=config.rootpath,
        consider_namespace_packages=config.getini("consider_namespace_packages"),
    )
