"""Digests of a project's sources, which keep runs of different code apart, also without git."""

from __future__ import annotations

import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from pytest_heurbench.store.manifest import MANIFEST

SCRIPTS = frozenset({
    ".py", ".jl", ".r", ".m", ".js", ".ts", ".lua", ".mzn", ".mod", ".sh",
    ".toml", ".yaml", ".yml", ".ini", ".cfg",
})  # fmt: skip
COMPILED = frozenset({
    ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".cu", ".pyx", ".pxd",
    ".rs", ".go", ".java", ".kt", ".scala", ".cs", ".f", ".f90", ".zig",
})  # fmt: skip
_BUILD_FILES = ("Makefile", "makefile", ".mk", "CMakeLists.txt", ".cmake", "meson.build")
_BINARIES = frozenset([".so", ".pyd", ".dll", ".dylib", ".exe", ".jar"])
SKIPPED_FOLDERS = frozenset(["__pycache__", "node_modules", "site-packages", "CMakeFiles"])
FOREIGN_MARKS = frozenset(["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt"])
MOST_FILES = 200_000  # looked at under the root; imported modules count wherever they are


def source_digests(root: Path) -> dict[str, str]:
    """Return a digest of each source file, by its path from ``root``."""
    found = list(islice(_files(root), MOST_FILES))
    suffixes = SCRIPTS | COMPILED
    sources = {path for path in found if _suffix(path) in suffixes or path.endswith(_BUILD_FILES)}
    # Two builds of one source differ, so programs count only where their sources are not here.
    if not any(_suffix(path) in COMPILED for path in sources):
        sources.update(path for path in found if is_program(path))
    names = {os.path.relpath(path, root).replace(os.sep, "/"): path for path in sources}
    for module, path in _imported_sources():
        if not path.startswith(f"{root}{os.sep}"):
            names[f"module {module}"] = path
        else:
            names[os.path.relpath(path, root).replace(os.sep, "/")] = path
    digests = {name: _digest(Path(names[name])) for name in sorted(names)}
    return {name: digest for name, digest in digests.items() if digest}


def changed_sources(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Name the files that differ. A new or deleted file matters only through one that changed."""
    return [name for name, digest in after.items() if before.get(name, digest) != digest]


def walk_project(root: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """Like ``os.walk``, without results, environments, caches and build trees."""
    for folder, folders, files in os.walk(root):
        is_results = MANIFEST in files and ".lock" in files
        if folder != str(root) and (is_results or not FOREIGN_MARKS.isdisjoint(folders + files)):
            folders.clear()
        else:
            folders[:] = sorted(set(folders) - SKIPPED_FOLDERS - {".git"})
            yield folder, folders, files


def _files(root: Path) -> Iterator[str]:
    for folder, folders, files in walk_project(root):
        folders[:] = [name for name in folders if name[0] != "."]
        yield from (f"{folder}{os.sep}{name}" for name in files if name[0] != ".")


def _imported_sources() -> Iterator[tuple[str, str]]:
    """Yield the Python modules that are neither installed nor ours, such as editable projects."""
    libraries = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]))
    for name, module in list(sys.modules.items()):
        path = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(path, str) or not path.endswith(".py") or name.startswith("__"):
            continue
        if not path.startswith(libraries) and "-packages" not in path:
            yield name, path


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()  # noqa: PTH122  (pathlib is ten times slower)


def is_program(path: str) -> bool:
    return _suffix(path) in _BINARIES or (not _suffix(path) and os.access(path, os.X_OK))


def _digest(path: Path) -> str | None:
    digest = hashlib.sha256()
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block.replace(b"\r", b""))  # a Windows checkout is the same code
    except OSError:  # what cannot be read cannot have run
        return None
    return digest.hexdigest()[:16]
