"""Settling what a reader cannot tell by looking: the shapes that several letters or scripts share."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter

_TWINS = {
    "LATIN": "ABCEHIKMNOPTXYZaceopxy",
    "CYRILLIC": "АВСЕН КМ ОРТХУ асеорху",
    "GREEK": "ΑΒ ΕΗΙΚΜΝΟΡΤΧΥΖ   ο   ",
}
"""Look-alikes stand one below the other."""
_SHARED = set("".join(_TWINS.values()))
_INTO = {
    script: {
        ord(other): own
        for own, *others in zip(letters, *_TWINS.values(), strict=True)
        for other in others
        if " " not in (own, other)
    }
    for script, letters in _TWINS.items()
}
_SMALL_GREEK = re.compile("[α-ξπ-ω]")
_KANA = re.compile("[ぁ-ヺ]")
_LONE_KANA = re.compile("(?<=[一-鿿])[エロタニ](?![ぁ-ー])|(?<![ぁ-ー])[エロタニ](?=[一-鿿])")
_INTO_HAN = str.maketrans("エロタニ", "工口夕二")
_CAPITAL_I = re.compile(
    r"""(?<![\w'’]) (?<!\w[-/]) (?<!\d\ ) l (?= (['’](m|ll|ve|d))? (?![\w'’]|[-/]\w) )  # The pronoun, but no litre.
    | (^ | (?<=[-.?!—]\ ) | (?<=^[-"“])) l (?= (t|ts|f|n|s|sn|l|ls|ch|m|st)\b )          # A sentence's first word.
    | (?<![\w'’]) l (?!mao) (?= [bcdfgkmnrstvz][a-z]*[aeiou][a-z] )                      # Hardly any word starts so.
    | (?<![\w'’]) lI (?![A-Z])                                                           # One stroke, read as both.
    | (?<=[A-Z]) l (?=[A-Z]{2}) | (?<=[A-Z]{2}) l (?=[A-Z])                              # Among capitals.
    """,
    re.VERBOSE,
)
"""Many fonts draw I and l alike."""
_WORD = re.compile(r"[^\W\d_]+")


def one_script_per_word(text: str) -> str:
    """A word takes the script of its unmistakable letters; one that has none takes the line's."""
    line_script = _script_told_by(" ".join(word for word in _WORD.findall(text) if not _is_jumble(word)))

    def settle(match: re.Match[str]) -> str:
        word = match[0]
        if _is_jumble(word) and line_script in (None, "LATIN"):
            return word.upper().translate(_INTO["LATIN"])
        if script := _script_told_by(word):
            return word.translate(_INTO[script])
        in_line_script = word.translate(_INTO[line_script]) if line_script else word
        return in_line_script if len(_scripts(in_line_script)) == 1 else word

    return _CAPITAL_I.sub("I", _WORD.sub(settle, _without_stray_kana(text)))


def _without_stray_kana(text: str) -> str:
    """In a line with no other kana, these are the Chinese characters and the dashes that they look like."""
    settled = _LONE_KANA.sub(lambda match: match[0].translate(_INTO_HAN), text)
    if _KANA.search(settled):
        return text
    return re.sub("(?<=[一-鿿])ー|ー(?=[一-鿿])", "一", settled).replace("ー", "-")


def _is_jumble(word: str) -> bool:
    """Latin capitals may come back as a mix of their twins, and of the small Cyrillic letters that look like those."""
    mixed = len(_scripts(word)) > 1 or not (word.isupper() or word[1:].islower())
    mostly_capitals = 2 * sum(map(str.isupper, word)) > len(word)
    could_be_latin = word.upper().translate(_INTO["LATIN"]).isascii() and not _SMALL_GREEK.search(word)
    return mixed and mostly_capitals and could_be_latin and not word.isascii()


def _script_of(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def _scripts(word: str) -> set[str]:
    return set(map(_script_of, word))


def _script_told_by(text: str) -> str | None:
    votes = Counter(_script_of(letter) for letter in text if letter.isalpha() and letter not in _SHARED)
    first, second, _ = sorted(_TWINS, key=votes.__getitem__, reverse=True)
    return first if votes[first] > votes[second] else None
