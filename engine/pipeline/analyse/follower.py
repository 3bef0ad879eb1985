"""A sighting in the making: one line's template, mask and counts, at the working size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from unburn.kernels.interface import MATCH_SUMS, Kernels
from unburn.kernels.picture import Array, Box, Picture
from unburn.media.spans import Span

from ..detect.interface import DetectedLine, Detection
from ..detect.working_size import WorkingSize
from ..geometry import is_vertical, mostly_in, padded, patch_around, thickness
from ..masks import JUMP, difference, edge_agreement, extent, mean_under, moved, pixels_of, rectangle, widened
from ..plan.mask import Mask
from ..plan.overlays import Look
from .evidence import Edge, Ground, Sighting, Succession
from .history import PastFrame
from .ink import LEAST_INK, Ink, inked_stretch
from .likeness import IDENTICAL, Likeness
from .resemblance import Glyphs, carried
from .strokes import Strokes

STANDING_FRAMES = 3
"""A line whose pixels change sooner is in motion."""
SECONDS_TO_SETTLE = 0.25
_MOST_DETECTIONS = 5
_OPAQUE = 0.93
_LONGEST_FADE_MARGIN = 0.5
_NEW_TINT = 20
_WAS_THERE, _IS_GONE = 0.75, 0.35


class Follower:
    def __init__(
        self,
        number: int,
        kernels: Kernels,
        line: DetectedLine,
        detection: Detection,
        others: Sequence[Box],
        frame: PastFrame,
    ) -> None:
        self.number, self._kernels = number, kernels
        self.box, self.confidence, self.characters = line
        self._vertical = is_vertical(self.box)
        self.patch = patch_around(self.box, frame.picture.box)
        self.strokes = Strokes(self.box, self.patch)
        self.strokes.add_detected(self.strokes.detected_in(detection.logits(self.patch), others))
        self.first = self.last = self.last_detected = frame.index
        self.start, self.end = frame.time, math.inf
        self.came = self.went = Edge.UNSEEN
        self.follows: Succession | None = None
        self.has_successor = False
        self.moving_since = frame.time
        """When it, or a line that it took over from, last stood still."""
        self.coasts = False
        """Whether it has moved on and is no longer followed, so that only its rough place is known."""
        self.in_crowd = False
        self.follows_unsettled = False
        self.cuts, self.firm_frames, self.detections = 0, 1, 1
        self._first_thumbnail = frame.thumbnail
        self._ground_change = self._picture_change = 0.0
        self.flourishes: Mask | None = None
        """At the working size; `None` until they have been looked for."""
        self._mask: tuple[np.ndarray, Mask] | None = None
        self.take_template(frame)

    @property
    def frames(self) -> int:
        return self.last - self.first + 1

    @property
    def has_stood(self) -> bool:
        return self.frames >= STANDING_FRAMES and not self.coasts

    def is_young(self, time: float) -> bool:
        return time - self.start < SECONDS_TO_SETTLE

    def is_restless(self, time: float) -> bool:
        """Whether neither it nor the line that it took over from has settled."""
        return self.follows_unsettled and self.is_young(time)

    @cached_property
    def glyphs(self) -> Glyphs:
        return Glyphs(self.pixels, self.strokes.mask, self.box, self.patch)

    def pixels_in(self, frame: PastFrame) -> np.ndarray:
        return pixels_of(self._kernels, frame.picture, self.patch)

    def take_template(self, frame: PastFrame) -> None:
        """From now on, other frames are compared with this one."""
        kernels, unit, mask = self._kernels, thickness(self.box), self.strokes.mask
        self.pixels = self.pixels_in(frame)
        # Lines above and below may come and go on their own, so only the line's own rows are compared.
        self._compared = padded(self.box, 0.3, 0) & self.patch
        cells = self._compared.relative_to(self.patch).slices
        own = np.ascontiguousarray(mask[cells])
        self.ink = Ink.of(
            self.pixels[:, cells[0], cells[1]], own, unit, float(mask[self.box.relative_to(self.patch).slices].mean())
        )
        template = np.stack((self._level(self.pixels[0][cells]), self._level(own.view(np.uint8))))
        on_device = kernels.zeros(template.shape, np.uint8)
        kernels.upload(np.ascontiguousarray(template), on_device)
        self._template: tuple[Array, Array] = on_device[0], on_device[1]
        self._cell = max(4, round(0.7 * unit))
        self._sums = kernels.readout((-(-template.shape[2] // self._cell), MATCH_SUMS))
        self._tints = kernels.readout((2, 1, -(-template.shape[2] // (2 * self._cell))))
        self._tint_planes, self._tinted = tuple(self._tints), self._compared.coarse(2, 2).slices
        self._last_tints: np.ndarray | None = None
        self.is_recoloured = False
        """Whether a part of it has suddenly changed its colour since the detector saw it, as under a highlight."""
        self.likeness = self.first_likeness = IDENTICAL
        """In its last frame, and in its first."""
        self.opaque = Span(frame.time, frame.time)
        self._thumbnail = frame.thumbnail
        for name in ("glyphs", "_ground"):
            self.__dict__.pop(name, None)

    def compare(self, picture: Picture) -> None:
        """Queue the comparison, so that one wait serves all of a frame's lines; `compared` has the result."""
        luma = self._level(picture.y[self._compared.slices])
        self._kernels.match(luma, *self._template, picture.gain, self.ink.span, self._cell, self._sums)

    def measure_colours(self, picture: Picture) -> None:
        """Queue what `watch_colours` reads."""
        for plane, cells in zip((picture.u, picture.v), self._tint_planes, strict=True):
            self._kernels.resize(self._level(plane[self._tinted]), cells, 1)

    def watch_colours(self, frame: PastFrame) -> None:
        """Call for each new frame that shows it. The comparison sees only luma."""
        before, self._last_tints = self._last_tints, self._kernels.download(self._tints).copy()
        if before is not None and not frame.starts_shot:
            self.is_recoloured |= bool(np.abs(self._last_tints - before).max() > _NEW_TINT)

    def compared(self) -> Likeness:
        return Likeness.from_sums(self._kernels.download(self._sums))

    def likeness_in(self, frame: PastFrame) -> Likeness:
        self.compare(frame.picture)
        return self.compared()

    def extend(self, frame: PastFrame, likeness: Likeness) -> None:
        """To the frame after its last, or before its first."""
        if frame.index > self.last:
            self.last, self.likeness = frame.index, likeness
        elif frame.index < self.first:
            self.first, self.start = frame.index, frame.time
        if frame.index < self.last:
            self.first_likeness = likeness
        self.firm_frames += likeness.firm
        if likeness.strength > _OPAQUE or likeness.kept > _OPAQUE:
            self.opaque = Span(min(self.opaque.start, frame.time), max(self.opaque.end, frame.time))

    def close(self, after: PastFrame) -> None:
        self.last, self.end = after.index - 1, after.time
        self.went = Edge.ON_CUT if after.starts_shot else Edge.IN_SHOT

    def has_new_ink(self, detection: Detection, others: Sequence[Box], frame: PastFrame, within: Box) -> bool:
        """Whether something that the detector takes for text has come since the template: a letter, or a block."""
        unit = thickness(self.box)
        strokes = self.strokes.detected_in(detection.logits(self.patch) - 1.5, others)
        fresh = strokes & ~widened(self.strokes.mask, 1) & rectangle(padded(within, 0.3, 0.2), self.patch)
        if np.count_nonzero(fresh) < 0.015 * unit**2:
            return False
        pixels = self.pixels_in(frame)
        fresh &= difference(pixels, self.pixels) > JUMP
        beyond = fresh & self.ink.toned(pixels) & ~rectangle(extent(self.strokes.mask, self.patch), self.patch)
        return bool(beyond.sum() > max(2, 0.004 * unit**2) or fresh.sum() > 0.3 * unit**2)

    def detected_again(self, detection: Detection, others: Sequence[Box], frame: PastFrame) -> None:
        self.last_detected = frame.index
        recoloured, self.is_recoloured = self.is_recoloured, False
        if recoloured or self.detections < _MOST_DETECTIONS or not self.likeness.firm or self.likeness.strength > 1.15:
            self.detections += 1
            self.strokes.add_detected(self.strokes.detected_in(detection.logits(self.patch), others))
        if self.likeness.firm and not self.likeness.dim:
            self._ground_change = self.strokes.add_unmoved(self.pixels, self.pixels_in(frame))
            self.shed_ends(frame, frame)
        self._picture_change = max(self._picture_change, float(np.abs(frame.thumbnail - self._first_thumbnail).mean()))

    def shed_scenery(self, frame: PastFrame, bare: Sequence[PastFrame]) -> None:
        """`frame` is the template's."""
        before = self.strokes.mask
        self.strokes.shed_scenery(self.pixels, *map(self.pixels_in, bare))
        inked = extent(self.strokes.mask & rectangle(self.box, self.patch), self.patch)
        if inked.width > 0.6 * self.box.height and not self._vertical:
            self.box &= inked._replace(top=self.box.top, bottom=self.box.bottom)
        if np.count_nonzero(self.strokes.mask) < 0.98 * np.count_nonzero(before):
            self._retake_template(frame)

    def shed_ends(self, frame: PastFrame, other: PastFrame, excepted: Sequence[Follower] = ()) -> None:
        """The detector may run a line on into a pattern that is level with it. Such an end lacks the line's ink, as a
        highlighted word does too; but it was there in an `other` frame before the line, or is gone from a later one.
        `frame` shows the line."""
        if self._vertical or self.first_likeness.dim:
            return
        box, strokes = self.box, self.strokes.mask & rectangle(self.box, self.patch)
        inked = inked_stretch(strokes, self.ink.toned(self.pixels), box, self.patch)
        for end, side in (box._replace(right=inked.left), "left"), (box._replace(left=inked.right), "right"):
            if end.width > box.height / 2 and not any(mostly_in(end, [line.box]) for line in excepted):
                under = strokes & rectangle(end, self.patch)
                agreement = edge_agreement(self.pixels[0], self.pixels_in(other)[0], under)
                if agreement > _WAS_THERE if other.index < self.first else agreement < _IS_GONE:
                    self.box = self.box._replace(**{side: getattr(inked, side)})
        if self.box != box:
            self.strokes.confine(padded(self.box, 0.4, 1))
            self._retake_template(frame)

    def shares_ink_with(self, place: Box, frame: PastFrame, detection: Detection) -> bool:
        patch = place.aligned(2) & frame.picture.box
        toned = self.ink.toned(pixels_of(self._kernels, frame.picture, patch))
        own = mean_under(self.strokes.mask, self.ink.toned(self.pixels))
        return mean_under(detection.logits(patch) > 0, toned) > LEAST_INK * own

    def _retake_template(self, frame: PastFrame) -> None:
        first_likeness, opaque = self.first_likeness, self.opaque
        self.take_template(frame)
        self.first_likeness, self.opaque = first_likeness, opaque

    def add_flourishes(self, pixels: np.ndarray, region: Box) -> None:
        pixels = widened(pixels, max(1, 0.07 * thickness(self.box)))
        area = extent(pixels, region) | self.patch if pixels.any() else self.patch
        self.flourishes, self._mask = Mask.of(moved(pixels, region, area), area), None

    def carried_since(self, earlier: Follower) -> float:
        shared = self.patch & earlier.patch
        if shared.area < 0.5 * self.patch.area:
            return 0.0
        lumas = [line.pixels[0][shared.relative_to(line.patch).slices] for line in (earlier, self)]
        return carried(lumas, [earlier.mask_in(shared), self.mask_in(shared)])

    def mask_in(self, patch: Box) -> np.ndarray:
        return moved(self.strokes.mask, self.patch, patch)

    def sighting(self, size: WorkingSize, step: float) -> Sighting:
        """As it stands. `step` is how long a frame shows."""
        lead = _fade_margin(self.first_likeness, self.opaque.start - self.start, step)
        trail = _fade_margin(self.likeness, self.end - step - self.opaque.end, step) if self.end < math.inf else 0
        still_opaque = self.end == math.inf and not self.likeness.dim
        opaque = Span(self.opaque.start, math.inf if still_opaque else self.opaque.end + step / 2)
        look = Look(
            Span(self.start - lead, self.end + trail),
            size.enlarged(self.box),
            self._frozen_mask(size),
            opaque,
            self.number,
        )
        return Sighting(
            self.number,
            Span(self.start, self.end),
            1 if self.coasts else self.frames,
            look,
            size.full,
            self.ink,
            Ground(*self._ground[:2], self._ground_change, self._ground[2], self._picture_change),
            self.confidence,
            min(1.0, self.firm_frames / self.frames),
            self.came,
            self.went,
            self.cuts,
            self.follows,
        )

    @cached_property
    def _ground(self) -> tuple[float, float, float]:
        around = ~widened(self.strokes.mask, 2)
        luma, texture = (value.item() / 255 for value in cv2.meanStdDev(self.pixels[0], mask=around.view(np.uint8)))
        flat = np.abs(self._thumbnail - np.median(self._thumbnail)) < 0.02
        return luma, texture, mean_under(np.ones_like(flat), flat)

    def _frozen_mask(self, size: WorkingSize) -> Mask:
        if self.coasts:
            return Mask(size.enlarged(padded(self.box, 1, 0.3)))
        if not self._mask or not np.array_equal(self._mask[0], self.strokes.mask):
            area = self.flourishes.area if self.flourishes else self.patch
            pixels = self.mask_in(area) | (self.flourishes.over(area) if self.flourishes else False)
            self._mask = self.strokes.mask, Mask.of(pixels, size.enlarged(area))
        return self._mask[1]

    def _level(self, plane: Array) -> Array:
        return plane.T if self._vertical else plane


def _fade_margin(edge: Likeness, seen_seconds: float, step: float) -> float:
    """How long a fade goes on beyond the frame in which it was last made out."""
    if not edge.dim:
        return 0.0
    return min(_LONGEST_FADE_MARGIN, seen_seconds * edge.strength / (1 - edge.strength)) + 1.01 * step
