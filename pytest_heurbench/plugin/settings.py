"""The command line's options and the ini keys, checked."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_heurbench.errors import InputError
from pytest_heurbench.report.style import FIGURE_FORMATS

MOST_SEEDS = 1_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """What this invocation was asked to do. Paths are absolute."""

    root: Path
    measuring: bool = True  # False under plain pytest and in a replay, which store nothing
    replay: int | None = None
    seeds: int | None = None
    default_seeds: int = 10
    results_parent: Path = Path(".heurbench")
    out: Path | None = None
    resume: Path | None = None
    rerun: tuple[str, ...] | None = None  # None when not given; empty for "none"
    shard: tuple[int, int] | None = None
    gates: bool = True
    baseline: Path | None = None  # only when named
    update_baseline: bool = False
    alpha: float = 0.01
    report: bool = True
    figure_formats: tuple[str, ...] = ("svg",)


def read_settings(config: pytest.Config, requested: bool) -> Settings:
    option = config.option
    root = config.rootpath

    def path(name: str) -> Path | None:
        text = config.getoption(f"--heurbench-{name}")
        if text == "":
            raise InputError(f"--heurbench-{name} is empty. Give it a path.")
        return None if text is None else config.invocation_params.dir / Path(text).expanduser()

    named_baseline = config.getini("heurbench_baseline")
    replay = _integer("--heurbench-replay", option.heurbench_replay, 0, 2**32 - 1)
    shard = _shard(option.heurbench_shard)
    settings = Settings(
        root=root,
        measuring=requested and replay is None,
        replay=replay,
        seeds=_integer("--heurbench-seeds", option.heurbench_seeds, 1, MOST_SEEDS),
        default_seeds=_integer("heurbench_seeds", config.getini("heurbench_seeds"), 1, MOST_SEEDS)
        or 10,
        results_parent=root / config.getini("heurbench_results"),
        out=path("out"),
        resume=path("resume"),
        rerun=_names(option.heurbench_rerun),
        shard=shard,
        gates=requested and replay is None and shard is None and not option.heurbench_no_gates,
        baseline=path("baseline") or (root / named_baseline if named_baseline else None),
        update_baseline=bool(option.heurbench_update_baseline),
        alpha=_alpha(config.getini("heurbench_alpha")),
        report=not option.heurbench_no_report,
        figure_formats=_figure_formats(config.getini("heurbench_figure_formats")),
    )
    _require_consistent(settings)
    return settings


def _require_consistent(settings: Settings) -> None:
    if settings.resume and settings.out and settings.resume.resolve() != settings.out.resolve():
        raise InputError(
            "--heurbench-resume adds runs to the folder that it names. Leave out --heurbench-out."
        )
    if settings.rerun is not None and not settings.resume:
        raise InputError("--heurbench-rerun replaces stored runs. Add --heurbench-resume=DIR.")
    if settings.replay is not None and (settings.update_baseline or settings.resume):
        raise InputError(
            "--heurbench-replay stores nothing, so it can neither resume nor update a baseline. "
            "Give it alone."
        )


def _integer(name: str, text: object, least: int, most: int) -> int | None:
    if text is None:
        return None
    if not re.fullmatch(r"\s*[0-9]{1,12}\s*", str(text)) or not least <= int(str(text)) <= most:
        raise InputError(f"{name} takes a whole number from {least} to {most:,}, not {text!r}.")
    return int(str(text))


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(
            f"--heurbench-shard takes K/N with K from 1 to N, such as 2/8, not {text!r}."
        )
    return int(match[1]), int(match[2])


def _names(text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    # A comma inside brackets belongs to a variant's name: annealing[cooling=0.9,moves=5].
    names = tuple(name.strip() for name in re.split(r",(?![^\[]*\])", text) if name.strip())
    if not names:
        raise InputError("--heurbench-rerun is empty. Give it algorithms' names, all, or none.")
    return () if names == ("none",) else names


def _alpha(text: object) -> float:
    try:
        alpha = float(str(text))
    except ValueError:
        alpha = 0.0
    if not 1e-4 <= alpha <= 0.5:
        raise InputError(f"heurbench_alpha takes a number from 0.0001 to 0.5, not {text!r}.")
    return alpha


def _figure_formats(text: str) -> tuple[str, ...]:
    formats = tuple(text.lower().replace(",", " ").split())
    if not formats or not set(formats) <= set(FIGURE_FORMATS):
        raise InputError(f"heurbench_figure_formats takes any of svg, pdf and png, not {text!r}.")
    return formats
