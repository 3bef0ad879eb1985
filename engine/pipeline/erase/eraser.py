"""Erasing what the plan and the user's areas say, and nothing in the areas to keep."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture
from unburn.media.spans import Places
from unburn.networks.interface import Backend

from ..areas import Area, Region, in_force
from ..detect.probe import Probe
from ..frame import Frame, Slot
from ..geometry import same_place
from ..plan.mask import Mask
from ..plan.overlays import Look
from .backing import Backings
from .holes import Holes, fixed_looks
from .interface import ComingFrame, Effort, Surroundings
from .last_picture import LastPicture
from .mattes import Mattes
from .open import open_inpainter
from .residue import ResidueCheck

_BACKING_SAMPLES = slice(2, 30, 7)
_FRAMES_TO_SETTLE = 8
"""With fewer in view, a stream may yet find a line in the next one, anywhere."""


class _Done(NamedTuple):
    """Of the frame before."""

    shot: float | None = None
    time: float = -math.inf
    filled: Sequence[Look] = ()
    kept: Sequence[Look] = ()


class Eraser:
    def __init__(
        self,
        backend: Backend,
        kernels: Kernels,
        picture: Picture,
        areas: Sequence[Area],
        effort: Effort,
        residue: Places | None,
    ) -> None:
        """For pictures of one form. With `residue`, it checks its work, and notes there when text is left."""
        self._kernels, self._inpainter = kernels, open_inpainter(backend, kernels, effort)
        self._fixed = [look for area in areas for look in fixed_looks(area, picture.box)]
        self.holes, probe = Holes(kernels, picture.box), Probe(backend, kernels, picture.box)
        self._backings = Backings(probe, kernels)
        self._check = None if residue is None else ResidueCheck(probe, kernels, residue)
        self._mattes = Mattes(backend, kernels, picture.box)
        self._last, self._last_picture = _Done(), LastPicture(kernels, picture)
        self._expected_time: float | None = None

    def expect(self, frame: Frame) -> None:
        """The one to be erased next. This only saves a wait."""
        if not self._backings.were_undone:
            self._expected_time = frame.time
            self._inpainter.expect(frame.picture)

    def erase(
        self, slot: Slot, ahead: Sequence[Slot], keep: Sequence[Region], hurried: bool, on_stage: Callable[[str], None]
    ) -> None:
        """Call for every frame in order."""
        on_stage("mask")
        kernels, time, looks = self._kernels, slot.frame.time, slot.erased
        picture = slot.frame.writable() if looks or self._fixed_at(time) else slot.frame.picture
        spared = [region.box(picture.box) for region in in_force(keep, time)] if looks or self._fixed else []
        saved = [(crop := picture.crop(box.aligned(2) & picture.box), crop.copied(kernels)) for box in spared]

        @cache
        def coming() -> list[ComingFrame]:
            shot = takewhile(lambda later: later.shot == slot.shot, ahead)
            planned = self._masks(slot)
            return [ComingFrame(s.frame.picture, self._hidden(s, slot), self._masks(s) == planned) for s in shot]

        last, self._last = self._last, _Done(slot.shot, time, self._to_fill(looks, time), slot.kept)
        goes_on = last.shot == slot.shot and not _shows_text(last, self._last)
        past = self._last_picture.around(self._planned(slot)) if goes_on else None
        self._mattes.move_to([slot, *ahead], past)
        unbacked = self._backings.undo(picture, time, looks, [later.frame for later in ahead[_BACKING_SAMPLES]])
        is_expected = self._expected_time == time and not self._backings.were_undone
        surroundings = Surroundings(past, coming, self._mattes.of, hurried, on_stage, is_expected)
        self.holes.draw(map(self._mattes.of, self._to_fill(unbacked, time)))
        self._inpainter.fill(picture, self.holes, surroundings)
        kept = [look.box for look in slot.kept] + spared
        if self._check and self._check.widens(picture, time, unbacked, kept):
            self.holes.draw(map(self._mattes.of, self._to_fill(unbacked, time)))
            coming.cache_clear()  # What was left is in the frames after and before too.
            self._inpainter.fill(picture, self.holes, replace(surroundings, past=None))
            self._check.confirm(picture, time, kept)
        if not ahead or self._planned(ahead[0]):
            self._last_picture.keep(picture, self._planned(ahead[0]) if len(ahead) >= _FRAMES_TO_SETTLE else None)
        else:
            self._last = _Done()
        for crop, original in saved:
            original.copy_to(kernels, crop)

    def _masks(self, slot: Slot) -> set[Mask]:
        return {look.mask for look in self._planned(slot)}

    def _planned(self, slot: Slot) -> list[Look]:
        return slot.erased + self._fixed_at(slot.frame.time)

    def _hidden(self, later: Slot, now: Slot) -> list[Look]:
        """Where a later frame shows no background: also text that is not to be erased there must not be carried."""
        time, filled = later.frame.time, self._to_fill(now.erased, now.frame.time)
        staying = [look for look in filled if look.opaque.holds(time) and not look.span.holds(time)]
        return [*self._to_fill(later.erased, time), *staying, *_strays(later.kept, filled, now.kept)]

    def _fixed_at(self, time: float) -> list[Look]:
        return [look for look in self._fixed if look.span.holds(time)]

    def _to_fill(self, looks: Sequence[Look], time: float) -> list[Look]:
        return [*looks, *(self._check.wider(looks) if self._check else ()), *self._fixed_at(time)]


def _place(look: Look) -> Box:
    return look.box if look.box.area else look.mask.area


def _strays(elsewhen: Sequence[Look], filled: Sequence[Look], kept: Sequence[Look]) -> list[Look]:
    """Those of another frame's kept looks that lie under this frame's holes. What both keep is true background."""
    return [
        look
        for look in elsewhen
        if any((look.box & _place(other)).area for other in filled)
        and not any(same_place(look.box, other.box) for other in kept)
    ]


def _shows_text(last: _Done, now: _Done) -> bool:
    """Whether the frame before was left with text where this one has a hole."""
    changed = () if now.filled == last.filled else now.filled
    new = (look for look in changed if not any(same_place(_place(look), _place(old)) for old in last.filled))
    return any(look.opaque.holds(last.time) for look in new) or bool(_strays(last.kept, now.filled, now.kept))
