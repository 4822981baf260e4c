"""``heurbench export``: stored runs in formats that other tools read."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from pytest_heurbench.analysis.records import new_records, updated_bounds
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.cli.export_iohprofiler import write_iohprofiler
from pytest_heurbench.cli.source_arguments import add_source_arguments, read_sources
from pytest_heurbench.errors import InputError, listed, unknown
from pytest_heurbench.record import BOUND_TOLERANCE
from pytest_heurbench.store.atomic import write_atomically
from pytest_heurbench.store.csv_table import csv_bytes
from pytest_heurbench.store.frames import parquet_bytes

_TABLES = (".md", ".tex")
_SUFFIXES = (".csv", ".parquet", *_TABLES)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add = parser.add_argument
    add(
        "-o", "--output", type=Path, metavar="FILE",
        help="one row a run (.csv, .parquet), or the summary tables (.md, .tex)",
    )  # fmt: skip
    add("--iohprofiler", type=Path, metavar="DIR", help="write the traces into this new folder")
    add(
        "--bounds", type=Path, metavar="FILE",
        help="write the bounds, tightened by the runs, into this new CSV file",
    )  # fmt: skip
    add("--experiment", metavar="NAME", help="export this experiment alone")
    add("--table", metavar="WORDS", help="only the tables with these words in their title")


def run(arguments: argparse.Namespace) -> int:
    _check_targets(arguments)
    results = read_sources(arguments)
    parts = {name: part for name, part in results.by_experiment().items() if part.records}
    if arguments.experiment is not None:
        if arguments.experiment not in parts:
            raise InputError(unknown("experiment", arguments.experiment, parts))
        parts = {arguments.experiment: parts[arguments.experiment]}
    tables = [RunTable(name, part) for name, part in parts.items()]

    files = {}
    if arguments.output:
        files[arguments.output] = _content(tables, arguments.output.suffix.lower(), arguments.table)
    if arguments.bounds:
        files[arguments.bounds] = csv_bytes(_bounds_rows(tables))
    notes = write_iohprofiler(tables, arguments.iohprofiler) if arguments.iohprofiler else []
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    for line in (*results.notes, *notes):
        print(line)
    print(f"Wrote {listed(filter(None, [*files, arguments.iohprofiler]))}")
    return 0


def _check_targets(arguments: argparse.Namespace) -> None:
    output, bounds = arguments.output, arguments.bounds
    if not (output or bounds or arguments.iohprofiler):
        raise InputError("Say what to write: -o FILE, --iohprofiler DIR or --bounds FILE.")
    if output and output.suffix.lower() not in _SUFFIXES:
        raise InputError(f"The suffix of {output} must be one of {listed(_SUFFIXES)}.")
    if arguments.table and not (output and output.suffix.lower() in _TABLES):
        raise InputError("--table picks among the tables of -o FILE.md or -o FILE.tex.")
    if output and any(_is_part_of(output, source) for source in arguments.results):
        raise InputError(f"{output} is part of the input. Name another file.")
    if bounds and (bounds.exists() or (output and bounds.resolve() == output.resolve())):
        raise InputError(f"--bounds writes a new table, and {bounds} is taken. Name a new file.")


def _is_part_of(path: Path, source: Path) -> bool:
    if not (path.exists() and source.exists()):
        return False
    return path.samefile(source) or source.resolve() in path.resolve().parents


def _content(tables: list[RunTable], suffix: str, title: str | None) -> bytes:
    if suffix in _TABLES:
        from pytest_heurbench.report.text.export import tables_as

        return tables_as(tables, suffix, title or "").encode()
    rows = [row for table in tables for row in _rows(table)]
    return csv_bytes(rows) if suffix == ".csv" else parquet_bytes(rows)


def _rows(table: RunTable) -> list[dict[str, Any]]:
    """Return the rows, with a tolerance that an import needs to reach the same statuses."""
    rows = table.rows()
    for row, record in zip(rows, table.records, strict=True):
        if record.bound_tolerance != BOUND_TOLERANCE:
            row["bound_tolerance"] = record.bound_tolerance
    return rows


def _bounds_rows(tables: list[RunTable]) -> list[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for table in tables:
        notes = {
            record.instance: f"new: {record.algorithm} with seed {record.seed}"
            for record in new_records(table)
        }
        for name, (lb, ub) in updated_bounds(table).items():
            row = {"instance": name, "lb": lb, "ub": ub, "note": notes.get(name)}
            if (lb, ub) != (None, None) and rows.setdefault(name, row) != row:
                raise InputError(
                    f"Two experiments give {name!r} different bounds. Choose with --experiment."
                )
    if not rows:
        raise InputError("There are no bounds to write: no run recorded an objective or a bound.")
    return list(rows.values())
