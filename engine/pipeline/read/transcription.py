"""The text of a video's lines, from their readings and from what all of them tell of its languages."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from unburn.cues.languages import SCRIPTS, identified
from unburn.cues.scripts import main_script

from .beam import Candidate, candidates
from .interface import LEGIBLE, Reading
from .orthography import orthography_of
from .slant import ITALIC
from .twins import settled, undisputed
from .voting import consensus, weight, weighted

_FALLBACK = "en"
_MAIN_LANGUAGES = 2
"""A line may be misread into another script, so it is tried in these as well as in its own."""
_UNREAD_CONFIDENCE = 1e-4
"""Not zero, which is for a line that has yet to be read."""
_COST_OF_LANGUAGE = 8.0
"""Less than it takes to start a file: one foreign line is best read in its own language."""
_LEAST_SHARE = 0.01
_MOST_READINGS = 6
_CALIBRATION = (0.51, -0.41, -0.22, -0.54)
"""A logistic regression on `_features`, fitted to 447 real and drawn lines."""


Readings = tuple[Reading, ...]


class Transcript(NamedTuple):
    text: str
    """Empty if the line cannot be read."""
    confidence: float
    """The chance that every character is right."""
    italic: bool = False


class Transcription:
    def __init__(self, lines: Iterable[Sequence[Reading]], languages: tuple[str, ...] = ()) -> None:
        """`lines` has the readings of each line. Any `languages` that are given are believed."""
        self._lines = [surest for readings in lines if (surest := _surest(readings))]
        self._language_of, self._shares = _languages(tuple(readings[0].text for readings in self._lines), languages)
        self._main = languages or tuple(self._shares)[:_MAIN_LANGUAGES] or (_FALLBACK,)
        self._ballots: dict[Readings, Readings] = {}

    def of(self, readings: Sequence[Reading]) -> Transcript:
        if not (surest := _surest(readings)):
            return Transcript("", _UNREAD_CONFIDENCE if readings else 0.0)
        voters = self._voters(surest)
        text, support = _elected(settled(voters, self._familiar) if len(voters) > 1 else voters)
        odds = math.exp(_features(text, support, surest[0].confidence) @ _CALIBRATION)
        return Transcript(text, odds / (1 + odds), surest[0].lean > ITALIC)

    @cached_property
    def _familiar(self) -> frozenset[str]:
        return frozenset().union(*(undisputed(self._voters(readings)) for readings in self._lines))

    def _voters(self, readings: Readings) -> Readings:
        if readings not in self._ballots:
            self._ballots[readings] = _voters(readings, self._language(readings[0]))
        return self._ballots[readings]

    def _language(self, reading: Reading) -> str:
        """Empty for a script that has no model, but that another reader knows."""
        if main_script(reading.text) not in ("", *SCRIPTS.values()):
            return ""
        # Among languages of one script, the line's own has been chosen already.
        codes = (*self._main[::-1], self._language_of.get(reading.text))
        return max(
            {SCRIPTS[code]: code for code in codes if code}.values(),
            key=lambda code: _candidates(reading, code)[0].score + math.log(self._shares.get(code, 0) + _LEAST_SHARE),
        )


def transcribed(reading: Reading) -> str:
    """The text of a line with no others to go by."""
    return Transcription([[reading]]).of([reading]).text


def _surest(readings: Sequence[Reading]) -> Readings:
    """None, unless one is legible."""
    surest = nlargest(_MOST_READINGS, readings, key=lambda reading: reading.confidence)
    return tuple(surest) if surest and surest[0].confidence >= LEGIBLE else ()


@lru_cache(16)
def _languages(texts: tuple[str, ...], among: tuple[str, ...]) -> tuple[dict[str, str], dict[str, float]]:
    """Each text's language, and each language's share of the characters, the largest first."""
    found, _ = identified(texts, [0] * len(texts), among, _COST_OF_LANGUAGE)
    counts: Counter[str] = Counter()
    for number, language in found.items():
        counts[language] += len(texts[number]) * (language in among or not among)
    shares = {language: count / counts.total() for language, count in counts.most_common() if count}
    return {texts[number]: language for number, language in found.items()}, shares


@lru_cache(1024)
def _candidates(reading: Reading, language: str) -> list[Candidate]:
    if not (reading.lattice and language):
        return [Candidate(reading.text, 0)]
    return candidates(reading.lattice, orthography_of(language))


@lru_cache(256)
def _voters(readings: Readings, language: str) -> Readings:
    """Each reading's vote is split among its candidates."""
    voters: list[Reading] = []
    for reading in readings:
        texts, scores = zip(*_candidates(reading, language), strict=True)
        chances = np.exp(np.array(scores) - np.logaddexp.reduce(scores))
        voters += (weighted(reading, chance, text) for text, chance in zip(texts, chances.tolist(), strict=True))
    return tuple(voters)


@lru_cache(256)
def _elected(voters: Readings) -> tuple[str, float]:
    """And its share of the votes."""
    text = consensus(voters).text
    return text, sum(weight(voter) for voter in voters if voter.text == text) / sum(map(weight, voters))


def _features(text: str, support: float, sureness: float) -> np.ndarray:
    """`support` is the text's share of the votes, and `sureness` the reader's, on average over the characters."""
    return np.array(
        (math.log((support + 0.01) / (1.002 - support)), math.log(1.002 - sureness), math.log1p(len(text)), 1)
    )
