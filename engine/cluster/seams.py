"""One account of a video from the accounts of its parts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from unburn.jobs.account import Account, largest
from unburn.media.spans import Places, Span


def joined(parts: Sequence[Account]) -> Account:
    return replace(
        parts[0],
        frames=sum(part.frames for part in parts),
        last_time=parts[-1].last_time,
        end_time=parts[-1].end_time,
        size=largest(*(part.size for part in parts)),
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        stream_notes=[note for note in parts[0].stream_notes if all(note in part.stream_notes for part in parts)],
        damage=_merged(part.damage for part in parts),
        residue=_merged(part.residue for part in parts),
    )


def _merged(groups: Iterable[Sequence[Span]]) -> tuple[Span, ...]:
    places = Places()
    for span in sorted(span for group in groups for span in group):
        places.add(*span)
    return places.within(Span())
