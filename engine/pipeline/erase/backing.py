"""A translucent box behind a line hides nothing: measure it, and undo it instead of painting it over."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture

from ..detect.probe import Probe
from ..frame import Frame
from ..geometry import patch_around
from ..masks import mean_under, narrowed, pixels_of, rectangle, widened
from ..measure import means, profiles
from ..plan.mask import Mask
from ..plan.overlays import Look

_BLACK, _WHITE = 16 / 255, 235 / 255
_GREY, _FAINTEST_TINT = 128 / 255, 14 / 255
"""The picture's colour bleeds over a box's edge, so a grey box looks tinted there."""
_LEAST_CLEARNESS = 0.17
"""Undoing a denser box would bring out more codec noise than picture."""
_EDGE = 2
"""Pixels on each side of the box's edge that smoothing and ringing spoil."""
_ROWS_ACROSS_EDGE = (-4.5, -1.5, 1.5)
"""Well outside, just outside and just inside."""
_PAIRS_PER_EDGE = 48
_LEAST_INK = 0.04
_SURE_STROKE = 2.0
_LEAST_COVER = 0.8
"""Of the line's own box, by the strokes: the detector marks a backing box as one of them."""


@dataclass(frozen=True)
class Backing:
    box: Box
    clearness: float
    veil: tuple[float, float, float]
    """A sample under the box is `clearness` times the true one, plus this."""
    glyphs: Mask
    """What is left to fill once the box is undone."""

    def undo(self, kernels: Kernels, picture: Picture) -> None:
        step = 1 << picture.shift
        for plane, veil in zip(picture.crop(self.box).planes, self.veil, strict=True):
            offset = -veil / self.clearness / picture.gain
            kernels.unshade(plane, 1 / self.clearness, offset, picture.peak, step)


class Backings:
    def __init__(self, probe: Probe, kernels: Kernels) -> None:
        self._probe, self._kernels = probe, kernels
        self._found: dict[Mask, Backing | None] = {}

    @property
    def were_undone(self) -> bool:
        """Whether the last call to `undo` changed its picture."""
        return any(self._found.values())

    def undo(self, picture: Picture, time: float, looks: Sequence[Look], coming: Sequence[Frame]) -> list[Look]:
        """Undo the boxes of these looks in place, and give the looks with the masks that are then left to fill."""
        # In a fade the box is fainter than measured, and is painted over for those few frames.
        opaque, found = [look for look in looks if look.opaque.holds(time)], self._found
        self._found = {
            look.mask: found[look.mask] if look.mask in found else self._measure(look, looks, picture, coming)
            for look in opaque
        }
        for measured in filter(None, self._found.values()):
            measured.undo(self._kernels, picture)
        return _seams(looks) + [
            replace(look, mask=backing.glyphs) if (backing := self._found.get(look.mask)) else look for look in looks
        ]

    def _measure(self, look: Look, looks: Sequence[Look], picture: Picture, coming: Sequence[Frame]) -> Backing | None:
        line, patch = look.box & picture.box, patch_around(look.box, picture.box)
        if not (line.area and _is_boxed(look.mask, line)):
            return None
        strokes = np.logical_or.reduce([other.mask.over(patch) for other in looks])
        pictures = [picture, *(frame.picture for frame in coming if look.opaque.holds(frame.time))]
        edges = self._edges(line, patch, strokes, pictures)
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
        if is_glow or fit.misfit > 0.02 + fit.clearness * noise or not _LEAST_CLEARNESS < fit.clearness < 0.92:
            return None
        colour = np.median(inside[1:] - fit.clearness * outside[1:], 1) / (1 - fit.clearness)
        u, v = ((1 - fit.clearness) * np.where(abs(colour - _GREY).max() < _FAINTEST_TINT, _GREY, colour)).tolist()
        backing = Backing(box, fit.clearness, (fit.veil, u, v), look.mask)
        return replace(backing, glyphs=Mask.of(self._glyphs(look, patch, backing, picture), patch))

    def _edges(self, line: Box, patch: Box, strokes: np.ndarray, pictures: Sequence[Picture]) -> list[int | None]:
        """Left, top, right and bottom; `None` where the box runs on, into another line's or out of the picture."""
        strips = (
            Box(patch.left, line.top, patch.right, line.bottom),
            Box(line.left, patch.top, line.right, patch.bottom),
        )
        found: list[int | None] = [None] * 4
        for axis, strip in enumerate(strips):
            cover = strokes[strip.relative_to(patch).slices].mean(axis)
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

    def _glyphs(self, look: Look, patch: Box, backing: Backing, picture: Picture) -> np.ndarray:
        kernels, height, inside = self._kernels, look.box.height, rectangle(backing.box, patch)
        seam = widened(inside, _EDGE - 1) & ~narrowed(inside, _EDGE - 1)
        # Marks that stick out of the box, and the seam with a neighbour's box, are left to the inpainter.
        protruding = look.mask.over(patch) & rectangle(backing.box.grown(patch.width, 0.35 * height), patch) & ~inside

        # Whatever is lighter or darker than anything seen through the box can be is glyph.
        luma = pixels_of(kernels, picture, patch)[0] / 255
        darkest, lightest = (backing.clearness * bound + backing.veil[0] for bound in (_BLACK, _WHITE))
        plain = inside & ((luma > lightest + 0.05) | (luma < darkest - 0.05))
        near = widened(plain, 0.08 * height) if mean_under(inside, plain) > _LEAST_INK else inside

        # The rest, such as an outline around those, the detector finds once the box is gone.
        bare = picture.copied(kernels)
        backing.undo(kernels, bare)
        _hide_edge(kernels, bare, backing.box)
        detected = self._probe.look(bare, [look.box]).logits(patch) > _SURE_STROKE
        return seam | protruding | plain | (detected & near & inside)


@lru_cache(64)
def _is_boxed(mask: Mask, line: Box) -> bool:
    return bool(mask.png and line.area and mask.over(line).mean() >= _LEAST_COVER)


def _seams(looks: Sequence[Look]) -> list[Look]:
    """Where the boxes of two rows meet they overlap, and are darker than either."""
    seams = []
    for upper, lower in permutations([look for look in looks if _is_boxed(look.mask, look.box)], 2):
        shared, unit = upper.box & lower.box, min(upper.box.height, lower.box.height)
        if shared.width > 0 and upper.box.centre_y < lower.box.top < upper.box.bottom + unit / 2:
            rows = sorted((upper.box.bottom, lower.box.top))
            seam = Box(shared.left, rows[0], shared.right, rows[1]).grown(0.3 * unit, 0.1 * unit)
            seams.append(replace(lower, mask=Mask(seam)))
    return seams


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
