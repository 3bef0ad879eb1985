"""Breaking a row of text into lines of even length."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from itertools import pairwise

_NEVER_FIRST = "、。，．！？：；…‥ー々ゝゞ・〜～ぁぃぅぇぉっゃゅょァィゥェォッャュョ!?,.:;%»”’"
_NEVER_LAST = "«“‘-–—¿¡"
_THAI_AND_LAO_LEADS, _THAI_AND_LAO_TAILS = "เแโใไເແໂໃໄ", "ะาำๆະາຳໆ"
_VIRAMA = 9
"""A combining class: the consonant after it is part of the same shape."""
Extent = tuple[int, int]
"""Where a part of a row starts and ends."""


def wrapped(row: str, width_of: Callable[[int, int], float], limit: float, longest_word: float) -> list[Extent]:
    """The fewest lines no wider than `limit`. A word is broken only if it is wider than `longest_word`."""
    if width_of(0, len(row)) <= limit:
        return [(0, len(row))]
    pieces = []
    for word in _split(row, (0, len(row)), _between_words):
        pieces += _split(row, word, _between_letters) if width_of(*word) > longest_word else [word]
    widths = [(width_of(*_trimmed(row, *piece)), width_of(*piece)) for piece in pieces]
    starts, narrow, wide = _line_starts(widths, limit), 0.0, limit
    for _ in range(8):
        trial = _line_starts(widths, middle := (narrow + wide) / 2)
        if len(trial) <= len(starts):
            starts, wide = trial, middle
        else:
            narrow = middle
    return [_trimmed(row, pieces[start][0], pieces[end - 1][1]) for start, end in pairwise([*starts, len(pieces)])]


def _trimmed(row: str, start: int, end: int) -> Extent:
    return start, start + len(row[start:end].rstrip(" "))


def _line_starts(widths: list[tuple[float, float]], limit: float) -> list[int]:
    starts, used = [0], 0.0
    for index, (bare, spaced) in enumerate(widths):
        if index and used + bare > limit:
            starts.append(index)
            used = 0
        used += spaced
    return starts


def _split(row: str, part: Extent, may_break: Callable[[str, int], bool]) -> list[Extent]:
    start, end = part
    return list(pairwise([start, *(at for at in range(start + 1, end) if may_break(row, at)), end]))


def _between_letters(text: str, at: int) -> bool:
    before, after = text[at - 1], text[at]
    joined = unicodedata.combining(before) == _VIRAMA or before in "\u200d" + _THAI_AND_LAO_LEADS
    return not joined and after not in " \u200c\u200d" + _THAI_AND_LAO_TAILS and unicodedata.category(after)[0] != "M"


def _between_words(text: str, at: int) -> bool:
    before, after, last = text[at - 1], text[at], text[:at].rstrip(" ")[-1:] or " "
    if before == "-" and text[at - 2 : at - 1].isalpha() and after.isalpha():
        return True
    closes, opens = unicodedata.category(after) == "Pe", unicodedata.category(last) == "Ps"
    if closes or opens or after in _NEVER_FIRST or last in _NEVER_LAST or not _between_letters(text, at):
        return False
    return before in " \u200b" or _is_spaceless(before) or _is_spaceless(after)


def _is_spaceless(char: str) -> bool:
    """Chinese and Japanese break between any two characters; Korean is as wide, but has spaces."""
    return unicodedata.east_asian_width(char) in "WF" and not unicodedata.name(char, "").startswith("HANGUL")
