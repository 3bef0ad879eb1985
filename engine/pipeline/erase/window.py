"""The restore step, looking at one place in one frame after another."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from unburn.kernels.interface import CELL, Kernels
from unburn.kernels.picture import Box, Picture

from .holes import Holes
from .matte import Matte

_NOISE = 1.5


class Window:
    def __init__(self, kernels: Kernels, rows: int, columns: int) -> None:
        self._kernels, self.step = kernels, kernels.restore_step(rows, columns)
        self._observe = kernels.replayable(self.step.observe)
        self.box, self.hole = Box(0, 0, columns, rows), kernels.zeros((rows // 2, columns // 2), np.uint8)
        self._painted: Sequence[Matte] | None = None
        self._incoming = kernels.zeros(self.step.now.shape, np.float32)
        self._changes = kernels.readout((rows // 2 // CELL, columns // 2 // CELL))

    def place(self, box: Box, holes: Holes) -> None:
        self.box, self._painted = box, None
        self._kernels.copy(holes.mask[box.coarse(2, 2).slices], self.hole)

    def see(self, picture: Picture, mattes: Sequence[Matte]) -> None:
        self._kernels.pack(picture, self.box, self.step.now)
        if mattes != self._painted:
            self._paint(mattes, self.box & picture.box)
        self._observe()

    def compare(self, picture: Picture) -> None:
        """Queue what `change_to` reads."""
        self._kernels.pack(picture, self.box, self._incoming)
        self._kernels.difference(self._incoming, self.step.now, self.hole, self._changes)

    def change_to(self, picture: Picture, mattes: Sequence[Matte], is_compared: bool = False) -> float:
        """From the picture that it saw last: the mean difference around the hole, in 8-bit levels, or 0 if that is
        nowhere more than a codec's noise."""
        if mattes != self._painted:
            return math.inf
        if not is_compared:
            self.compare(picture)
        changes = self._kernels.download(self._changes)
        return 255 * cv2.mean(changes)[0] if 255 * cv2.norm(changes, cv2.NORM_INF) > _NOISE else 0.0

    def _paint(self, mattes: Sequence[Matte], inside: Box) -> None:
        layers = np.zeros((2, inside.height, inside.width), np.uint8)
        for matte in mattes:
            if (shared := matte.area & inside).area:
                target = layers[(..., *shared.relative_to(inside).slices)]
                np.maximum(target, matte.layers[(..., *shared.relative_to(matte.area).slices)], out=target)
        overhang = (0, 0), (0, self.box.bottom - inside.bottom), (0, self.box.right - inside.right)
        self._kernels.upload(np.pad(layers, overhang, "edge") * np.float32(1 / 255), self.step.matte)
        self._painted = mattes
