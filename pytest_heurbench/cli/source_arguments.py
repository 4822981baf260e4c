"""The arguments that say which stored runs to read, shared by ``report`` and ``export``."""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.store.results import Results
from pytest_heurbench.store.sources import read_together


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=Path, nargs="+", metavar="RESULTS",
        help="anything that hb.load reads; further ones add their algorithms")  # fmt: skip
    add("--sense", choices=("min", "max"), help="for a table of runs that does not say")
    add("--decimal", choices=(".", ","), metavar="MARK",
        help="'.' or ',', for a table whose numbers read both ways")  # fmt: skip


def read_sources(arguments: argparse.Namespace) -> Results:
    results = read_together(arguments.results, arguments.sense, arguments.decimal)
    if not results.records:
        raise InputError(f"{listed(arguments.results)} holds no runs.")
    return results
