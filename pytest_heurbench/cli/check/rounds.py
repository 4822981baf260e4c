"""Starting pytest for one round of ``heurbench check``, on one side or two."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from pytest_heurbench.capture.processes import ProcessTree, describe_exit
from pytest_heurbench.cli.check.turns import Referee
from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.plugin.check.messages import REFUSAL, STRAYS, Order, Receipt
from pytest_heurbench.plugin.messages import Collected

BUILD_HINT = "If it lacks a compiled or generated file, add --build COMMAND."
_LOG_LINES = 60
_MEASURED = (0, 1, 5)  # pytest's exit codes for: passed, some failed, and none left to run


@dataclass(kw_only=True)
class Side:
    """One version of the project, and what its rounds have left so far."""

    name: str = "the working tree"
    scratch: Path
    directory: Path
    arguments: list[str]
    environment: dict[str, str]
    copy_of: tuple[str, str] | None = None  # the folders of its worktree and of the checkout
    is_reference: bool = False
    products: list[str] = field(default_factory=list)  # names of its programs and libraries
    receipts: list[Receipt] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return Path(self.receipts[0].folder)

    @property
    def collected(self) -> Collected:
        """What the first round found, before decided algorithms were left out."""
        collected = self.receipts[0].collected
        assert collected is not None
        return collected

    @property
    def failed(self) -> list[str]:
        """The node ids of the items that failed."""
        return list(dict.fromkeys(test for receipt in self.receipts for test in receipt.failed))

    def junit_files(self) -> list[Path]:
        return sorted(self.scratch.glob("receipt-*.xml"))

    def log(self) -> str:
        """Return the end of the reference's latest output, which the terminal has not shown."""
        lines = (self.scratch / "log").read_text("utf-8", errors="replace").splitlines()
        return "\n".join(lines[-_LOG_LINES:])

    @contextmanager
    def started(
        self, seeds: int, only: list[tuple[str, str]] | None, turns: str | None
    ) -> Iterator[subprocess.Popen[bytes]]:
        first_folder = str(self.scratch / "results") if self.is_reference else None
        order = Order(
            seeds=seeds,
            only=only,
            folder=str(self.folder) if self.receipts else first_folder,
            receipt=str(self._receipt_file),
            is_reference=self.is_reference,
            turns=turns,
            copy_of=self.copy_of,
            products=self.products,
        )
        (self.scratch / "order").write_bytes(msgspec.json.encode(order))
        command = [
            *(sys.executable, "-m", "pytest", "-q", "-p", "pytest_heurbench.plugin.check.round"),
            *(f"--heurbench-round={self.scratch / 'order'}", *self.arguments),
        ]
        with ExitStack() as stack:
            options: dict[str, Any] = {"cwd": self.directory, "env": self.environment}
            if self.is_reference:
                log = stack.enter_context((self.scratch / "log").open("wb"))
                options.update(stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            yield stack.enter_context(running(command, **options))

    def finish(self, code: int) -> None:
        """Take the round's receipt. Raise ``InputError`` unless its runs can be judged."""
        file, receipt = self._receipt_file, None
        if (refusal := file.with_suffix(REFUSAL)).exists():
            raise InputError(refusal.read_text(encoding="utf-8"))
        if file.exists():
            receipt = msgspec.json.decode(file.read_bytes(), type=Receipt)
            self.receipts.append(receipt)
        where = f" on {self.name}" if self.copy_of else ""
        if (strays := file.with_suffix(STRAYS)).exists():
            paths = sorted(set(os.fsdecode(strays.read_bytes()).splitlines()))
            raise InputError(
                f"The runs{where} loaded code from outside their worktree, so the sides may "
                f"share it: {listed(paths, 3)}. Import it, or give its path from the test file. "
                'If it is compiled, have --build make it there, or in "$HEURBENCH_BUILT/bin".'
            )
        if trouble := _trouble(receipt, code):
            hint = f" {BUILD_HINT}" if self.copy_of and receipt and receipt.broken else ""
            output = f"Its output ends:\n{self.log()}" if self.is_reference else "See its output."
            raise InputError(f"pytest {trouble}{where}, so there is no verdict.{hint} {output}")

    @property
    def _receipt_file(self) -> Path:
        return self.scratch / f"receipt-{len(self.receipts)}"


def run_round(sides: Sequence[Side], seeds: int, only: list[tuple[str, str]] | None) -> None:
    """Bring the algorithms in ``only``, or all, up to so many seeds. The head comes first."""
    with ExitStack() as stack:
        referee = stack.enter_context(closing(Referee())) if len(sides) > 1 else None
        address = referee.address if referee else None
        processes = [stack.enter_context(side.started(seeds, only, address)) for side in sides]
        if referee:
            referee.serve(lambda: _sides_at_work(processes))
        else:
            processes[0].wait()
        # A side that broke has cut the other short, which then has nothing to say.
        ended = [(s, p.returncode) for s, p in zip(sides, processes, strict=True)]
    for side, code in ended:
        if code is not None:
            side.finish(code)


@contextmanager
def running(command: str | list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Start a process, and leave nothing of it running, however the block ends."""
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            ProcessTree(process.pid).stop()
            process.wait()


def _sides_at_work(processes: list[subprocess.Popen[bytes]]) -> set[bool]:
    codes = [process.poll() for process in processes]
    if not set(codes) <= {None, *_MEASURED}:
        return set()
    return {bool(at) for at, code in enumerate(codes) if code is None}


def _trouble(receipt: Receipt | None, code: int) -> str | None:
    if receipt and receipt.broken:
        return "could not collect the tests"
    if receipt is None or receipt.collected is None or code not in _MEASURED:
        return describe_exit(code)
    if not any(item.selected for item in receipt.collected.plan):
        return "selected no heuristic test"
    return None
