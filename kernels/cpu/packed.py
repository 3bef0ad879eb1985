"""Helpers for pictures packed as four luma phases, U and V."""

from __future__ import annotations

import numpy as np

SPREAD = [0, 0, 0, 0, 1, 2]
"""Indexes Y, U and V planes into the packed six."""


def phases(plane: np.ndarray) -> list[np.ndarray]:
    """Views of a full-size plane."""
    return [plane[row::2, column::2] for row in range(2) for column in range(2)]


def unpacked(four: np.ndarray) -> np.ndarray:
    plane = np.empty((2 * four.shape[1], 2 * four.shape[2]), four.dtype)
    for view, phase in zip(phases(plane), four, strict=True):
        view[...] = phase
    return plane


def yuv(packed: np.ndarray) -> np.ndarray:
    return np.stack((packed[:4].mean(0), packed[4], packed[5]))
