"""Letterbox bars. Behind text in one there is only black, however much the picture beside it moves."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Box, Picture

from ..measure import means
from .window import Window

_LIGHTEST_BLACK, _FLAT, _EDGE, _LIT = 24 / 255, 3 / 255, 10 / 255, 48 / 255
_EDGE_ROWS = 4
"""Scaling and a codec's ringing spread a bar's edge over a few rows."""
_MARGIN = 8
"""At each end of a window, in pixels: too far from the text for its ringing."""
_CELLS = 4


class Bar(NamedTuple):
    top: int
    bottom: int
    """Rows of the window."""
    yuv: tuple[float, ...]

    def paint(self, kernels: Kernels, packed: Array) -> None:
        luma, u, v = self.yuv
        for phase in range(2):
            rows = slice((self.top - phase + 1) // 2, (self.bottom - phase + 1) // 2)
            kernels.assign(luma, packed[2 * phase : 2 * phase + 2, rows])
        for plane, value in ((4, u), (5, v)):
            kernels.assign(value, packed[plane, (self.top + 1) // 2 : self.bottom // 2])


class Bars:
    def __init__(self, kernels: Kernels) -> None:
        self._kernels = kernels
        self._depths = {True: 0, False: 0}
        """Of the lower and the upper bar, when its edge was last seen: a dark scene hides that."""

    def under(self, picture: Picture, window: Window) -> Bar | None:
        """The part of `window`, which sees this picture, that lies in a bar."""
        whole = picture.box
        inside, lower = window.box & whole, window.box.centre_y > whole.centre_y
        top, bottom = (inside.top - _EDGE_ROWS, whole.height) if lower else (0, inside.bottom + _EDGE_ROWS)
        ends = (0, inside.left + _MARGIN), (inside.right - _MARGIN, whole.width)
        sides = [Box(left, top, right, bottom) & whole for left, right in ends]
        cells = np.hstack([means(self._kernels, picture.y[s.slices], s.height, _CELLS, picture.gain) for s in sides])
        inwards = cells[::-1] if lower else cells
        black = float(np.median(inwards[:_EDGE_ROWS]))
        if black > _LIGHTEST_BLACK:
            return None
        above_black = np.abs(inwards - black)
        flat, dark = (int(np.argmin([*(above_black.max(1) < most), False])) for most in (_FLAT, _EDGE))
        dark = min(dark, flat + _EDGE_ROWS)
        if dark < len(inwards) and np.mean(above_black[dark : dark + _EDGE_ROWS].max(0) > 2 * _EDGE) >= 0.25:
            self._depths[lower] = dark
        depth = min(dark, self._depths[lower])
        rows = Box(0, whole.height - depth, whole.width, whole.height) if lower else Box(0, 0, whole.width, depth)
        shared = rows & inside
        own = shared.relative_to(window.box)
        if shared.height < _EDGE_ROWS or self._lit_share(window, slice((own.top + 1) // 2, own.bottom // 2)) > 0.005:
            return None
        corner = (rows & sides[0]).coarse(*picture.subsampling)
        chroma = (means(self._kernels, plane[corner.slices], 1, 1, picture.gain).item() for plane in picture.planes[1:])
        return Bar(own.top, own.bottom, (black, *chroma))

    def _lit_share(self, window: Window, rows: slice) -> float:
        """Of these rows, outside the hole. Something that stands on a black floor lights them."""
        kernels, hole = self._kernels, window.hole[rows]
        either = kernels.zeros(hole.shape, np.uint8)
        kernels.copy(hole, either)
        kernels.threshold(window.step.now[0, rows], _LIT, either)
        return means(kernels, either, 1, 1).item() - means(kernels, hole, 1, 1).item()
