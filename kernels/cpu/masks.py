"""Stroke masks, and the comparisons that spare the networks their work."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from ..constants import CHANGED, INK_TOLERANCE, SHARP_EDGE, STEADY
from ..interface import CELL


def _cell_means(plane: np.ndarray) -> np.ndarray:
    # Halving is the one case that OpenCV vectorises.
    for _ in range(CELL.bit_length() - 1):
        plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return plane


def novelty(now: np.ndarray, before: np.ndarray, seen: np.ndarray, out: np.ndarray) -> None:
    """Sides are multiples of `CELL`."""
    novel = np.zeros(now.shape, bool)
    np.greater(cv2.absdiff(now[:, 1:], now[:, :-1]), SHARP_EDGE, novel[:, :-1])
    novel &= cv2.absdiff(now, seen) > CHANGED
    novel &= cv2.absdiff(now, before) <= STEADY
    out[...] = _cell_means(novel.view(np.uint8) * np.uint8(CELL * CELL))


def difference(first: np.ndarray, second: np.ndarray, hole: np.ndarray, out: np.ndarray) -> None:
    """Sides are multiples of `CELL`."""
    gaps = first[:6] - second[:6]
    out[...] = _cell_means(np.abs(gaps, gaps).sum(0) * (hole == 0)) / 6


def threshold(source: np.ndarray, level: float, out: np.ndarray) -> None:
    out |= source > level


@cache
def _disc(radius: int) -> np.ndarray:
    return (np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius + 0.5).astype(np.uint8)


def widen(strokes: np.ndarray, radius: int, out: np.ndarray) -> None:
    wide = np.zeros((out.shape[0] * 2, out.shape[1] * 2), np.uint8)
    wide[: strokes.shape[0], : strokes.shape[1]] = cv2.dilate(strokes, _disc(radius))
    out |= wide[::2, ::2] | wide[::2, 1::2] | wide[1::2, ::2] | wide[1::2, 1::2]


def match(
    luma: np.ndarray,
    template: np.ndarray,
    strokes: np.ndarray,
    gain: float,
    ink: tuple[float, float],
    cell: int,
    out: np.ndarray,
) -> None:
    """The last run may be short."""
    columns = strokes.shape[1]
    mask = strokes.view(bool)
    now, then = luma.astype(np.float32), template.astype(np.float32)
    sums = np.zeros((5, len(out) * cell), np.float32)
    for first, second in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
        both = (mask[first] & mask[second]).astype(np.float32)
        t, g = (then[second] - then[first]) * both, (now[second] - now[first]) * both
        for total, (a, b) in zip(sums, ((t, g), (t, t), (g, g)), strict=False):
            total[: t.shape[1]] += np.einsum("ij,ij->j", a, b) * gain**2
    level = then * np.float32(gain)
    inked = mask & (level >= ink[0]) & (level <= ink[1])
    kept = inked & (np.abs(now - then) * np.float32(gain) <= INK_TOLERANCE)
    sums[3:, :columns] = [part.sum(0, np.uint16) for part in (inked, kept)]
    out[...] = sums.reshape(5, -1, cell).sum(2).T
