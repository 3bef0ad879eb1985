"""What an overlay covers, pixel by pixel."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from unburn.kernels.constants import REACHED
from unburn.kernels.picture import Box

from ..geometry import thickness
from ..masks import widened
from ..plan.mask import Mask
from ..plan.overlays import Look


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
