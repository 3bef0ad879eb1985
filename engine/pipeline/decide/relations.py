"""How tracks stand to each other. Each relation is a matrix of degrees in 0..1: a row for each track in question,
and a column for each track around it in time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from ..plan.overlays import TOGETHER_SECONDS
from .traits import Traits

_ROWS_AT_ONCE = 128
_MOST_HELD = 8 * _ROWS_AT_ONCE
_NEIGHBOURS = 128
_FROM_ALL_OVER = 128


def _within(distance: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    """1 for no distance, a half at `scale`, and soon 0 beyond."""
    squared = np.square(distance / scale)
    return 1 / (1 + squared * squared)


class Relations:
    def __init__(self, traits: Traits, rows: np.ndarray, columns: np.ndarray) -> None:
        self.rows, self.columns = rows, columns
        self.own, self.others = a, b = traits.taken(rows[:, None]), traits.taken(columns[None])
        self.other = other = rows[:, None] != columns
        unit = np.maximum(a.thickness, b.thickness)
        self.shared_seconds = np.minimum(a.end, b.end) - np.maximum(a.start, b.start)
        shared_share = (self.shared_seconds / np.minimum(a.seconds, b.seconds)).clip(0, 1)
        self.concurrent = (shared_share > 0.3) & other
        self.starts_together = _within(a.start - b.start, TOGETHER_SECONDS) * self.concurrent
        self.together = self.starts_together * _within(a.end - b.end, TOGETHER_SECONDS)

        self.size_ratio = np.log(a.thickness / b.thickness)
        colour = np.hypot(a.luma - b.luma, 2 * np.hypot(a.u - b.u, a.v - b.v))
        same_size = _within(self.size_ratio, 0.2) * (a.vertical == b.vertical) * other
        self.same_style = same_size * _within(colour, 0.2) * _within(a.contrast - b.contrast, 0.35)

        self.centre_aligned = _within(a.centre_x - b.centre_x, 0.6 * unit)
        self.edge_aligned = _within(np.minimum(abs(a.left - b.left), abs(a.right - b.right)), 0.4 * unit)
        aligned = np.maximum(self.centre_aligned, self.edge_aligned)
        rise = (a.centre_y - b.centre_y) * (1 - a.vertical * b.vertical)
        self.other_length = 1 - _within(a.length - b.length, 0.6 * unit)
        self.in_place = aligned * _within(rise, 0.4 * unit) * same_size * ~self.concurrent
        """At another time, of one size, on one baseline, and set from one point."""
        self.in_turn = self.same_style * aligned * _within(rise, 2.2 * unit) * (shared_share < 0.9)
        """The other lines of its series."""
        looks_alike = _within(self.size_ratio, 0.4) * _within(colour, 0.2) * (a.vertical == b.vertical)
        self.akin = looks_alike * aligned * _within(rise, 2.5 * unit) * (shared_share < 0.9)
        """The same, with room for a box that was measured badly."""

        words, other_words = traits.words[rows].tolist(), traits.words[columns].tolist()
        read = np.outer([len(text) > 1 for text in words], [len(text) > 1 for text in other_words])
        alike = cdist(words, other_words, scorer=Indel.normalized_similarity)
        self.same_words, self.other_words = read & (alike > 0.7) & other, read & (alike < 0.55)
        self.script_agreement = read * np.where(a.script == b.script, 1, -1)

        gap_x = (np.maximum(a.left, b.left) - np.minimum(a.right, b.right)).clip(0)
        gap_y = (np.maximum(a.top, b.top) - np.minimum(a.bottom, b.bottom)).clip(0)
        in_column = _within(gap_x, 2 * unit) * self.concurrent
        self.adjacent = _within(gap_y, 1.2 * unit) * in_column
        self.in_group = _within(gap_y, 4 * unit) * in_column * self.together
        self.rise = (a.centre_y - b.centre_y) / a.picture_height


@dataclass(frozen=True)
class _Recomputed:
    traits: Traits

    def __iter__(self) -> Iterator[Relations]:
        return _stretches(self.traits)


def all_relations(traits: Traits) -> Iterable[Relations]:
    """To go through any number of times. A long video's would not fit in memory."""
    return list(_stretches(traits)) if len(traits.start) <= _MOST_HELD else _Recomputed(traits)


def _few_at(times: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.searchsorted(starts, times + 0.1) - np.searchsorted(starts, times - 0.1) < 6


def _stretches(traits: Traits) -> Iterator[Relations]:
    """For all tracks, a stretch at a time, so that the work grows no faster than the video."""
    count = len(traits.start)
    # A page's lines must not crowd out the few that tell what the video's speech looks like.
    lasts = traits.seconds > 0.4
    rests = lasts & (traits.steadiness > 0.5)
    alone, rests_alone = (_few_at(traits.start, starts) for starts in (traits.start, traits.start[rests]))
    sparse = np.flatnonzero((lasts & alone) | (rests & rests_alone))
    spread = sparse[:: max(1, -(-len(sparse) // _FROM_ALL_OVER))]
    for first in range(0, count, _ROWS_AT_ONCE):
        rows = np.arange(first, min(count, first + _ROWS_AT_ONCE))
        around = np.arange(max(0, first - _NEIGHBOURS), min(count, rows[-1] + 1 + _NEIGHBOURS))
        middle = int(np.searchsorted(sparse, first))
        near = sparse[max(0, middle - _NEIGHBOURS // 4) : middle + _NEIGHBOURS // 4]
        yield Relations(traits, rows, np.unique(np.concatenate((around, near, spread))))
