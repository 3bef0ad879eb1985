"""From the order in which glyphs stand on the screen to the order in which they are read."""

from __future__ import annotations

import re
from itertools import pairwise
from unicodedata import bidirectional

from unburn.cues.scripts import script_of

_KINDS = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "CS": ",", "ES": ",", "ET": "%"}
_NUMBER = "9+(?:,9+)*"
_LEFT_TO_RIGHT = re.compile(f"(?:{_NUMBER})?L(?:[^R]*[L9])?|{_NUMBER}")
_OPENING, _CLOSING = "([{«", ")]}»"
_MIRRORED = str.maketrans(_OPENING + _CLOSING, _CLOSING + _OPENING)


def as_written(visual: str) -> str:
    """In logical order, and with the reader's one class for three dots spelled out, but in Chinese and Japanese."""
    text = logical_order(visual)
    return text if "CJK" in map(script_of, text) else text.replace("…", "...")


def logical_order(visual: str) -> str:
    """A line with any right-to-left letter is taken to run from the right; its numbers and Latin words do not."""
    kinds = "".join(_KINDS.get(bidirectional(char), " ") for char in visual)
    if "R" not in kinds:
        return visual
    runs = [match.span() for match in _LEFT_TO_RIGHT.finditer(kinds)]
    edges = [0, *(edge for run in runs for edge in run), len(visual)]
    parts = [visual[start:end] for start, end in pairwise(edges)]
    parts[::2] = [part[::-1] for part in parts[::2]]
    # Readers name a mirrored bracket by its shape or by its meaning; either way the first one opens.
    brackets = [char for part in parts[::-2] for char in part if char in _OPENING + _CLOSING]
    if brackets and brackets[0] in _CLOSING:
        parts[::2] = [part.translate(_MIRRORED) for part in parts[::2]]
    return "".join(reversed(parts))
