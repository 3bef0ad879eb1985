"""Lines cut out of a picture and laid level."""

from __future__ import annotations

import cv2
import numpy as np

from unburn.kernels.picture import Box

from .found import Tone
from .geometry import OrientedBox

GROUND = 30


def levelled(plane: np.ndarray, box: OrientedBox, columns: int, rows: int) -> np.ndarray:
    """What lies in `box`, at the given size. Beyond the picture, its edge repeats."""
    # A warp does not average, so it only goes as far as twice the size.
    width, height = (
        round(side) if side > 1.5 * want else want for side, want in zip(box[2:4], (columns, rows), strict=True)
    )
    steps = box.axes.T * (box.width / width, box.height / height)
    matrix = np.column_stack((steps, box.corners[0] + steps.sum(1) / 2 - 0.5))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(plane, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(crop, (columns, rows), interpolation=cv2.INTER_AREA)


def outside(picture: Box, box: OrientedBox, columns: int, rows: int) -> np.ndarray:
    """Which pixels of the levelled `box` lie beyond the picture."""
    corners = box.own(OrientedBox(picture.centre_x, picture.centre_y, *picture[2:]).corners) / box[2:4] + 0.5
    inside = np.zeros((rows, columns), np.uint8)
    return cv2.fillConvexPoly(inside, np.rint(corners * (columns, rows) - 0.5).astype(np.int32), (1,)) == 0


def as_subtitle(crop: np.ndarray, line: np.ndarray, tone: Tone) -> np.ndarray:
    """`crop` made light on dark, at the contrast of a subtitle. `line` is the part of it that sets the levels."""
    low, high = np.percentile(line, (1, 99))
    luma = (crop - low if tone == "light" else high - crop) / max(high - low, 40)
    return (GROUND + 195 * luma).clip(0, 255).astype(np.uint8)


def tone_of(crop: np.ndarray) -> Tone:
    """Of the levelled line in `crop`, which has a little of its ground all round.

    The glyphs are the half of the tones that keeps away from the rim. But an outline or a tight board does that too,
    and then the glyphs are the holes in it: more than the counters of letters, or of a tone beyond the ground's."""
    _, bright = cv2.threshold(crop, 0, 1, cv2.THRESH_OTSU)
    rim = np.ones(crop.shape, bool)
    rim[3:-3, 3:-3] = False
    bright_ground = bool(bright[rim].mean() > bright[~rim].mean())
    ground = bright if bright_ground else 1 - bright
    _, labels = cv2.connectedComponents(ground, connectivity=4)
    outside = np.isin(labels, labels[rim]) & (ground > 0)
    holes, ink = (ground > 0) & ~outside, int(np.count_nonzero(ground == 0))
    outlined = False
    if holes.sum() > 0.15 * ink and outside.any():
        signed = crop.astype(int) * (1 if bright_ground else -1)
        middle = slice(len(crop) // 3, -len(crop) // 3)
        enclosed = holes[middle].sum() > 2 * outside[middle].sum()
        outlined = bool(enclosed or np.percentile(signed[holes], 80) > np.percentile(signed[outside], 70) + 10)
    return "light" if bright_ground == outlined else "dark"
