"""Where the subtitles of a series stand, without the detector's jitter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from unburn.kernels.picture import Box

from ..plan.overlays import BOX_HEIGHT, baseline_of

_SHARES = (0.5, 0.0, 1.0)
_JITTER, _ROW = 0.5, 1.6
"""In ems."""


class Spot(NamedTuple):
    x: float
    across: float
    """Where in a line `x` lies: 0 at its left, 0.5 in its middle, 1 at its right."""
    y: float
    down: float
    """Where `y` lies: 0 on the first baseline, so that more lines go below, and 1 on the last."""

    @classmethod
    def usual(cls, picture: Box) -> Spot:
        return cls(picture.centre_x, 0.5, 0.93 * picture.height, 1.0)


def zone_of(y: float, picture: Box) -> float:
    """0 for the picture's top, 0.5 for its middle and 1 for its bottom."""
    return 0.0 if y < 0.4 * picture.height else 1.0 if y > 0.6 * picture.height else 0.5


def spots_of(blocks: Sequence[Sequence[Box]], em: float, picture: Box) -> list[Spot]:
    """For each block of lines. Those at the top agree among themselves, and so do the rest."""
    spots: dict[int, Spot] = {}
    at_top = [not zone_of(reduce(or_, lines).centre_y, picture) for lines in blocks]
    for hangs in set(at_top):
        numbers = [number for number, is_at_top in enumerate(at_top) if is_at_top == hangs]
        own = [blocks[number] for number in numbers]
        places = zip(numbers, _sideways(own, em, picture), _levels(own, em, hangs), strict=True)
        spots |= {number: Spot(*sideways, *level) for number, sideways, level in places}
    return [spots[number] for number in range(len(blocks))]


def pitch_of(blocks: Sequence[Sequence[Box]], em: float) -> float | None:
    """In ems. A second language in another size does not tell it."""
    alike = ([box for box in lines if 0.8 < box.height / (BOX_HEIGHT * em) < 1.3] for lines in blocks)
    steps = np.concatenate([np.diff(sorted(map(baseline_of, lines))) for lines in alike]) / em
    return float(np.median(rows)) if (rows := steps[(steps > 1) & (steps < 2)]).size else None


def _levels(blocks: Sequence[Sequence[Box]], em: float, hangs: bool) -> list[tuple[float, float]]:
    first, last = (np.array([end(map(baseline_of, lines)) for lines in blocks]) for end in (min, max))
    options = {down: first + down * (last - first) for down in (float(not hangs), float(hangs), 0.5)}
    down = max(options, key=lambda down: _company(options[down], _JITTER * em).max())
    levels, left = options[down], np.arange(len(blocks))
    while left.size:
        company = _company(levels[left], _JITTER * em)
        gaps = np.abs(levels[left] - levels[left[company.argmax()]])
        near = gaps <= _JITTER * em
        # A rare level a row away from a common one comes of a row that was missed, or seen apart.
        taken = near | ((gaps < _ROW * em) & (3 * company <= company.max()))
        levels[left[taken]] = np.median(levels[left[near]])
        left = left[~taken]
    return [(level, down) for level in levels.tolist()]


def _sideways(blocks: Sequence[Sequence[Box]], em: float, picture: Box) -> list[tuple[float, float]]:
    boxes = [reduce(or_, lines) for lines in blocks]
    guesses = [_alignment(lines, box, picture) for lines, box in zip(blocks, boxes, strict=True)]
    votes = Counter(guesses)
    options = {share: np.array([box.left + share * box.width for box in boxes]) for share in _SHARES}
    company = {share: _company(options[share], _JITTER * em) for share in _SHARES}
    across = max(_SHARES, key=lambda share: (company[share].max(), votes[share]))
    gaps = np.abs(options[across] - options[across][company[across].argmax()])
    x, is_common = float(np.median(options[across][gaps <= _JITTER * em])), 2 * company[across].max() > len(boxes)
    found = [
        (x, across) if is_common and box.left - em < x < box.right + em else (box.left + guess * box.width, guess)
        for box, guess in zip(boxes, guesses, strict=True)
    ]
    return [
        (picture.centre_x if share == 0.5 and abs(x - picture.centre_x) < 0.7 * em else x, share) for x, share in found
    ]


def _company(values: np.ndarray, reach: float) -> np.ndarray:
    """For each, how many lie near it."""
    order = np.sort(values)
    return order.searchsorted(values + reach, "right") - order.searchsorted(values - reach)


def _alignment(lines: Sequence[Box], around: Box, picture: Box) -> float:
    """As far as one block tells."""
    spreads = {share: np.ptp([box.left + share * box.width for box in lines]) for share in _SHARES}
    if len(level := [share for share, spread in spreads.items() if spread < 0.5 * lines[0].height]) == 1:
        return level[0]
    left, right = around.left, picture.width - around.right
    if abs(left - right) < 0.07 * picture.width or min(left, right) > 0.15 * picture.width:
        return 0.5
    return 0.0 if left < right else 1.0
