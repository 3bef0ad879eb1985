"""The built-in detector: one network gives the strokes, and a map from which the lines' boxes are read."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import lru_cache, partial, reduce
from itertools import chain
from operator import or_

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Box, Picture
from unburn.networks.interface import Backend

from ..geometry import level_with, mostly_in
from .columns import columns_of, in_cells, stacks_among, surroundings, turned
from .interface import DetectedLine, Detection

_BAND_STEP = 32
_CONTEXT_ROWS = 20
_LINE_STRIDE = 4
_DISTANCE_UNIT = 16
_LOWEST_LINE = 7
_CALLS_REMEMBERED = 12
_NO_STROKE = -8.0
_WIDEST_GAP = 2.2
"""Between two parts of one line, in line heights."""

Patch = tuple[Box, np.ndarray]


class UnetDetector:
    def __init__(self, backend: Backend, kernels: Kernels) -> None:
        self._backend, self._kernels = backend, kernels
        self._bound = lru_cache(16)(self._bind)
        self._no_columns: deque[list[Box]] = deque(maxlen=_CALLS_REMEMBERED)
        """For each of the last calls, the stacks that were rows after all. A page or a shop front would otherwise cost
        a turned run in every frame."""

    def detect(self, picture: Picture, rows: Box) -> Detection:
        asked = rows
        self._no_columns.append([])
        while True:
            band = band_around(rows, picture.box)
            found, logits = self._run(picture, band)
            found, patches = self._with_columns(picture, found)
            found = [line._replace(box=line.box & picture.box) for line in found]
            lines = [line for line in found if (line.box & (rows if _is_upright(line) else asked)).area]
            # A column may run on past the band, and so may a lone character that is part of one.
            reaches = (
                line.box.grown(0, 1.5 * line.box.width if _is_upright(line) else 0.4 * line.box.height)
                for line in lines
            )
            needed = reduce(or_, reaches, rows) & picture.box
            if needed == rows or (needed.top >= band.top and needed.bottom <= band.bottom):
                return Detection(lines, band & picture.box, partial(self._logits, logits, band, patches))
            rows = needed

    def _run(self, picture: Picture, band: Box, is_turned: bool = False) -> tuple[list[DetectedLine], Array]:
        packed, logits, line_map, run = self._bound(band.height, band.width, is_turned)
        self._kernels.pack(picture, band, packed[0])
        run()
        return _in_rows(_parts(self._kernels.download(line_map)[0], band.top)), logits[0, 0]

    def _with_columns(self, picture: Picture, rows: list[DetectedLine]) -> tuple[list[DetectedLine], list[Patch]]:
        """And the columns' own logits."""
        lines, patches = rows, list[Patch]()
        for stack in stacks_among(rows):
            if all(mostly_in(scrap, chain(*self._no_columns)) for scrap in stack):
                continue
            on_side = Picture(*(plane.T for plane in picture.planes))
            band = band_around(turned(surroundings(stack)), on_side.box)
            found, logits = self._run(on_side, band, True)
            found = [line._replace(box=turned(line.box & on_side.box)) for line in found]
            if not (columns := columns_of(stack, found, rows)):
                self._no_columns[-1].append(surroundings(stack).grown(0, stack[0].height))
            for column in columns:
                area = column.box._replace(top=0, bottom=picture.box.bottom).grown(2, 0) & turned(band) & picture.box
                strokes = self._kernels.download(logits[turned(area).relative_to(band).slices]).T.copy()
                luma = self._kernels.download(picture.y[area.slices]).astype(np.float32)
                column = in_cells(column, (np.abs(np.diff(luma)) * (strokes[:, 1:] > 0)).sum(1))
                own = column.box._replace(left=area.left, right=area.right).grown(0, 2) & area
                patches.append((own, strokes[own.relative_to(area).slices]))
                lines = [*(line for line in lines if (line.box & column.box).area < line.box.area / 5), column]
        return lines, patches

    def _logits(self, logits: Array, band: Box, patches: list[Patch], box: Box) -> np.ndarray:
        out = np.full((box.height, box.width), _NO_STROKE, np.float32)
        if (seen := box & band).area:
            out[seen.relative_to(box).slices] = self._kernels.download(logits[seen.relative_to(band).slices])
        for area, strokes in patches:
            if (shared := seen & area).area:
                place = out[shared.relative_to(box).slices]
                np.maximum(place, strokes[shared.relative_to(area).slices], out=place)
        return out

    def _bind(self, rows: int, columns: int, _is_turned: bool) -> tuple[Array, Array, Array, Callable[[], None]]:
        """A turned run has buffers of its own, as the upright one's logits are still needed."""
        zeros = self._kernels.zeros
        packed = zeros((1, 6, rows // 2, columns // 2), np.float32)
        logits = zeros((1, 1, rows, columns), np.float32)
        line_map = zeros((1, 3, rows // _LINE_STRIDE, columns // _LINE_STRIDE), np.float32)
        run = self._backend.network("detector").bind(self._kernels, packed, (logits, line_map))
        return packed, logits, line_map, run if "detector" in self._backend.batches else self._kernels.replayable(run)


def band_around(rows: Box, picture: Box) -> Box:
    """The rows to run on, so that `rows` are seen with their surroundings."""
    wanted, whole = rows.grown(0, _CONTEXT_ROWS), picture.aligned(16)
    height = min(whole.height, -(-wanted.height // _BAND_STEP) * _BAND_STEP)
    top = min(max(0, round((wanted.centre_y - height / 2) / 2) * 2), whole.height - height)
    return Box(0, top, whole.width, top + height)


def _parts(line_map: np.ndarray, first_row: int) -> list[DetectedLine]:
    """Each pixel on a line's core says how far it is from the line's top and bottom; take the median."""
    core, above, below = line_map
    on_core = core > 0
    if not on_core.any():
        return []
    joined = cv2.morphologyEx(on_core.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 5), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(joined, connectivity=4)
    parts = []
    for label in range(1, count):
        left, top, width, height, _ = stats[label].tolist()
        area = Box(left, top, left + width, top + height).slices
        member = (labels[area] == label) & on_core[area]
        if not member.any():
            continue
        rows = (np.nonzero(member)[0] + top + 0.5) * _LINE_STRIDE + first_row
        edges = rows - _DISTANCE_UNIT * above[area][member], rows + _DISTANCE_UNIT * below[area][member]
        upper, lower = np.median(edges, 1).tolist()
        box = Box(left * _LINE_STRIDE, round(upper), (left + width) * _LINE_STRIDE, round(lower))
        if box.height >= _LOWEST_LINE and box.width > 0.4 * box.height:
            parts.append(DetectedLine(box, float(np.mean(0.5 + 0.5 * np.tanh(core[area][member] / 2)))))
    return parts


def _in_rows(parts: list[DetectedLine]) -> list[DetectedLine]:
    """Put together the parts of each line. A doubtful part is as sure as the one beside it."""
    lines: list[DetectedLine] = []
    for part in sorted(parts):
        box = part.box
        for index, (line, best, _) in enumerate(lines):
            if level_with(line, box) and box.left - line.right < _WIDEST_GAP * min(line.height, box.height):
                wider = max(line, box, key=lambda other: other.width)
                whole = Box(line.left, wider.top, max(line.right, box.right), wider.bottom)
                lines[index] = DetectedLine(whole, max(best, part.confidence))
                break
        else:
            lines.append(part)
    return lines


def _is_upright(line: DetectedLine) -> bool:
    return bool(line.characters) or line.box.width < 1.5 * line.box.height
