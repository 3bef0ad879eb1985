"""The decision: which tracks stand together, what kind of text each block is, and whether it goes."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from weakref import WeakKeyDictionary

import numpy as np

from unburn.cues.cue import Line
from unburn.media.spans import Span

from ..analyse.evidence import Evidence, Track
from ..areas import Region
from ..blocks import blocks_among
from ..geometry import is_vertical, level_with, mostly_in, neighbours
from ..plan.overlays import KINDS, TOGETHER_SECONDS, Kind, Overlay, OverlayLine, Plan
from ..read.interface import LEGIBLE
from ..read.spelling import one_script_per_word
from ..read.voting import consensus
from .reasons import Facts, explain, facts_of
from .relations import all_relations
from .scraps import with_scraps
from .selector import Selector, load_selector
from .traits import Traits

_DOUBT = 0.15
"""A verdict is doubtful unless the chance that it is wrong is below this."""
_TO_STOP_ERASING = 0.1
_LONG_SECONDS, _LEAST_SHARED = 5, 0.25
_SHORTEST_LISTED_SECONDS = 0.4
"""Briefer things that are kept are mostly no text at all."""


@dataclass(frozen=True)
class Wishes:
    """What the user has said."""

    remove: tuple[Kind, ...] = ("subtitle",)
    regions: tuple[Region, ...] = ()
    """Look only here, and take any overlay text here for a subtitle."""
    keep: tuple[Region, ...] = ()


def decide(
    evidence: Evidence,
    wishes: Wishes,
    begun: Collection[int] = (),
    since: float = -math.inf,
    selector: Selector | None = None,
) -> Plan:
    """A stream passes the numbers of the sightings that it has `begun` to erase, which then take more to be kept, and
    asks only for the overlays that end after `since`."""
    tracks, traits = evidence.tracks, Traits.of(evidence)
    wanted = [number for number, track in enumerate(tracks) if track.span.end > since - TOGETHER_SECONDS]
    stretches = list(all_relations(traits)) if wanted else []
    chances, facts = (selector or load_selector()).chances(stretches, evidence.span), facts_of(stretches)
    overlays = []
    for block in _blocks(wanted, tracks, chances):
        members = [tracks[number] for number in block]
        weights = np.sqrt(traits.length[block] * np.minimum(traits.seconds[block], 1))
        under_way = any(seen.number in begun for track in members for seen in track.sightings)
        pooled = np.average(chances[block], 0, weights)
        overlays.append(_overlay(members, pooled, facts[block[weights.argmax()]], wishes, under_way))
    shortest = min(_SHORTEST_LISTED_SECONDS, evidence.span.end - evidence.span.start)
    overlays = [
        overlay
        for overlay in with_scraps(overlays)
        if overlay.verdict == "erase" or overlay.span.end - overlay.span.start >= shortest
    ]
    overlays.sort(key=lambda overlay: (overlay.span.start, overlay.box.top, overlay.box.left))
    return Plan(tuple(overlays), evidence.shots, evidence.span, wishes.keep)


def _blocks(numbers: Sequence[int], tracks: Sequence[Track], chances: np.ndarray) -> Iterator[list[int]]:
    def joins(one: int, other: int) -> bool:
        first, second = tracks[one], tracks[other]
        if not neighbours(first.main.look.box, second.main.look.box) or first.span.overlap(second.span) <= 0:
            return False
        seconds = sorted(min(_LONG_SECONDS, track.span.end - track.span.start) for track in (first, second))
        if seconds[0] < _LEAST_SHARED * seconds[1]:
            return False
        agree = abs(chances[one, 0] - chances[other, 0]) < 1 - _DOUBT
        # Part of a row may be made out, or typed, later than the rest.
        return agree and (_are_level(first, second) or abs(first.span.start - second.span.start) < TOGETHER_SECONDS)

    ending_together: list[int] = []
    for number in sorted(numbers, key=lambda number: tracks[number].span.end):
        if ending_together and tracks[number].span.end > tracks[ending_together[0]].span.end + TOGETHER_SECONDS:
            yield from blocks_among(ending_together, joins)
            ending_together = []
        ending_together.append(number)
    yield from blocks_among(ending_together, joins)


def _overlay(tracks: list[Track], chances: np.ndarray, facts: Facts, wishes: Wishes, under_way: bool) -> Overlay:
    span = Span(min(track.span.start for track in tracks), max(track.span.end for track in tracks))
    picture, box = tracks[0].main.picture, reduce(or_, (track.main.look.box for track in tracks))
    lines = tuple(map(_line, _in_reading_order(tracks)))

    def is_in(regions: Iterable[Region]) -> bool:
        return mostly_in(box, (region.box(picture) for region in regions if region.span.overlap(span) > 0))

    if is_in(wishes.regions) and not (facts.moves and KINDS[chances.argmax()] == "sign"):
        chances, facts = np.eye(len(KINDS))[KINDS.index("subtitle")], facts._replace(in_region=True)
    removed = np.array([kind in wishes.remove for kind in KINDS])
    chance = float(chances[removed].sum())
    goes = chance > (_TO_STOP_ERASING if under_way else 0.5)
    kind = KINDS[np.where(removed == goes, chances, -1).argmax()]
    if goes and is_in(
        region for region in wishes.keep if region.span.start <= span.start and span.end <= region.span.end
    ):
        return Overlay(span, lines, picture[2:], kind, "keep", "it is in an area to keep")
    doubtful = _DOUBT < chance < 1 - _DOUBT
    return Overlay(span, lines, picture[2:], kind, "erase" if goes else "keep", explain(kind, facts), doubtful)


def _in_reading_order(tracks: list[Track]) -> list[Track]:
    if all(is_vertical(track.main.look.box) for track in tracks):
        return sorted(tracks, key=lambda track: -track.main.look.box.left)
    rows = blocks_among(sorted(tracks, key=lambda track: track.main.look.box.centre_y), _are_level)
    return [track for row in rows for track in sorted(row, key=lambda track: track.main.look.box.left)]


def _are_level(first: Track, second: Track) -> bool:
    return level_with(first.main.look.box, second.main.look.box)


_LINES: WeakKeyDictionary[Track, OverlayLine] = WeakKeyDictionary()


def _line(track: Track) -> OverlayLine:
    if track not in _LINES:
        main = track.main
        readings = [reading for seen in track.complete for reading in seen.readings]
        text, confidence = consensus(
            readings or [reading for seen in track.sightings for reading in seen.readings][-1:]
        )
        text = one_script_per_word(text) if confidence >= LEGIBLE else ""
        line = Line(text, main.look.box, confidence, main.ink.rgb(min(main.picture[2:]) > 576))
        _LINES[track] = OverlayLine(line, tuple(seen.look for seen in track.sightings), main.ink.is_light)
    return _LINES[track]
