"""The evidence of a whole video from that of its parts, each of which has looked a little way into the next."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from unburn.media.spans import Span

from ..geometry import same_place
from ..plan.mask import Mask
from .evidence import Evidence, Sighting
from .linking import link


def joined_evidence(parts: Iterable[Evidence]) -> Evidence:
    """Each part takes over in the middle of what it shares with the one before."""
    first, *others = parts
    sightings, shots, span = _sightings(first), list(first.shots), first.span
    for part in others:
        shared = Span(part.span.start, span.end)
        sightings = _handed_over(sightings, part, shared)
        shots = [time for time in shots if time < _middle(shared)] + [t for t in part.shots if t >= _middle(shared)]
        span = Span(span.start, part.span.end)
    return Evidence(tuple(link(sightings)), tuple(shots), span)


def _middle(span: Span) -> float:
    return (span.start + span.end) / 2


def _sightings(evidence: Evidence) -> list[Sighting]:
    every = (seen for track in evidence.tracks for seen in track.sightings)
    return sorted(every, key=lambda seen: (seen.span.start, -seen.look.box.area))


def _handed_over(earlier: Sequence[Sighting], part: Evidence, shared: Span) -> list[Sighting]:
    middle, unused = _middle(shared), max((seen.number for seen in earlier), default=0) + 1
    kept = {seen.number: seen for seen in earlier if seen.span.start < middle}
    unmatched = [seen for seen in kept.values() if seen.span.end > shared.start]
    numbers: dict[int, int] = {}
    for seen in _sightings(part):
        twins = (other for other in unmatched if _are_twins(other, seen, shared))
        twin = max(twins, key=lambda other: (other.span & seen.span).end, default=None)
        number = numbers[seen.number] = twin.number if twin else unused + seen.number
        if seen.span.end <= middle:
            continue
        if twin:
            unmatched.remove(twin)
            kept[number] = _continued(twin, seen, part.shots)
        else:
            follows = seen.follows and seen.follows._replace(number=numbers.get(seen.follows.number, -1))
            kept[number] = replace(seen, number=number, look=replace(seen.look, number=number), follows=follows)
    return list(kept.values())


def _are_twins(first: Sighting, second: Sighting, shared: Span) -> bool:
    together = first.span.overlap(second.span) > max(0, min(seen.span.overlap(shared) for seen in (first, second))) / 2
    return together and first.picture == second.picture and same_place(first.look.box, second.look.box)


def _continued(first: Sighting, second: Sighting, shots: Sequence[float]) -> Sighting:
    """`first` has seen the line come, and so knows better what is scenery. Of its end, `second` is believed."""
    look, later, added = first.look, second.look, Span(first.span.end, second.span.end)
    area, share = look.mask.area, (added.end - added.start) / (second.span.end - second.span.start)
    frames = max(1, first.frames + round(second.frames * share))
    return replace(
        first,
        span=Span(first.span.start, added.end),
        frames=frames,
        look=replace(
            look,
            span=Span(look.span.start, later.span.end),
            mask=Mask.of(look.mask.over(area) | later.mask.over(area), area)
            if share > 0 and look.mask.png and later.mask.png
            else look.mask,
            opaque=Span(look.opaque.start, later.opaque.end),
        ),
        ground=first.ground._replace(
            change=max(first.ground.change, second.ground.change),
            picture_change=max(first.ground.picture_change, second.ground.picture_change),
        ),
        steadiness=second.steadiness + (first.steadiness - second.steadiness) * min(1, first.frames / frames),
        went=second.went,
        cuts=first.cuts + sum(map(added.holds, shots)),
        readings=first.readings or second.readings,
    )
