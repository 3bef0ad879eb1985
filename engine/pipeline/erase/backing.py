"""A translucent box behind a line hides nothing: measure it, and undo it instead of painting it over."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Box, Picture

from ..detect import Detector
from ..measure import means, profiles
from ..strokes import widened
from ..track import Track

_BLACK, _WHITE = 16 / 255, 235 / 255
_LEAST_CLEARNESS = 0.17
"""Undoing a denser box would bring out more codec noise than picture."""
_EDGE = 2
"""Pixels on each side of the box's edge that smoothing and ringing spoil."""
_ROWS_ACROSS_EDGE = (-4.5, -1.5, 1.5)
"""Well outside, just outside and just inside."""
_PAIRS_PER_EDGE = 48
_LEAST_INK = 0.04
_LEAST_COVER = 0.8
"""Of the line's own box, by the strokes: the detector marks a backing box as one of them."""


@dataclass
class Backing:
    box: Box
    clearness: float
    veil: tuple[float, float, float]
    """A sample under the box is `clearness` times the true one, plus this."""
    glyphs: Array = None
    """What is left to fill once the box is undone, over the track's patch."""

    def undo(self, kernels: Kernels, picture: Picture) -> None:
        step = 1 << picture.shift
        for plane, veil in zip(picture.crop(self.box).planes, self.veil, strict=True):
            offset = -veil / self.clearness / picture.gain
            kernels.unshade(plane, 1 / self.clearness, offset, picture.peak, step)


class Backings:
    def __init__(self, detector: Detector, kernels: Kernels) -> None:
        self._detector, self._kernels = detector, kernels
        self._found: dict[Track, Backing | None] = {}

    def undo(self, picture: Picture, tracks: Sequence[Track], coming: Sequence[Picture]) -> dict[Track, Array]:
        """Undo the boxes of these lines in place, and give the masks that are then left to fill."""
        self._found = {t: self._found[t] if t in self._found else self._measure(t, [picture, *coming]) for t in tracks}
        # In a fade the box is fainter than measured, and is painted over for those few frames.
        solid = {t: b for t, b in self._found.items() if b and t.likeness_in(picture).strength > 0.93}
        for track, backing in solid.items():
            if backing.glyphs is None:
                backing.glyphs = self._glyphs(track, backing, picture)
        for backing in solid.values():
            backing.undo(self._kernels, picture)
        return {track: backing.glyphs for track, backing in solid.items()}

    def _measure(self, track: Track, pictures: Sequence[Picture]) -> Backing | None:
        line = track.box & track.patch
        if means(self._kernels, track.strokes.within(line), 1, 1)[0, 0] < _LEAST_COVER:
            return None
        pictures = [picture for picture in pictures if track.likeness_in(picture).strength > 0.93]
        if not pictures:
            return None
        edges = self._edges(track, line, pictures)
        box = Box(*(own if edge is None else edge for edge, own in zip(edges, line, strict=True)))
        box = box.grown(-1, -1).aligned(2)
        sides = [(edge, inward) for edge, inward in ((edges[1], 1), (edges[3], -1)) if edge is not None]
        if not sides or not box.area:
            return None
        rows = [[int(edge + side * inward) for edge, inward in sides] for side in _ROWS_ACROSS_EDGE]
        beyond, outside, inside = (np.hstack([self._row(p, box, row) for p in pictures for row in r]) for r in rows)
        noise = np.abs(beyond[0] - outside[0]).mean()
        is_glow = abs(np.mean(beyond[0] - outside[0])) > 0.2 * abs(np.mean(outside[0] - inside[0])) + 0.3 * noise
        fit = _fit(outside[0], inside[0])
        if track.strokes.without is not None:
            # The frame before the line came shows the very same pixels bare, if little has moved.
            columns = slice(box.left - track.patch.left, box.right - track.patch.left)
            strips = [track.strokes.without[row - track.patch.top :][:1, columns] for row in rows[2]]
            bare = np.hstack([means(self._kernels, strip, 1, _pairs(box))[0] for strip in strips])
            fit = min(fit, _fit(bare, inside[0, : bare.size]))
        if is_glow or fit.misfit > 0.02 + fit.clearness * noise or not _LEAST_CLEARNESS < fit.clearness < 0.92:
            return None
        u, v = np.median(inside[1:] - fit.clearness * outside[1:], 1).tolist()
        return Backing(box, fit.clearness, (fit.veil, u, v))

    def _edges(self, track: Track, line: Box, pictures: Sequence[Picture]) -> list[int | None]:
        """Left, top, right and bottom; `None` where the box runs on, into another line's or out of the picture."""
        patch = track.patch
        strips = (
            Box(patch.left, line.top, patch.right, line.bottom),
            Box(line.left, patch.top, line.right, patch.bottom),
        )
        found: list[int | None] = [None] * 4
        for axis, strip in enumerate(strips):
            cover = profiles(self._kernels, track.strokes.within(strip))[1 - axis]
            luma = np.mean([profiles(self._kernels, p.y[strip.slices], p.gain)[1 - axis] for p in pictures], 0)
            start, end = line[axis] - patch[axis], line[axis + 2] - patch[axis]
            before = _edge(cover[: start + 1][::-1], luma[: start + 1][::-1], line.height)
            after = _edge(cover[end - 1 :], luma[end - 1 :], line.height)
            found[axis] = None if before is None else line[axis] - before
            found[axis + 2] = None if after is None else line[axis + 2] + after
        return found

    def _row(self, picture: Picture, box: Box, row: int) -> np.ndarray:
        """Y, U and V along one row, in cells."""
        row = min(max(0, row), picture.box.height - 1)
        strip = picture.crop(Box(box.left, row, box.right, row + 1))
        return np.vstack([means(self._kernels, plane, 1, _pairs(box), picture.gain) for plane in strip.planes])

    def _glyphs(self, track: Track, backing: Backing, picture: Picture) -> Array:
        kernels, patch = self._kernels, track.patch
        glyphs = kernels.zeros(track.strokes.mask.shape, np.uint8)
        for margin, value in ((_EDGE - 1, 1), (1 - _EDGE, 0)):
            kernels.assign(value, glyphs[(backing.box.grown(margin, margin) & patch).relative_to(patch).slices])
        # Marks that stick out of the box, and the seam with a neighbour's box, are left to the filler.
        rim = backing.box.grown(patch.width, 0.35 * track.box.height) & patch
        for part in _frame_of(rim, backing.box):
            cells = part.relative_to(patch).slices
            kernels.threshold(_as_float(kernels, track.strokes.within(part), 1), 0.5, glyphs[cells])

        # Whatever is lighter or darker than anything seen through the box can be is glyph.
        inner = backing.box & patch
        inside, plain = glyphs[inner.relative_to(patch).slices], kernels.zeros((inner.height, inner.width), np.uint8)
        for sign, bound in ((1, _WHITE), (-1, _BLACK)):
            limit = backing.clearness * bound + backing.veil[0] + sign * 0.05
            luma = _as_float(kernels, picture.y[inner.slices], sign * picture.gain)
            kernels.threshold(luma, sign * limit, inside)
            kernels.threshold(luma, sign * limit, plain)
        near = None
        if means(kernels, plain, 1, 1)[0, 0] > _LEAST_INK:
            near = widened(kernels, plain, max(1, round(0.08 * track.box.height)))

        # The rest, such as an outline around those, the detector finds once the box is gone.
        bare = picture.copied(kernels)
        backing.undo(kernels, bare)
        _hide_edge(kernels, bare, backing.box)
        sighting = self._detector.look_afresh(bare, track.box)
        self._detector.add_strokes(sighting, inner, inside, level=2.0, allowed=near)
        return glyphs


