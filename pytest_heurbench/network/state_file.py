"""Raw states on disk, for runs that ask to keep them."""

from __future__ import annotations

import os
import tempfile
import zipfile
from pathlib import Path

from pytest_heurbench.errors import InputError
from pytest_heurbench.file_names import file_stem
from pytest_heurbench.network.archive import Floats, add_array

__tracebackhide__ = True


class StateFile:
    """An ``.npz`` file that grows by one snapshot at a time, and never replaces another."""

    def __init__(self, folder: str | os.PathLike[str], run_name: str) -> None:
        prefix = file_stem(run_name, 150)
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
            handle, self.path = tempfile.mkstemp(".npz", f"{prefix}-", Path(folder).resolve())
        except (OSError, TypeError) as error:
            raise InputError(
                f"Cannot keep states in {folder!r}: {error}. Give keep_states a folder."
            ) from error
        os.close(handle)
        self._archive = zipfile.ZipFile(self.path, "w")

    def add(self, iteration: int, states: Floats, server: Floats | None) -> None:
        add_array(self._archive, f"states_{iteration}", states)
        if server is not None:
            add_array(self._archive, f"server_{iteration}", server)

    def close(self) -> None:
        self._archive.close()
