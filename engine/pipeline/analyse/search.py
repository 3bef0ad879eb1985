"""Where in a frame to run the detector. What it finds late is traced back through the history."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box

from ..geometry import is_vertical, level_with, same_place
from .evidence import Edge
from .follower import Follower
from .history import HISTORY_FRAMES, History
from .watch import Watch

_SWEEP_SECONDS = 0.5
"""Fades and faint text bring no burst of edges, so everything is looked at this often."""
_WARY_SWEEP_SECONDS = 0.16
_ROW_SWEEP_SECONDS = 0.16
"""For the rows where lines come and go."""
_JOINED_GAP = 48


class Search:
    def __init__(self, kernels: Kernels, history: History, wary: bool) -> None:
        self._history, self._wary = history, wary
        self._watch = Watch(kernels, history, wary)
        self._expected: deque[Box] = deque(maxlen=4)
        self._swept = self._rows_swept = -math.inf
        self._swept_index = 0

    def expect(self, line: Follower) -> None:
        """Where one line has come and gone within a shot, others will."""
        if line.has_stood and Edge.IN_SHOT in (line.came, line.went) and line.firm_frames > line.frames / 2:
            rows = self._rows(line.box)
            if not is_vertical(line.box) and not any(level_with(rows, known) for known in self._expected):
                self._expected.append(rows)

    def expects(self, line: Box, picture: Box) -> bool:
        """The detector is never very sure of a word of two or three letters, as in "No."."""
        short = line.height < line.width < 3 * line.height
        centred = abs(line.centre_x - picture.centre_x) < 0.5 * line.height
        return (short and centred) or (
            line.width > line.height and any(level_with(line, rows) for rows in self._expected)
        )

    def strips(
        self, wanted: Sequence[Box], standing: Sequence[Follower], areas: Sequence[Box], sweep: bool
    ) -> list[Box]:
        """Call once per frame. `wanted` are looked at in any case."""
        now, picture = self._history.now, self._history.now.picture.box
        usual = list(self._expected) or [picture]
        places = [*wanted, *self._watch.bursts((line.patch for line in standing if line.has_stood), usual)]
        overdue = now.time - self._swept >= (_WARY_SWEEP_SECONDS if self._wary else _SWEEP_SECONDS) - 1e-3
        if sweep or overdue or now.starts_shot or now.index - self._swept_index >= HISTORY_FRAMES // 2:
            self._swept = self._rows_swept = now.time
            self._swept_index = now.index
            return self._joined(areas, areas)
        if now.time - self._rows_swept >= _ROW_SWEEP_SECONDS - 1e-3:
            self._rows_swept = now.time
            places += [rows for rows in self._expected if not any(same_place(line.box, rows) for line in standing)]
        return self._joined(places, areas)

    def last_strips(self, areas: Sequence[Box]) -> list[Box]:
        return self._joined(areas, areas) if self._swept_index < self._history.now.index else []

    def _rows(self, place: Box) -> Box:
        picture = self._history.now.picture.box
        return picture & Box(0, place.top, picture.width, place.bottom)

    def _joined(self, places: Sequence[Box], areas: Sequence[Box]) -> list[Box]:
        """The detector needs some rows around what it looks at, so near places are looked at together."""
        strips: list[Box] = []
        for rows in sorted(self._rows(place) for place in places if any((place & area).area for area in areas)):
            if strips and rows.top - strips[-1].bottom < _JOINED_GAP:
                rows |= strips.pop()
            strips += [rows] * bool(rows.area)
        return strips
