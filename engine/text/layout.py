"""Lines gathered into blocks, and blocks put in reading order."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from unburn.pipeline.blocks import blocks_among

from .found import TextBlock, TextLine

_WIDEST_LEADING = 0.8
"""The gap between two lines of a block, in line heights."""


def blocks_of(lines: Sequence[TextLine]) -> tuple[TextBlock, ...]:
    blocks = map(_block, _groups(sorted(lines, key=lambda line: line.first)))
    return tuple(block for _, together in groupby(blocks, _first_frame) for block in _in_reading_order(list(together)))


def _groups(lines: Sequence[TextLine]) -> Iterator[list[TextLine]]:
    """`lines` are in order of appearance. A long video has too many to try every pair, so they are taken in batches
    that no block reaches out of."""
    firsts, start, end = [line.first for line in lines], 0, 0
    pairs: set[frozenset[int]] = set()
    for index, line in enumerate(lines):
        for later in range(index + 1, bisect_right(firsts, line.last)):
            if _belong_together(line, lines[later]):
                pairs.add(frozenset((index, later)))
                end = max(end, later)
        if index >= end:
            for block in blocks_among(range(start, index + 1), lambda one, other: {one, other} in pairs):
                yield [lines[member] for member in sorted(block)]
            start = index + 1


def _first_frame(block: TextBlock) -> int:
    return min(line.first for line in block.lines)


def _belong_together(earlier: TextLine, later: TextLine) -> bool:
    first, last = later.first, min(earlier.last, later.last)
    if 2 * (last - first + 1) < max(earlier.last, later.last) - earlier.first + 1:
        return False
    one, other = (line.box_at((first + last) // 2) for line in (earlier, later))
    height, reach = (one.height + other.height) / 2, (one.width + other.width) / 2
    if abs(one.x - other.x) + abs(one.y - other.y) > 1.5 * reach + 3 * height:
        return False
    along, across = np.abs(one.own(other.centre))
    alike = 0.6 < one.height / other.height < 1 / 0.6 and abs(one.turned(-other.angle).angle) < 12
    return bool(alike and along < reach and across < (1 + _WIDEST_LEADING) * height)


def _block(lines: list[TextLine]) -> TextBlock:
    """Row by row, as the text itself is turned: so columns of Chinese or Japanese run from the right."""
    frame = max(line.first for line in lines)
    longest = max((line.box_at(frame) for line in lines), key=lambda box: box.width)
    places = sorted((*longest.own(line.box_at(frame).centre)[::-1].tolist(), index) for index, line in enumerate(lines))
    rows: list[list[tuple[float, float, int]]] = []
    for across, along, index in places:
        if not rows or across - rows[-1][0][1] > 0.5 * longest.height:
            rows.append([])
        rows[-1].append((along, across, index))
    return TextBlock(tuple(lines[index] for row in rows for *_, index in sorted(row)))


def _in_reading_order(blocks: list[TextBlock]) -> list[TextBlock]:
    """Cut the picture at its widest empty lane, again and again; what is above or to the left comes first."""
    corners = [np.vstack([line.box_at(_first_frame(block)).corners for line in block.lines]) for block in blocks]
    lows, highs = (np.array([pick(points, 0) for points in corners]) for pick in (np.min, np.max))
    ordered: list[TextBlock] = []
    pending = [np.arange(len(blocks))]
    while pending:
        part = pending.pop()
        if len(part) == 1:
            ordered.append(blocks[part[0]])
            continue
        row_gap, above, below = _cut(part, lows[:, 1], highs[:, 1])
        column_gap, left, right = _cut(part, lows[:, 0], highs[:, 0])
        beside = lows[left, 1].min() < highs[right, 1].max() and lows[right, 1].min() < highs[left, 1].max()
        pending += (right, left) if beside and column_gap > max(0, row_gap / 2) else (below, above)
    return ordered


def _cut(part: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The first of the widest gaps along one axis, and the blocks before and after it."""
    order = part[np.argsort(lows[part], kind="stable")]
    gaps = lows[order[1:]] - np.maximum.accumulate(highs[order[:-1]])
    index = int(np.argmax(gaps >= min(gaps.max(), 0.7 * gaps.max())))
    return float(gaps[index]), order[: index + 1], order[index + 1 :]
