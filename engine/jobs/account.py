"""What is learnt on a pass through a video."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from unburn.cues.cue import Cue
from unburn.errors import UsageError
from unburn.media.codec import EncoderSettings
from unburn.media.reader import TimedFrame
from unburn.media.spans import Places, Span


@dataclass
class Account:
    device: str
    frames: int = 0
    first_time: float = 0.0
    last_time: float = 0.0
    size: tuple[int, int] = (0, 0)
    """Width and height as stored: of the largest picture, or of the output."""
    cues: list[Cue] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stream_notes: list[str] = field(default_factory=list)
    """Each speaks of all the frames, so it holds for a file only if it holds for all of its parts."""
    damage: tuple[Span, ...] = ()
    decoder: str = ""
    encoder: str | None = None
    residue: tuple[Span, ...] = ()
    end_time: float = math.inf
    """When the last frame stops showing."""
    settings: EncoderSettings | None = None

    def count(self, frame: TimedFrame) -> None:
        self.first_time, self.last_time = self.first_time if self.frames else frame.time, frame.time
        self.frames, self.end_time = self.frames + 1, frame.end
        self.size = largest(self.size, frame.stored_size)

    def check_frames(self, path: Path) -> None:
        if not self.frames:
            raise UsageError(f"{path}: no frame lies between --start and --end")


def largest(*sizes: tuple[int, int]) -> tuple[int, int]:
    """Where a video's size changes, this one loses least."""
    return max(sizes, key=lambda size: size[0] * size[1])


def joined(parts: Sequence[Account]) -> Account:
    """One account of a video from those of its parts."""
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
