"""``manifest.json``: what a results folder's runs were meant to be, and where they came from."""

from __future__ import annotations

from pathlib import Path

import msgspec

from pytest_heurbench.errors import InputError
from pytest_heurbench.plan import PlannedItem
from pytest_heurbench.record import Bounds
from pytest_heurbench.store.atomic import write_atomically
from pytest_heurbench.store.results import Invocation, Machine

MANIFEST = "manifest.json"
FORMAT = 1


class _Version(msgspec.Struct):
    format: int


class Manifest(msgspec.Struct, kw_only=True):
    """Everything in a results folder that is not a run."""

    format: int = FORMAT
    invocations: list[Invocation] = msgspec.field(default_factory=list)
    machines: dict[str, Machine] = msgspec.field(default_factory=dict)
    sources: dict[str, str] = msgspec.field(default_factory=dict)  # path -> digest
    # experiment -> instance -> bounds that were corrected after its runs were stored
    corrected_bounds: dict[str, dict[str, Bounds]] = msgspec.field(default_factory=dict)
    plan: list[PlannedItem] = msgspec.field(default_factory=list)


def read_manifest(folder: Path) -> Manifest:
    """Read a folder's manifest, or say why it is not one that this version can use."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(
            f"{folder} is not a results folder: it has no {MANIFEST}. Name the folder that "
            "pytest --heurbench printed at the end of its summary."
        )
    content = path.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Version).format
        if version <= FORMAT:
            return msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged, or not a manifest of pytest-heurbench: {error}. "
            "Restore it from a copy."
        ) from None
    raise InputError(
        f"{path} has format {version}, and this version reads up to format {FORMAT}. "
        "Upgrade pytest-heurbench."
    )


def write_manifest(folder: Path, manifest: Manifest) -> None:
    content = msgspec.json.format(msgspec.json.encode(manifest), indent=1)
    write_atomically(folder / MANIFEST, content + b"\n")
