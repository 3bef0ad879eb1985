"""Small summaries of device planes, for the host to reason on."""

from __future__ import annotations

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array


def means(kernels: Kernels, plane: Array, rows: int, columns: int, gain: float = 1.0) -> np.ndarray:
    """The plane's means over a grid of cells."""
    grid = kernels.zeros((min(rows, plane.shape[0]), min(columns, plane.shape[1])), np.float32)
    kernels.resize(plane, grid, gain)
    return kernels.download(grid)


def profiles(kernels: Kernels, plane: Array, gain: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each row, and of each column."""
    rows, columns = plane.shape
    return means(kernels, plane, rows, 1, gain)[:, 0], means(kernels, plane, 1, columns, gain)[0]
