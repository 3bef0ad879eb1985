"""Text fitted to a width and a height: wrapped, and then shrunk. It knows nothing of pictures or cues."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from unburn.kernels.picture import Box

from .fonts import Fonts
from .pen import Pen
from .shaping import Shaped, for_shaping, runs_from_right, shape
from .wrapping import wrapped

BOX_PADDING, HALO = 0.25, 0.09
UNDERLINE, STRIKE, RULE = -0.1, 0.31, 0.06
"""The height of their upper edges, and their thickness. All are in ems."""
_SHRINK = 0.93
_SMALLEST_FOR_A_WORD = 0.7
"""Text shrinks this far to keep a long word whole."""

Row = Sequence[tuple[str, Pen]]


class SetLine(NamedTuple):
    shaped: Shaped
    left: float
    baseline: int
    top: int
    bottom: int
    """Of the room that it takes."""


@dataclass(frozen=True)
class Block:
    """In pixels, from the point on its first baseline on which the lines are aligned."""

    lines: tuple[SetLine, ...]
    box: Box
    """Holds all that is drawn."""
    scale: float
    """How far it had to shrink."""
    aspect: float

    @property
    def across(self) -> float:
        """From a shaped line's lengths to pixels."""
        return self.scale / self.aspect


def typeset(rows: Sequence[Row], fonts: Fonts, anchor: float, width: float, height: float, aspect: float = 1) -> Block:
    """`anchor` is 0 for lines flush left, 0.5 for centred and 1 for flush right. `aspect` is a pixel's width over its
    height."""
    runs = [[(for_shaping(text), pen) for text, pen in row] for row in rows]
    texts = ["".join(text for text, _ in row) for row in runs]
    pens = [[pen for text, pen in row for _ in text] for row in runs]
    from_right = [runs_from_right(text, "\n".join(texts)) for text in texts]
    used = [pen for row in rows for _, pen in row]
    largest, edges = max(pen.em for pen in used), 2 * max(pen.em * _reach(pen) for pen in used)

    @cache
    def shaped(row: int, start: int, end: int) -> Shaped:
        return shape(texts[row][start:end], pens[row][start:end], from_right[row], fonts)

    def lines_of(row: int, limit: float) -> list[Shaped]:
        longest_word = width * aspect / _SMALLEST_FOR_A_WORD
        parts = wrapped(texts[row], lambda start, end: shaped(row, start, end).width, limit, longest_word)
        return [shaped(row, *part) for part in parts]

    scale = 1.0
    while True:
        lines = [line for row in range(len(rows)) for line in lines_of(row, width * aspect / scale - edges)]
        block = _stacked([line for line in lines if line.glyphs], anchor, scale, aspect)
        if largest * scale < 1 or (block.box.width <= width and block.box.height <= height):
            return block
        scale *= _SHRINK


def _reach(pen: Pen) -> float:
    """How far beyond a line's ends it may draw, in ems."""
    return max(pen.outline + pen.shadow + HALO * bool(pen.halo), BOX_PADDING * bool(pen.box.opacity)) + 0.15


def _stacked(lines: Sequence[Shaped], anchor: float, scale: float, aspect: float) -> Block:
    block, boxes, set_lines = Block((), Box(0, 0, 0, 0), scale, aspect), [], []
    bottom = ink_bottom = None
    for line in lines:
        pens = {stretch.pen for stretch in line.stretches}
        ascent = round(scale * max(pen.em * pen.ascent for pen in pens))
        descent = round(scale * max(pen.em * pen.descent for pen in pens))
        lefts, tops, rights, bottoms = zip(*_inks(line), strict=True)
        up, down = scale * max(tops), -scale * min(bottoms)
        # Swashes and stacked marks may need more room than the pen gives.
        baseline = 0 if bottom is None or ink_bottom is None else max(bottom + ascent, math.ceil(ink_bottom + up))
        top, bottom, ink_bottom = baseline - ascent if bottom is None else bottom, baseline + descent, baseline + down
        left = -anchor * line.width * block.across
        set_lines.append(SetLine(line, left, baseline, top, bottom))
        edge = scale * max(pen.em * (pen.outline + pen.shadow + HALO * bool(pen.halo)) for pen in pens)
        side = max(edge, *(scale * pen.em * BOX_PADDING for pen in pens if pen.box.opacity), 0) / aspect + 1
        boxes.append(
            Box(
                math.floor(left + min(lefts) * block.across - side),
                min(top, math.floor(baseline - up - edge)),
                math.ceil(left + max(rights) * block.across + side),
                max(bottom, math.ceil(ink_bottom + edge)),
            )
        )
    return replace(block, lines=tuple(set_lines), box=reduce(or_, boxes)) if boxes else block


def _inks(line: Shaped) -> Iterator[tuple[float, float, float, float]]:
    """Left, top, right and bottom of each glyph, upwards from the baseline; and of each underline."""
    for pen, start, end in line.stretches:
        yield start, 0, end, (UNDERLINE - RULE) * pen.em * pen.underline
    for glyph in line.glyphs:
        if (extents := glyph.face.font.get_glyph_extents(glyph.number)) and extents.width:
            (left, top, width, height), (across, slant, up) = extents, glyph.matrix
            yield (
                glyph.x + left * across + (top + height) * slant,
                glyph.y + top * up,
                glyph.x + (left + width) * across + top * slant,
                glyph.y + (top + height) * up,
            )
