"""One text out of several readings of a line, each of which may have lost, gained or mistaken a few characters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein

from .interface import Reading

_MOST_VOTERS = 24
_MOST_ROUNDS = 4
_SHARPNESS = 8
"""The power of its confidence that a reading weighs."""
_SILENCE = 0.6
"""What it counts against a character that a reading has none there: a reader that is unsure tends to leave one out."""


def weight(reading: Reading) -> float:
    return reading.confidence**_SHARPNESS


def weighted(reading: Reading, factor: float, text: str) -> Reading:
    """A vote for `text`, with `factor` times the weight of `reading`."""
    return Reading(text, reading.confidence * factor ** (1 / _SHARPNESS))


def consensus(readings: Sequence[Reading], *, in_parts: bool = False) -> Reading:
    """The most typical reading as the others correct it, character by character. Empty if there are none.

    `in_parts` says that the line may have been cut off or hidden in some, so that a missing end tells little."""
    if not readings:
        return Reading("", 0.0)
    voters = _voters(readings)
    text, confidence, *_ = most_typical(readings, in_parts=in_parts)
    for _ in range(_MOST_ROUNDS):
        before, text = text, _corrected(text, voters, silence_at_ends=0.25 if in_parts else 1)
        if text == before:
            break
    return Reading(text, confidence)


def most_typical(readings: Sequence[Reading], *, in_parts: bool = False) -> Reading:
    """The surest reading of the text that the others bear out best."""
    voters = _voters(readings)
    text = max(voters, key=lambda text: _support(text, voters, excess_cost=0.1 if in_parts else 0.35))
    return max((reading for reading in readings if reading.text == text), key=lambda reading: reading.confidence)


def _voters(readings: Sequence[Reading]) -> dict[str, float]:
    """The weightiest texts, and their weights."""
    weights: defaultdict[str, float] = defaultdict(float)
    for reading in readings:
        weights[reading.text] += weight(reading)
    return {text: weights[text] for text in nlargest(_MOST_VOTERS, weights, key=weights.__getitem__)}


def _support(text: str, voters: dict[str, float], excess_cost: float) -> float:
    """The characters that the voters share with `text`, less those that they do not."""
    shared = np.array([LCSseq.similarity(text, other) for other in voters])
    common = np.minimum(len(text), [len(other) for other in voters])
    return float((shared - 0.35 * common - excess_cost * (len(text) - common)) @ list(voters.values()))


def _corrected(text: str, voters: dict[str, float], silence_at_ends: float) -> str:
    places: list[defaultdict[str, float]] = [defaultdict(float) for _ in range(2 * len(text) + 1)]
    for other, weight in voters.items():
        if 2 * LCSseq.similarity(text, other) >= max(2, min(len(text), len(other))):
            ballot = _aligned(text, other)
            first, *_, last = 2 * [index for index, choice in enumerate(ballot) if choice]
            for index, choice in enumerate(ballot):
                silence = _SILENCE if first < index < last else silence_at_ends
                places[index][choice] += weight * (1 if choice else silence)
    winners = (max(votes, key=votes.__getitem__, default="") for votes in places)
    return " ".join("".join(winners).split()) or text


def _aligned(text: str, other: str) -> list[str]:
    """What `other` has before each character of `text`, and in its place, and after the last: one character or none."""
    ballot = [""] * (2 * len(text) + 1)
    ballot[1::2] = text
    for edit in Levenshtein.editops(text, other):
        kind, ours, theirs = edit.tag, edit.src_pos, edit.dest_pos
        if kind != "insert":
            ballot[2 * ours + 1] = other[theirs] if kind == "replace" else ""
        elif not ours or not ballot[2 * ours]:
            ballot[2 * ours] = other[theirs]
    return ballot
