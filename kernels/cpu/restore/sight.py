"""What one frame shows by itself: its known pixels, a smooth guess for the others, and how busy it is."""

from __future__ import annotations

import numpy as np

from ...constants import ENOUGH_KNOWN, HIDDEN, MOTION_LEVELS, RELAXATIONS, TINTED
from ...interface import BLOCK
from .compiled import at, compiled, enlarge, f32, halve, pooled

_FILL_LEVELS = 5


class Sight:
    def __init__(self, rows: int, columns: int) -> None:
        def planes(count: int, level: int) -> np.ndarray:
            return np.zeros((count, rows >> level, columns >> level), np.float32)

        self.luma, self.chroma = planes(2, 0), planes(2, 1)
        """With the holes filled smoothly. The luma's second plane is 1 where a pixel is known, else 0."""
        self.pyramid = tuple(planes(2, level) for level in range(1, MOTION_LEVELS + 1))
        self.coarse = planes(3, 1)
        self.texture, self.precision = planes(2, 1)
        """The root mean square of the detail around, and how precise the smooth guess is likely to be."""
        self._sums = tuple(planes(5, level) for level in range(1, _FILL_LEVELS + 1))
        self.untinted = self._sums[0][4]
        """1 where the chroma is known, else 0."""
        self._smooth, self._large = tuple(planes(3, level) for level in range(1, _FILL_LEVELS + 1)), planes(1, 0)[0]

    def observe(self, packed: np.ndarray, opacity: np.ndarray) -> None:
        _gather(packed, opacity, self.luma, self._sums[0])
        _push_pull(self._sums, self._smooth)
        enlarge(self._smooth[0][0], self._large)
        _fill(self._large, self._smooth[0], self.untinted, packed, self.luma, self.chroma)
        halve_all(self.luma, self.pyramid)
        for small, large in zip(self._smooth[3], self.coarse, strict=True):
            enlarge(small, large)
        _measure(self.luma, self.coarse[0], self.pyramid[2][1], self.texture, self.precision)


@compiled
def halve_all(finest: np.ndarray, pyramid: tuple[np.ndarray, ...]) -> None:
    for level in range(len(pyramid)):
        for index in range(len(pyramid[level])):
            halve((pyramid[level - 1] if level else finest)[index], pyramid[level][index])


@compiled
def _gather(packed: np.ndarray, opacity: np.ndarray, luma: np.ndarray, sums: np.ndarray) -> None:
    """`sums` gets Y times the share of each cell that is known, U and V where they are, and those two weights."""
    for y in range(packed.shape[1]):
        for x in range(packed.shape[2]):
            total = share = most = f32(0)
            for phase in range(4):
                row, column = at(2 * y + phase // 2), at(2 * x + phase % 2)
                value, known = packed[phase, y, x] * f32(255), f32(opacity[row, column] < f32(HIDDEN))
                luma[0, row, column], luma[1, row, column] = value, known
                total += value * known * f32(0.25)
                share += known * f32(0.25)
                most = max(most, opacity[row, column])
            whole = f32(most < f32(TINTED))
            sums[0, y, x], sums[3, y, x], sums[4, y, x] = total, share, whole
            sums[1, y, x], sums[2, y, x] = packed[4, y, x] * whole * f32(255), packed[5, y, x] * whole * f32(255)


@compiled
def _push_pull(sums: tuple[np.ndarray, ...], smooth: tuple[np.ndarray, ...]) -> None:
    halve_all(sums[0], sums[1:])
    around = pooled(sums[-1], 1)
    for level in range(len(sums) - 1, -1, -1):
        for index in range(3):
            weight = 4 if index else 3
            out, totals, shares = smooth[level][index], sums[level][index], sums[level][weight]
            if level < len(sums) - 1:
                enlarge(smooth[level + 1][index], out)
            else:
                out[...] = (around[index] + f32(128e-9)) / (around[weight] + f32(1e-9))
            _pin(totals, shares, out)
            for _ in range(RELAXATIONS if level else 0):
                _average(out)
                _pin(totals, shares, out)


@compiled
def _pin(totals: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            trust = min(shares[y, x] * f32(1 / ENOUGH_KNOWN), f32(1))
            out[y, x] += trust * (totals[y, x] / max(shares[y, x], f32(1e-6)) - out[y, x])


@compiled
def _average(plane: np.ndarray) -> None:
    """Each value with its eight neighbours. The edge repeats."""
    rows, columns = plane.shape
    tall = np.empty((rows, columns + 2), np.float32)
    for y in range(rows):
        above, row, below, sums = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, rows - 1)], tall[y]
        for x in range(columns):
            sums[at(x + 1)] = above[x] + row[x] + below[x]
        sums[0], sums[-1] = sums[1], sums[-2]
    for y in range(rows):
        for x in range(columns):
            plane[y, x] = (tall[y, x] + tall[y, at(x + 1)] + tall[y, at(x + 2)]) * f32(1 / 9)


@compiled
def _fill(
    large: np.ndarray, smooth: np.ndarray, known: np.ndarray, packed: np.ndarray, luma: np.ndarray, chroma: np.ndarray
) -> None:
    for y in range(large.shape[0]):
        for x in range(large.shape[1]):
            luma[0, y, x] = luma[0, y, x] if luma[1, y, x] else large[y, x]
    for index in range(2):
        for y in range(known.shape[0]):
            for x in range(known.shape[1]):
                chroma[index, y, x] = packed[4 + index, y, x] * f32(255) if known[y, x] else smooth[1 + index, y, x]


@compiled
def _measure(
    luma: np.ndarray, coarse: np.ndarray, shares: np.ndarray, texture: np.ndarray, precision: np.ndarray
) -> None:
    sums, squares = np.zeros((2, *shares.shape), np.float32), np.empty(coarse.shape[1], np.float32)
    for top in range(shares.shape[0]):
        squares[:] = 0
        for y in range(top * BLOCK, (top + 1) * BLOCK):
            values, knowns, means = luma[0, y], luma[1, y], coarse[y // 2]
            for x in range(len(means)):
                first, second = values[at(2 * x)] - means[x], values[at(2 * x + 1)] - means[x]
                squares[x] += first * first * knowns[at(2 * x)] + second * second * knowns[at(2 * x + 1)]
        for x in range(len(squares)):
            sums[0, top, x // (BLOCK // 2)] += squares[x] / f32(BLOCK * BLOCK)
        sums[1, top] = shares[top]
    around = pooled(sums, 2)
    for y in range(shares.shape[0]):
        for x in range(shares.shape[1]):
            variance, depth = around[0, y, x] / (around[1, y, x] + f32(1e-6)), (f32(1) - shares[y, x]) ** 2
            sums[0, y, x] = np.sqrt(variance) + f32(1)
            sums[1, y, x] = f32(1) / (f32(6) + f32(3) * variance + f32(400) * depth * depth)
    enlarge(sums[0], texture)
    enlarge(sums[1], precision)
