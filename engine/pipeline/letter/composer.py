"""Each new cue's setting and place, for pictures of one size.

They follow from the plan and the cues alone, so every part of a video comes to the same ones.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from unburn.cues.styled import Format, Placement, StyledCue
from unburn.kernels.picture import Box
from unburn.media.codec import Colour
from unburn.media.spans import Span

from .fonts import Fonts
from .palette import Palette
from .pen import Pen
from .placing import Placed, berth_for, placed
from .replacement import Replacement
from .series import are_alike
from .style import Style, pen_for
from .survey import Survey
from .typesetting import typeset

_TALLEST = 0.26
"""Of the picture. A cue may be taller only by having more rows of its own, and then up to twice that."""
_CLEARANCE = 0.5, 0.05
"""Beside an obstacle and above it, in ems. A logo's drawing reaches beyond its words."""


class _Composed(NamedTuple):
    placed: Placed
    original: int | None


class Composer:
    def __init__(self, replacement: Replacement, fonts: Fonts, picture: Box, colour: Colour, aspect: float) -> None:
        self._replacement, self._fonts, self._aspect = replacement, fonts, aspect
        self.picture, self.palette = picture, Palette(colour, picture)
        self._earlier = list(replacement.showing_at_starts())
        self._in_step = Counter((cue.start, cue.end) for cue in replacement.cues)
        self._composed: dict[int, _Composed] = {}
        self._settled: list[Style] = []

    def compose(self, number: int, survey: Survey, is_provisional: bool) -> Placed:
        """Call in the cues' order. A stream's survey `is_provisional`, so a style stays as it was first used."""
        needed, waiting = set(), [number]
        while waiting:  # Its place depends on those of the cues that it meets, which may have begun in another part.
            if (each := waiting.pop()) not in needed and each not in self._composed:
                needed.add(each)
                waiting += self._earlier[each]
        for each in sorted(needed):
            others = [self._composed[other] for other in self._earlier[each]]
            self._composed[each] = self._set(each, others, survey, is_provisional)
        self._composed = {each: self._composed[each] for each in (*self._earlier[number], number)}
        return self._composed[number].placed

    def _set(self, number: int, others: Sequence[_Composed], survey: Survey, is_provisional: bool) -> _Composed:
        cue, picture = self._replacement.cues[number], self.picture
        cue = self._replacement.style.applied(replace(cue, placement=self._placement(cue, survey)))
        span = Span(cue.start, cue.end)
        style, spot, original = survey.model_for(span, cue.placement.down, [other.original for other in others])
        if is_provisional:
            style = self._as_first_used(style)
        if self._replacement.font:
            style = replace(style, bold=False)

        @cache
        def pen(form: Format) -> Pen:
            return pen_for(style, form, self._fonts, self.palette, picture.height)

        rows = [[(text, pen(form)) for text, form in row] for row in cue.rows]
        largest = max((each for row in rows for _, each in row), key=lambda each: each.em)
        natural = (max(2, len(rows)) + 0.5) * largest.em * (largest.ascent + largest.descent)
        is_sized = any(form.size or form.line_height for row in cue.rows for _, form in row)
        height = min(max(_TALLEST * picture.height, natural), picture.height * (1 if is_sized else 2 * _TALLEST))
        berth = berth_for(spot, cue.placement, picture)
        set_in = partial(typeset, rows, self._fonts, berth.spot.across, height=height, aspect=self._aspect)
        obstacles = [box.grown(*(share * largest.em for share in _CLEARANCE)) for box in survey.obstacles(span)]
        return _Composed(placed(set_in, berth, picture, [other.placed.box for other in others], obstacles), original)

    def _placement(self, cue: StyledCue, survey: Survey) -> Placement:
        """Our own ASS tells where the old text stood. That counts only if it was moved, or holds two blocks apart."""
        own, (width, height) = cue.placement, self.picture[2:]
        if not own.recorded or own.x is None or own.y is None or self._in_step[cue.start, cue.end] > 1:
            return own
        if not survey.has_text_at(own.x * width, own.y * height):
            return own
        return Placement(down=0.0 if own.y < 0.3 else None, left=own.left, right=own.right, margin=own.margin)

    def _as_first_used(self, style: Style) -> Style:
        if not (earlier := next((other for other in self._settled if are_alike(style, other)), None)):
            self._settled.append(style)
        return earlier or style
