"""A job's cues: as they were read, and as a user has edited them."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from pydantic import BaseModel
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from unburn.cues.cue import Cue, Line
from unburn.cues.escapes import plain
from unburn.cues.styled import Format, Placement, Run, StyledCue, rows_of
from unburn.kernels.picture import Box

from .schema import Doubt, Media, TimedText

_ALIKE = 60
_MOST_SHIFT_SECONDS = 0.25
"""By which a cue's times may differ between two containers."""


class Cues(BaseModel):
    found: list[Cue] = []
    edited: list[TimedText] | None = None
    doubts: list[Doubt] = []
    styled: list[StyledCue] = []
    """Those of the last subtitle file that it gave a look or a place."""

    def texts(self) -> list[TimedText]:
        return _texts(self.found) if self.edited is None else self.edited

    def with_edits_of(self, earlier: Cues) -> Cues:
        """What is newly found is added. What is no longer found goes, unless it was edited."""
        if earlier.edited is None:
            return self
        gone = {(cue.start, cue.end, cue.text) for cue in _lacking(earlier.found, self.found)}
        kept = [edit for edit in earlier.edited if (edit.start, edit.end, edit.text) not in gone]
        edited = kept + _texts(_lacking(self.found, earlier.found))
        return self.model_copy(update={"edited": sorted(edited, key=lambda cue: cue.start), "styled": earlier.styled})

    def placed(self, media: Media) -> list[Cue]:
        """An edited cue takes the place and colour of the one that was found at its time, or last before it."""
        if self.edited is None:
            return self.found
        models = self.found or [_at_the_bottom(media.width, media.height)]
        starts = [cue.start for cue in models]
        return [
            _like(models[max(0, bisect_right(starts, (edit.start + edit.end) / 2) - 1)], edit) for edit in self.edited
        ]

    def lettered(self, cues: Sequence[StyledCue]) -> tuple[StyledCue, ...]:
        """`cues` with the styling that they had in their file, as long as they are recognisably the same."""
        by_time, by_text = defaultdict(list), defaultdict(list)
        for model in self.styled:
            by_time[_milliseconds(model)].append(model)
            by_text[model.text].append(model)

        def restyled(cue: StyledCue) -> StyledCue:
            moved = (model for model in by_text[cue.text] if model.start < cue.end and cue.start < model.end)
            mended = (model for model in by_time[_milliseconds(cue)] if fuzz.ratio(model.text, cue.text) > _ALIKE)
            return _styled_like(model, cue) if (model := next(chain(moved, mended), None)) else cue

        return tuple(map(restyled, cues))


def is_styled(cue: StyledCue) -> bool:
    return cue.placement != Placement() or any(run.format != Format() for row in cue.rows for run in row)


def _milliseconds(cue: StyledCue) -> tuple[int, int]:
    return round(1000 * cue.start), round(1000 * cue.end)


def _styled_like(model: StyledCue, cue: StyledCue) -> StyledCue:
    """Each character takes the format of the one whose place it has."""
    formats = [run.format for row in model.rows for run in (*row, Run("\n", row[-1].format)) for _ in run.text]
    runs = (
        Run(cue.text[index], formats[min(edit.src_start + index - edit.dest_start, max(0, edit.src_end - 1))])
        for edit in Levenshtein.opcodes(model.text, cue.text)
        for index in range(edit.dest_start, edit.dest_end)
    )
    return replace(cue, rows=rows_of(runs), placement=model.placement)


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
