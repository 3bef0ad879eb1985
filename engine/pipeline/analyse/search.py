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
from .history import History
from .watch import Watch

_PATIENT_FRAMES = 15
"""With a shorter horizon, a line that is found late may have been let through."""
_SWEEP_SECONDS, _WARY_SWEEP_SECONDS = 0.8, 0.16
"""Fades and faint text bring no burst of edges, so everything is looked at this often."""
_ROW_SWEEP_SECONDS = 0.2
"""For the rows where lines come and go."""
_CREDIT_PER_FRAME, _MOST_CREDIT = 0.05, 3.0
"""In whole pictures, for hunches. A restless scene has them in every frame, and what lasts is found by a sweep."""
_CERTAIN = 0.88
_JOINED_GAP = 48


class Search:
    def __init__(self, kernels: Kernels, history: History, horizon: int) -> None:
        """After `horizon` frames, it is too late to find a line."""
        self._history, self._wary = history, horizon < _PATIENT_FRAMES
        self.watch = Watch(kernels, history, self._wary)
        self._sweep_frames, self._credit = 2 * max(_PATIENT_FRAMES, horizon) // 3, _MOST_CREDIT
        self._expected: deque[Box] = deque(maxlen=4)
        self._swept = self._rows_swept = -math.inf
        self._swept_index = 0

    @property
    def has_swept(self) -> bool:
        """Whether the newest frame is looked at whole."""
        return self._swept_index == self._history.now.index

    def expect(self, line: Follower) -> None:
        """Where one line has come and gone within a shot, others will."""
        is_text = line.confidence > _CERTAIN and line.box.width > 1.5 * line.box.height
        if is_text and line.has_stood and Edge.IN_SHOT in (line.came, line.went) and line.firm_frames > line.frames / 2:
            rows = self._rows(line.box)
            if not is_vertical(line.box) and not any(level_with(rows, known) for known in self._expected):
                self._expected.append(rows)

    def expects(self, line: Box, picture: Box) -> bool:
        """The detector is never very sure of a word of two or three letters, as in "No."."""
        short = line.height < line.width < 3 * line.height
        centred = abs(line.centre_x - picture.centre_x) < 0.5 * line.height
        in_row = any(level_with(line, rows) for rows in self._expected)
        return (short and centred) or (in_row and (centred or line.width > line.height))

    def strips(
        self, wanted: Sequence[Box], hunches: Sequence[Box], standing: Sequence[Follower], areas: Sequence[Box]
    ) -> list[Box]:
        """Call once per frame. `wanted` are looked at in any case, and `hunches` if there is time."""
        now, picture = self._history.now, self._history.now.picture.box
        usual = list(self._expected) or [picture]
        bursts = self.watch.bursts((line.patch for line in standing if line.has_stood), usual)
        period = _WARY_SWEEP_SECONDS * (1 + bool(self._expected)) if self._wary else _SWEEP_SECONDS
        overdue = now.time - self._swept >= period - 1e-3
        if overdue or now.starts_shot or now.index - self._swept_index >= self._sweep_frames:
            self._swept = self._rows_swept = now.time
            self._swept_index = now.index
            return self._joined(areas, areas)
        places = [*wanted, *self._affordable([*hunches, *bursts], areas)]
        if now.time - self._rows_swept >= _ROW_SWEEP_SECONDS - 1e-3:
            self._rows_swept = now.time
            places += [rows for rows in self._expected if not any(same_place(line.box, rows) for line in standing)]
        return self._joined(places, areas)

    def last_strips(self, areas: Sequence[Box]) -> list[Box]:
        return [] if self.has_swept else self._joined(areas, areas)

    def _affordable(self, hunches: Sequence[Box], areas: Sequence[Box]) -> list[Box]:
        likely = [place for place in hunches if self._wary or any((place & rows).area for rows in self._expected)]
        self._credit = min(_MOST_CREDIT, self._credit + _CREDIT_PER_FRAME)
        if self._credit <= 0:
            return likely
        strips = self._joined([place for place in hunches if place not in likely], areas)
        self._credit -= sum(strip.height + _JOINED_GAP for strip in strips) / self._history.now.picture.box.height
        return [*likely, *strips]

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
