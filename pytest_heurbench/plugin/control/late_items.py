"""Collecting and running items after pytest's own loop, as xdist's controller must for gates."""

from __future__ import annotations

from pathlib import Path

import pytest


def collect_late(session: pytest.Session, nodeids: list[str]) -> list[pytest.Item]:
    """Collect these tests, quietly and whatever ``--lf`` thinks of their files."""
    if not nodeids:
        return []
    config, counted = session.config, session.testscollected
    for name in ("lfplugin-collwrapper", "lfplugin-collskip"):
        if plugin := config.pluginmanager.get_plugin(name):
            config.pluginmanager.unregister(plugin)
    with pytest.MonkeyPatch.context() as patch:
        if reporter := config.pluginmanager.get_plugin("terminalreporter"):
            patch.setattr(reporter, "report_collect", lambda final=False: None)
        items = list(session.perform_collect([f"{config.rootpath}/{id_}" for id_ in nodeids]))
    session.testscollected = counted
    return items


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
