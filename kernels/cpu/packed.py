"""Helpers for pictures packed as four luma phases, U and V."""

from __future__ import annotations

import cv2
import numpy as np

from .filters import enlarge, positions, warp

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


def moved(packed: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Planes after the sixth move with the chroma."""
    if not flow.any():
        return packed
    rows, columns = flow.shape[1:]
    luma = np.empty((rows, 2, columns, 2), np.float32)
    for phase in range(4):
        luma[:, phase // 2, :, phase % 2] = packed[phase]
    luma = warp(luma.reshape(2 * rows, 2 * columns), positions(enlarge(flow * 2)), cv2.INTER_CUBIC)
    at = positions(flow)
    return np.stack([luma[phase // 2 :: 2, phase % 2 :: 2] for phase in range(4)] + [warp(p, at) for p in packed[4:]])
