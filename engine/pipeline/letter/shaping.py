"""A line of text as glyphs in their places, by HarfBuzz. Lengths are in square pixels."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import uharfbuzz as hb
from bidi import algorithm as bidi

from .fonts import Fonts, Typeface, needs_glyph, script_of
from .pen import Pen

_RIGHT_TO_LEFT_MARK, _LEFT_TO_RIGHT_MARK = "\u200f", "\u200e"
_SLANT = 0.2


class Glyph(NamedTuple):
    face: Typeface
    number: int
    pen: Pen
    x: float
    y: float
    """Upwards from the baseline."""

    @property
    def matrix(self) -> tuple[float, float, float]:
        """From the font's units: across for a unit across, across for a unit up, and up for a unit up."""
        up = self.pen.em * self.face.unit
        return up * self.pen.stretch, up * _SLANT * (self.pen.cut.italic > self.face.is_slanted), up


class Stretch(NamedTuple):
    pen: Pen
    left: float
    right: float


@dataclass(frozen=True)
class Shaped:
    glyphs: list[Glyph]
    stretches: list[Stretch]
    width: float


class _TextRun(NamedTuple):
    level: int
    face: Typeface | None
    pen: Pen
    start: int
    length: int


def for_shaping(text: str) -> str:
    """Composed, and with marks for embeddings, which would not survive a line break."""
    text = re.sub("[\u202b\u202e\u2067]", _RIGHT_TO_LEFT_MARK, unicodedata.normalize("NFC", text))
    return re.sub("[\u202c\u2068\u2069]", "", re.sub("[\u202a\u202d\u2066]", _LEFT_TO_RIGHT_MARK, text))


def runs_from_right(row: str, cue: str) -> bool:
    """A row that begins with a Latin name still follows its cue; one that is all Latin does not."""
    is_mixed = any(unicodedata.bidirectional(char) in ("R", "AL") for char in row)
    return bool(bidi.get_base_level(row) or (is_mixed and bidi.get_base_level(cue)))


def shape(text: str, pens: Sequence[Pen], from_right: bool, fonts: Fonts) -> Shaped:
    """There is a pen for each character."""
    glyphs, stretches, x, points = [], [], 0.0, list(map(ord, text))
    for level, face, pen, start, length in _left_to_right(_runs(text, pens, from_right, fonts)):
        if not face:
            continue
        buffer = hb.Buffer()
        buffer.add_codepoints(points, start, length)  # With its neighbours, so that Arabic joins across fonts.
        buffer.direction = "rtl" if level % 2 else "ltr"
        buffer.guess_segment_properties()
        hb.shape(face.font, buffer)
        left, up, across = x, pen.em * face.unit, pen.em * face.unit * pen.stretch
        for info, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            if info.codepoint:  # Glyph 0 is the empty box; only what is invisible anyway comes to it.
                glyphs.append(Glyph(face, info.codepoint, pen, x + place.x_offset * across, place.y_offset * up))
                x += place.x_advance and place.x_advance * across + pen.spacing * pen.em * pen.stretch
        stretches.append(Stretch(pen, left, x))
    return Shaped(glyphs, stretches, x)


def _runs(text: str, pens: Sequence[Pen], from_right: bool, fonts: Fonts) -> list[_TextRun]:
    """Stretches of one direction, font, pen and script. Punctuation and marks go with the letters before them."""
    script = next(filter(None, map(script_of, text)), None)
    keys: list[tuple[int, Typeface | None, Pen, str | None]] = []
    for char, pen, level in zip(text, pens, _levels(text, from_right), strict=True):
        script = script_of(char) or script
        face = keys[-1][1] if keys and keys[-1][2] is pen else None
        clings = face and (face.has(char) if unicodedata.combining(char) else not needs_glyph(char))
        keys.append((level, face if clings else fonts.face_for(char, script, pen.cut), pen, script))
    runs, start = [], 0
    for (level, face, pen, _), group in groupby(keys):
        runs.append(_TextRun(level, face, pen, start, len(list(group))))
        start += runs[-1].length
    return runs


def _levels(text: str, from_right: bool) -> list[int]:
    """Of the Unicode bidirectional algorithm: odd ones run from the right."""
    # The algorithm would drop joiners, which shaping needs.
    kinds = [unicodedata.bidirectional(char).replace("BN", "NSM") or "L" for char in text]
    if not from_right and not {"R", "AL", "AN"} & set(kinds):
        return [0] * len(text)
    chars = [{"level": int(from_right), "type": kind, "orig": kind} for kind in kinds]
    storage = {**bidi.get_empty_storage(), "base_level": int(from_right), "chars": chars}
    bidi.calc_level_runs(storage)
    bidi.resolve_weak_types(storage, False)
    bidi.resolve_neutral_types(storage, False)
    for pair in re.finditer(r"\([^()]*\)|\[[^][]*\]", text):  # The library predates the rule for paired brackets.
        chars[pair.end() - 1]["type"] = chars[pair.start()]["type"]
    bidi.resolve_implicit_levels(storage, False)
    return [char["level"] for char in storage["chars"]]


def _left_to_right(runs: list[_TextRun]) -> list[_TextRun]:
    for level in range(max((run.level for run in runs), default=0), 0, -1):
        groups = [(inside, list(group)) for inside, group in groupby(runs, lambda run: run.level >= level)]  # noqa: B023
        runs = [run for inside, group in groups for run in (group[::-1] if inside else group)]
    return runs
