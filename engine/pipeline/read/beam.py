"""Prefix beam search on a lattice, in one language."""

from __future__ import annotations

import math
from collections import defaultdict
from heapq import nlargest
from typing import NamedTuple

from .bidi import as_written
from .lattice import BLANK, Lattice
from .orthography import CONTEXT, Orthography

_WIDTH = 12
_LEAST_CHANCE = 0.03
"""Beside a step's best character. The language chooses only among what the pixels allow."""
_LEAST_WEIGHT = 3e-4
"""Beside the best prefix."""


class Candidate(NamedTuple):
    text: str
    score: float
    """The logarithm of its chance by the pixels, times its weight in the language."""


def candidates(lattice: Lattice, orthography: Orthography) -> list[Candidate]:
    """The best first."""
    way = -1 if orthography.right_to_left else 1
    # For each prefix, its weight with a blank in the last step, and with its last character there.
    beam: dict[str, list[float]] = {"": [1.0, 0.0]}
    scale = 0.0
    for step in list(lattice.steps(_LEAST_CHANCE))[::way]:
        grown = _extended(beam, orthography.with_twins(step), orthography, way)
        weights = {prefix: sum(ends) for prefix, ends in grown.items()}
        best = nlargest(_WIDTH, weights, key=weights.__getitem__)
        top = weights[best[0]]
        beam = {
            prefix: [end / top for end in grown[prefix]] for prefix in best if weights[prefix] > _LEAST_WEIGHT * top
        }
        scale += math.log(top)
    texts: defaultdict[str, float] = defaultdict(float)
    for prefix, ends in beam.items():
        texts[as_written(prefix.strip()[::way])] += sum(ends) * orthography.weight(prefix[-CONTEXT:], " ")
    return sorted((Candidate(text, scale + math.log(w)) for text, w in texts.items()), key=lambda one: -one.score)


def _extended(
    beam: dict[str, list[float]], step: dict[str, float], orthography: Orthography, way: int
) -> dict[str, list[float]]:
    grown: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for prefix, (after_blank, after_character) in beam.items():
        for character, chance in step.items():
            if character == BLANK or (character == " " and prefix[-1:] in ("", " ")):
                grown[prefix][0] += (after_blank + after_character) * chance
                continue
            repeats = prefix.endswith(character[::way])
            if repeats:
                grown[prefix][1] += after_character * chance
            if fresh := after_blank + after_character * (not repeats):
                grown[prefix + character[::way]][1] += fresh * chance * orthography.weight(prefix[-CONTEXT:], character)
    return grown
