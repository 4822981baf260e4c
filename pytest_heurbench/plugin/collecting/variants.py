"""Names for the variants that ``parametrize`` makes of an algorithm: ``annealing[cooling=0.9]``."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from enum import Enum
from numbers import Real

_LONGEST = 60  # characters of a value that may become part of a name


def variant_name(base: str, parameters: Mapping[str, object], pytest_id: str) -> str:
    """Name a variant by its values or, where one has no short and stable text, by pytest's id."""
    if not parameters:
        return base
    texts = {name: _text(parameters[name]) for name in sorted(parameters)}
    if None in texts.values():
        return f"{base}[{pytest_id}]"
    return f"{base}[{','.join(f'{name}={text}' for name, text in texts.items())}]"


def short_id(name: str, value: object) -> str | None:
    """Return a digest for text too long for a node id, which is stored with the results."""
    if isinstance(value, str | bytes) and len(value) > _LONGEST:
        content = value.encode(errors="replace") if isinstance(value, str) else value
        return f"{name}_{hashlib.sha256(content).hexdigest()[:8]}"
    return None


def _text(value: object) -> str | None:
    text: str | None
    if isinstance(value, Enum):
        text = value.name
    elif value is None or isinstance(value, str | Real):
        text = str(value)
    elif isinstance(value, tuple | list) and len(value) <= _LONGEST:
        parts = [_text(part) for part in value]
        text = None if None in parts else f"({','.join(map(str, parts))})"
    else:
        text = getattr(value, "__name__", None)
    usable = isinstance(text, str) and len(text) <= _LONGEST and text.isprintable()
    return text if usable and text != "<lambda>" else None
