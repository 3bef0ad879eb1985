"""All that says how a character is drawn."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from .fonts import Cut

Yuv = tuple[float, float, float]
"""Samples as they are stored, in 0..1."""


class Tone(NamedTuple):
    colour: Yuv
    opacity: float = 1.0


class Halo(NamedTuple):
    """Around the glyphs, the picture's luma is held on one side of a level. On a fitting ground it does not show."""

    level: float
    darkens: bool


NONE = Tone((0, 0, 0), 0)


@dataclass(frozen=True, eq=False)
class Pen:
    em: float
    """In pixels; all other lengths are in ems."""
    fill: Tone
    cut: Cut = field(default_factory=Cut)
    underline: bool = False
    strike: bool = False
    stretch: float = 1.0
    spacing: float = 0.0
    ascent: float = 0.95
    descent: float = 0.3
    """With `ascent`, the room that a line takes."""
    outline: float = 0.0
    rim: Tone = NONE
    shadow: float = 0.0
    shade: Tone = NONE
    box: Tone = NONE
    halo: Halo | None = None
