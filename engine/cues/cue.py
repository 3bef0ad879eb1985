"""What was read, when, and where."""

from __future__ import annotations

import math
from dataclasses import dataclass

from unburn.kernels.picture import Box


@dataclass(frozen=True)
class Line:
    text: str
    """Empty when the line was erased but could not be read."""
    box: Box
    """In pixels of the upright picture: from 0.9 em above the baseline to 0.22 em below it."""
    confidence: float
    """The chance that every character is right."""
    colour: tuple[int, int, int]
    """The glyphs' fill, as RGB."""
    italic: bool = False


@dataclass(frozen=True)
class Cue:
    start: float
    """The time of its first frame, in seconds."""
    end: float
    """The time of the first frame without it."""
    lines: tuple[Line, ...]
    """In reading order."""
    picture_size: tuple[int, int]
    """Width and height of the upright picture."""

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines if line.text)

    @property
    def confidence(self) -> float:
        """The chance that all of its text is right."""
        return math.prod(line.confidence for line in self.lines)

    @property
    def is_unread(self) -> bool:
        """Whether it has a line that could not be read."""
        return not all(line.text for line in self.lines)
