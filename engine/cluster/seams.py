"""One account of a video from the accounts of its parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from unburn.cues.cue import Cue
from unburn.jobs.rendering import Rendered
from unburn.media.cuts import Part
from unburn.media.spans import Damage, Span


def joined(parts: Sequence[Part], passages: Sequence[Rendered]) -> Rendered:
    damage = Damage()
    for span in sorted(span for passage in passages for span in passage.damage):
        damage.add(*span)
    cues: list[Cue] = []
    for part, passage in zip(parts, passages, strict=True):
        cues = _stitched(cues, passage.cues, part.start)
    return replace(
        passages[0],
        frames=sum(passage.frames for passage in passages),
        last_time=passages[-1].last_time,
        cues=cues,
        notes=list(dict.fromkeys(note for passage in passages for note in passage.notes)),
        stream_notes=[note for note in passages[0].stream_notes if all(note in p.stream_notes for p in passages)],
        damage=damage.within(Span()),
    )


def _stitched(before: Sequence[Cue], after: Sequence[Cue], seam: float) -> list[Cue]:
    """Both lists reach across the seam, but each is trusted only on its own side, where it says what was erased."""
    crossing = [cue for cue in after if cue.start < seam < cue.end]
    cues = []
    for cue in before:
        if cue.end <= seam:
            cues.append(cue)
        elif cue.start < seam:
            twin = max(crossing, key=lambda other: _shared_area(cue, other), default=None)
            if twin and _shared_area(cue, twin):
                crossing.remove(twin)
                # Text is read from a cue's first frames, and the later part may have seen more of those.
                cues.append(replace(twin if twin.start == cue.start else cue, end=twin.end))
            else:
                cues.append(replace(cue, end=seam))
    return [*cues, *(replace(cue, start=seam) for cue in crossing), *(cue for cue in after if cue.start >= seam)]


def _shared_area(first: Cue, second: Cue) -> int:
    return sum((one.box & other.box).area for one in first.lines for other in second.lines)
