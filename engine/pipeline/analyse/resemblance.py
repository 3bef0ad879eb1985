"""Whether a line is the one that stood there a frame ago: moved, scaled, grown, or in other colours."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from unburn.kernels.picture import Box

from ..geometry import is_vertical, length, padded, thickness
from ..masks import extent, widened

_ROWS = 14
"""To a line's thickness, when lines are compared."""
_SLACK = 6
_SAME_GLYPHS = 0.6
_RECOLOURED = 16


class Glyphs:
    """A line's pixels without its background, laid level."""

    def __init__(self, pixels: np.ndarray, strokes: np.ndarray, line: Box, patch: Box) -> None:
        rows = padded(line, 0.5, 0) & patch
        inked = extent(strokes[rows.relative_to(patch).slices], rows)
        cells = (inked if inked.area else rows).relative_to(patch).slices
        pixels, strokes = pixels[:, cells[0], cells[1]], strokes[cells]
        if is_vertical(line):
            pixels, strokes = pixels.transpose(0, 2, 1), strokes.T
        self._pixels, self._weight = pixels, strokes.astype(np.float32)
        self.line, self.length = line, strokes.shape[1]
        self._unit = thickness(line)
        luma = pixels[0] * self._weight
        # Any two lines of one style agree in what is the same along each row.
        self._detail = luma - self._weight * luma.sum(1, keepdims=True) / (self._weight.sum(1, keepdims=True) + 1e-3)

    def compared_with(self, earlier: Glyphs) -> tuple[float, bool, bool]:
        """The resemblance, whether it grew, and whether it was recoloured."""
        scale = min(1, _ROWS / self._unit)
        own, zoom = self._scaled(scale), self.length / earlier.length
        as_it_was = _correlation(earlier._scaled(scale), own)
        zoomed = _correlation(earlier._scaled(scale * zoom), own) if 0.3 < zoom < 3 and abs(zoom - 1) > 0.01 else 0
        longer = self.length - earlier.length > max(2, 0.12 * self._unit)
        grew = longer and as_it_was > max(zoomed, _SAME_GLYPHS)
        return max(as_it_was, zoomed), grew, self._is_recoloured(earlier)

    def _scaled(self, scale: float) -> np.ndarray:
        rows, columns = (max(1, round(side * scale)) for side in self._detail.shape)
        return cv2.resize(self._detail, (columns, rows), interpolation=cv2.INTER_AREA)

    def _is_recoloured(self, earlier: Glyphs) -> bool:
        cells = max(1, length(self.line) // (2 * self._unit))
        return bool(np.abs(self._tints(cells) - earlier._tints(cells)).max() > _RECOLOURED)

    def _tints(self, cells: int) -> np.ndarray:
        sums = np.stack([(plane * self._weight).sum(0) for plane in (1, *self._pixels[1:])], 1)
        means = cv2.resize(sums[None], (cells, 1), interpolation=cv2.INTER_AREA)[0]
        return (means[:, 1:] + 12.8) / (means[:, :1] + 0.1)


def carried(lumas: Sequence[np.ndarray], strokes: Sequence[np.ndarray]) -> float:
    """`Succession.carried`, from one patch in two frames."""
    old, new = (luma.astype(np.float32) for luma in lumas)
    around = ~widened(strokes[0] | strokes[1], 2)
    if min(old.shape) < 4 or not (around.any() and all(mask.any() for mask in strokes)):
        return 0.0
    (x, y), _ = cv2.phaseCorrelate(
        *((luma - luma[mask].mean()) * mask for luma, mask in zip((old, new), strokes, strict=True))
    )
    if not 0.4 < np.hypot(x, y) < len(old) / 2:
        return 0.0
    shift = np.array(((1, 0, x), (0, 1, y)))
    moved = cv2.warpAffine(old, shift, old.shape[::-1], dst=new.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    left_behind, taken_along = (float(np.abs(new - guess)[around].mean()) for guess in (old, moved))
    return (left_behind - taken_along) / (left_behind + taken_along + 1)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """At best, of the shorter with the start or the end of the longer."""
    short, long = sorted((first, second), key=lambda image: image.shape[1])
    reach = short.shape[1] + _SLACK
    above = _SLACK + max(0, len(short) - len(long))
    best = 0.0
    for part in (long[:, :reach], long[:, -reach:]) if long.shape[1] > reach else (long,):
        padded_part = cv2.copyMakeBorder(part, above, above, _SLACK, _SLACK, cv2.BORDER_CONSTANT)
        energy = float(np.linalg.norm(short) * np.linalg.norm(part)) + 1e-3
        best = max(best, float(cv2.matchTemplate(padded_part, short, cv2.TM_CCORR).max()) / energy)
    return best
