"""The frame before, cleaned, which a new look's matte and windows start from."""

from __future__ import annotations

from collections.abc import Sequence

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture

from ..geometry import thickness
from ..plan.overlays import Look

_SLACK = 32
"""In rows: a stream's next plan may draw a mask a little larger."""


class LastPicture:
    def __init__(self, kernels: Kernels, picture: Picture) -> None:
        self._kernels, self._picture = kernels, picture.copied(kernels)
        self._whole = self._kept = picture.box

    def keep(self, picture: Picture, coming: Sequence[Look] | None) -> None:
        """The rows that the next frame's looks can need, or all if those are not known."""
        if coming is None:
            self._kept = self._whole
            picture.copy_to(self._kernels, self._picture)
            return
        self._kept = kept = self._rows_around(coming, _SLACK)
        if kept.area:
            picture.crop(kept).copy_to(self._kernels, self._picture.crop(kept))

    def around(self, looks: Sequence[Look]) -> Picture | None:
        """If it has been kept there."""
        if self._kept == self._whole or (needed := self._rows_around(looks)) & self._kept == needed:
            return self._picture
        return None

    def _rows_around(self, looks: Sequence[Look], slack: int = 0) -> Box:
        """As far as a study's patch, a residue's wider mask, and a window around either can reach."""
        whole = self._whole
        rounding = 96 + max(whole[2:]) // 32 + slack
        reaches = [(look.mask.area, rounding + 2 * thickness(look.box)) for look in looks]
        top = min((area.top - reach for area, reach in reaches), default=0)
        bottom = max((area.bottom + reach for area, reach in reaches), default=0)
        return Box(0, top // 2 * 2, whole.right, bottom // 2 * 2) & whole
