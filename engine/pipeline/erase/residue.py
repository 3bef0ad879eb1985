"""Looking for text where a line has just been erased."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture
from unburn.media.spans import Places, Span

from ..detect.interface import SURE
from ..detect.probe import Probe
from ..geometry import mostly_in, padded, patch_around, same_place, thickness
from ..masks import mean_under, moved, pixels_of, widened
from ..plan.mask import Mask
from ..plan.overlays import Look

_SECONDS_BETWEEN_CHECKS = 1.5
_SECONDS_BETWEEN_NEW_LOOKS = 0.25
"""A line in motion has a new look in every frame."""
_FAINTEST = 8
"""In 8-bit levels. The detector also sees lines in a codec's specks, which show less than a wider fill would."""
_WIDER_BY = 0.1
"""In the line's thicknesses."""


class ResidueCheck:
    def __init__(self, probe: Probe, kernels: Kernels, residue: Places) -> None:
        self._probe, self._kernels, self._residue = probe, kernels, residue
        self._checked: dict[Mask, float] = {}
        self._wider: dict[Mask, Mask] = {}
        self._last_check = -math.inf
        self._retried: list[Look] = []

    def wider(self, looks: Sequence[Look]) -> list[Look]:
        """What to erase besides these looks."""
        return [replace(look, mask=self._wider[look.mask]) for look in looks if look.mask in self._wider]

    def widens(self, picture: Picture, time: float, looks: Sequence[Look], kept: Sequence[Box]) -> bool:
        """Call for each cleaned frame. Says whether text is left, so that `wider` now gives other masks."""
        self._checked = {look.mask: self._checked.get(look.mask, -math.inf) for look in looks}
        self._wider = {mask: wider for mask, wider in self._wider.items() if mask in self._checked}
        due = [
            look
            for look in looks
            if look.opaque.holds(time) and time - self._checked[look.mask] > _SECONDS_BETWEEN_CHECKS
        ]
        if not due or time - self._last_check < _SECONDS_BETWEEN_NEW_LOOKS:
            return False
        self._last_check, self._retried = time, []
        self._checked |= {look.mask: time for look in due}
        for look, line, strokes in self._left(picture, due, kept):
            mask = self._wider.get(look.mask, look.mask)
            area = (mask.area | line).aligned(2) & picture.box
            pixels = mask.over(area) | Mask.of(strokes, line).over(area)
            self._wider[look.mask] = Mask.of(widened(pixels, _WIDER_BY * thickness(look.box)), area)
            self._retried.append(look)
        return bool(self._retried)

    def confirm(self, picture: Picture, time: float, kept: Sequence[Box]) -> None:
        """Call after the second try."""
        for look, _, _ in self._left(picture, self._retried, kept):
            self._residue.add(*(look.span & Span(time - _SECONDS_BETWEEN_CHECKS, time + _SECONDS_BETWEEN_CHECKS)))

    def _left(self, picture: Picture, looks: Sequence[Look], kept: Sequence[Box]) -> list[tuple[Look, Box, np.ndarray]]:
        """For each line that shows where a look was: that look, the line's patch, and its strokes."""
        found = self._probe.look(picture, [look.box for look in looks])
        others = [padded(box, 0.5, 0.2) for box in kept]
        left = []
        for line in found.lines:
            look = next((look for look in looks if same_place(look.box, line.box)), None)
            if look and line.confidence > SURE and not mostly_in(line.box, others):
                patch = padded(line.box, 0.3, 0.3) & patch_around(look.box, picture.box)
                if self._contrast(picture, patch, strokes := found.logits(patch) > 0) > _FAINTEST:
                    left.append((look, patch, strokes))
        return left

    def _contrast(self, picture: Picture, patch: Box, strokes: np.ndarray) -> float:
        even = patch.aligned(2) & picture.box
        luma, side = pixels_of(self._kernels, picture, even)[0], thickness(patch) // 4 + 1
        return mean_under(moved(strokes, patch, even), cv2.absdiff(luma, cv2.blur(luma, (side, side))))
