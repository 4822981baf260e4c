"""What a regression verdict tells the user to do, which depends on where the old runs came from."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path

from pytest_heurbench.store.baseline import BASELINE_FILE, UPDATE


@dataclass(frozen=True, slots=True, kw_only=True)
class Advice:
    """Whole sentences, which are empty where there is nothing to do."""

    against: str = "the baseline"
    mismatch: str = "The baseline is stale"
    on_regression: str = ""
    on_improvement: str = ""
    on_mismatch: str = ""
    on_new_entry: str = ""
    on_unfit_baseline: str = ""  # its runs are too few, traced, or lack traces


def for_baseline(path: Path = Path(BASELINE_FILE)) -> Advice:
    """Advise an update. ``path`` is how the user would name the file to pytest."""
    is_named = path.suffix == ".json" and path != Path(BASELINE_FILE)
    update = f"{UPDATE} --heurbench-baseline={shlex.quote(path.as_posix())}" if is_named else UPDATE
    return Advice(
        on_regression=f"If this is intended, accept it with: {update}",
        on_improvement=f"Lock the improvement in with: {update}",
        on_mismatch=f"If that is intended, run: {update}",
        on_new_entry=f"Add it with: {update}",
        on_unfit_baseline=f"The baseline needs an update: {update}",
    )


def for_commit(ref: str) -> Advice:
    return Advice(
        against=ref,
        mismatch="The sides differ",
        on_regression="If this is intended, allow for it with the marker's tolerance or "
        "max_slowdown.",
        on_mismatch='If that is intended, leave it out of this check with -- -k "not NAME".',
    )


USUAL = for_baseline()
DURING_AN_UPDATE = Advice()
