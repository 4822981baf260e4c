"""What ``heurbench check`` and the pytest processes that it starts tell each other."""

from __future__ import annotations

import os
from pathlib import Path

import msgspec

from pytest_heurbench.plugin.check.source_redirect import moved
from pytest_heurbench.plugin.messages import Collected

# Suffixes of the receipt's name
REFUSAL = ".refused"  # a message that takes its place
STRAYS = ".strays"  # code that ran and is not the side's own, one path a line
# The plugin's items for stored failures and for an empty selection. The command judges both itself.
OWN_GATES = "heurbench"


class Order(msgspec.Struct, kw_only=True):
    """What one pytest is to run."""

    seeds: int  # in all, with those of earlier rounds
    only: list[tuple[str, str]] | None  # experiments and algorithms; None in the first round
    folder: str | None  # of the results; None lets the options and ini keys say
    receipt: str  # the file to write it to
    is_reference: bool = False
    turns: str | None = None  # the referee's address, when two sides run
    copy_of: tuple[str, str] | None = None  # the folders of its worktree and of the checkout
    products: list[str] = msgspec.field(default_factory=list)  # names of programs and libraries

    def in_checkout(self, path: Path) -> str:
        """Return where the user expects an output that pytest would put in the worktree."""
        return moved(os.path.normpath(path), *self.copy_of) if self.copy_of else str(path)


class Receipt(msgspec.Struct, kw_only=True):
    """What pytest was configured with, and how it fared."""

    folder: str
    root: str
    baseline: str | None
    alpha: float
    junit: str | None  # where the user wants the XML; the round's own is beside the receipt
    collected: Collected | None = None
    broken: bool = False  # by a collection error
    failed: list[str] = msgspec.field(default_factory=list)  # node ids


class Turn(msgspec.Struct, order=True):
    """A process's request to make one run. The least goes first."""

    place: tuple[str, str, str]
    repeat: int
    goes_second: bool  # the sides swap at each seed, as the first may warm or cool the machine
    is_reference: bool
    workers: int
