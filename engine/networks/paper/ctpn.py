"""From a picture to its lines and strokes, by CTPN."""

from __future__ import annotations

import numpy as np

from unburn.kernels.picture import Box

from ..interface import HostRun
from ..rgb import grey, unpacked_rgb
from .contours import contour_mask
from .proposals import linked_lines


def ctpn_input(packed: np.ndarray) -> np.ndarray:
    """From one picture, as `Kernels.pack` gives it."""
    return np.ascontiguousarray(unpacked_rgb(packed[None]).clip(0, 1))


def find_text(ctpn: HostRun, source: np.ndarray) -> tuple[list[Box], np.ndarray]:
    """The lines in a `ctpn_input`, and the mask of their strokes."""
    picture, lines = grey(source[0]), linked_lines(ctpn(source)[0][0])
    strokes = np.zeros(picture.shape, bool)
    for line in lines:
        strokes |= contour_mask(picture, line)
    return lines, strokes
