"""Seeds the global generators for a run, and gives them back as they were."""

from __future__ import annotations

import random
from collections.abc import Callable

import numpy as np


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)


def save_globals() -> Callable[[], None]:
    """Return the function that puts the global generators back in their present state."""
    python_state, numpy_state = random.getstate(), np.random.get_state(legacy=False)

    def restore() -> None:
        random.setstate(python_state)
        np.random.set_state(numpy_state)

    return restore
