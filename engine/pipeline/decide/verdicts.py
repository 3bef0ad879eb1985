"""The decision: which tracks stand together, what kind of text each block is, and whether it goes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np

from unburn.cues.cue import Line
from unburn.media.spans import Span

from ..analyse.evidence import Evidence, Track
from ..analyse.ink import as_rgb
from ..areas import Region
from ..detect.interface import SURE
from ..geometry import mostly_in
from ..plan.overlays import KINDS, TOGETHER_SECONDS, Kind, Overlay, OverlayLine, Plan
from ..read.transcription import Transcription
from .doubts import DOUBT
from .grouping import grouped, in_reading_order
from .reasons import Facts, explain, facts_of
from .relations import all_relations
from .ruby import ruby_among
from .scraps import with_scraps
from .selector import Selector, load_selector
from .traits import Traits

_TO_STOP_ERASING = 0.1
_SHORTEST_LISTED_SECONDS = 0.4
"""Briefer things that are kept are mostly no text at all."""


@dataclass(frozen=True)
class Wishes:
    """What the user has said."""

    remove: tuple[Kind, ...] = ("subtitle",)
    regions: tuple[Region, ...] = ()
    """Look only here, and take any overlay text here for a subtitle."""
    keep: tuple[Region, ...] = ()
    languages: tuple[str, ...] = ()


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
    stretches = all_relations(traits) if wanted else []
    chances, facts = (selector or load_selector()).chances(stretches, evidence.span), facts_of(stretches)
    transcription = Transcription((track.readings for track in tracks if wanted), wishes.languages)
    owners, overlays = ruby_among(wanted, tracks), []
    ruby: defaultdict[Track, list[Track]] = defaultdict(list)
    for number, owner in owners.items():
        ruby[tracks[owner]].append(tracks[number])
    for block, own in grouped([number for number in wanted if number not in owners], tracks, chances):
        members = [tracks[number] for number in block]
        weights = np.sqrt(traits.length[block] * np.minimum(traits.seconds[block], 1))
        under_way = any(seen.number in begun for track in members for seen in track.sightings)
        under_way &= not traits.notice[block].any()  # Its erasing began before it could be read.
        pooled = np.average(own, 0, weights)
        lines = tuple(_line(track, ruby[track], transcription) for track in in_reading_order(members))
        overlays.append(_overlay(members, lines, pooled, facts[block[weights.argmax()]], wishes, under_way))
    shortest = min(_SHORTEST_LISTED_SECONDS, evidence.span.end - evidence.span.start)
    overlays = [
        overlay
        for overlay in with_scraps(overlays)
        if overlay.verdict == "erase" or overlay.span.end - overlay.span.start >= shortest
    ]
    overlays.sort(key=lambda overlay: (overlay.span.start, overlay.box.top, overlay.box.left))
    return Plan(tuple(overlays), evidence.shots, evidence.span).sparing(wishes.keep)


def _overlay(
    tracks: list[Track],
    lines: tuple[OverlayLine, ...],
    chances: np.ndarray,
    facts: Facts,
    wishes: Wishes,
    under_way: bool,
) -> Overlay:
    span = Span(min(track.span.start for track in tracks), max(track.span.end for track in tracks))
    picture, box = tracks[0].main.picture, reduce(or_, (track.main.look.box for track in tracks))

    regions = [region.box(picture) for region in wishes.regions if _mostly_during(span, region.span)]
    is_sure = any(seen.confidence > SURE for track in tracks for seen in track.sightings)
    is_text = is_sure or any(line.line.text for line in lines)
    if is_text and mostly_in(box, regions) and not (facts.moves and KINDS[chances.argmax()] == "sign"):
        chances, facts = np.eye(len(KINDS))[KINDS.index("subtitle")], facts._replace(in_region=True)
    removed = np.array([kind in wishes.remove for kind in KINDS])
    chance = float(chances[removed].sum())
    goes = chance > (_TO_STOP_ERASING if under_way else 0.5)
    kind = KINDS[np.where(removed == goes, chances, -1).argmax()]
    doubtful = DOUBT < chance < 1 - DOUBT
    return Overlay(span, lines, picture[2:], kind, "erase" if goes else "keep", explain(kind, facts), doubtful)


def _mostly_during(span: Span, period: Span) -> bool:
    return period.holds(span.start if span.end == math.inf else (span.start + span.end) / 2)


def _line(track: Track, ruby: list[Track], transcription: Transcription) -> OverlayLine:
    main, (text, confidence, italic) = track.main, transcription.of(track.readings)
    paint = next((seen.paint for seen in (main, *track.complete) if seen.paint), None)
    colour = as_rgb(paint.fill if paint else [255 * level for level in main.ink.yuv], min(main.picture[2:]) > 576)
    line = Line(text, main.look.box, confidence, colour, italic)
    looks = tuple(seen.look for part in (track, *ruby) for seen in part.sightings)
    return OverlayLine(line, looks, main.ink.is_light, paint)
