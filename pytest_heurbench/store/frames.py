"""Rows as a pandas frame or a Parquet file, through the optional ``pandas`` extra."""

from __future__ import annotations

import json
from importlib import import_module
from pathlib import Path
from typing import Any

from pytest_heurbench.errors import InputError
from pytest_heurbench.record import COLUMNS, Sense
from pytest_heurbench.store.results import Results
from pytest_heurbench.store.row_values import Columns
from pytest_heurbench.store.rows import column_names, columns_of, results_from_columns

_AS_JSON = b"heurbench.json_columns"  # a key of the file's metadata


def data_frame(rows: list[dict[str, Any]]) -> Any:
    """Return a frame with float columns and NaN for the unknown, unless that would round."""
    pandas = _optional("pandas")
    series = {}
    for name, cells in (columns_of(rows) or {name: [] for name in COLUMNS}).items():
        kinds = set(map(type, cells))
        if kinds == {type(None)}:
            series[name] = pandas.Series(cells, dtype=float)
        else:
            exact = len(kinds) > 1 and int in kinds and _beyond_floats(cells)
            series[name] = pandas.Series(cells, dtype=object if exact else None)
    return pandas.DataFrame(series)


def parquet_bytes(rows: list[dict[str, Any]]) -> bytes:
    """Return a Parquet file. A column that no one type holds exactly is stored as JSON text."""
    arrow, parquet = _optional("pyarrow"), _optional("pyarrow.parquet")
    arrays, as_json = {}, []
    for name, cells in columns_of(rows).items():
        try:
            unknown = all(cell is None for cell in cells)
            arrays[name] = arrow.array(cells, type=arrow.float64() if unknown else None)
        except (arrow.ArrowException, OverflowError):
            arrays[name] = arrow.array([None if c is None else json.dumps(c) for c in cells])
            as_json.append(name)
    sink = arrow.BufferOutputStream()
    parquet.write_table(arrow.table(arrays, metadata={_AS_JSON: json.dumps(as_json)}), sink)
    return bytes(sink.getvalue())


def read_parquet(path: Path, sense: Sense | None = None) -> Results:
    """Read a Parquet table with the columns of ``Experiment.rows()``."""
    arrow, parquet = _optional("pyarrow"), _optional("pyarrow.parquet")
    try:
        with path.open("rb") as file:
            table = parquet.ParquetFile(file).read()
        cells = dict(zip(column_names(table.column_names), table.columns, strict=True))
        cells = {name: column.to_pylist() for name, column in cells.items()}
        for name in json.loads((table.schema.metadata or {}).get(_AS_JSON, "[]")):
            if name in cells:
                cells[name] = [None if c is None else json.loads(c) for c in cells[name]]
    except (arrow.ArrowException, ValueError) as error:
        raise InputError(f"{path} cannot be read as a Parquet table of runs: {error}") from None
    columns = Columns(cells, table.num_rows, lambda row: f"{path}, row {row + 1}")
    return results_from_columns(columns, path.stem, sense)


def _beyond_floats(cells: list[Any]) -> bool:
    return any(isinstance(cell, int) and abs(cell) > 2**53 for cell in cells)


def _optional(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise InputError(f"This needs {package} ({error}). Run: pip install {package}") from None
