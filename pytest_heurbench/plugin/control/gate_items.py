"""Gates that no test function stands behind, as pytest items."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from pytest_heurbench.errors import InputError
from pytest_heurbench.gates.verdict import Verdict


@dataclass(frozen=True)
class DeclaredGate:
    """A gate that a marker or the baseline calls for."""

    nodeid: str
    experiment: str
    algorithm: str | None  # None when it concerns no one algorithm
    judge: Callable[[], Verdict]


class GateItem(pytest.Item):
    """Passes, fails or is skipped as its verdict says, and shows no traceback."""

    def __init__(self, *, gate: DeclaredGate, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.gate = gate
        self.verdict: Verdict | None = None
        self.add_marker("heuristic")

    @classmethod
    def of(cls, session: pytest.Session, gate: DeclaredGate) -> GateItem:
        """Make the item without its test module, which may not import on an xdist controller."""
        file, _, name = gate.nodeid.partition("::")
        path = session.config.rootpath / file
        return cls.from_parent(session, name=name, nodeid=gate.nodeid, path=path, gate=gate)

    def runtest(self) -> None:
        try:
            self.verdict = self.gate.judge()
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if self.verdict.outcome == "not gated":
            raise pytest.skip.Exception(str(self.verdict), _use_item_location=True)
        if self.verdict.outcome != "passed":
            pytest.fail(str(self.verdict), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
