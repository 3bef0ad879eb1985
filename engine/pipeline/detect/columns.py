"""Vertical text. Upright, the network sees only scraps of it, but turned on its side it is a line like any other."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from heapq import nlargest
from operator import or_
from statistics import median

import numpy as np

from unburn.kernels.picture import Box

from ..blocks import blocks_among
from .interface import SURE, DetectedLine

_WIDEST_SCRAP = 3.3
"""In its heights: a character from each of two columns."""
_WIDEST_GAP = 4
_MOST_STACKS = 2
_SHORTEST, _LEAST_LEAD = 2.4, 1.6
"""A column's length in its widths, and in those of the widest scrap: short rows also stand in columns."""
_PITCHES = np.arange(0.78, 1.5, 0.005)
_USUAL_PITCH = 0.9
_PHASES = np.arange(-0.7, 0.15, 0.03)


def turned(box: Box) -> Box:
    return Box(box.top, box.left, box.bottom, box.right)


def stacks_among(lines: Sequence[DetectedLine]) -> list[list[Box]]:
    """Short lines one above the other, which may be scraps of columns."""

    def stacked(first: Box, second: Box) -> bool:
        (small, large), shared = sorted((first.height, second.height)), first & second
        return large < 2.5 * small and shared.width > 0.3 * small and -shared.height < _WIDEST_GAP * large

    stacks = blocks_among([line.box for line in lines if _is_short(line.box)], stacked)
    return nlargest(_MOST_STACKS, (stack for stack in stacks if len(stack) > 1), key=len)


def surroundings(stack: Sequence[Box]) -> Box:
    """Wide enough for a neighbouring column."""
    return reduce(or_, stack).grown(median(box.height for box in stack), 0)


def columns_of(stack: Sequence[Box], found: Sequence[DetectedLine], rows: Sequence[DetectedLine]) -> list[DetectedLine]:
    """Those of the vertical lines `found` that explain `stack` better than its rows do."""
    unit, long_rows = median(box.height for box in stack), [row.box for row in rows if not _is_short(row.box)]
    columns = [
        line
        for line in found
        if line.confidence > SURE
        and 0.6 * unit < line.box.width < min(1.7 * unit, line.box.height / _SHORTEST)
        and any((line.box & box).area for box in stack)
        and not any((line.box & row).area > line.box.width**2 / 2 for row in long_rows)
    ]
    longest = max((line.box.height for line in columns), default=0)
    return columns if longest > _LEAST_LEAD * max(box.width for box in stack) else []


def in_cells(column: DetectedLine, edges: np.ndarray) -> DetectedLine:
    """Its characters stand at an even pitch, with the least ink between them. `edges` has, for each row of the picture,
    the strength of the upright edges of the column's strokes."""
    box = column.box
    usual = edges[box.top : box.bottom].mean() + 1e-6
    # A stop at the end is small, and often left out of the box.
    last = box.bottom + np.flatnonzero(edges[box.bottom - 1 : box.bottom + box.width // 2] > 0.1 * usual).max(initial=0)
    pitch, phase = (grid.ravel() for grid in np.meshgrid(_PITCHES * box.width, _PHASES))
    top = box.top + phase * pitch
    count = np.ceil((last - top) / pitch - 0.15)
    numbers = np.arange(count.max() + 1)[:, None]
    cuts = np.interp(top + numbers * pitch, np.arange(len(edges)) + 0.5, edges) / usual
    ink = (cuts * (numbers <= count)).sum(0) / (count + 1)
    best = np.argmin(ink + 0.15 * np.abs(pitch / box.width - _USUAL_PITCH))
    cells = box._replace(top=round(top[best]), bottom=round(top[best] + count[best] * pitch[best]))
    return DetectedLine(cells, column.confidence, int(count[best]))


def _is_short(box: Box) -> bool:
    return box.width < _WIDEST_SCRAP * box.height
