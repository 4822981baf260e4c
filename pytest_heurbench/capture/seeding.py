"""Seeds the global generators for a run, and gives them back as they were."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def save_globals() -> Callable[[], None]:
    """Return the function that puts the global generators back in their present state."""
    python_state, numpy_state = random.getstate(), np.random.get_state(legacy=False)
    torch: Any = sys.modules.get("torch")
    torch_state = torch and torch.get_rng_state()

    def restore() -> None:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if torch:
            torch.set_rng_state(torch_state)

    return restore
