"""Erasing what the plan and the user's areas say, and nothing in the areas to keep."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Picture
from unburn.media.spans import Places
from unburn.networks.interface import Backend

from ..areas import Area, Region, in_force
from ..detect.probe import Probe
from ..frame import Slot
from ..plan.overlays import Look
from .backing import Backings
from .holes import Holes, fixed_looks
from .interface import ComingFrame, Surroundings
from .open import open_inpainter
from .residue import ResidueCheck

_BACKING_SAMPLES = slice(2, 30, 7)


class Eraser:
    def __init__(
        self, backend: Backend, kernels: Kernels, picture: Picture, areas: Sequence[Area], residue: Places | None
    ) -> None:
        """For pictures of one form. With `residue`, it checks its work, and notes there when text is left."""
        self._kernels, self._inpainter = kernels, open_inpainter(backend, kernels, picture)
        self._fixed = [look for area in areas for look in fixed_looks(area, picture.box)]
        self.holes, probe = Holes(kernels, picture.box), Probe(backend, kernels, picture.box)
        self._backings = Backings(probe, kernels)
        self._check = None if residue is None else ResidueCheck(probe, residue)
        self._shot: float | None = None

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
            return [ComingFrame(later.frame.picture, self._to_fill(later.erased, later.frame.time)) for later in shot]

        has_past, self._shot = self._shot == slot.shot, slot.shot
        next_has_holes = not ahead or bool(ahead[0].erased or self._fixed_at(ahead[0].frame.time))
        surroundings = Surroundings(has_past, coming, next_has_holes, hurried, on_stage)
        unbacked = self._backings.undo(picture, time, looks, [later.frame for later in ahead[_BACKING_SAMPLES]])
        self.holes.draw(self._to_fill(unbacked, time))
        self._inpainter.fill(picture, self.holes, surroundings)
        kept = [look.box for overlay, _, look in slot.shown if overlay.verdict == "keep"] + spared
        if self._check and self._check.widens(picture, time, unbacked, kept):
            self.holes.draw(self._to_fill(unbacked, time))
            # What was left has been in the frames before too.
            self._inpainter.fill(picture, self.holes, replace(surroundings, has_past=False))
            self._check.confirm(picture, time, kept)
        for crop, original in saved:
            original.copy_to(kernels, crop)

    def _fixed_at(self, time: float) -> list[Look]:
        return [look for look in self._fixed if look.span.holds(time)]

    def _to_fill(self, looks: Sequence[Look], time: float) -> list[Look]:
        return [*(map(self._check.wider, looks) if self._check else looks), *self._fixed_at(time)]
