"""What each look covers, pixel by pixel: by the matte network for the plan's lines, and all of the mask for others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from unburn.kernels.constants import REACHED
from unburn.kernels.cpu.packed import phases, unpacked
from unburn.kernels.interface import MATTE_LAYERS, Kernels
from unburn.kernels.picture import Box, Picture
from unburn.networks.interface import MAX_WINDOW_COLUMNS, MAX_WINDOW_ROWS, Backend
from unburn.networks.matte_planes import Appearances, matte_of

from ..frame import Slot
from ..geometry import thickness
from ..masks import extent, widened
from ..plan.mask import Mask
from ..plan.overlays import Look

_FRAMES_SEEN = 9
_THICKEST = 90
"""In pixels. The network has learnt from no larger text, so that is shrunk for it."""
_STRAY = 0.4
"""In thicknesses: how far from the plan's mask a shadow or a glow may lie."""
_MARGIN = 0.05
_OVERLOOKED = 0.15
"""Where the plan's mask goes this far beyond the matte, the network has overlooked something, and the mask counts."""
_BLOCK = 0.4
"""A part of the mask with room for a disc of this radius may be a box or a highlight."""


@dataclass(frozen=True, eq=False)
class Matte:
    area: Box
    layers: np.ndarray
    """Over `area`, in 0..255: the chance that the overlay reaches a pixel, and its opacity there."""
    margin: int = 0
    """How far around that a codec's ringing is mended too, in pixels."""

    @property
    def reached(self) -> np.ndarray:
        return self.layers[0] > 255 * REACHED


def reach_of(look: Look) -> int:
    """How far past the strokes a codec's ringing shows. Even a faint rim would be copied into the fill as a ghost."""
    return max(1, round(0.035 * thickness(look.box))) if look.box.area else 0


@lru_cache(32)
def solid_matte(mask: Mask, reach: int) -> Matte:
    area = mask.area.grown(reach, reach)
    pixels = widened(mask.over(area), reach) if reach else mask.over(area)
    return Matte(area, np.broadcast_to(pixels * np.uint8(255), (2, *pixels.shape)))


