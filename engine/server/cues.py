"""A job's cues: as they were read, and as a user has edited them."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace

from pydantic import BaseModel

from unburn.cues.cue import Cue, Line
from unburn.cues.escapes import plain
from unburn.kernels.picture import Box

from .schema import Doubt, Media, TimedText

_MOST_SHIFT_SECONDS = 0.25
"""By which a cue's times may differ between two containers."""


class Cues(BaseModel):
    found: list[Cue] = []
    edited: list[TimedText] | None = None
    doubts: list[Doubt] = []

    def texts(self) -> list[TimedText]:
        return _texts(self.found) if self.edited is None else self.edited

    def with_edits_of(self, earlier: Cues) -> Cues:
        """What is newly found is added. What is no longer found goes, unless it was edited."""
        if earlier.edited is None:
            return self
        gone = {(cue.start, cue.end, cue.text) for cue in _lacking(earlier.found, self.found)}
        kept = [edit for edit in earlier.edited if (edit.start, edit.end, edit.text) not in gone]
        edited = kept + _texts(_lacking(self.found, earlier.found))
        return self.model_copy(update={"edited": sorted(edited, key=lambda cue: cue.start)})

    def placed(self, media: Media) -> list[Cue]:
        """An edited cue takes the place and colour of the one that was found at its time, or last before it."""
        if self.edited is None:
            return self.found
        models = self.found or [_at_the_bottom(media.width, media.height)]
        starts = [cue.start for cue in models]
        return [
            _like(models[max(0, bisect_right(starts, (edit.start + edit.end) / 2) - 1)], edit) for edit in self.edited
        ]


def _texts(cues: list[Cue]) -> list[TimedText]:
    return [TimedText.model_construct(start=cue.start, end=cue.end, text=cue.text) for cue in cues]


def _lacking(cues: list[Cue], others: list[Cue]) -> list[Cue]:
    """Those that are not among the `others`."""
    starts = defaultdict(list)
    for other in others:
        starts[other.text, other.lines[0].box].append(other.start)
    return [
        cue
        for cue in cues
        if all(abs(cue.start - start) > _MOST_SHIFT_SECONDS for start in starts[cue.text, cue.lines[0].box])
    ]


def _like(model: Cue, edit: TimedText) -> Cue:
    lines = model.lines
    if edit.text != model.text:
        last, texts = lines[-1], plain(edit.text).splitlines()
        box, step = last.box, last.box.height
        top = max(0, box.bottom - step * len(texts))
        lines = tuple(
            Line(text, box._replace(top=top + row * step, bottom=top + (row + 1) * step), 1.0, last.colour, last.italic)
            for row, text in enumerate(texts)
        )
    return replace(model, start=edit.start, end=edit.end, lines=lines)


def _at_the_bottom(width: int, height: int) -> Cue:
    box = Box(0, round(height * 0.89), width, round(height * 0.94))
    return Cue(0.0, 0.0, (Line(" ", box, 0.0, (255, 255, 255)),), (width, height))
