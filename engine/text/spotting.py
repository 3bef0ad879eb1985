"""Running the spotter over a picture at several sizes, since it knows lines of about 8 to 70 pixels only."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from unburn.kernels.cpu import CpuKernels
from unburn.kernels.picture import Array, Box, Picture
from unburn.networks.interface import SPOTTER_PLANES, Backend
from unburn.networks.models import ALL_SIGNATURES

from .crops import levelled, tone_of
from .geometry import OrientedBox
from .outlines import CELL, Outline, outlines_in, overlay_at

_SIZE_STEP = 2
_SMALLEST_SIDE = 48
_LOWEST_COARSE_LINE, _TALLEST_LINE = 18, 72
_LEAST_SURENESS = 0.62
_TILE, _TILE_MARGIN = 1536, 192
_WIDEST_GAP = 0.9
"""Between two parts of one line, in line heights."""
_OTHER_BOARD = 50
"""The step in luma that tells two boards side by side from one."""


class Spotter:
    """For one thread at a time."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._kernels = backend, backend.kernels.fork()
        self._bound = lru_cache(8)(self._bind)

    def outlines(self, picture: Picture, finest: float) -> list[Outline]:
        """Of a host picture, magnified `finest` times and then ever smaller. A line may be found at several sizes."""
        found: list[Outline] = []
        whole, magnified = picture.box, False
        for scale in _scales(min(whole[2:]), finest):
            width, height = (max(2, round(side * scale / 2) * 2) for side in whole[2:])
            u, v = (_resized(plane, width // 2, height // 2) for plane in (picture.u, picture.v))
            picture = Picture(_resized(picture.y, width, height), u, v)
            stretch, text_map = np.array((whole.width / width, whole.height / height)), self._text_map(picture)
            if magnified:  # That blurs an overlay until it passes for scene text.
                found = [line._replace(overlay=overlay_at(text_map, line.box.scaled(scale))) for line in found]
            magnified = scale > 1.1
            for line in _by_board(_joined(outlines_in(text_map), picture.y), picture.y):
                seen_better = scale < finest and line.box.height < _LOWEST_COARSE_LINE
                if line.sureness > _LEAST_SURENESS and line.box.height < _TALLEST_LINE and not seen_better:
                    x, y = (line.box.centre * stretch).tolist()
                    found.append(line._replace(box=line.box.scaled(1 / scale)._replace(x=x, y=y)))
        return [line if _is_level(line.box) else line._replace(overlay=0.0) for line in found]

    def _text_map(self, picture: Picture) -> np.ndarray:
        whole = picture.box.aligned(16)
        text_map = np.empty((SPOTTER_PLANES, whole.height // CELL, whole.width // CELL), np.float32)
        for left, top in product(range(0, whole.width, _TILE), range(0, whole.height, _TILE)):
            tile = Box(left, top, left + _TILE, top + _TILE) & whole
            seen = tile.grown(_TILE_MARGIN, _TILE_MARGIN) & whole
            source, result, run = self._bound(seen.height // 2, seen.width // 2)
            packed = np.empty(source.shape, np.float32)
            CpuKernels().pack(picture, seen, packed[0])
            self._kernels.upload(packed, source)
            run()
            (rows, columns), cells = tile.coarse(CELL, CELL).slices, tile.relative_to(seen).coarse(CELL, CELL).slices
            text_map[:, rows, columns] = self._kernels.download(result)[0, :, cells[0], cells[1]]
        inside = picture.box.coarse(CELL, CELL)
        return text_map[:, : inside.height, : inside.width]

    def _bind(self, rows: int, columns: int) -> tuple[Array, Array, Callable[[], None]]:
        source = self._kernels.zeros((1, 6, rows, columns), np.float32)
        outputs = ALL_SIGNATURES["spotter"].new_outputs(self._kernels, source)
        return source, outputs[0], self._backend.network("spotter").bind(self._kernels, source, outputs)


def _scales(short_side: int, scale: float) -> Iterator[float]:
    yield scale
    while short_side * scale > _SMALLEST_SIDE:
        scale /= _SIZE_STEP
        yield scale


def _is_level(box: OrientedBox) -> bool:
    """Or plumb, as near as its length lets one tell."""
    return abs((box.angle + 45) % 90 - 45) < 0.7 + 6 * box.height / box.width


def _resized(plane: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(
        plane, (width, height), interpolation=cv2.INTER_AREA if width < plane.shape[1] else cv2.INTER_CUBIC
    )


def _joined(parts: list[Outline], luma: np.ndarray) -> list[Outline]:
    """Put together the parts of each line, from the longest outwards."""
    lines: list[Outline] = []
    parts = sorted(parts, key=lambda part: part.box.width)
    while parts:
        line = parts.pop()
        while (part := next((part for part in parts if _continues(line, part, luma)), None)) is not None:
            parts.remove(part)
            box, share = line.box, part.box.width / (part.box.width + line.box.width)
            ends = np.vstack(
                [each.centre + np.outer((-0.5, 0.5), each.axes[0] * each.width) for each in (box, part.box)]
            )
            box = box.around(ends)._replace(height=box.height + (part.box.height - box.height) * share)
            line = Outline(box, line.sureness + (part.sureness - line.sureness) * share, line.overlay)
        lines.append(line)
    return lines


def _continues(line: Outline, part: Outline, luma: np.ndarray) -> bool:
    first, second = line.box, part.box
    reach = (first.width + second.width) / 2 + _WIDEST_GAP * first.height
    if max(abs(first.x - second.x), abs(first.y - second.y)) > reach or not 0.7 < second.height / first.height < 1.4:
        return False
    along, across = np.abs(first.own(second.centre))
    if along > reach or across > 0.25 * first.height or first.slant_from(second) > 15:
        return False
    ground, other_ground = (np.median(_ground(levelled(luma, box, 32, 24))) for box in (first, second))
    return bool(abs(ground - other_ground) < _OTHER_BOARD)


def _ground(crop: np.ndarray) -> np.ndarray:
    """The luma behind a levelled line, by column. Only its rim tells, as heavy type covers most of the rest."""
    return np.median(crop[[0, 1, -2, -1]], 0)


def _by_board(lines: list[Outline], luma: np.ndarray) -> Iterator[Outline]:
    """Cut a line where both its ground and the tone of its glyphs change: it ran on to the next board."""
    for line in lines:
        box, rows = line.box, 24
        columns = round(box.width / box.height * rows)
        cuts = np.arange(rows, columns - rows)
        if len(cuts):
            crop = levelled(luma, box, columns, rows)
            ground = np.cumsum(_ground(crop))
            steps = np.abs(ground[cuts] / (cuts + 1) - (ground[-1] - ground[cuts]) / (columns - cuts - 1))
            best = np.argmax(steps * np.sqrt(cuts * (columns - cuts)))
            cut = int(cuts[best])
            if line.overlay < 0.5 and steps[best] > _OTHER_BOARD and tone_of(crop[:, :cut]) != tone_of(crop[:, cut:]):
                first = box.width * cut / columns
                for width, shift in ((first, first - box.width), (box.width - first, first)):
                    yield line._replace(box=box._replace(width=width).moved(box.axes[0] * shift / 2))
                continue
        yield line
