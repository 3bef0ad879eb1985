"""The picture between black bars, which must stay where they are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture

_BLACK = 24 / 255
_THINNEST = 4


def active_area(kernels: Kernels, frames: Iterable[tuple[Picture, Sequence[Box]]]) -> Box | None:
    """Each frame comes with the places of its text, which may stand in a bar. `None` if all of them are black."""
    lit = np.zeros((1, 1), bool)
    for picture, texts in frames:
        own = kernels.download(picture.y) > _BLACK / picture.gain
        for text in texts:
            own[(text & picture.box).slices] = False
        lit = own | lit
    if not lit.any():
        return None
    return picture.box.grown(-_bar(np.mean(lit, 0)), -_bar(np.mean(lit, 1)))


def _bar(shares: np.ndarray) -> int:
    """Unlike the dark of a night scene, bars are a pair, and end in a straight line."""
    shown = np.flatnonzero(shares > 0.02)
    if not shown.size:
        return 0
    first, last = int(shown[0]), len(shares) - 1 - int(shown[-1])
    is_sharp = max(shares[first : first + _THINNEST].max(), shares[: len(shares) - last][-_THINNEST:].max()) > 0.4
    is_pair = min(first, last) >= _THINNEST and abs(first - last) <= _THINNEST and first < 0.45 * len(shares)
    return -(-max(first, last) // 2) * 2 * (is_sharp and is_pair)
