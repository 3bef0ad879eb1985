"""Moving a memory to the present frame, and adding what that frame shows to it."""

from __future__ import annotations

import numpy as np

from ...constants import FRAME_VARIANCE, KNOWN_PRECISION, SHOWN_PRECISION, STEADINESS
from ...interface import BLOCK
from .compiled import at, clamp, compiled, enlarge, f32, halve, inlined, pooled

_TAPS = 6
_PHASES = 64


def _lanczos() -> np.ndarray:
    distances = np.arange(_TAPS) - (_TAPS // 2 - 1) - np.arange(_PHASES)[:, None] / _PHASES
    weights = np.sinc(distances) * np.sinc(distances / (_TAPS // 2))
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


_LANCZOS = _lanczos()


@compiled
def first_level(luma: np.ndarray, out: np.ndarray) -> None:
    """Of the pyramid that motion is measured on."""
    halve(luma[0], out[0])
    halve(luma[1], out[1])
    for y in range(out.shape[1]):
        for x in range(out.shape[2]):
            out[1, y, x] /= out[1, y, x] + f32(1 / 30)


@inlined
def _fetch(plane: np.ndarray, top: int, left: int, side: int, patch: np.ndarray) -> None:
    rows, columns = plane.shape
    inside = left >= 0 and left + side <= columns
    for y in range(side):
        row = at(clamp(top + y, 0, rows - 1))
        if inside:
            for x in range(side):
                patch[y, x] = plane[row, at(left + x)]
        else:
            for x in range(side):
                patch[y, x] = plane[row, at(clamp(left + x, 0, columns - 1))]


@compiled
def move_sharply(plane: np.ndarray, flow: np.ndarray, out: np.ndarray) -> None:
    """A memory is moved in every frame, so it needs a filter that keeps detail."""
    side = BLOCK + _TAPS - 1
    patch, tall = np.zeros((side, 2 * BLOCK), np.float32), np.zeros((BLOCK, 2 * BLOCK), np.float32)
    for row in range(flow.shape[1]):
        for column in range(flow.shape[2]):
            across, down = int(np.rint(flow[0, row, column] * _PHASES)), int(np.rint(flow[1, row, column] * _PHASES))
            top, left = row * BLOCK + down // _PHASES, column * BLOCK + across // _PHASES
            _fetch(plane, top - (_TAPS // 2 - 1), left - (_TAPS // 2 - 1), side, patch)
            phase = at(down % _PHASES)
            for y in range(BLOCK):
                for x in range(2 * BLOCK):
                    total = f32(0)
                    for tap in range(_TAPS):
                        total += _LANCZOS[phase, tap] * patch[at(y + tap), x]
                    tall[y, x] = total
            phase = at(across % _PHASES)
            for y in range(BLOCK):
                for x in range(BLOCK):
                    total = f32(0)
                    for tap in range(_TAPS):
                        total += _LANCZOS[phase, tap] * tall[y, at(x + tap)]
                    out[at(row * BLOCK + y), at(column * BLOCK + x)] = total


@compiled
def move_softly(plane: np.ndarray, flow: np.ndarray, beyond: float, out: np.ndarray) -> None:
    """Bilinearly, for a plane of the full size or half of it. What comes from outside it is multiplied by `beyond`."""
    rows, columns = plane.shape
    side = rows // flow.shape[1]
    patch = np.empty((side + 1, side + 1), np.float32)
    for row in range(flow.shape[1]):
        for column in range(flow.shape[2]):
            across, down = flow[0, row, column] * f32(side / BLOCK), flow[1, row, column] * f32(side / BLOCK)
            right, lower = across - np.floor(across), down - np.floor(down)
            top, left = row * side + int(np.floor(down)), column * side + int(np.floor(across))
            _fetch(plane, top, left, side + 1, patch)
            if top < 0 or left < 0 or top + side >= rows or left + side >= columns:
                for y in range(side + 1):
                    for x in range(side + 1):
                        if not (0 <= top + y < rows and 0 <= left + x < columns):
                            patch[y, x] *= f32(beyond)
            for y in range(side):
                for x in range(side):
                    upper = patch[y, x] + (patch[y, at(x + 1)] - patch[y, x]) * right
                    under = patch[at(y + 1), x] + (patch[at(y + 1), at(x + 1)] - patch[at(y + 1), x]) * right
                    out[at(row * side + y), at(column * side + x)] = upper + (under - upper) * lower


@compiled
def add_travel(travel: np.ndarray, flow: np.ndarray, out: np.ndarray) -> None:
    _, rows, columns = flow.shape
    for y in range(rows):
        for x in range(columns):
            row = clamp(y + int(np.rint(flow[1, y, x] / BLOCK)), 0, rows - 1)
            column = clamp(x + int(np.rint(flow[0, y, x] / BLOCK)), 0, columns - 1)
            for axis in range(2):
                out[axis, y, x] = flow[axis, y, x] + travel[axis, row, column]


@compiled
def relight(now: np.ndarray, now_chroma: np.ndarray, luma: np.ndarray, chroma: np.ndarray) -> None:
    """Compare a moved memory with the known pixels: take out the change of light, and lower its precision by what
    still does not fit."""
    rows, columns = chroma.shape[1:]
    half = BLOCK // 2
    sums, line = np.zeros((5, rows // half, columns // half), np.float32), np.empty((5, columns), np.float32)
    for top in range(rows // half):
        line[:] = 0
        for y in range(top * half, top * half + half):
            for x in range(columns):
                weights = changes = squares = f32(0)
                for phase in range(4):
                    row, column = at(2 * y + phase // 2), at(2 * x + phase % 2)
                    weight, change = now[1, row, column] * luma[1, row, column], now[0, row, column]
                    change -= luma[0, row, column]
                    weights, changes = weights + weight, changes + weight * change
                    squares += weight * change * change
                u, v = now_chroma[0, at(y), x] - chroma[0, at(y), x], now_chroma[1, at(y), x] - chroma[1, at(y), x]
                line[0, x] += changes
                line[1, x] += weights * u
                line[2, x] += weights * v
                line[3, x] += squares
                line[4, x] += weights
        for index in range(5):
            for x in range(columns):
                sums[index, top, at(x // half)] += line[index, x]
    near, wide = pooled(sums, 1), pooled(sums, 3)
    for y in range(sums.shape[1]):
        for x in range(sums.shape[2]):
            for index in range(3):
                sums[index, y, x] = wide[index, y, x] / (wide[4, y, x] + f32(1e-4))
            drift, mean = sums[0, y, x], near[0, y, x] / (near[4, y, x] + f32(1e-4))
            misfit = (near[3, y, x] + f32(1e-2)) / (near[4, y, x] + f32(1e-4)) - f32(2) * drift * mean
            sums[3, y, x] = max(misfit + f32(1.3) * drift * drift - f32(1.5), f32(0.1))
    fields = np.empty((4, rows, columns), np.float32)
    for index in range(4):
        enlarge(sums[index], fields[index])
    for y in range(rows):
        for x in range(columns):
            chroma[0, y, x] += fields[1, y, x]
            chroma[1, y, x] += fields[2, y, x]
        for row in range(2 * y, 2 * y + 2):
            values, precisions = luma[0, row], luma[1, row]
            for x in range(columns):
                for column in (at(2 * x), at(2 * x + 1)):
                    values[column] = clamp(values[column] + fields[0, y, x], f32(0), f32(255))
                    precisions[column] /= f32(1) + precisions[column] * fields[3, y, x]


@compiled
def merge(
    now: np.ndarray,
    now_chroma: np.ndarray,
    untinted: np.ndarray,
    guessed: np.ndarray,
    luma: np.ndarray,
    chroma: np.ndarray,
    out: np.ndarray,
    out_chroma: np.ndarray,
) -> None:
    """Known pixels are mixed into the memory. In the holes it gives way to the smooth guess once that is more
    precise."""
    for y in range(guessed.shape[0]):
        for x in range(guessed.shape[1]):
            guess, under_guess, under_known = guessed[y, x], f32(0), f32(0)
            for phase in range(4):
                row, column = at(2 * y + phase // 2), at(2 * x + phase % 2)
                known, precision, value = now[1, row, column], luma[1, row, column], now[0, row, column]
                if_guess = precision * precision / (precision * precision + guess * guess)
                if_known = precision / (precision + f32(1 / FRAME_VARIANCE))
                out[0, row, column] = value + (if_known if known else if_guess) * (luma[0, row, column] - value)
                out[1, row, column] = f32(KNOWN_PRECISION) if known else max(precision, guess)
                under_guess, under_known = under_guess + if_guess, under_known + if_known
            kept = (under_known if untinted[y, x] else under_guess) * f32(0.25)
            for index in range(2):
                value = now_chroma[index, y, x]
                out_chroma[index, y, x] = value + kept * (chroma[index, y, x] - value)


@compiled
def steady(
    known: np.ndarray, luma: np.ndarray, chroma: np.ndarray, packed: np.ndarray, out: np.ndarray, out_chroma: np.ndarray
) -> None:
    """The errors of two fills differ, so their mean flickers less and is nearer the truth."""
    for y in range(packed.shape[1]):
        for x in range(packed.shape[2]):
            most = f32(0)
            for phase in range(4):
                row, column = at(2 * y + phase // 2), at(2 * x + phase % 2)
                share = (f32(1) - known[row, column]) * luma[1, row, column] * f32(STEADINESS / SHOWN_PRECISION)
                packed[phase, y, x] += share * (luma[0, row, column] * f32(1 / 255) - packed[phase, y, x])
                out[0, row, column], out[1, row, column] = packed[phase, y, x] * f32(255), f32(SHOWN_PRECISION)
                most = max(most, share)
            for index in range(2):
                packed[4 + index, y, x] += most * (chroma[index, y, x] * f32(1 / 255) - packed[4 + index, y, x])
                out_chroma[index, y, x] = packed[4 + index, y, x] * f32(255)
