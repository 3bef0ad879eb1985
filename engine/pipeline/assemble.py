"""Grouping the lines that showed together into cues."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from unburn.cues.cue import Cue, Line
from unburn.kernels.picture import Box

from .blocks import blocks_among
from .detect import level_with
from .ink import Ink
from .read.reader import Reading
from .read.spelling import one_script_per_word
from .select import stacked

LEGIBLE = 0.72
"""Below this confidence a reading is nonsense, as it is for a script that the reader does not know."""
_SLACK_SECONDS = 0.25


@dataclass(eq=False)
class Span:
    """One line, for as long as it showed."""

    start: float
    box: Box
    picture: Box
    ink: Ink
    continues: Span | None = None
    """The span that stood in its place until it began."""
    resembles: bool = False
    """Whether the pixels suggest that both are one subtitle."""
    end: float = math.inf
    readings: list[Reading] = field(default_factory=list)

    @property
    def reading(self) -> Reading:
        """The text that most confidence speaks for."""
        votes: Counter[str] = Counter()
        for text, confidence, *_ in self.readings:
            votes[text] += round(1000 * confidence**8)
        best = max(self.readings, key=lambda r: (votes[r.text], r.confidence), default=Reading("", 0.0))
        return best if best.confidence >= LEGIBLE else best._replace(text="")


class Assembler:
    def __init__(self) -> None:
        self._spans: list[Span] = []

    def open(self, span: Span) -> None:
        self._spans.append(span)

    def close(self, span: Span, end: float) -> None:
        span.end = end
        self.settle(span)

    def settle(self, span: Span) -> None:
        """Decide, from what has been read so far, whether `span` and the one before it are one subtitle."""
        before, span.continues = span.continues, None
        if before in self._spans and before is not None and _one_subtitle(before, span):
            self._spans.remove(before)
            span.start, span.readings = before.start, (before.readings + span.readings)[-8:]

    def finished(self, in_order: bool = True) -> list[Cue]:
        """The cues that nothing still showing can join, nor, if `in_order`, precede."""
        cues = []
        for block in self._blocks():
            if all(span.end < math.inf for span in block) and not any(span.continues in block for span in self._spans):
                self._spans = [span for span in self._spans if span not in block]
                cues.append(_cue(block))
            elif in_order:
                break
        return cues

    def showing(self) -> list[Cue]:
        """The unfinished cues whose lines have all been read."""
        return [_cue(block) for block in self._blocks() if all(span.readings for span in block)]

    def _blocks(self) -> Iterator[list[Span]]:
        return blocks_among(sorted(self._spans, key=lambda span: span.start), _together)


def _one_subtitle(before: Span, after: Span) -> bool:
    first, second = before.reading, after.reading
    if first.text == second.text:
        return bool(first.text) or after.resembles
    brief = min(before.end - before.start, after.end - after.start) < _SLACK_SECONDS
    if after.resembles and (brief or not (first.text and second.text)):
        return True
    # A highlight that moves from word to word changes the pixels, and with them a misreading here and there.
    same_place = abs(before.box.width - after.box.width) < before.box.height
    doubtful = min(first.confidence, second.confidence) < 0.985 and len(first.text) >= 12
    return (brief or (same_place and doubtful)) and SequenceMatcher(None, first.text, second.text).ratio() > 0.85


def _together(first: Span, second: Span) -> bool:
    shared = min(first.end, second.end) - max(first.start, second.start)
    beside = level_with(first.box, second.box) and (first.box & second.box).width <= 0
    if shared <= 0 or not (beside or stacked(first.box, second.box)):
        return False
    undecided = math.inf in (first.end, second.end)
    return abs(first.start - second.start) < _SLACK_SECONDS and (
        undecided or abs(first.end - second.end) < _SLACK_SECONDS
    )


def _cue(block: list[Span]) -> Cue:
    rows: list[list[Span]] = []
    for span in sorted(block, key=lambda span: span.box.centre_y):
        if rows and level_with(rows[-1][0].box, span.box):
            rows[-1].append(span)
        else:
            rows.append([span])
    picture = block[0].picture
    lines = tuple(
        Line(
            one_script_per_word(span.reading.text),
            span.box,
            span.reading.confidence,
            span.ink.rgb(min(picture[2:]) > 576),
        )
        for row in rows
        for span in sorted(row, key=lambda span: span.box.left)
    )
    return Cue(min(span.start for span in block), max(span.end for span in block), lines, picture[2:])
