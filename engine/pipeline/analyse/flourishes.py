"""What the detector overlooks around a line, such as a swash, a tall mark or a last word, found by when it came."""

from __future__ import annotations

import cv2
import numpy as np

from unburn.kernels.picture import Box

from ..geometry import thickness
from ..masks import JUMP, VISIBLE, difference, enclosed, mean_under, widened
from .ink import Ink

_GAP = 0.4
"""In line thicknesses: half of what may lie between the line and a piece of it."""
_MOST_CHANGED, _MOST_RESTLESS = 0.06, 0.3


def region_around(line: Box, picture: Box) -> Box:
    return line.grown(6 * thickness(line), 1.6 * thickness(line)).aligned(2) & picture


def flourishes(
    frames: list[np.ndarray], ink: Ink, own: np.ndarray, taken: np.ndarray, vacated: np.ndarray, unit: int
) -> np.ndarray:
    """Pieces in the line's ink that came with it, have stayed, and hang together with it. `frames` are one from before
    it came and two that show it. Other lines have `taken` some pixels, and those that have gone have `vacated` some."""
    bare, earlier, now = frames
    new = ink.toned(now) & ((difference(bare, now) > JUMP) | vacated) & ~taken
    stayed = new & (difference(earlier, now) <= VISIBLE)
    # Where the scene moves, some of its pixels behave like that too.
    around = ~(widened(stayed | own, 2) | taken | vacated)
    if (
        mean_under(around, difference(bare, now) > 2 * VISIBLE) > _MOST_CHANGED
        or mean_under(new & ~own, ~stayed) > _MOST_RESTLESS
    ):
        return np.zeros_like(own)
    pieces = enclosed(stayed)
    labels = cv2.connectedComponents(widened(pieces | own, _GAP * unit).view(np.uint8))[1]
    return pieces & np.isin(labels, np.unique(labels[own])) & ~own
