"""Font files, rewritten so that libass draws each of them at a known size and baseline."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from fontTools.pens.boundsPen import BoundsPen
from fontTools.ttLib import TTFont

FAMILY = "Face"
"""Every rewritten font has this name and a folder of its own, so libass can pick no other."""
ASCENT, DESCENT = 1.0, 0.25
"""In ems. An ASS font size is their sum."""
EMOJI_SIDE = 64
NON_JOINER = "\u200c"
_CAP_HEIGHT = 0.71
_SMALL_CAPITALS = 0.93
"""A face whose small letters are as tall as this, beside its capitals, draws capitals for both."""
_REGULAR = 1 << 6


def rewrite_face(source: Path, target: Path, wanted: set[str]) -> dict[str, float]:
    """Write the first face of `source`. Gives the advance, in ems, of each wanted character that it can draw."""
    with TTFont(source, fontNumber=0, lazy=True) as font:
        glyphs = {chr(code): name for code, name in (font.getBestCmap() or {}).items() if chr(code) in wanted}
        if "glyf" in font:  # Some fonts map the characters they lack to empty glyphs.
            starts = font["loca"]
            drawn = {name for index, name in enumerate(font.getGlyphOrder()) if starts[index] < starts[index + 1]}
            glyphs = {letter: name for letter, name in glyphs.items() if name in drawn or letter == " "}
        em = _apparent_em(font, glyphs)
        if {"e", "E"} <= glyphs.keys() and _top(font, glyphs["e"]) > _SMALL_CAPITALS * _top(font, glyphs["E"]):
            glyphs = {letter: name for letter, name in glyphs.items() if not letter.islower()}
        advances = {letter: round(font["hmtx"][name][0] / em, 3) for letter, name in glyphs.items()}
    if "ب" in advances:
        advances[NON_JOINER] = 0  # The shaper needs no glyph for it.
    # Opened afresh, since saving compiles every table that was read, and the outlines take long.
    with TTFont(source, fontNumber=0, lazy=True, recalcBBoxes=False) as font:
        font["name"].names = []
        for name_id in (1, 4, 6):
            font["name"].setName(FAMILY, name_id, 3, 1, 0x409)
        metrics = font["OS/2"]
        metrics.usWinAscent, metrics.usWinDescent = round(ASCENT * em), round(DESCENT * em)
        metrics.usWeightClass, metrics.fsSelection, font["head"].macStyle = 400, _REGULAR, 0
        target.parent.mkdir(parents=True)
        font.save(target)
    return advances


def colour_emoji(source: Path) -> list[np.ndarray]:
    """The pictures of a colour bitmap font as RGBA squares, for libass draws none. Other fonts give nothing."""
    with TTFont(source, fontNumber=0, lazy=True) as font:
        if "CBDT" not in font:
            return []
        strike = font["CBDT"].strikeData[-1]
        files = [strike[name].imageData for name in font.getBestCmap().values() if name in strike]
    pictures = (cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED) for file in files)
    return [
        cv2.resize(cv2.cvtColor(picture, cv2.COLOR_BGRA2RGBA), (EMOJI_SIDE, EMOJI_SIDE), interpolation=cv2.INTER_AREA)
        for picture in pictures
        if picture is not None and picture.shape[2:] == (4,)
    ]


def _apparent_em(font: TTFont, glyphs: dict[str, str]) -> float:
    """A font's own em cannot be seen in a picture, so a line's box follows the height of its capitals instead."""
    if "H" not in glyphs or "一" in glyphs:
        return font["head"].unitsPerEm
    return _top(font, glyphs["H"]) / _CAP_HEIGHT or font["head"].unitsPerEm


def _top(font: TTFont, glyph: str) -> float:
    outlines = font.getGlyphSet()
    pen = BoundsPen(outlines)
    outlines[glyph].draw(pen)
    return pen.bounds[3] if pen.bounds else 0
