"""The launches that measure motion."""

from __future__ import annotations

import numpy as np

from ..constants import MOTION_LEVELS, SEARCH_COLUMNS, SEARCH_ROWS
from ..interface import BLOCK
from .array import DeviceArray
from .queue import Queue

_TERMS = 5
_REFINEMENTS = 3


def _fields(level: int) -> int:
    """No motion and the guess, and then a search, or the parent's motion and its neighbours', or the parent's alone."""
    search = (2 * SEARCH_ROWS + 1) * (2 * SEARCH_COLUMNS + 1)
    return 2 + (search if level == MOTION_LEVELS - 1 else 5 if level else 1)


class Motion:
    def __init__(self, queue: Queue, rows: int, columns: int) -> None:
        def squares(count: int, level: int) -> DeviceArray:
            return queue.empty((count, rows // BLOCK >> level, columns // BLOCK >> level), np.float32)

        self._queue, self._rows, self._columns = queue, rows, columns
        self._levels = [
            tuple(squares(count, level) for count in (2 * _fields(level), 2, _TERMS, _TERMS))
            for level in range(MOTION_LEVELS)
        ]

    def measure(self, now: DeviceArray, other: DeviceArray, guess: DeviceArray) -> None:
        """From two pyramids, replace `guess` by each square's offset in `other`, in pixels of the full size."""
        launch, parent = self._queue.launch, guess
        for level in reversed(range(MOTION_LEVELS)):
            misses, flow, terms, next_terms = self._levels[level]
            size = self._rows // 2 >> level, self._columns // 2 >> level
            launch("motion_try", (_fields(level), *size), now, other, guess, parent, misses, level)
            launch("motion_choose", size, now, other, guess, parent, misses, flow, terms, level)
            for _ in range(_REFINEMENTS - 1):
                launch("motion_refine", size, now, other, terms, flow, next_terms, level)
                terms, next_terms = next_terms, terms
            launch("motion_finish", size, terms, flow, guess, level)
            parent = flow
