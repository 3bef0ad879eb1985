"""How the loops are compiled, and the sampling that they share."""

from __future__ import annotations

import logging
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numba import njit
from numba.core import config, event

from ...cache import cache_folder

inlined: Any = njit(inline="always", fastmath=True, error_model="numpy")
f32 = np.float32
"""A bare constant would turn the arithmetic around it into double precision."""
at: Any = np.uintp
"""An index that cannot be negative needs no check, and so lets a loop use vector instructions."""


@cache
def _explain_wait() -> None:
    logging.getLogger(__name__).warning("Compiling the restorer's loops for this processor; this happens once")


class _Compilations(event.Listener):
    def on_start(self, compilation: event.Event) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith(__package__):
            _explain_wait()

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Compilations())


def compiled(function: Any) -> Any:
    dispatcher = njit(nogil=True, fastmath=True, error_model="numpy")(function)
    # Left to itself, Numba writes into the package, where its files outlive an uninstall and shadow the next install.
    settings = vars(config)
    chosen = settings["CACHE_DIR"]
    settings["CACHE_DIR"] = chosen or str(cache_folder() / "numba")
    with suppress(RuntimeError):  # No folder is writable.
        dispatcher.enable_caching()
    settings["CACHE_DIR"] = chosen
    return dispatcher


@inlined
def clamp(value: Any, low: Any, high: Any) -> Any:
    return min(max(value, low), high)


@compiled
def halve(plane: np.ndarray, out: np.ndarray) -> None:
    for y in range(out.shape[0]):
        upper, lower, row = plane[2 * y], plane[2 * y + 1], out[y]
        for x in range(len(row)):
            row[x] = (upper[at(2 * x)] + upper[at(2 * x + 1)] + lower[at(2 * x)] + lower[at(2 * x + 1)]) * f32(0.25)


@compiled
def enlarge(plane: np.ndarray, out: np.ndarray) -> None:
    """Bilinearly, by a whole factor. The edge repeats."""
    rows, columns = plane.shape
    factor = out.shape[0] // rows
    wide = np.empty((rows, out.shape[1]), np.float32)
    for phase in range(factor):
        offset = f32((phase + 0.5) / factor - 0.5)
        side, share = (1 if offset > 0 else -1), abs(offset)
        for y in range(rows):
            for x in range(columns):
                beside = plane[y, at(clamp(x + side, 0, columns - 1))]
                wide[y, at(x * factor + phase)] = plane[y, x] + (beside - plane[y, x]) * share
    for y in range(out.shape[0]):
        offset = f32((y % factor + 0.5) / factor - 0.5)
        near, far = wide[y // factor], wide[clamp(y // factor + (1 if offset > 0 else -1), 0, rows - 1)]
        row, share = out[y], abs(offset)
        for x in range(len(row)):
            row[x] = near[x] + (far[x] - near[x]) * share


@compiled
def _smooth(sums: np.ndarray, reach: int, out: np.ndarray) -> None:
    """With a tent's weights. Zeros lie beyond the edge."""
    rows, columns = sums.shape
    tall = np.zeros(columns + 2 * reach, np.float32)
    for y in range(rows):
        tall[:] = 0
        for other in range(max(0, y - reach), min(rows, y + reach + 1)):
            weight, row = f32((reach + 1 - abs(other - y)) / (reach + 1) ** 2), sums[other]
            for x in range(columns):
                tall[at(x + reach)] += weight * row[x]
        row = out[y]
        row[:] = 0
        for offset in range(2 * reach + 1):
            weight = f32((reach + 1 - abs(offset - reach)) / (reach + 1) ** 2)
            for x in range(columns):
                row[x] += weight * tall[at(x + offset)]


@compiled
def pooled(sums: np.ndarray, reach: int) -> np.ndarray:
    """Each block's sums with its neighbours', and a little from further off, which is all there is inside a hole."""
    near, far = np.empty_like(sums), np.empty_like(sums[0])
    for index in range(len(sums)):
        _smooth(sums[index], reach, near[index])
        _smooth(sums[index], 6, far)
        for y in range(far.shape[0]):
            for x in range(far.shape[1]):
                near[index, y, x] += f32(0.03) * far[y, x]
    return near
