"""What the analyser has seen. Boxes are pixels of the upright picture, and levels run from 0 to 1."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from unburn.kernels.picture import Box
from unburn.media.spans import Span

from ..plan.overlays import Look, Paint
from ..read.interface import Reading
from .ink import Ink


class Edge(Enum):
    """How a line came, or went."""

    IN_SHOT = 0
    ON_CUT = 1
    UNSEEN = 2


class Ground(NamedTuple):
    """What a line stands on."""

    luma: float
    texture: float
    """The luma's deviation around the strokes."""
    change: float
    """The share of the pixels around the strokes that changed while the line stood."""
    picture_flatness: float
    """The share of the whole picture that has its commonest tone."""
    picture_change: float


class Succession(NamedTuple):
    """How a sighting compares with the one that it took over from."""

    number: int
    """That one's."""
    resemblance: float
    """The correlation of their glyphs, once moved and scaled onto each other."""
    grew: bool
    recoloured: bool
    carried: float = 0.0
    """From -1 to 1: whether its surroundings stayed behind as it moved, or moved with it."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """A line for as long as its pixels stayed the same."""

    number: int
    span: Span
    frames: int
    look: Look
    picture: Box
    ink: Ink
    ground: Ground
    confidence: float
    """The detector's."""
    steadiness: float
    """The share of its frames in which it had not moved by even a part of a pixel."""
    came: Edge
    went: Edge
    cuts: int
    """That it outlived."""
    follows: Succession | None
    readings: tuple[Reading, ...] = ()
    paint: Paint | None = None


@dataclass(frozen=True, eq=False)
class Track:
    """One line of text from when it came to when it went, however it moved, grew or changed colour on the way."""

    sightings: tuple[Sighting, ...]

    @property
    def span(self) -> Span:
        return Span(self.sightings[0].span.start, self.sightings[-1].span.end)

    @cached_property
    def complete(self) -> tuple[Sighting, ...]:
        """Those since it last grew."""
        faint = 0.6 * max(seen.ink.contrast for seen in self.sightings if seen.frames > 1 or seen is self.sightings[0])
        grown = [
            n
            for n, seen in enumerate(self.sightings)
            if n and seen.follows and seen.follows.grew and seen.ink.contrast > faint
        ]
        return self.sightings[grown[-1] if grown else 0 :]

    @cached_property
    def readings(self) -> list[Reading]:
        """Of all its text, or failing that, the last of a part."""
        whole = [reading for seen in self.complete for reading in seen.readings]
        return whole or [reading for seen in self.sightings for reading in seen.readings][-1:]

    @cached_property
    def main(self) -> Sighting:
        """Where it rests, with all its text."""
        return max(self.complete, key=lambda seen: seen.frames * seen.ink.contrast * seen.look.box.area**0.5)


@dataclass(frozen=True)
class Evidence:
    tracks: tuple[Track, ...]
    """In order of their start."""
    shots: tuple[float, ...]
    span: Span
    """What has been seen. A track that still shows at its end ends infinitely late."""
    unread_from: float = math.inf
    """Readings are still to come for lines that start at this time or later."""
