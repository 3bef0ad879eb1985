"""The mattes of the looks in view: by the network for the plan's lines, and all of the mask for others."""

from __future__ import annotations

from collections.abc import Sequence

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture
from unburn.networks.interface import Backend

from ..frame import Slot
from ..plan.mask import Mask
from ..plan.overlays import Look
from .matte import Matte, reach_of, solid_matte
from .study import Study


class Mattes:
    def __init__(self, backend: Backend, kernels: Kernels, picture: Box) -> None:
        self._backend, self._kernels, self._picture = backend, kernels, picture
        self._present: dict[Mask, Study] = {}
        self._previews: dict[Mask, Study] = {}
        self._slots: Sequence[Slot] = ()

    def move_to(self, slots: Sequence[Slot], past: Picture | None) -> None:
        """Call for every frame, while it is as it came. `slots` start with it; `past` is the one before, cleaned."""
        last, known = self._slots[:1], self._present
        self._slots, self._present = slots, {}
        for look in filter(self._is_drawn, slots[0].erased):
            study = self._present[look.mask] = known.get(look.mask) or self._finished(look) or self._study(look)
            study.go_on(look, (past, last[0]) if last and past is not None else None, slots)
        if self._present.keys() != known.keys():
            coming = {look.mask for slot in slots[1:] for look in slot.erased}
            self._previews = {mask: study for mask, study in self._previews.items() if mask in coming}

    def of(self, look: Look) -> Matte:
        """Of any look in the frames in view."""
        study = self._present.get(look.mask) or self._previews.get(look.mask) or self._preview(look)
        return study.matte if study else solid_matte(look.mask, reach_of(look))

    def _preview(self, look: Look) -> Study | None:
        slots = self._slots
        first = next((index for index, slot in enumerate(slots) if look in slot.erased), None)
        if not first or not self._is_drawn(look):
            return None
        study = self._previews[look.mask] = self._study(look)
        before = slots[first - 1]
        study.go_on(look, (before.frame.picture, before), slots[first:])
        return study

    def _finished(self, look: Look) -> Study | None:
        """A preview that had only the look's first frames in view is no good for the rest."""
        preview = self._previews.get(look.mask)
        return preview if preview and preview.has_seen_end else None

    def _is_drawn(self, look: Look) -> bool:
        """A mask without a picture is a rectangle that someone wants erased whole."""
        return bool(look.mask.png and look.box.area and (look.mask.area & self._picture).area)

    def _study(self, look: Look) -> Study:
        return Study(self._backend, self._kernels, look, self._picture)
