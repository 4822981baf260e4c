"""The verdicts and comparisons of a session, kept in its folder for ``heurbench report``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError
from pytest_heurbench.gates.verdict import Verdict
from pytest_heurbench.report.model import Cell, Section, Table
from pytest_heurbench.store.atomic import write_atomically

FILE = "verdicts.json"


class _Table(msgspec.Struct):
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    caption: str


class Judgement(msgspec.Struct):
    judged: list[int]  # how many invocations and runs there were
    verdicts: list[Verdict]
    stored_sections: dict[str, list[tuple[str, list[str | _Table]]]]

    @property
    def sections(self) -> dict[str, list[Section]]:
        return {
            name: [Section(title, *map(_restored, blocks)) for title, blocks in sections]
            for name, sections in self.stored_sections.items()
        }

    def covers(self, tables: Sequence[RunTable]) -> bool:
        """Say whether these are still the runs that were judged."""
        return self.judged == _extent(tables)


def write_judgement(
    folder: Path,
    tables: Sequence[RunTable],
    verdicts: Sequence[Verdict],
    sections: Mapping[str, Sequence[Section]],
) -> None:
    stored = {
        name: [(s.title, [_stored(b) for b in s.blocks if isinstance(b, str | Table)]) for s in own]
        for name, own in sections.items()
    }
    judgement = Judgement(_extent(tables), list(verdicts), stored)
    write_atomically(folder / FILE, msgspec.json.encode(judgement, enc_hook=_plain_number))


def read_judgement(folder: Path) -> Judgement | None:
    try:
        return msgspec.json.decode((folder / FILE).read_bytes(), type=Judgement)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise InputError(
            f"{folder / FILE} is damaged ({error}). Delete it to report without verdicts, or "
            f"judge the runs again with pytest --heurbench-resume={folder}."
        ) from None


def _extent(tables: Sequence[RunTable]) -> list[int]:
    return [len(tables[0].results.invocations) if tables else 0, sum(map(len, tables))]


def _stored(block: str | Table) -> str | _Table:
    if isinstance(block, str):
        return block
    return _Table(block.title, block.columns, block.rows, block.caption)


def _restored(block: str | _Table) -> str | Table:
    return block if isinstance(block, str) else Table(*msgspec.structs.astuple(block))


def _plain_number(value: object) -> float:
    return float(value)  # type: ignore[arg-type]  # a numpy scalar in a cell
