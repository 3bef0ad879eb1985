"""How likely each character is in a language, after the ones before it."""

from __future__ import annotations

import unicodedata
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

FILE_NAME = "languages.npz"
ORDER = 4
CODE_BITS = 16
_UNSEEN = -13.0
_VALUE_STEP = 0.125


def spelled(text: str) -> str:
    """Its words in small letters, each followed by a space. Case, digits and stops tell little of a language."""
    letters = unicodedata.normalize("NFKC", text.replace("İ", "i").replace("’", "'").lower())
    words = "".join(char if unicodedata.category(char)[0] in "LM" or char == "'" else " " for char in letters).split()
    return "".join(word + " " for word in words)


def grams(text: str) -> list[np.ndarray]:
    """For each length up to `ORDER`, a number for the characters that end at each place. Spaces go before the text."""
    codes = np.frombuffer((" " * ORDER + text).encode("utf-32-le"), np.uint32).clip(max=2**CODE_BITS - 1)
    found: list[np.ndarray] = [codes[ORDER:].astype(np.uint64)]
    for back in range(1, ORDER):
        found.append(found[-1] | codes[ORDER - back : -back].astype(np.uint64) << CODE_BITS * back)
    return found


class CharacterModel(NamedTuple):
    """A back-off model. Its values are natural logarithms."""

    keys: np.ndarray
    """Sorted `grams` of all lengths."""
    chances: np.ndarray
    """Of a gram's last character after the others."""
    back_offs: np.ndarray
    """What it costs to go on from a gram with a character that has no entry after it."""

    def scores(self, found: list[np.ndarray]) -> np.ndarray:
        """The chance of each character, from its `grams`."""
        scores = np.full(len(found[0]), _UNSEEN, np.float32)
        for keys in found:
            scores = self._looked_up(keys, self.chances, scores + self._looked_up(keys >> CODE_BITS, self.back_offs, 0))
        return scores.clip(min=_UNSEEN)

    def score(self, text: str) -> float:
        """As `scores`, for the last character alone."""
        score, key = _UNSEEN, 0
        for back, character in enumerate(text[: -ORDER - 1 : -1]):
            key |= min(ord(character), 2**CODE_BITS - 1) << CODE_BITS * back
            score = self._value(key, self.chances, score + self._value(key >> CODE_BITS, self.back_offs, 0))
        return max(score, _UNSEEN)

    @property
    def entropy(self) -> float:
        """Of a character out of context."""
        chances = self.chances[1 : self.keys.searchsorted(np.uint64(2**CODE_BITS))]
        return float(-np.exp(chances) @ chances)

    def _value(self, key: int, values: np.ndarray, default: float) -> float:
        place = self.keys.searchsorted(np.uint64(key))
        return values.item(place) if place < len(self.keys) and self.keys.item(place) == key else default

    def _looked_up(self, keys: np.ndarray, values: np.ndarray, default: np.ndarray | float) -> np.ndarray:
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, values[places], default)


def save_models(path: Path, models: dict[str, CharacterModel]) -> None:
    """Keys go as differences, byte by byte, and values rounded, which compress well."""
    arrays = {}
    for code, model in models.items():
        steps = np.diff(model.keys, prepend=np.uint64(0)).astype("<u8")
        arrays[f"{code}.steps"] = steps.view(np.uint8).reshape(-1, 8).T.copy()
        arrays[f"{code}.values"] = np.rint(np.array(model[1:]) / _VALUE_STEP).clip(-128, 127).astype(np.int8)
    np.savez_compressed(path, **arrays)  # type: ignore[arg-type]


@cache
def load_model(language: str, path: Path = Path(__file__).parent.parent / "weights" / FILE_NAME) -> CharacterModel:
    with np.load(path) as file:
        keys = file[f"{language}.steps"].T.copy().view("<u8").cumsum()
        return CharacterModel(keys, *file[f"{language}.values"] * np.float32(_VALUE_STEP))
