"""An experiment's part of the page: its figures drawn and written, and its sections in order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError
from pytest_heurbench.file_names import file_stem
from pytest_heurbench.report.content.catalogue import CLOSING, OPENING
from pytest_heurbench.report.drawing.pictures import Easel, Picture
from pytest_heurbench.report.mishaps import Mishaps
from pytest_heurbench.report.model import Chart, Code, Section, Table
from pytest_heurbench.report.style import Styles

_FURTHER = "Further figures"


@dataclass(frozen=True, slots=True)
class Shown:
    """A figure in the page."""

    title: str
    caption: str
    stem: str  # of its files
    picture: Picture


@dataclass(slots=True)
class Card:
    """A section in the page."""

    title: str
    blocks: list[str | Table | Code | Shown] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Part:
    name: str
    algorithms: dict[str, str]  # with their colours
    sections: list[Card]


class Workshop:
    """Draws the figures of one report into ``folder``."""

    def __init__(
        self, folder: Path, formats: Sequence[str], width: float, mishaps: Mishaps
    ) -> None:
        self._folder, self._easel, self._mishaps = folder, Easel(formats, width), mishaps
        self._stems: set[str] = set()

    def part(
        self, table: RunTable, figures: Iterable[tuple[str, Any]], sections: Iterable[Any]
    ) -> Part:
        """A figure or a section may be given as a function that returns it, or returns None."""
        cards = {title: Card(title) for title in OPENING}
        for name, figure in figures:
            with self._mishaps.guarding(f"The figure {name!r} of {table.name!r}"):
                figure = figure() if callable(figure) else figure
                if figure is not None and not (isinstance(figure, Chart) and figure.empty):
                    title = (figure.section if isinstance(figure, Chart) else "") or _FURTHER
                    shown = self._draw(table, str(name), figure)
                    cards.setdefault(title, Card(title)).blocks.append(shown)
        for section in sections:
            with self._mishaps.guarding(f"A section of {table.name!r}"):
                section = section() if callable(section) else section
                if not isinstance(section, Section | None):
                    raise InputError(f"It is a {type(section).__name__}. Return hb.Sections.")
                if section:
                    card = cards.setdefault(section.title, Card(section.title))
                    self._fill(card, table, section)
        ordered = sorted(cards.values(), key=lambda card: card.title in CLOSING)
        styles = Styles(table.results.roster).among(table.algorithms)
        colours = {name: style.colour for name, style in styles.items()}
        return Part(table.name, colours, [card for card in ordered if card.blocks])

    def _fill(self, card: Card, table: RunTable, section: Section) -> None:
        for block in section.blocks:
            if not isinstance(block, Chart):
                card.blocks.append(block)
                continue
            with self._mishaps.guarding(f"The figure {block.title!r} of {table.name!r}"):
                card.blocks.append(self._draw(table, block.title, block))

    def _draw(self, table: RunTable, name: str, figure: Any) -> Shown:
        stem = self._unused_stem(f"{file_stem(table.name)}_{file_stem(name)}")
        picture = self._easel.picture(figure, stem, table)
        self._folder.mkdir(exist_ok=True)
        for suffix, content in picture.files.items():
            (self._folder / f"{stem}.{suffix}").write_bytes(content)
        if isinstance(figure, Chart):
            return Shown(figure.title, figure.caption, stem, picture)
        return Shown(name, "", stem, picture)

    def _unused_stem(self, wanted: str) -> str:
        stem, number = wanted, 1
        while stem.lower() in self._stems:  # some file systems ignore case
            number += 1
            stem = f"{wanted}_{number}"
        self._stems.add(stem.lower())
        return stem
