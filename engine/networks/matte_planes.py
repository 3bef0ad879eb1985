"""What the matte network is shown of an overlay: its frames in summary, and how it came and went.

The planes, packed:
  0-5    the mean of the frames
  6-17   how far each sample has been below that, and above; an opaque pixel does not vary
  18-29  the change as the overlay came, and as it went
  30-31  where each of those two is known
  32     the plan's rough mask, which says what text is meant
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from .interface import MATTE_PLANES


class Neighbour(NamedTuple):
    """The frame just before an overlay, or just after it."""

    packed: np.ndarray
    covered: np.ndarray
    """By other text. In unbroken dialogue, only the gaps in that tell scenery from a shadow or a highlight."""


class Appearances:
    """Of one overlay, in packed pictures of one size, in order."""

    def __init__(self, first: np.ndarray, before: Neighbour | None) -> None:
        self._total, self._least, self._most = first.copy(), first.copy(), first.copy()
        self._last, self.count = first, 1
        self._changes = [before and _change(first, before), None]

    def add(self, packed: np.ndarray) -> None:
        self._total += packed
        np.minimum(self._least, packed, out=self._least)
        np.maximum(self._most, packed, out=self._most)
        self._last, self.count = packed, self.count + 1

    def end(self, after: Neighbour) -> None:
        self._changes[1] = _change(self._last, after)

    @property
    def swing(self) -> np.ndarray:
        """How far each sample has varied."""
        return self._most - self._least

    def planes(self, mask: np.ndarray) -> np.ndarray:
        """`mask` is boolean, at full size."""
        mean = self._total / self.count
        planes = np.zeros((MATTE_PLANES, *mean.shape[1:]), np.float32)
        planes[:6], planes[6:12], planes[12:18] = 4 * mean - 2, _eased(mean - self._least), _eased(self._most - mean)
        for index, change in enumerate(self._changes):
            if change is not None:
                planes[18 + 6 * index : 24 + 6 * index], planes[30 + index] = change
        planes[32] = cv2.blur(_shares(mask, mean), (3, 3))
        return planes


def _shares(mask: np.ndarray, packed: np.ndarray) -> np.ndarray:
    return cv2.resize(mask.astype(np.float32), packed.shape[:0:-1], interpolation=cv2.INTER_AREA)


def _change(packed: np.ndarray, neighbour: Neighbour) -> tuple[np.ndarray, np.ndarray]:
    known = _shares(neighbour.covered, packed) == 0
    return _eased(packed - neighbour.packed) * known, known


def _eased(change: np.ndarray) -> np.ndarray:
    return 2 * change / (np.abs(change) + 0.12)


def mean_of(planes: np.ndarray) -> np.ndarray:
    """The packed picture that the planes begin with."""
    return (planes[:6] + 2) / 4


def matte_of(logits: np.ndarray) -> np.ndarray:
    """From the network's answer: for four phases each, the chance that the overlay touches a pixel, and its opacity."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
