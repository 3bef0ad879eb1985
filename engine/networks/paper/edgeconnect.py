"""Filling one picture's holes by EdgeConnect. Pictures are as `Kernels.pack` gives them, and holes are of half size."""

from __future__ import annotations

import numpy as np

from unburn.kernels.cpu.filters import push_pull
from unburn.kernels.cpu.packed import SPREAD, yuv

from ..interface import HostRun
from ..rgb import grey, packed_yuv, unpacked_rgb
from .contours import edge_map


def smoothed(packed: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """With a blend of the surroundings in the holes."""
    return np.where(hole > 0, push_pull(yuv(packed), (hole == 0).astype(np.float32))[SPREAD], packed)


def edgeconnect_input(packed: np.ndarray, hole: np.ndarray) -> np.ndarray:
    # Smoothed first, so that the subtitle leaves no edges around its holes.
    rgb = unpacked_rgb(smoothed(packed, hole)[None])[0].clip(0, 1)
    return np.stack((*rgb, edge_map(grey(rgb)), hole.repeat(2, 0).repeat(2, 1)), dtype=np.float32)[None]


def filled(edgeconnect: HostRun, packed: np.ndarray, hole: np.ndarray) -> np.ndarray:
    return np.where(hole > 0, packed_yuv(edgeconnect(edgeconnect_input(packed, hole))[0])[0], packed)
