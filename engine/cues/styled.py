"""A cue with what its file says of its look and place. `None` is always what the file leaves open."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple, TypeVar

from PIL import ImageColor

from .escapes import JOINER, plain

Rgb = tuple[int, int, int]
_SelfT = TypeVar("_SelfT", bound="_Partial")
_ROW_END = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


class Length(NamedTuple):
    pixels: float = 0
    share: float = 0
    """Of the picture's side."""
    times: float = 0
    """What it would be otherwise."""

    def of(self, side: float, otherwise: float = 0) -> float:
        return self.pixels + self.share * side + self.times * otherwise


@dataclass(frozen=True)
class _Partial:
    def __or__(self: _SelfT, other: _SelfT) -> _SelfT:
        """Where both have a say, `other` wins."""
        return replace(self, **{name: value for name, value in vars(other).items() if value is not None})

    def without(self: _SelfT, other: _SelfT) -> _SelfT:
        """Left open where the two agree."""
        return replace(self, **{name: None for name, value in vars(other).items() if value == getattr(self, name)})


@dataclass(frozen=True)
class Format(_Partial):
    """Lengths go by the picture's height, and opacities from 0 to 1."""

    italic: bool | None = None
    bold: bool | None = None
    underline: bool | None = None
    strike: bool | None = None
    family: str | None = None
    size: Length | None = None
    """Of the em."""
    line_height: Length | None = None
    """The size as ASS gives it: from the font's ascent to its descent."""
    scale_x: float | None = None
    scale_y: float | None = None
    spacing: Length | None = None
    colour: Rgb | None = None
    opacity: float | None = None
    outline: Length | None = None
    outline_colour: Rgb | None = None
    outline_opacity: float | None = None
    shadow: Length | None = None
    shadow_colour: Rgb | None = None
    shadow_opacity: float | None = None
    box_colour: Rgb | None = None
    box_opacity: float | None = None

    @property
    def emphasis(self) -> Format:
        return Format(self.italic or None, self.bold or None, self.underline or None, self.strike or None)


@dataclass(frozen=True)
class Placement(_Partial):
    across: float | None = None
    """0 aligns to the left, 0.5 to the middle, and 1 to the right."""
    down: float | None = None
    """Likewise, from the top."""
    x: float | None = None
    y: float | None = None
    """Of the point that is aligned, as shares of the picture."""
    left: Length | None = None
    right: Length | None = None
    margin: Length | None = None
    """To the picture's top or bottom."""
    recorded: bool | None = None
    """Whether the point is one that unburn wrote, to tell where the old text stood."""

    @classmethod
    def by_keypad(cls, key: int) -> Placement:
        row, column = divmod(key - 1, 3)
        return cls(column / 2, 1 - row / 2)


class Run(NamedTuple):
    text: str
    format: Format


Row = tuple[Run, ...]


@dataclass(frozen=True)
class StyledCue:
    start: float
    end: float
    rows: tuple[Row, ...]
    placement: Placement = Placement()

    @property
    def text(self) -> str:
        return "\n".join(map(text_in, self.rows))


def text_in(row: Row) -> str:
    return "".join(run.text for run in row)


def rows_of(runs: Iterable[Run]) -> tuple[Row, ...]:
    """Broken and trimmed as by `plain`."""
    rows: list[list[Run]] = [[]]
    for text, form in runs:
        first, *rest = _ROW_END.split(text.replace(JOINER, ""))
        rows[-1].append(Run(first, form))
        rows += ([Run(part, form)] for part in rest)
    return tuple(filter(None, map(_trimmed, rows)))


def _trimmed(row: list[Run]) -> Row:
    filled = [index for index, run in enumerate(row) if plain(run.text)]
    inner = row[filled[0] : filled[-1] + 1] if filled else []
    groups = groupby((run for run in inner if run.text), lambda run: run.format)
    runs = [Run(re.sub(r"[\x00-\x1f\x7f]", " ", text_in(tuple(group))), form) for form, group in groups]
    if runs:
        runs[0] = runs[0]._replace(text=runs[0].text.lstrip())
        runs[-1] = runs[-1]._replace(text=runs[-1].text.rstrip())
    return tuple(runs)


def css_colour(text: str) -> tuple[Rgb, float | None]:
    """With its opacity, if it has one. Raises `ValueError`."""
    text = text.strip().lower()
    if match := re.fullmatch(r"(rgb)a(\(.*),\s*([01]?\.?\d*)\s*\)", text):  # Pillow counts opacity up to 255.
        return css_colour(f"{match[1]}{match[2]})")[0], min(1.0, float(match[3]))
    if text == "transparent":
        return (0, 0, 0), 0.0
    red, green, blue, *alpha = (
        min(255, level) for level in ImageColor.getrgb(re.sub(r"^(?=[\da-f]{6,8}$)", "#", text))
    )
    return (red, green, blue), alpha[0] / 255 if alpha else None
