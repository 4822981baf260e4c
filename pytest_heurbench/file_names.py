"""Users' names as parts of file names."""

from __future__ import annotations

import re
import unicodedata


def file_stem(name: str, most: int = 80) -> str:
    """Keep to what every file system, shell and ``\\includegraphics`` accepts.

    Different names may share a stem, so callers add a number or a digest.

    >>> file_stem("../annealing[cooling=0.9]"), file_stem("Schrödinger", 6), file_stem("退火")
    ('annealing_cooling_0_9', 'Schrod', 'unnamed')
    """
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9]+", "_", plain)[:most].strip("_") or "unnamed"
