"""Motion by blocks, from coarse to fine, measured only on what both pictures really show.

At each level, every block takes the best of a few whole fields of motion, and Lucas-Kanade then refines that. A level
has two planes, the luma and how far it is trusted. A flow's first plane is across, and its second down.
"""

from __future__ import annotations

import numpy as np

from ...constants import MOTION_LEVELS, SEARCH_COLUMNS, SEARCH_ROWS
from .compiled import at, clamp, compiled, f32, inlined, pooled

_SIDE = 4
"""Of a block, at its level."""


@compiled
def motion(now: tuple[np.ndarray, ...], other: tuple[np.ndarray, ...], guess: np.ndarray) -> np.ndarray:
    """For each block of `now`, its offset in `other`, in pixels of the full size, as `guess` is."""
    flow = guess
    for level in range(MOTION_LEVELS - 1, -1, -1):
        rows, columns = now[level].shape[1] // _SIDE, now[level].shape[2] // _SIDE
        coarsest = level == MOTION_LEVELS - 1
        count = (2 * SEARCH_ROWS + 1) * (2 * SEARCH_COLUMNS + 1) if coarsest else 5 if level else 1
        fields = np.zeros((2 + count, 2, rows, columns), np.float32)
        step = 1 << level
        for y in range(rows):
            for x in range(columns):
                for axis in range(2):
                    fields[1, axis, y, x] = guess[axis, y * step + step // 2, x * step + step // 2] / f32(2 * step)
                for index in range(count):
                    if coarsest:
                        fields[2 + index, 0, y, x] = index % (2 * SEARCH_COLUMNS + 1) - SEARCH_COLUMNS
                        fields[2 + index, 1, y, x] = index // (2 * SEARCH_COLUMNS + 1) - SEARCH_ROWS
                    else:
                        # A block at the edge of a moving thing may belong with its parent's neighbour.
                        row = clamp((y + (0, 0, 0, -3, 3)[index]) // 2, 0, rows // 2 - 1)
                        column = clamp((x + (0, -3, 3, 0, 0)[index]) // 2, 0, columns // 2 - 1)
                        for axis in range(2):
                            fields[2 + index, axis, y, x] = f32(2) * flow[axis, row, column]
        flow = _best(now[level], other[level], fields, coarsest)
        for _ in range(3):
            _refine(now[level], other[level], flow)
    for y in range(flow.shape[1]):
        for x in range(flow.shape[2]):
            # Resampling a still picture would only blur it.
            flow[:, y, x] *= f32(2) if abs(flow[0, y, x]) + abs(flow[1, y, x]) > f32(0.04) else f32(0)
    return flow


@inlined
def _move(other: np.ndarray, top: int, left: int, across: float, down: float, out: np.ndarray) -> None:
    """The block at this corner, bilinearly. What lies outside the picture has no trust."""
    rows, columns = other.shape[1:]
    whole_x, whole_y = np.floor(across), np.floor(down)
    right, lower = across - whole_x, down - whole_y
    top, left = top + int(whole_y), left + int(whole_x)
    inside = top >= 0 and left >= 0 and top + _SIDE < rows and left + _SIDE < columns
    for y in range(_SIDE):
        above, below = at(clamp(top + y, 0, rows - 1)), at(clamp(top + y + 1, 0, rows - 1))
        for x in range(_SIDE):
            first, second = at(left + x), at(left + x + 1)
            if not inside:
                first, second = at(clamp(left + x, 0, columns - 1)), at(clamp(left + x + 1, 0, columns - 1))
            upper = other[0, above, first] + (other[0, above, second] - other[0, above, first]) * right
            under = other[0, below, first] + (other[0, below, second] - other[0, below, first]) * right
            out[0, y, x] = upper + (under - upper) * lower
            trust = other[1, below if lower > 0.5 else above, second if right > 0.5 else first]
            out[1, y, x] = trust if inside or (-1 <= top + y < rows and -1 <= left + x < columns) else f32(0)


@compiled
def _best(now: np.ndarray, other: np.ndarray, fields: np.ndarray, searching: bool) -> np.ndarray:
    """The first field is no motion."""
    count, _, rows, columns = fields.shape
    flow, least = np.zeros((2, rows, columns), np.float32), np.full((rows, columns), np.inf, np.float32)
    sums, moved = np.empty((2, rows, columns), np.float32), np.empty((2, _SIDE, _SIDE), np.float32)
    for index in range(count):
        for y in range(rows):
            for x in range(columns):
                _move(other, y * _SIDE, x * _SIDE, fields[index, 0, y, x], fields[index, 1, y, x], moved)
                cost = total = f32(0)
                for row in range(_SIDE):
                    for column in range(_SIDE):
                        place = at(y * _SIDE + row), at(x * _SIDE + column)
                        known = now[1, place[0], place[1]] ** 2
                        weight = known * moved[1, row, column]
                        miss = min(abs(now[0, place[0], place[1]] - moved[0, row, column]), f32(30))
                        cost += weight * miss + f32(0.3) * (known - weight)
                        total += weight
                sums[0, y, x], sums[1, y, x] = cost, total
        around = pooled(sums, 2)
        for y in range(rows):
            for x in range(columns):
                across, down = fields[index, 0, y, x], fields[index, 1, y, x]
                cost = around[0, y, x] / (around[1, y, x] + f32(1e-3))
                if searching and index > 1:
                    cost *= f32(1) + f32(0.05) * (abs(across) + abs(down))
                if cost < least[y, x]:
                    least[y, x], flow[0, y, x], flow[1, y, x] = cost, across, down
    return flow


@compiled
def _refine(now: np.ndarray, other: np.ndarray, flow: np.ndarray) -> None:
    _, rows, columns = flow.shape
    sums, moved = np.empty((5, rows, columns), np.float32), np.empty((2, _SIDE, _SIDE), np.float32)
    last_row, last_column = rows * _SIDE - 1, columns * _SIDE - 1
    for y in range(rows):
        for x in range(columns):
            across, down = flow[0, y, x], flow[1, y, x]
            _move(other, y * _SIDE, x * _SIDE, across, down, moved)
            xx = xy = yy = xe = ye = total = f32(0)
            for row in range(y * _SIDE, y * _SIDE + _SIDE):
                above, below = at(max(row - 1, 0)), at(min(row + 1, last_row))
                for column in range(x * _SIDE, x * _SIDE + _SIDE):
                    before, after = at(max(column - 1, 0)), at(min(column + 1, last_column))
                    gx = (now[0, at(row), after] - now[0, at(row), before]) * f32(0.5)
                    gy = (now[0, below, at(column)] - now[0, above, at(column)]) * f32(0.5)
                    place = at(row - y * _SIDE), at(column - x * _SIDE)
                    miss = now[0, at(row), at(column)] - moved[0, place[0], place[1]]
                    weight = now[1, at(row), at(column)] ** 2 * moved[1, place[0], place[1]] + f32(1e-4)
                    weight /= f32(1) + miss * miss * f32(0.001)
                    xx, xy, yy = xx + weight * gx * gx, xy + weight * gx * gy, yy + weight * gy * gy
                    xe, ye, total = xe + weight * gx * miss, ye + weight * gy * miss, total + weight
            xx, yy = xx + f32(0.5) * total, yy + f32(0.5) * total
            sums[0, y, x], sums[1, y, x], sums[2, y, x] = xx, xy, yy
            sums[3, y, x], sums[4, y, x] = xe + xx * across + xy * down, ye + xy * across + yy * down
    around = pooled(sums, 2)
    for y in range(rows):
        for x in range(columns):
            xx, xy, yy, xe, ye = around[0, y, x], around[1, y, x], around[2, y, x], around[3, y, x], around[4, y, x]
            determinant = xx * yy - xy * xy + f32(1e-20)
            flow[0, y, x] += clamp((yy * xe - xy * ye) / determinant - flow[0, y, x], f32(-1.5), f32(1.5))
            flow[1, y, x] += clamp((xx * ye - xy * xe) / determinant - flow[1, y, x], f32(-1.5), f32(1.5))
