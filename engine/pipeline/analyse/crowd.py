"""Many lines in motion at once, as on a page that scrolls or is filmed by hand."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

from unburn.kernels.picture import Box

from ..geometry import thickness
from .follower import Follower

_FEWEST = 8
_STANDS_OUT = 1.4
"""A line so many times as thick as the crowd's may be a caption that moves in front of it."""


class Crowd:
    """Following each of its lines would cost a detection and a reading for every frame, and none is speech."""

    def __init__(self, followers: Sequence[Follower] = (), time: float = 0.0) -> None:
        restless = [thickness(line.box) for line in followers if line.coasts or line.is_restless(time)]
        self._thickest = _STANDS_OUT * median(restless) if len(restless) >= _FEWEST else 0

    def takes_in(self, line: Box) -> bool:
        return thickness(line) < self._thickest
