"""`Kernels` for the CPU: each call is done when it returns, so there is nothing to queue or wait for."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..interface import RestoreStep
from . import colour, masks, planes


class CpuKernels:
    resize = staticmethod(planes.resize)
    accumulate = staticmethod(planes.accumulate)
    pack = staticmethod(planes.pack)
    composite = staticmethod(planes.composite)
    overlay = staticmethod(planes.overlay)
    warp = staticmethod(planes.warp)
    unshade = staticmethod(planes.unshade)
    from_rgb = staticmethod(colour.from_rgb)
    to_rgb = staticmethod(colour.to_rgb)
    novelty = staticmethod(masks.novelty)
    difference = staticmethod(masks.difference)
    threshold = staticmethod(masks.threshold)
    widen = staticmethod(masks.widen)
    match = staticmethod(masks.match)

    def zeros(self, shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
        return np.zeros(shape, dtype)

    def readout(self, shape: Sequence[int]) -> np.ndarray:
        return np.zeros(shape, np.float32)

    def upload(self, source: np.ndarray, out: np.ndarray) -> None:
        np.copyto(out, source)

    def download(self, source: np.ndarray) -> np.ndarray:
        return source

    def copy(self, source: np.ndarray, out: np.ndarray) -> None:
        np.copyto(out, source)

    def assign(self, value: float, out: np.ndarray) -> None:
        out[...] = value

    def replayable(self, work: Callable[[], None]) -> Callable[[], None]:
        return work

    def fork(self) -> CpuKernels:
        return self

    def mark(self) -> object:
        return None

    def wait(self, mark: object) -> None:
        pass

    def restore_step(self, rows: int, columns: int) -> RestoreStep:
        from .restore.step import CpuRestoreStep  # Numba takes a while to load.

        return CpuRestoreStep(rows, columns)
