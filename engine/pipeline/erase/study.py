"""Asking the matte network what one look covers."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from unburn.kernels.constants import HIDDEN, REACHED
from unburn.kernels.cpu.packed import phases, unpacked
from unburn.kernels.interface import MATTE_LAYERS, Kernels
from unburn.kernels.picture import Box, Picture
from unburn.networks.interface import MAX_WINDOW_COLUMNS, MAX_WINDOW_ROWS, Backend
from unburn.networks.matte_planes import Appearances, Neighbour, matte_of, mean_of

from ..frame import Slot
from ..geometry import thickness
from ..masks import distances, extent, pixels_of, rectangle, widened
from ..plan.overlays import Look
from .amendments import flashed, overlooked
from .matte import Matte, reach_of, solid_matte
from .rims import hide_halo, hide_plain_rim, margin_of, slopes_of

_FRAMES_SEEN = 9
_FIRST_WAIT = 0.25
"""In seconds."""
_THICKEST = 90
"""In pixels. The network has learnt from no larger text, so that is shrunk for it."""
_STRAY = 0.4
"""In thicknesses: how far from the plan's mask a shadow or a glow may lie."""


class Study:
    """Of one look, through as many of its frames as have come into view."""

    def __init__(self, backend: Backend, kernels: Kernels, look: Look, picture: Box) -> None:
        self._network, self._kernels, self._look, self._picture = backend.network("matte"), kernels, look, picture
        unit = thickness(look.box)
        around = look.mask.extent.grown(0.6 * unit, 0.6 * unit).aligned(2) & picture
        self._shrink = max(
            -(-unit // _THICKEST),
            -(-around.width // (2 * MAX_WINDOW_COLUMNS)),
            -(-around.height // (2 * MAX_WINDOW_ROWS)),
        )
        at_origin = around.relative_to(around).aligned(32 * self._shrink)
        self._patch = Box(around.left, around.top, around.left + at_origin.right, around.top + at_origin.bottom)
        self._appearances: Appearances | None = None
        self._since = self._until = -np.inf
        self._slopes: list[np.ndarray] = []
        self._is_over = self._has_seen_fade = self.has_seen_end = False
        self.matte = solid_matte(look.mask, reach_of(look))

    def go_on(self, look: Look, before: tuple[Picture, Slot] | None, slots: Sequence[Slot]) -> None:
        """With the frames in view, from one that shows the look, as the plan now has it. A stream shows one more at a
        time, so the network is asked again only when the time seen has grown fourfold."""
        if self._is_over:
            return
        shown = [slot.frame for slot in slots if look.span.holds(slot.frame.time)]
        fresh = [frame for frame in shown if look.opaque.holds(frame.time) and frame.time > self._until]
        if not fresh:
            if self._appearances is None and not self._has_seen_fade:
                self._has_seen_fade = True
                packed = self._packed(shown[-1].picture)
                self._ask(Appearances(packed, None), slopes_of(packed), slots[0])
            return
        if self._appearances and fresh[-1].time - self._since < max(_FIRST_WAIT, 4 * (self._until - self._since)):
            return
        pictures = [self._packed(frame.picture) for frame in fresh[:: 1 + len(fresh) // _FRAMES_SEEN]]
        self._slopes += map(slopes_of, pictures)
        if self._appearances is None:
            self._appearances = Appearances(pictures.pop(0), before and self._neighbour(*before))
            self._since = fresh[0].time
        for packed in pictures:
            self._appearances.add(packed)
        after = slots[len(shown) : len(shown) + 1]
        if after and after[0].shot == slots[0].shot:
            self._appearances.end(self._neighbour(after[0].frame.picture, after[0]))
        self._ask(self._appearances, np.mean(self._slopes, 0), slots[0])
        self._until, self.has_seen_end = fresh[-1].time, bool(after)
        if after or self._appearances.count >= _FRAMES_SEEN - 1:
            self._is_over, self._appearances, self._slopes = True, None, []

    def _neighbour(self, picture: Picture, slot: Slot) -> Neighbour:
        return Neighbour(self._packed(picture), self._text_in(slot))

    def _text_in(self, slot: Slot) -> np.ndarray:
        covered = np.zeros((self._patch.height, self._patch.width), bool)
        for _, _, look in slot.shown:
            covered |= look.mask.over(self._patch)
        return covered

    def _packed(self, picture: Picture) -> np.ndarray:
        patch, inside = self._patch, self._patch & self._picture
        overhang = (0, 0), (0, patch.bottom - inside.bottom), (0, patch.right - inside.right)
        luma, u, v = (
            cv2.resize(plane, (patch.width // step, patch.height // step), interpolation=cv2.INTER_AREA)
            for plane, step in zip(
                np.pad(pixels_of(self._kernels, picture, inside), overhang, "edge"),
                (self._shrink, 2 * self._shrink, 2 * self._shrink),
                strict=True,
            )
        )
        return np.stack((*phases(luma), u, v)) / np.float32(255)

    def _layers(self, planes: np.ndarray) -> np.ndarray:
        kernels, size = self._kernels, (self._patch.width, self._patch.height)
        source = kernels.zeros((1, *planes.shape), np.float32)
        answer = kernels.zeros((1, MATTE_LAYERS, *planes.shape[1:]), np.float32)
        kernels.upload(planes[None], source)
        self._network.bind(kernels, source, (answer,))()
        quartets = np.split(matte_of(kernels.download(answer)[0]), 2)
        return np.stack([cv2.resize(unpacked(four), size) for four in quartets])

    def _ask(self, appearances: Appearances, slopes: np.ndarray, slot: Slot) -> None:
        patch, unit = self._patch, thickness(self._look.box)
        rough, margin = self._look.mask.over(patch), margin_of(unit)
        planes = appearances.planes(rough)
        layers = self._layers(planes) * (distances(rough) <= _STRAY * unit)
        hide_halo(layers, mean_of(planes), unit)
        for other in slot.kept:
            layers *= rough | ~other.mask.over(patch)
        reached, text, swing = layers[0] > REACHED, self._text_in(slot), appearances.swing
        passed = flashed(text, rectangle(self._look.mask.extent, patch), swing[4:], unit)
        missed = overlooked(rough, reached, unpacked(swing[:4]), unit) | (passed & ~(reached & (layers[1] >= HIDDEN)))
        # The network has learnt from no text that the picture's edge cuts off.
        cut_off = widened(rough, 1) & ~rectangle(self._picture.grown(-margin - 2, -margin - 2), patch)
        layers[:, widened(missed, reach_of(self._look)) | cut_off] = 1
        hide_plain_rim(layers, slopes, text, unit)
        area = extent(layers[0] > REACHED, patch).grown(margin, margin) & patch & self._picture
        levels = np.rint(255 * layers[(..., *area.relative_to(patch).slices)]).astype(np.uint8)
        self.matte = Matte(area, levels, margin)
