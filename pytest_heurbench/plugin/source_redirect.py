"""Makes a Python process import the project from a worktree, however the project is installed.

``heurbench check --against`` copies this file to a folder on PYTHONPATH as ``sitecustomize``, so
that it reaches workers and solvers' subprocesses too. It may use the standard library alone.
"""

from __future__ import annotations

import json
import os
import re
import site
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

SETTINGS = "redirect.json"
OURS = "pytest_heurbench"  # both sides are measured by the same tool


def is_inside(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder + os.sep))


def moved(path: str, source: str, target: str) -> str:
    """Return the counterpart in ``target`` of a path in ``source``, and other paths unchanged."""
    return target + path[len(source) :] if is_inside(path, source) else path


class Redirect:
    """An import finder. ``owned`` has the folder in which to find each of the project's modules."""

    def __init__(
        self, checkout: str, tree: str, built: str, tool: str, owned: dict[str, str]
    ) -> None:
        self.checkout, self.tree, self.owned = checkout, tree, owned
        self.built = built  # where a build command may install the project
        self.tool = tool  # the folder that holds this package
        prefixes = map(os.path.realpath, (sys.prefix, sys.base_prefix))
        self._environments = [p for p in prefixes if p != checkout and is_inside(p, checkout)]

    def own(self, path: str) -> str:
        """Return this side's counterpart of a path. An environment in the checkout is shared."""
        real = os.path.realpath(path)
        shared = "site-packages" in real or any(is_inside(real, e) for e in self._environments)
        if shared or self._is_own(real) or not is_inside(real, self.checkout):
            return path
        return moved(real, self.checkout, self.tree)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] == OURS:
            return None if path else PathFinder.find_spec(name, [self.tool])
        built = PathFinder.find_spec(name, [self.built]) if path is None else None
        if built and built.origin:
            return built
        if (home := self._home(name)) is None:
            spec = self._ask_the_others(name, path, target)
            if spec is None or not (spec.has_location and spec.origin):
                return spec
            if (origin := self.own(spec.origin)) == spec.origin:
                return spec
            home = origin.rsplit(os.sep, 2 if spec.submodule_search_locations else 1)[0]
        folders = [self.own(folder) for folder in (sys.path if path is None else path)]
        folders = [folder for folder in folders if self._is_own(os.path.realpath(folder))]
        if spec := PathFinder.find_spec(name, [*folders, *filter(None, [home])]):
            return spec
        raise ModuleNotFoundError(
            f"No module named {name!r} in {self.tree}. If it is compiled or generated, give "
            "heurbench check the command that makes it: --build COMMAND.",
            name=name,
        )

    def strays(self) -> list[str]:
        """Return the project's code that got into this process from elsewhere all the same."""
        found = []
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and not is_inside(file, f"{self.tool}{os.sep}{OURS}"):
                foreign = self._home(name) is not None and not self._is_own(os.path.realpath(file))
                if foreign or self.own(file) != file:
                    found.append(file)
        return found

    def _home(self, name: str) -> str | None:
        """Return where a module of the project is, "" if its package knows, else None."""
        if name in self.owned:
            return self.owned[name]
        package = name.rpartition(".")[0]
        return "" if package and self._home(package) is not None else None

    def _is_own(self, path: str) -> bool:
        return is_inside(path, self.tree) or is_inside(path, self.built)

    def _ask_the_others(self, *question: Any) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        answers = (finder.find_spec(*question) for finder in later if hasattr(finder, "find_spec"))
        return next(filter(None, answers), None)


def strays() -> list[str]:
    """Return the code in this process that does not belong to its side."""
    redirect = getattr(sys.modules.get("sitecustomize"), "REDIRECT", None)
    if redirect is None:
        return []
    import psutil

    mapped: list[Any] = getattr(psutil.Process(), "memory_maps", list)()  # has what ctypes loaded
    libraries = [m.path for m in mapped if re.search(r"\.(so[.\d]*|dll|pyd)$", m.path)]
    return [*redirect.strays(), *(path for path in libraries if redirect.own(path) != path)]


def _install() -> Redirect:
    here = os.path.dirname(__file__)  # noqa: PTH120  (pathlib would slow each start)
    hidden = PathFinder.find_spec(__name__, [folder for folder in sys.path if folder != here])
    if hidden and hidden.loader:  # the environment's own sitecustomize
        hidden.loader.exec_module(module_from_spec(hidden))
    with open(os.path.join(here, SETTINGS), encoding="utf-8") as file:  # noqa: PTH118, PTH123
        redirect = Redirect(**json.load(file))
    sys.path[:] = map(redirect.own, sys.path)
    site.addsitedir(redirect.built)
    sys.meta_path.insert(0, redirect)
    return redirect


if __name__ == "sitecustomize":
    REDIRECT = _install()
