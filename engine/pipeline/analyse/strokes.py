"""A line's mask: what the detector marks in several frames, corrected by how the pixels behave over time."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from unburn.kernels.picture import Box

from ..geometry import is_vertical, level_with, padded, thickness
from ..masks import JUMP, VISIBLE, difference, enclosed, mean_under, narrowed, rectangle, widened

_STROKE_LOGIT = 1.0
_MOST_UNMOVED = 0.04
_EDGE_ROWS = 4


class Strokes:
    def __init__(self, line: Box, patch: Box) -> None:
        self._line, self._patch = line, patch
        self._detected, self._added = (np.zeros((patch.height, patch.width), bool) for _ in range(2))
        self._allowed = ~self._detected
        self._within = self._allowed.copy()
        self._varied = self._detected.copy()
        self.mask = self._detected.copy()

    def detected_in(self, logits: np.ndarray, others: Iterable[Box]) -> np.ndarray:
        """The strokes that are nearer to this line than to any of the `others`."""
        strokes = logits > _STROKE_LOGIT
        if (inside := self._patch.grown(0, -_EDGE_ROWS)) & self._line != self._line:
            # The picture's edge cuts the glyphs, and the detector knows their stumps less well.
            strokes |= widened(strokes, 2) & ~rectangle(inside, self._patch)
        for other in others:
            if (share := _share_of(other, self._line) & self._patch).area:
                strokes[share.relative_to(self._patch).slices] = False
        return strokes

    def add_detected(self, strokes: np.ndarray) -> None:
        self._detected |= strokes
        self._update()

    def add(self, pixels: np.ndarray) -> None:
        self._added |= pixels
        self._update()

    def shed_scenery(self, shown: np.ndarray, *bare: np.ndarray) -> None:
        """What the detector marks but was there without the line, in each of the `bare` frames, is no part of it."""
        changed = np.logical_or.reduce([difference(shown, other) > VISIBLE for other in bare])
        # Widened to take in an outline of the same tone as what it covers.
        self._allowed = widened(changed, max(2, 0.15 * thickness(self._line)))
        self._update()

    def confine(self, box: Box) -> None:
        self._within = rectangle(box, self._patch)
        self._update()

    def add_arrivals(self, frames: list[np.ndarray], vacated: np.ndarray) -> None:
        """Take in what the detector overlooks, such as a lone dash or a highlight: the pixels that rested, jumped as
        the line came, and rested again. `frames` are two from before it came and two from after."""
        earlier, before, first, later = frames
        jumped = (difference(before, first) > JUMP) & ~vacated
        rested = (difference(earlier, before) <= VISIBLE) & (difference(first, later) <= VISIBLE)
        outside = jumped & ~self.mask
        # Where the scene itself moves, some of its pixels behave like that too, among many that do not.
        if mean_under(outside, rested) > 0.7:
            self.add(widened(enclosed(outside) & rested, 0.06 * thickness(self._line)))

    def add_unmoved(self, first: np.ndarray, now: np.ndarray) -> float:
        """Once the scene has changed all around the line, what has not, such as an emoji's flat face, is part of it.
        Gives the share of its surroundings that has changed so far."""
        self._varied |= difference(first, now) > VISIBLE
        unmoved = ~(self._varied | self.mask)
        if 0 < unmoved.mean() < _MOST_UNMOVED:
            solid = widened(narrowed(~self._varied, 1), 1) & unmoved
            self.add(solid & rectangle(padded(self._line, 1.5, 0.25), self._patch))
        return mean_under(~widened(self.mask, 2), self._varied)

    def _update(self) -> None:
        self.mask = ((self._detected & self._allowed) | self._added) & self._within


def _share_of(other: Box, line: Box) -> Box:
    """The part of the picture that belongs to `other`: up to halfway to `line`, but never within it."""
    around = other.grown(0.6 * thickness(other), 0.6 * thickness(other))
    if level_with(other, line) or (is_vertical(line) and (other & line).width < line.width / 2):
        if other.centre_x > line.centre_x:
            return around._replace(left=max(line.right, around.left, (line.right + other.left) // 2))
        return around._replace(right=min(line.left, around.right, (other.right + line.left) // 2))
    if other.centre_y > line.centre_y:
        return around._replace(top=max(line.bottom, around.top, (line.bottom + other.top) // 2))
    return around._replace(bottom=min(line.top, around.bottom, (other.bottom + line.top) // 2))
