"""A cheap look at every frame for the places where text may have appeared."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from unburn.kernels.interface import CELL, Kernels
from unburn.kernels.picture import Array, Box

from .history import History

_RUN_CELLS = 3
_EDGES_PER_RUN = 16
"""New sharp edges in `_RUN_CELLS` cells side by side: two small letters make as many."""
_EXPECTED_WEIGHT = 3
_MEMORY = 0.85
_NEARBY = np.ones((3, 5), np.uint8)


class Watch:
    """Things that move bring new edges all the time. Text brings a burst of them, where there were few."""

    def __init__(self, kernels: Kernels, history: History, wary: bool) -> None:
        """If `wary`, all new edges are reported where text is expected, as no later frame can make up for a miss."""
        self._kernels, self._history, self._wary = kernels, history, wary
        self._counts = kernels.readout([side // CELL for side in history.now.padded_luma.shape])
        self._usual = np.zeros(self._counts.shape, np.float32)

    def measure(self, padded_luma: Array) -> None:
        """Of the frame that the history is about to add."""
        self._kernels.novelty(padded_luma, padded_luma, self._history.now.padded_luma, self._counts)

    def bursts(self, standing: Iterable[Box], expected: Iterable[Box]) -> list[Box]:
        """Call once per frame. Less is needed around the `standing` lines, which may grow by a letter."""
        now = self._history.now
        if not now.index:
            return []
        counts = self._kernels.download(self._counts)
        excess = np.maximum(counts - self._usual, 0)
        for box in expected if self._wary else ():
            cells = box.coarse(CELL, CELL).slices
            excess[cells] = counts[cells]
        self._usual *= _MEMORY
        if not now.starts_shot:
            np.maximum(self._usual, cv2.dilate(counts, _NEARBY), out=self._usual)
        runs = cv2.boxFilter(excess, -1, (_RUN_CELLS, 1), normalize=False, borderType=cv2.BORDER_CONSTANT)
        busy = runs >= _EDGES_PER_RUN
        for box in standing:
            cells = box.coarse(CELL, CELL).slices
            busy[cells] = runs[cells] >= _EDGES_PER_RUN / _EXPECTED_WEIGHT
        if not np.count_nonzero(busy):
            return []
        stats = cv2.connectedComponentsWithStats(busy.view(np.uint8))[2][1:].tolist()
        return [Box(x, y, x + w, y + h).scaled(CELL, CELL) for x, y, w, h, _ in stats]
