"""What was read, when, and where."""

from __future__ import annotations

from dataclasses import dataclass

from unburn.kernels.picture import Box


@dataclass(frozen=True)
class Line:
    text: str
    """Empty when the line was erased but could not be read."""
    box: Box
    """In pixels of the upright picture: from 0.9 em above the baseline to 0.22 em below it."""
    confidence: float
    colour: tuple[int, int, int]
    """The glyphs' fill, as RGB."""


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
    def is_unread(self) -> bool:
        """Whether it has a line that could not be read."""
        return not all(line.text for line in self.lines)
