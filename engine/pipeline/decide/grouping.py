"""Which tracks are one overlay, so that it goes whole or stays whole."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..analyse.evidence import Edge, Track
from ..analyse.follower import STANDING_FRAMES
from ..blocks import blocks_among
from ..geometry import is_vertical, level_with, mostly_in, neighbours, padded, thickness
from ..plan.overlays import TOGETHER_SECONDS
from .doubts import DOUBT
from .traits import wording_of

_LONG_SECONDS, _LEAST_SHARED = 5, 0.25
_MOST_LINES = 5
"""Of a cue with its translation. A slide may change with the speech too."""
_COMPANION_REACH = 4
"""In line thicknesses."""


def grouped(
    numbers: Sequence[int], tracks: Sequence[Track], chances: np.ndarray
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Each block's tracks, with their chances."""
    for ending in _ending_together(numbers, tracks):
        lent = {number: _with_companions(number, peers, tracks, chances) for number, peers in _peers(ending, tracks)}

        def joins(one: int, other: int, lent: dict[int, np.ndarray] = lent) -> bool:
            agree = abs(lent[one][0] - lent[other][0]) < 1 - DOUBT
            both_speech = min(lent[one][0], lent[other][0]) > 0.5
            first, second = tracks[one], tracks[other]
            return agree and (_stand_together(first, second) or (both_speech and _in_step(first, second)))

        for block in blocks_among(ending, joins):
            yield block, np.array([lent[number] for number in block])


def in_reading_order(tracks: list[Track]) -> list[Track]:
    if all(is_vertical(track.main.look.box) for track in tracks):
        return sorted(tracks, key=lambda track: -track.main.look.box.left)
    rows = blocks_among(sorted(tracks, key=lambda track: track.main.look.box.centre_y), _are_level)
    return [track for row in rows for track in sorted(row, key=lambda track: track.main.look.box.left)]


def _ending_together(numbers: Sequence[int], tracks: Sequence[Track]) -> Iterator[list[int]]:
    group: list[int] = []
    for number in sorted(numbers, key=lambda number: tracks[number].span.end):
        if group and tracks[number].span.end > tracks[group[0]].span.end + TOGETHER_SECONDS:
            yield group
            group = []
        group.append(number)
    yield group


def _peers(ending: Sequence[int], tracks: Sequence[Track]) -> Iterator[tuple[int, list[int]]]:
    """Each track with those that came with it, itself included; of a page, only enough to tell that it is one."""
    arrivals = [_arrival(tracks[number]) for number in ending]
    near: list[set[int]] = [set() for _ in ending]
    # In order of either time, those that came together lie side by side.
    for times in zip(*arrivals, strict=True):
        order = sorted(range(len(ending)), key=times.__getitem__)
        for rank, index in enumerate(order):
            near[index].update(order[max(0, rank - _MOST_LINES) : rank + _MOST_LINES + 1])
    for number, arrival, others in zip(ending, arrivals, near, strict=True):
        yield number, [ending[other] for other in sorted(others) if _coincide(arrival, arrivals[other])]


def _with_companions(number: int, peers: Sequence[int], tracks: Sequence[Track], chances: np.ndarray) -> np.ndarray:
    """What comes and goes with a line of speech, and stands over it, is its original or its translation."""
    if len(peers) > _MOST_LINES:
        return chances[number]
    speech = [
        other
        for other in peers
        if chances[other, 0] > max(0.5, chances[number, 0]) and _was_seen_to_come(tracks[other])
    ]
    own = tracks[number]
    in_step = [other for other in speech if _in_step(own, tracks[other]) and not _is_tag(own, tracks[other])]
    return chances[max(in_step, key=lambda other: chances[other, 0], default=number)]


def _is_tag(track: Track, speech: Track) -> bool:
    """A speaker's name is in the same script as the speech and far shorter, but set in another way."""
    box, spoken, script = track.main.look.box, speech.main.look.box, wording_of(track).script
    is_smaller = thickness(box) < 0.85 * thickness(spoken)
    is_set_apart = is_smaller or math.dist(track.main.ink.yuv, speech.main.ink.yuv) > 0.15
    return is_set_apart and box.width < spoken.width / 2 and bool(script) and script == wording_of(speech).script


def _was_seen_to_come(track: Track) -> bool:
    return track.sightings[0].came is not Edge.UNSEEN


def _in_step(first: Track, second: Track) -> bool:
    short, long = sorted((first.main.look.box, second.main.look.box), key=lambda box: box.width)
    came_with = _came_together(first, second) and abs(first.main.ink.yuv[0] - second.main.ink.yuv[0]) < 0.4
    on_their_own = all(Edge.IN_SHOT in (track.sightings[0].came, track.sightings[-1].went) for track in (first, second))
    reach = _COMPANION_REACH * max(thickness(short), thickness(long)) / thickness(long)
    is_bound = on_their_own or -(short & long).height < max(thickness(short), thickness(long)) / 2
    return came_with and is_bound and _behave_alike(first, second) and mostly_in(short, [padded(long, 0, reach)])


def _stand_together(first: Track, second: Track) -> bool:
    if not neighbours(first.main.look.box, second.main.look.box) or not _behave_alike(first, second):
        return False
    # Part of a row may be made out, or typed, later than the rest.
    side_by_side = (first.main.look.box & second.main.look.box).width < thickness(first.main.look.box)
    one_row = _are_level(first, second) and not abs(first.span.end - second.span.end) > TOGETHER_SECONDS / 3
    return (one_row and side_by_side) or _came_together(first, second)


def _came_together(first: Track, second: Track) -> bool:
    return _coincide(_arrival(first), _arrival(second))


def _arrival(track: Track) -> tuple[float, float]:
    """When it was made out, and when it was opaque: in a fade, one line may be made out sooner than another."""
    return track.span.start, track.sightings[0].look.opaque.start


def _coincide(first: tuple[float, float], second: tuple[float, float]) -> bool:
    return min(abs(first[0] - second[0]), abs(first[1] - second[1])) < TOGETHER_SECONDS


def _behave_alike(first: Track, second: Track) -> bool:
    brief, long = sorted(min(_LONG_SECONDS, track.span.end - track.span.start) for track in (first, second))
    faint, clear = sorted(track.main.ink.contrast for track in (first, second))
    rests, other_rests = (track.main.frames >= STANDING_FRAMES for track in (first, second))
    lasts = first.span.overlap(second.span) > 0 and brief >= _LEAST_SHARED * long
    return lasts and rests == other_rests and faint > _LEAST_SHARED * clear


def _are_level(first: Track, second: Track) -> bool:
    return level_with(first.main.look.box, second.main.look.box)