class _Study:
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
        self._is_over = False
        self.matte = solid_matte(look.mask, reach_of(look))

    def go_on(self, before: Picture | None, slots: Sequence[Slot]) -> None:
        """With the frames in view, from one that shows the look. A stream shows one more at a time, so the network is
        asked again only when the time seen has doubled."""
        if self._is_over:
            return
        look = self._look
        shown = [slot.frame for slot in slots if look.span.holds(slot.frame.time)]
        fresh = [frame for frame in shown if look.opaque.holds(frame.time) and frame.time > self._until]
        if not fresh and self._appearances is None:  # Nothing but a fade is in view.
            self._ask(Appearances(self._packed(shown[-1].picture), None))
        if not fresh or (self._appearances and fresh[-1].time - self._until < self._until - self._since):
            return
        pictures = (self._packed(frame.picture) for frame in fresh[:: 1 + len(fresh) // _FRAMES_SEEN])
        if self._appearances is None:
            self._appearances = Appearances(next(pictures), None if before is None else self._packed(before))
            self._since = fresh[0].time
        for packed in pictures:
            self._appearances.add(packed)
        after = slots[len(shown) : len(shown) + 1]
        if after and after[0].shot == slots[0].shot and self.is_clear_in(after[0]):
            self._appearances.end(self._packed(after[0].frame.picture))
        self._ask(self._appearances)
        self._until, self._is_over = fresh[-1].time, bool(after) or self._appearances.count >= _FRAMES_SEEN - 1
        if self._is_over:
            self._appearances = None

    def is_clear_in(self, slot: Slot) -> bool:
        """Text that goes on into another look would pass for scenery."""
        return not any((look.box & self._look.box).area for _, _, look in slot.shown)

    def _packed(self, picture: Picture) -> np.ndarray:
        packed = self._kernels.zeros((6, self._patch.height // 2, self._patch.width // 2), np.float32)
        self._kernels.pack(picture, self._patch, packed)
        return _shrunk(self._kernels.download(packed), self._shrink)

    def _ask(self, appearances: Appearances) -> None:
        kernels, patch, unit = self._kernels, self._patch, thickness(self._look.box)
        rough = self._look.mask.over(patch)
        planes = appearances.planes(rough)[None]
        source = kernels.zeros(planes.shape, np.float32)
        answer = kernels.zeros((1, MATTE_LAYERS, *planes.shape[2:]), np.float32)
        kernels.upload(planes, source)
        self._network.bind(kernels, source, (answer,))()
        quartets = np.split(np.rint(255 * matte_of(kernels.download(answer)[0])).astype(np.uint8), 2)
        layers = np.stack([cv2.resize(unpacked(four), (patch.width, patch.height)) for four in quartets])
        layers *= _distances(rough) <= _STRAY * unit
        layers[:, widened(_overlooked(rough, layers[0] > 255 * REACHED, unit), reach_of(self._look))] = 255
        margin = max(2, round(_MARGIN * unit))
        area = extent(layers[0] > 255 * REACHED, patch).grown(margin, margin) & patch & self._picture
        self.matte = Matte(area, layers[(..., *area.relative_to(patch).slices)].copy(), margin)


def _overlooked(rough: np.ndarray, reached: np.ndarray, unit: int) -> np.ndarray:
    """Of a block, all is overlooked if any of it is."""
    seeds = rough & (_distances(reached) > _OVERLOOKED * unit)
    if not seeds.any():
        return seeds
    cores = _distances(~np.pad(rough, 1))[1:-1, 1:-1] > _BLOCK * unit
    blocks = cv2.connectedComponents((_distances(cores) <= _BLOCK * unit).view(np.uint8))[1]
    in_blocks = np.isin(blocks, blocks[seeds]) & (blocks > 0)
    return rough & ((_distances(seeds) <= _OVERLOOKED * unit) | (_distances(in_blocks) <= _BLOCK * unit))


def _distances(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)


def _shrunk(packed: np.ndarray, factor: int) -> np.ndarray:
    if factor == 1:
        return packed
    luma, u, v = (
        cv2.resize(plane, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        for plane in (unpacked(packed[:4]), *packed[4:])
    )
    return np.stack((*phases(luma), u, v))


class Mattes:
    def __init__(self, backend: Backend, kernels: Kernels, picture: Box) -> None:
        self._backend, self._kernels, self._picture = backend, kernels, picture
        self._present: dict[Mask, _Study] = {}
        self._previews: dict[Mask, _Study] = {}
        self._slots: Sequence[Slot] = ()

    def move_to(self, slots: Sequence[Slot], past: Picture | None) -> None:
        """Call for every frame, while it is as it came. `slots` start with it; `past` is the one before, cleaned."""
        self._slots, known, self._present = slots, self._present, {}
        for look in filter(self._is_drawn, slots[0].erased):
            study = self._present[look.mask] = known.get(look.mask) or self._study(look)
            study.go_on(past, slots)
        if self._present.keys() != known.keys():
            coming = {look.mask for slot in slots[1:] for look in slot.erased}
            self._previews = {mask: study for mask, study in self._previews.items() if mask in coming}

    def of(self, look: Look) -> Matte:
        """Of any look in the frames in view."""
        study = self._present.get(look.mask) or self._previews.get(look.mask) or self._preview(look)
        return study.matte if study else solid_matte(look.mask, reach_of(look))

    def _preview(self, look: Look) -> _Study | None:
        slots = self._slots
        first = next((index for index, slot in enumerate(slots) if look in slot.erased), None)
        if not first or not self._is_drawn(look):
            return None
        study = self._previews[look.mask] = self._study(look)
        before = slots[first - 1]
        study.go_on(before.frame.picture if study.is_clear_in(before) else None, slots[first:])
        return study

    def _is_drawn(self, look: Look) -> bool:
        """A mask without a picture is a rectangle that someone wants erased whole."""
        return bool(look.mask.png and look.box.area and (look.mask.area & self._picture).area)

    def _study(self, look: Look) -> _Study:
        return _Study(self._backend, self._kernels, look, self._picture)
