"""Writes instances to files that programs in any language can read."""

from __future__ import annotations

import json
import os
from collections import deque
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np

from pytest_heurbench.errors import InputError
from pytest_heurbench.file_names import file_stem
from pytest_heurbench.instances.coerce import as_instances
from pytest_heurbench.instances.content import Opaque, content
from pytest_heurbench.instances.instance import Instance
from pytest_heurbench.record import json_safe


def write_instances(instances: Iterable[Instance], folder: str | os.PathLike[str]) -> Path:
    """Write each instance's data as JSON into a new or empty folder, and return the index's path.

    The index, ``instances.json``, lists names, files, sizes, bounds, fingerprints and features,
    the generator's seed among them. ``read_bounds`` reads it.
    """
    chosen, folder = as_instances(instances), Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for the instances.")
    folder.mkdir(parents=True, exist_ok=True)
    index = []
    for number, instance in enumerate(chosen, start=1):
        # The number keeps names apart that differ only in letter case or punctuation.
        file = f"{number:03}-{file_stem(instance.name)}.json"
        try:
            data = _plain(instance.data)
        except (Opaque, RecursionError) as error:
            raise InputError(
                f"The data of {instance.name!r} cannot be written as JSON ({error}). "
                "Use numbers, arrays, containers or objects made of them."
            ) from None
        facts = ("name", "size", "sense", "lb", "ub", "fingerprint", "features")
        index.append({"file": file} | {fact: getattr(instance, fact) for fact in facts})
        (folder / file).write_text(json.dumps(index[-1] | {"data": data}), encoding="utf-8")
        instance.release()
    (folder / "instances.json").write_text(json.dumps(index, indent=1), encoding="utf-8")
    return folder / "instances.json"


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float):
        return json_safe(value)
    if isinstance(value, np.ndarray):
        is_json = value.dtype.kind in "biuf" and np.isfinite(value).all()
        return value.tolist() if is_json else _plain(value.tolist())
    if isinstance(value, Mapping):
        if all(isinstance(key, str) for key in value):
            return {key: _plain(item) for key, item in value.items()}
        return _plain(list(value.items()))
    if isinstance(value, Set):
        return sorted(map(_plain, value), key=json.dumps)
    if isinstance(value, list | tuple | deque):
        return [_plain(item) for item in value]
    return _plain(content(value))
