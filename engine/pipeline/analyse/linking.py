"""From sightings to tracks. Reading noise never splits a line, and a changed character always does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from ..geometry import length, thickness
from ..read.interface import LEGIBLE, Reading
from .evidence import Sighting, Track
from .follower import STANDING_FRAMES

_ALIKE = 0.55
"""Resemblance. Different sentences in one style stay well below it."""
_SURE = 0.93
_BRIEF_SECONDS = 0.3
_LONGEST_WORD = 7
"""In line thicknesses."""
_MOST_SIGHTINGS = 600
"""A ticker never ends."""


def link(sightings: Iterable[Sighting]) -> list[Track]:
    chains: dict[int, list[Sighting]] = {}
    for seen in sorted(sightings, key=lambda seen: (seen.span.start, seen.number)):
        joins = seen.follows and len(chains.get(seen.follows.number, ())) < _MOST_SIGHTINGS
        chains[seen.number] = chain = chains.pop(seen.follows.number, []) if seen.follows and joins else []
        chain.append(seen)
    tracks = [Track(tuple(run)) for chain in chains.values() for run in _with_transitions(list(_runs(chain)))]
    return sorted(tracks, key=lambda track: (track.span.start, track.sightings[0].number))


def _runs(chain: Sequence[Sighting]) -> Iterator[list[Sighting]]:
    growth = [bool(index and seen.follows and seen.follows.grew) for index, seen in enumerate(chain)]
    run = [chain[0]]
    for index, (before, after) in enumerate(pairwise(chain), 1):
        typing = growth[index - 1] or any(growth[index + 1 : index + 2])
        if not _is_same_line(before, after, typing):
            yield run
            run = []
        run.append(after)
    yield run


@lru_cache(1024)
def _is_same_line(before: Sighting, after: Sighting, typing: bool) -> bool:
    assert after.follows
    _, resemblance, grew, recoloured = after.follows
    first, second = _best(before), _best(after)
    old, new = ("".join(reading.text.split()) for reading in (first, second))
    if old and old == new:
        return True
    continued = bool(old) and len(new) > len(old) and Levenshtein.distance(old, new[: len(old)]) <= len(old) // 6
    if grew or (continued and resemblance > _ALIKE):
        added = length(after.look.box) - length(before.look.box)
        one_word = " " not in second.text[len(first.text) + 1 :] and added < _LONGEST_WORD * thickness(after.look.box)
        finished = first.text.endswith(tuple(".?!。？！"))
        return typing or _is_brief([before]) or (one_word and not finished)
    if not (old and new) or min(before.frames, after.frames) < STANDING_FRAMES:
        return resemblance > _ALIKE
    if recoloured or min(first.confidence, second.confidence) < _SURE:
        return Levenshtein.normalized_similarity(old, new) > (0.6 if resemblance > _ALIKE else 0.8)
    return False


def _best(seen: Sighting) -> Reading:
    best = max(seen.readings, key=lambda reading: reading.confidence, default=Reading("", 0.0))
    return best if best.confidence >= LEGIBLE else Reading("", 0.0)


def _is_brief(run: Sequence[Sighting]) -> bool:
    return run[-1].span.end - run[0].span.start < _BRIEF_SECONDS


def _with_transitions(runs: list[list[Sighting]]) -> list[list[Sighting]]:
    """The few frames in which a line blurs, zooms or dissolves go to the neighbour that they are more like."""

    def resemblance(run: list[Sighting]) -> float:
        return run[0].follows.resemblance if run[0].follows else 0.0

    joined: list[list[Sighting]] = []
    for index, run in enumerate(runs):
        after = runs[index + 1] if index + 1 < len(runs) else None
        legible = any(_best(seen).confidence > _SURE for seen in run)
        if legible or not _is_brief(run) or not (joined or after):
            joined.append(run)
        elif after and (not joined or resemblance(after) > resemblance(run)):
            after[:0] = run
        else:
            joined[-1] += run
    return joined
