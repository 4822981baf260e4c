"""Rebuilds an item's function-scoped fixtures between seeds.

All use of pytest's private names for this is here. They are the same in pytest 8 and 9.
"""

from __future__ import annotations

import pytest

__tracebackhide__ = True


def own_parameters(item: pytest.Function) -> list[str]:
    """Return the names of the item's parameters that feed nothing of a wider scope."""
    definitions = item._fixtureinfo.name2fixturedefs
    return [
        name
        for name in item.callspec.params
        if name != "heurbench_pair" and definitions[name][-1].scope == "function"
    ]


def has_own_fixtures(item: pytest.Function) -> bool:
    """Say whether a run can change anything of pytest's besides the item's direct parameters."""
    if item.cls is not None or "request" in item._fixtureinfo.argnames:
        return True
    return any(
        definition.scope == "function"
        and definition.func.__name__ != "get_direct_param_fixture_func"
        for definitions in item._fixtureinfo.name2fixturedefs.values()
        for definition in definitions
    )


def tear_down(item: pytest.Function) -> None:
    """Finalize the function-scoped fixtures, and leave the wider ones."""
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
