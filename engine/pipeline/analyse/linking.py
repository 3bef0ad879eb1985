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
_AKIN, _UNMOVED = 0.3, 0.75
_FAIR, _SURE, _CERTAIN = 0.88, 0.93, 0.97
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
    # Once the unread frames between two runs have gone to one of them, those two can be compared.
    runs = (_rejoined(_with_transitions(_rejoined(_runs(chain)))) for chain in chains.values())
    tracks = [Track(tuple(run)) for own in runs for run in own]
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
    _, resemblance, grew, recoloured, _ = after.follows
    first, second = _best(before), _best(after)
    old, new = ("".join(reading.text.split()) for reading in (first, second))
    if old and (old == new or _differ_by_scenery(before, after, old, new)):
        return True
    continued = bool(old) and len(new) > len(old) and Levenshtein.distance(old, new[: len(old)]) <= len(old) // 6
    if grew or (continued and resemblance > _ALIKE):
        added = length(after.look.box) - length(before.look.box)
        one_word = " " not in second.text[len(first.text) + 1 :] and added < _LONGEST_WORD * thickness(after.look.box)
        finished = first.text.endswith(tuple(".?!。？！"))
        return typing or _is_brief([before]) or (one_word and not finished)
    if not (old and new) or min(before.frames, after.frames) < STANDING_FRAMES:
        return resemblance > _ALIKE
    # Where all else has stayed as it was, what ended the sighting was a character, and the readings need be less sure.
    if recoloured or min(first.confidence, second.confidence) < (_FAIR if resemblance > _UNMOVED else _CERTAIN):
        return Levenshtein.normalized_similarity(old, new) > (0.6 if resemblance > _ALIKE else 0.8)
    return False


def _differ_by_scenery(before: Sighting, after: Sighting, old: str, new: str) -> bool:
    """Whether the words have stayed in place, but for something passing at one end. What adds at the end is typing."""
    first, second, slack = before.look.box, after.look.box, 0.3 * thickness(before.look.box)
    short, long = sorted((old, new), key=len)
    at_start = long.endswith(short) and abs(first.right - second.right) < slack
    at_end = old.startswith(new) and abs(first.left - second.left) < slack
    return len(short) > len(long) / 2 and (at_start or at_end)


def _rejoined(runs: Iterable[list[Sighting]]) -> list[list[Sighting]]:
    """A line that animates, or is hard to make out, may look unlike itself for a frame; its words still tell."""
    joined: list[list[Sighting]] = []
    for run in runs:
        old, new = (
            max(map(_best, part), key=lambda reading: reading.confidence) for part in (*joined[-1:], run, run)[:2]
        )
        unsettled = bool(joined) and min(joined[-1][-1].frames, run[0].frames) < STANDING_FRAMES
        alike = Levenshtein.normalized_similarity(old.text, new.text)
        if (
            joined
            and old.text
            and (alike == 1 or (unsettled and alike > 0.8 and min(old.confidence, new.confidence) < 0.99))
        ):
            joined[-1] += run
        else:
            joined.append(run)
    return joined


def _best(seen: Sighting) -> Reading:
    best = max(seen.readings, key=lambda reading: reading.confidence, default=Reading("", 0.0))
    return best if best.confidence >= LEGIBLE else Reading("", 0.0)


def _is_brief(run: Sequence[Sighting]) -> bool:
    return run[-1].span.end - run[0].span.start < _BRIEF_SECONDS


def _with_transitions(runs: list[list[Sighting]]) -> list[list[Sighting]]:
    """The few frames in which a line blurs, zooms or dissolves go to the neighbour that they are more like."""

    def kinship(before: list[Sighting], after: list[Sighting]) -> float:
        """Beside a fade, anything may be the line's faint end; and a highlight changes all but its box."""
        fades = before[-1].look.span.end > before[-1].span.end or after[0].look.span.start < after[0].span.start
        old, new = before[-1].look.box, after[0].look.box
        in_place = (old & new).area > 0.8 * (old | new).area
        return max(after[0].follows.resemblance if after[0].follows else 0.0, _AKIN * (fades + in_place))

    joined: list[list[Sighting]] = []
    for run, after in zip(runs, [*runs[1:], None], strict=True):
        backward, forward = kinship(joined[-1], run) if joined else 0, kinship(run, after) if after else 0
        legible = any(_best(seen).confidence > _SURE for seen in run)
        if legible or not _is_brief(run) or max(backward, forward) < _AKIN:
            joined.append(run)
        elif after and forward > backward:
            after[:0] = run
        else:
            joined[-1] += run
    return joined
