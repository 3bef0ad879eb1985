"""What is hidden besides what the matte network finds. A pixel too many costs little, and one too few shows."""

from __future__ import annotations

import cv2
import numpy as np

from ..masks import distances, narrowed, widened

_OVERLOOKED = 0.15
"""In the line's thicknesses: where the plan's mask goes this far beyond the matte, the mask may count."""
_STEADY = 20 / 255
"""The most that a codec makes an opaque pixel vary."""
_BLOCK = 0.4
"""A part of the mask with room for a disc of this radius may be a box or a highlight, or only bold letters."""
_MISSED_SHARE = 0.03
"""Of such a part. With more outside the matte, the network has not seen it as a block."""
_GAP = 0.2
_FAINTEST_FLASH = 25 / 255


def overlooked(rough: np.ndarray, reached: np.ndarray, swing: np.ndarray, unit: int) -> np.ndarray:
    """Of the plan's mask. Strokes are steady, and scenery that a detector took for them seldom is. A highlight moves,
    but is a block."""
    far = rough & (distances(reached) > _OVERLOOKED * unit)
    if not far.any():
        return far
    strokes = far & (cv2.resize(swing, rough.shape[::-1]) < _STEADY)
    cores = distances(~np.pad(rough, 1))[1:-1, 1:-1] > _BLOCK * unit
    labels = cv2.connectedComponents((distances(cores) <= _BLOCK * unit).view(np.uint8))[1].astype(np.intp)
    is_missed = np.bincount(labels.ravel(), far.ravel()) > _MISSED_SHARE * np.bincount(labels.ravel())
    blocks = is_missed[labels] & (labels > 0)
    in_blocks = rough & (distances(blocks) <= _BLOCK * unit)
    # Closed, since even a speck of a highlight's colour would spread through the fill.
    closed = narrowed(widened(in_blocks, _GAP * unit), _GAP * unit)
    return closed | (rough & (distances(strokes) <= _OVERLOOKED * unit))


def flashed(text: np.ndarray, line: np.ndarray, chroma_swing: np.ndarray, unit: int) -> np.ndarray:
    """Where in the `line` a highlight has passed: the colour varied more than it did all around the `text`, from
    where any scenery would have had to come."""
    swing = cv2.resize(chroma_swing.max(0), text.shape[::-1])
    around = swing[distances(text) > _GAP * unit]
    scenery = np.percentile(around, 99) if around.size else np.inf
    return line & (swing > max(_FAINTEST_FLASH, 1.2 * scenery))
