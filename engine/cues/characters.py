"""How likely each character is in a language, after the ones before it."""

from __future__ import annotations

import unicodedata
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

FILE_NAME = "languages.npz"
ORDER = 3
CODE_BITS = 16
_UNSEEN = -11.0


def spelled(text: str) -> str:
    """Its words in small letters, each followed by a space. Case, digits and stops tell little of a language."""
    letters = unicodedata.normalize("NFKC", text.replace("İ", "i").replace("’", "'").lower())
    words = "".join(char if unicodedata.category(char)[0] in "LM" or char == "'" else " " for char in letters).split()
    return "".join(word + " " for word in words)


def grams(text: str) -> list[np.ndarray]:
    """For each length up to `ORDER`, a number for the characters that end at each place. Spaces go before the text."""
    codes = np.frombuffer((" " * ORDER + text).encode("utf-32-le"), np.uint32).clip(max=2**CODE_BITS - 1)
    found = [codes[ORDER:].astype(np.int64)]
    for back in range(1, ORDER):
        found.append(found[-1] | codes[ORDER - back : -back].astype(np.int64) << CODE_BITS * back)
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

    def _looked_up(self, keys: np.ndarray, values: np.ndarray, default: np.ndarray | float) -> np.ndarray:
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, values[places], default)


def save_models(path: Path, models: dict[str, CharacterModel]) -> None:
    """Keys go as differences, which compress well."""
    arrays = {f"{code}.steps": np.diff(model.keys, prepend=0) for code, model in models.items()}
    arrays |= {f"{code}.values": np.array(model[1:], np.float16) for code, model in models.items()}
    np.savez_compressed(path, **arrays)  # type: ignore[arg-type]


@cache
def load_model(language: str, path: Path = Path(__file__).parent.parent / "weights" / FILE_NAME) -> CharacterModel:
    with np.load(path) as file:
        return CharacterModel(file[f"{language}.steps"].cumsum(), *file[f"{language}.values"].astype(np.float32))
