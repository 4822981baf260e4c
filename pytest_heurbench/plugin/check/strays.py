"""Proof that a side of ``heurbench check --against`` ran its own code: a list of what was not."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import psutil
import pytest

from pytest_heurbench.errors import InputError
from pytest_heurbench.plugin.check.source_redirect import Redirect
from pytest_heurbench.store.code_version import SCRIPTS

_LIBRARY = re.compile(r"\.(so[.\d]*|dll|pyd)$")


class Strays:
    """A plugin that lists them in a file, which workers and forked runs can reach too."""

    def __init__(self, config: pytest.Config, file: Path) -> None:
        redirect = getattr(sys.modules.get("sitecustomize"), "REDIRECT", None)
        if redirect is None:
            raise InputError(
                "This Python did not load sitecustomize from PYTHONPATH, so the sides cannot be "
                "kept apart. Start heurbench with an interpreter that does."
            )
        self._redirect: Redirect = redirect
        self._file = file
        start = subprocess.Popen.__init__

        # An audit hook would do this too, but it slows calls as common as id().
        def watched(process: Any, args: Any, *more: Any, **options: Any) -> None:
            self._note_command(args)
            start(process, args, *more, **options)

        patch = pytest.MonkeyPatch()
        patch.setattr(subprocess.Popen, "__init__", watched)
        config.add_cleanup(patch.undo)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        mapped: list[Any] = getattr(psutil.Process(), "memory_maps", list)()  # what ctypes loaded
        self._note(self._from_checkout(m.path for m in mapped if _LIBRARY.search(m.path)))
        self._note(self._redirect.stray_modules())

    def _note_command(self, command: Any) -> None:
        if isinstance(command, list | tuple):
            words = [os.fsdecode(word) for word in command[:2]]
        elif isinstance(command, str | bytes | os.PathLike):
            words = os.fsdecode(command).split()[:2]
        else:  # an iterator, which reading would use up
            return
        programs = filter(None, map(shutil.which, words[:1]))
        scripts = (word for word in words[1:] if Path(word).suffix in SCRIPTS)
        self._note(self._from_checkout([*programs, *scripts]))

    def _from_checkout(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if self._redirect.own(path) != path]

    def _note(self, paths: Iterable[str]) -> None:
        if lines := "".join(f"{path}\n" for path in paths):
            with self._file.open("ab") as file:
                file.write(os.fsencode(lines))
