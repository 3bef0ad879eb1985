"""The restorer's input, and the use of its answer.

Differences are from the smooth guess, in units of the texture around, so that flat ground stays flat. The planes:
  0-5    the smooth guess less the coarse picture
  6-11   the burned picture, as a difference
  12-19  the overlay's reach and its opacity, in four phases each
  20-59  four memories of ten planes: a difference, and four phases of trust
  60-63  the coarse picture, and the texture on a log scale

The answer: 0-3 weigh the memories, 4-7 let the burned luma through, and 8-13 are a correction.
"""

from __future__ import annotations

import numpy as np

from ...constants import EASED_LIMIT
from .compiled import at, clamp, compiled, f32, inlined

BURNED, REACH, OPACITY, MEMORIES, MEMORY_PLANES, COARSE, TEXTURE = 6, 12, 16, 20, 10, 60, 63


@inlined
def _eased(difference: f32, unit: f32) -> f32:
    return difference / (unit + abs(difference) * f32(1 / EASED_LIMIT))


@inlined
def _plain(eased: f32) -> f32:
    return eased / (f32(1) - abs(eased) * f32(1 / EASED_LIMIT))


@compiled
def lay_out_frame(
    packed: np.ndarray,
    matte: np.ndarray,
    luma: np.ndarray,
    chroma: np.ndarray,
    coarse: np.ndarray,
    texture: np.ndarray,
    out: np.ndarray,
) -> None:
    rows, columns = texture.shape
    for y in range(rows):
        for plane in range(6):
            row, phase = 2 * y + plane // 2 % 2, plane % 2
            for x in range(columns):
                smooth = luma[0, row, at(2 * x + phase)] if plane < 4 else chroma[phase, y, x]
                out[plane, y, x] = _eased(smooth - coarse[max(plane - 3, 0), y, x], texture[y, x])
                out[BURNED + plane, y, x] = _eased(packed[plane, y, x] * f32(255) - smooth, texture[y, x])
        for plane in range(8):
            values, phase = matte[plane // 4, 2 * y + plane // 2 % 2], plane % 2
            for x in range(columns):
                out[REACH + plane, y, x] = values[at(2 * x + phase)]
        for plane in range(3):
            for x in range(columns):
                out[COARSE + plane, y, x] = coarse[plane, y, x] * f32(1 / 64) - f32(2)
        for x in range(columns):
            out[TEXTURE, y, x] = np.log(texture[y, x]) - f32(2)


@compiled
def lay_out_memory(
    now: np.ndarray, now_chroma: np.ndarray, texture: np.ndarray, luma: np.ndarray, chroma: np.ndarray, out: np.ndarray
) -> None:
    rows, columns = texture.shape
    for y in range(rows):
        for phase in range(4):
            row = 2 * y + phase // 2
            values, precisions, smooth = luma[0, row], luma[1, row], now[0, row]
            for x in range(columns):
                column, unit = at(2 * x + phase % 2), texture[y, x]
                out[phase, y, x] = _eased(values[column] - smooth[column], unit) * f32(precisions[column] > 0)
                out[6 + phase, y, x] = f32(2) * np.sqrt(np.sqrt(precisions[column]))
        for index in range(2):
            for x in range(columns):
                difference = _eased(chroma[index, y, x] - now_chroma[index, y, x], texture[y, x])
                out[4 + index, y, x] = difference * f32(out[6, y, x] > 0)


@inlined
def _least(phases: np.ndarray, y: int, out: np.ndarray) -> np.ndarray:
    """A cell's chroma is trusted no more than any of its luma."""
    for x in range(len(out)):
        out[x] = min(min(phases[0, y, x], phases[1, y, x]), min(phases[2, y, x], phases[3, y, x]))
    return out


@compiled
def blend(
    planes: np.ndarray, answer: np.ndarray, luma: np.ndarray, chroma: np.ndarray, texture: np.ndarray, out: np.ndarray
) -> None:
    """`answer` has been raised: its first eight planes are odds, not logits."""
    rows, columns = texture.shape
    totals, weights, least = np.empty(columns, np.float32), np.empty(columns, np.float32), np.empty(columns, np.float32)
    for y in range(rows):
        for plane in range(6):
            for x in range(columns):
                totals[x], weights[x] = f32(0), f32(4) / (texture[y, x] * texture[y, x])
            for memory in range(4):
                first = MEMORIES + MEMORY_PLANES * memory
                differences, odds = planes[first + plane, y], answer[memory, y]
                trusts = planes[first + 6 + plane, y] if plane < 4 else _least(planes[first + 6 : first + 10], y, least)
                for x in range(columns):
                    weight = odds[x] * (trusts[x] * trusts[x]) ** 2
                    totals[x] += weight * _plain(differences[x])
                    weights[x] += weight
            for x in range(columns):
                totals[x] /= weights[x]
            if plane < 4:
                for x in range(columns):
                    through = answer[4 + plane, y, x] / (answer[4 + plane, y, x] + f32(50))
                    totals[x] += through * (_plain(planes[BURNED + plane, y, x]) - totals[x])
            row, phase = 2 * y + plane // 2 % 2, plane % 2
            for x in range(columns):
                smooth = luma[0, row, at(2 * x + phase)] if plane < 4 else chroma[phase, y, x]
                value = smooth + texture[y, x] * (totals[x] + answer[8 + plane, y, x])
                out[plane, y, x] = clamp(value * f32(1 / 255), f32(0), f32(1))
