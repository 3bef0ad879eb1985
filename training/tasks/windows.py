"""What the tasks of the two networks that work on packed windows share."""

from __future__ import annotations

from collections.abc import Iterable
from random import Random
from types import EllipsisType

import numpy as np
import torch
from torch import Tensor

CROP_ROWS, CROP_COLUMNS = 40, 64
"""Packed."""


def crop_around(random: Random, wanted: np.ndarray) -> tuple[EllipsisType, slice, slice]:
    """A crop of packed planes that holds one of the cells that are set in `wanted`, if any is."""
    places = np.argwhere(wanted if wanted.any() else ~wanted)
    top, left = (
        int(np.clip(middle - size * random.uniform(0.3, 0.7), 0, limit - size))
        for middle, size, limit in zip(random.choice(places), (CROP_ROWS, CROP_COLUMNS), wanted.shape, strict=True)
    )
    return ..., slice(top, top + CROP_ROWS), slice(left, left + CROP_COLUMNS)


def mirrored(planes: Tensor, quartets: Iterable[int], axes: Iterable[int]) -> Tensor:
    """Mirroring also swaps luma phases. `quartets` says at which planes a set of four begins."""
    order, axes = np.arange(planes.shape[1]), list(axes)
    swap = sum({2: 2, 3: 1}[axis] for axis in axes)
    for start in quartets:
        order[start : start + 4] = start + (np.arange(4) ^ swap)
    return planes[:, torch.from_numpy(order)].flip(axes) if axes else planes


def random_axes(*axes: int) -> list[int]:
    return [axis for axis in axes if torch.rand(()) < 0.5]
