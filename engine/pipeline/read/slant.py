"""Whether a line is in italics: along which direction its strokes' edges run."""

from __future__ import annotations

import cv2
import numpy as np

ITALIC = 0.05
_SLOPES = (0.14, 0.19, 0.24, 0.3)
"""Those of most italics, from 8 to 17 degrees."""


def lean(luma: np.ndarray, stretch: float) -> float:
    """The logarithm of how much better its edges line up leaning forward than upright, or than leaning back, as half
    of those in an A or a W do. The line has been widened by `stretch`."""
    edges = cv2.Sobel(luma, cv2.CV_32F, 1, 0)
    rows, columns = edges.shape

    def alignment(slope: float) -> float:
        shear = np.array(((1, slope * stretch, -slope * stretch * rows / 2), (0, 1, 0)))
        return float(np.square(cv2.warpAffine(edges, shear, (columns, rows)).sum(0)).sum()) + 1e-6

    forward, slope = max((alignment(slope), slope) for slope in _SLOPES)
    return float(np.log(forward / max(alignment(0), alignment(-slope))))
