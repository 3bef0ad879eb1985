"""All that a line may say: for each step along it, the likeliest characters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from unburn.cues.scripts import TWINS

BLANK = ""
"""CTC's: no new character here."""
_SURE_BLANK = 0.998


@dataclass(frozen=True, eq=False)
class Lattice:
    characters: np.ndarray
    """(steps, ranks), from the left."""
    chances: np.ndarray

    @classmethod
    def of(cls, classes: np.ndarray, chances: np.ndarray, alphabet: Sequence[str]) -> Lattice:
        """A run of sure blanks says no more than its first, and a film's lattices are all kept."""
        is_gap = (classes[:, 0] == 0) & (chances[:, 0] > _SURE_BLANK)
        kept = ~is_gap | np.diff(is_gap, prepend=False)
        characters = [[alphabet[number - 1] if number else BLANK for number in step] for step in classes[kept].tolist()]
        return cls(np.array(characters), chances[kept].astype(np.float16))

    def best_path(self) -> tuple[list[tuple[str, float]], float]:
        """Its characters, each with the chance of its shape, whichever script that is in; and the doubt in its gaps."""
        characters, gaps = [], 0.0
        for best, run in groupby(self.steps(0), key=lambda step: next(iter(step), BLANK)):
            chances = [sum(step.get(alike, 0) for alike in (best, *TWINS.get(best, ""))) for step in run]
            if best == BLANK:
                gaps += len(chances) - sum(chances)
            else:
                characters.append((best, min(1.0, max(chances))))
        return characters, gaps

    def steps(self, least: float) -> Iterator[dict[str, float]]:
        """Each with the characters that have at least that share of its best one's chance."""
        for characters, chances in zip(self.characters.tolist(), self.chances.tolist(), strict=True):
            pairs = zip(characters, chances, strict=True)
            yield {character: chance for character, chance in pairs if chance > least * chances[0]}