def _edge(cover: np.ndarray, luma: np.ndarray, line_height: int) -> int | None:
    """How far out the box ends, given profiles that run outwards from the line's last row or column."""
    bare = np.flatnonzero(cover < 0.5)
    if not bare.size or len(luma) < 2:
        return None
    reach = max(3, line_height // 8)
    first = max(0, int(bare[0]) - 1 - 2 * reach)
    return first + int(np.abs(np.diff(luma))[first : bare[0] + reach].argmax())


def _hide_edge(kernels: Kernels, picture: Picture, box: Box) -> None:
    """Cover the seam with the pixels just outside it, or the detector would still see a box."""
    seam = box.grown(_EDGE, _EDGE)
    for part, across, down in zip(
        _frame_of(seam, box.grown(-_EDGE, -_EDGE)), (0, 0, -1, 1), (-1, 1, 0, 0), strict=False
    ):
        source = part.relative_to(Box(-2 * _EDGE * across, -2 * _EDGE * down, 0, 0))
        if (source | part) & picture.box == source | part:
            picture.crop(source).copy_to(kernels, picture.crop(part))


def _as_float(kernels: Kernels, plane: Array, gain: float) -> Array:
    out = kernels.zeros(plane.shape, np.float32)
    kernels.accumulate(plane, out, gain, 0)
    return out


def _frame_of(outer: Box, inner: Box) -> list[Box]:
    parts = (
        outer._replace(bottom=inner.top),
        outer._replace(top=inner.bottom),
        outer._replace(right=inner.left),
        outer._replace(left=inner.right),
    )
    return [part for part in parts if part.area]


def _pairs(box: Box) -> int:
    return min(_PAIRS_PER_EDGE, box.width // 2)


class _Fit(NamedTuple):
    misfit: float
    clearness: float
    veil: float


def _fit(bare: np.ndarray, veiled: np.ndarray) -> _Fit:
    """Boxes are mostly black or white; believe another tone only when the picture varies enough to prove it."""

    def with_clearness(clearness: float) -> _Fit:
        rest = veiled - clearness * bare
        return _Fit(float(np.abs(rest - rest.mean()).mean()), clearness, float(rest.mean()))

    tone = _BLACK if veiled.mean() < bare.mean() else _WHITE
    if abs(bare.mean() - tone) < 0.04:
        return _Fit(np.inf, 0.0, 0.0)
    plain = with_clearness(float((veiled.mean() - tone) / (bare.mean() - tone)))
    free = min(map(with_clearness, np.linspace(0, 1, 101).tolist()))
    return free if bare.std() > 0.03 and free.misfit < 0.5 * plain.misfit else plain
