"""The half-size mask of what to fill in a frame, and the windows in which the filler runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Box
from unburn.networks.interface import MAX_FILLER_COLUMNS, MAX_FILLER_ROWS

from ..measure import extent
from ..track import Track

_WINDOW_STEP = 64, 32
_LARGEST_WINDOW = 2 * MAX_FILLER_COLUMNS, 2 * MAX_FILLER_ROWS
_TILE_OVERLAP = 64
_CONTEXT = 24, 14
"""Known picture that the filler gets beside and above a hole, in pixels."""


class Holes:
    def __init__(self, kernels: Kernels, picture: Box, fixed: np.ndarray | None) -> None:
        """`fixed` is a full-size mask of what the user wants erased from every frame."""
        self._kernels, self._picture = kernels, picture
        self.canvas = Box(0, 0, picture.width + _WINDOW_STEP[0], picture.height + _WINDOW_STEP[1]).aligned(2)
        """The picture, with room for windows that overhang it."""
        self.mask = kernels.zeros((self.canvas.height // 2, self.canvas.width // 2), np.uint8)
        self.windows: list[Box] = []
        self._drawn: object = None
        self.has_fixed = fixed is not None
        self._fixed: Array = None
        self._fixed_boxes: list[Box] = []
        if fixed is not None:
            source, self._fixed = kernels.zeros(fixed.shape, np.uint8), kernels.zeros(self.mask.shape, np.uint8)
            kernels.upload(fixed, source)
            kernels.widen(source, 0, self._fixed[picture.coarse(2, 2).slices])
            outlines = cv2.findContours(fixed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
            self._fixed_boxes = [Box(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines)]

    def draw(self, tracks: Sequence[Track], instead: Mapping[Track, Array]) -> bool:
        """Make `mask` and `windows` those of these lines' strokes, or of the masks given `instead`. Says whether they
        have changed."""
        state = {(track, track.strokes.revision, track.highlights.box, track in instead) for track in tracks}
        if state == self._drawn:
            return False
        self._drawn = state
        self.mask = self._kernels.zeros(self.mask.shape, np.uint8)  # A caller may still hold the last one.
        if self._fixed is not None:
            self._kernels.copy(self._fixed, self.mask)
        boxes, solid = list(self._fixed_boxes), []
        for track in tracks:
            if track.part_of:
                # Moving text is blurred along its way, where the detector cannot see it.
                way = (track.box | track.part_of.box).grown(track.box.height, 0.25 * track.box.height) & self._picture
                solid.append(way)
                continue
            if track.highlights.box:
                solid.append(track.highlights.box)
            strokes, reach = instead.get(track, track.strokes.mask), _reach(track)
            self._kernels.widen(strokes, reach, self.mask[track.patch.coarse(2, 2).slices])
            if (found := extent(self._kernels, strokes, track.patch)).area:
                boxes.append(found.grown(reach, reach))
        for box in solid:
            self._kernels.assign(1, self.mask[box.coarse(2, 2).slices])
        groups = _merged(box.grown(*_CONTEXT) & self._picture for box in boxes + solid)
        self.windows = [window for group in groups for window in self._tiles(group.aligned(2))]
        return True

    def later_mask(self) -> Callable[[], np.ndarray] | None:
        """A call that gives the present mask, at full size on the host, or `None` if it is empty."""
        if not self.windows:
            return None
        half, (_, _, width, height) = self.mask, self._picture
        return lambda: self._kernels.download(half).repeat(2, 0).repeat(2, 1)[:height, :width]

    def is_fixed(self, window: Box) -> bool:
        return any((box & window).area for box in self._fixed_boxes)

    def _tiles(self, group: Box) -> Iterator[Box]:
        across = _spans(group.left, group.right, self._picture.width, _WINDOW_STEP[0], _LARGEST_WINDOW[0])
        down = _spans(group.top, group.bottom, self._picture.height, _WINDOW_STEP[1], _LARGEST_WINDOW[1])
        return (Box(left, top, right, bottom) for left, right in across for top, bottom in down)


def _reach(track: Track) -> int:
    """How far past the strokes a codec's ringing shows. Even a faint rim would be copied into the fill as a ghost."""
    return max(1, round(0.035 * track.box.height))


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
