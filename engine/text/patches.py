"""Finding a line again in another frame, by its pixels."""

from __future__ import annotations

import cv2
import numpy as np

from .crops import levelled
from .geometry import OrientedBox

UNCHANGED = 0.93
_PATCH_ROWS = 20
_REACH = 0.04
"""How far a line is looked for from one frame to the next, as a share of the picture's longer side."""


class Patch:
    """A line's fine detail, in which its strokes outweigh the background."""

    def __init__(self, luma: np.ndarray, box: OrientedBox) -> None:
        self._zoom = min(1, _PATCH_ROWS / box.height)
        self._size = np.maximum(3, np.rint(np.array(box[2:4]) * self._zoom)).astype(int)
        self._detail = self._detail_around(luma, box, np.zeros(2, int))

    def find(self, luma: np.ndarray, box: OrientedBox, speed: np.ndarray) -> tuple[OrientedBox, float]:
        """Where the line went from `box`, and how like itself it is there."""
        here = self._likeness(luma, box, np.zeros(2, int)).item()
        if here > UNCHANGED and not speed.any():
            return box, here
        reach = np.ceil(np.array((1, 0.6)) * max(_REACH * max(luma.shape), 0.5 * box.height) * self._zoom).astype(int)
        likeness = self._likeness(luma, box.moved(speed), reach)
        _, best, _, (x, y) = cv2.minMaxLoc(likeness)
        if here > best - 0.03:
            return box, here
        place = np.array((x + _peak_offset(likeness[y], x), y + _peak_offset(likeness[:, x], y)))
        return box.moved(speed + (place - reach) / self._zoom @ box.axes), best

    def _likeness(self, luma: np.ndarray, box: OrientedBox, reach: np.ndarray) -> np.ndarray:
        around = self._detail_around(luma, box, reach)
        # Normalising would blow the faintest ghost up to a match, so what is nearly flat counts for less.
        energy = cv2.matchTemplate(around**2, np.ones_like(self._detail), cv2.TM_CCORR)
        own = float(np.square(self._detail).sum()) + 1
        return cv2.matchTemplate(around, self._detail, cv2.TM_CCORR) / np.sqrt(own * np.maximum(energy, 0.05 * own))

    def _detail_around(self, luma: np.ndarray, box: OrientedBox, reach: np.ndarray) -> np.ndarray:
        columns, rows = (self._size + 2 * reach + 4).tolist()
        crop = levelled(luma, box._replace(width=columns / self._zoom, height=rows / self._zoom), columns, rows)
        smooth = cv2.GaussianBlur(crop.astype(np.float32), (3, 3), 0.7)
        return (smooth - cv2.blur(smooth, (5, 5)))[2:-2, 2:-2]


def _peak_offset(values: np.ndarray, index: int) -> float:
    if not 0 < index < len(values) - 1:
        return 0.0
    before, peak, after = values[index - 1 : index + 2].tolist()
    return (after - before) / (2 * (2 * peak - before - after) + 1e-9)
