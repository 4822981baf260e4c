"""Rebuilds an item's function-scoped fixtures between seeds.

All use of pytest's private names for this is here. They are the same in pytest 8 and 9.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator

import pytest

from pytest_heurbench.plugin.collecting.collection import PAIR

__tracebackhide__ = True

# Their fixtures undo nothing that would outlast a process.
_HARMLESS = ("tmpdir", "monkeypatch", "capture", "logging", "recwarn")


def own_parameters(item: pytest.Function) -> list[str]:
    """Return the names of the item's parameters that feed nothing of a wider scope."""
    definitions = item._fixtureinfo.name2fixturedefs
    return [
        name
        for name in item.callspec.params
        if name != PAIR and definitions[name][-1].scope == "function"
    ]


def argument_names(item: pytest.Function) -> tuple[str, ...]:
    return item._fixtureinfo.argnames


def has_own_fixtures(item: pytest.Function) -> bool:
    """Say whether a run can change anything of pytest's besides the item's direct parameters."""
    uses_request = "request" in item._fixtureinfo.argnames
    return item.cls is not None or uses_request or any(_own_fixtures(item))


def has_teardown(item: pytest.Function) -> bool:
    """Say whether a fixture may need cleaning up after a run, even if the run's process dies."""
    return any(
        inspect.isgeneratorfunction(definition.func)
        or inspect.isasyncgenfunction(definition.func)
        or "request" in definition.argnames
        for definition in _own_fixtures(item)
        if definition.func.__module__.removeprefix("_pytest.") not in _HARMLESS
    )


def _own_fixtures(item: pytest.Function) -> Iterator[pytest.FixtureDef[object]]:
    for definitions in item._fixtureinfo.name2fixturedefs.values():
        for definition in definitions:
            is_parameter = definition.func.__name__ == "get_direct_param_fixture_func"
            if definition.scope == "function" and not is_parameter:
                yield definition


def disown_finalizers(item: pytest.Function) -> None:
    """In a forked child: leave the present finalizers to the parent, and keep any that follow."""
    item.session._setupstate.stack[item][0].clear()


def tear_down(item: pytest.Function) -> None:
    """Finalize the function-scoped fixtures, and leave the wider ones."""
    for definition in _own_fixtures(item):
        # pytest finalizes nothing of a fixture that ended in a BaseException, such as SystemExit.
        if definition.cached_result is None and definition._finalizers:
            definition.cached_result = (None, None, None)
    stashed = dict(item.stash._storage)
    try:
        item.session._setupstate.teardown_exact(item.parent)  # type: ignore[arg-type]
    finally:
        for key, value in stashed.items():  # tmp_path deletes an entry that it needs each time
            item.stash._storage.setdefault(key, value)


def tear_down_session(session: pytest.Session) -> None:
    session._setupstate.teardown_exact(None)


def set_up(item: pytest.Function) -> None:
    """Build the fixtures again, and a new ``self`` for a method."""
    if item.cls is not None:
        item.__dict__.pop("_instance", None)
        item._obj = None
    item._initrequest()
    item.session._setupstate.setup(item)


def forget_logs(item: pytest.Function) -> None:
    """Empty ``caplog``, whose records belong to the phase rather than to the fixture."""
    from _pytest.logging import caplog_handler_key

    if "caplog" in item.fixturenames and caplog_handler_key in item.stash:
        item.stash[caplog_handler_key].clear()
