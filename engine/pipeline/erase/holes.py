"""The half-size mask of what to fill in a frame, and the windows in which the inpainter runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box
from unburn.networks.interface import MAX_WINDOW_COLUMNS, MAX_WINDOW_ROWS

from ..areas import Area
from ..masks import extent, moved
from ..plan.mask import Mask
from ..plan.overlays import Look
from .matte import Matte

_WINDOW_STEP = 64, 32
_LARGEST_WINDOW = 2 * MAX_WINDOW_COLUMNS, 2 * MAX_WINDOW_ROWS
_TILE_OVERLAP = 64
_CONTEXT = 24, 14
"""Known picture that the inpainter gets beside and above a hole, in pixels."""


class Holes:
    def __init__(self, kernels: Kernels, picture: Box) -> None:
        self._kernels, self._picture = kernels, picture
        self.canvas = Box(0, 0, picture.width + _WINDOW_STEP[0], picture.height + _WINDOW_STEP[1]).aligned(2)
        """The picture, with room for windows that overhang it."""
        self.mask = kernels.zeros((self.canvas.height // 2, self.canvas.width // 2), np.uint8)
        self.windows: list[Box] = []
        self.revision = 0
        self.mattes: list[Matte] = []

    def draw(self, mattes: Iterable[Matte]) -> None:
        """Make `mask` and `windows` those of these mattes."""
        kernels, drawn = self._kernels, list(dict.fromkeys(mattes))
        if drawn == self.mattes:
            return
        self.mattes, self.revision = drawn, self.revision + 1
        self.mask = kernels.zeros(self.mask.shape, np.uint8)  # A caller may still hold the last one.
        boxes = []
        for matte in drawn:
            patch = matte.area.aligned(2) & self._picture
            if not patch.area or not (pixels := moved(matte.reached, matte.area, patch)).any():
                continue
            strokes = kernels.zeros(pixels.shape, np.uint8)
            kernels.upload(pixels.view(np.uint8), strokes)
            kernels.widen(strokes, matte.margin, self.mask[patch.coarse(2, 2).slices])
            boxes.append(extent(pixels, patch).grown(matte.margin, matte.margin))
        groups = _merged(box.grown(*_CONTEXT) & self._picture for box in sorted(boxes))
        self.windows = [window for group in groups for window in self._tiles(group.aligned(2))]

    def later_mask(self) -> Callable[[], np.ndarray] | None:
        """A call that gives the present mask, at full size on the host, or `None` if it is empty."""
        if not self.windows:
            return None
        half, (_, _, width, height) = self.mask, self._picture
        return lambda: self._kernels.download(half).repeat(2, 0).repeat(2, 1)[:height, :width]

    def _tiles(self, group: Box) -> Iterator[Box]:
        across = _spans(group.left, group.right, self._picture.width, _WINDOW_STEP[0], _LARGEST_WINDOW[0])
        down = _spans(group.top, group.bottom, self._picture.height, _WINDOW_STEP[1], _LARGEST_WINDOW[1])
        return (Box(left, top, right, bottom) for left, right in across for top, bottom in down)


def fixed_looks(area: Area, picture: Box) -> list[Look]:
    """Of an area that the user wants erased: one for each of its parts. They have no line's box, and so no reach."""
    pixels = area.mask(picture)
    outlines = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes = [Box(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines)]
    return [Look(area.span, Box(0, 0, 0, 0), Mask.of(pixels[box.slices], box)) for box in boxes]


def _merged(boxes: Iterable[Box]) -> list[Box]:
    groups: list[Box] = []
    for box in boxes:
        while touching := [group for group in groups if (group & box).area]:
            for group in touching:
                groups.remove(group)
                box |= group
        groups.append(box)
    return groups


def _spans(start: int, end: int, limit: int, step: int, longest: int) -> list[tuple[int, int]]:
    """Even ranges that cover start..end, each a multiple of `step` long, inside 0..limit where they can be."""
    count = max(1, -(-(end - start - _TILE_OVERLAP) // (longest - _TILE_OVERLAP)))
    length = -(-(end - start + (count - 1) * _TILE_OVERLAP) // (count * step)) * step
    spare = start + length - end
    firsts = np.linspace(start, end - length, count) if count > 1 else [start - spare / 2]
    evens = (max(0, min(int(first) // 2 * 2, limit + limit % 2 - length)) for first in firsts)
    return [(first, first + length) for first in evens]
