"""Counting a language's character model out of its sentences."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from unburn.cues.characters import CODE_BITS, CharacterModel, grams, spelled

_MOST_OF_A_LENGTH = 16_000
_MOST_FOR_EACH_CHARACTER = 50
"""So that scripts with thousands of characters get more."""
_LEAST_COUNT = 2


def count_model(sentences: Iterable[str]) -> CharacterModel:
    """By Witten and Bell's smoothing, with the rarest grams left out."""
    found = grams("".join(map(spelled, sentences)))
    model = CharacterModel(np.zeros(1, np.uint64), np.zeros(1), np.zeros(1))
    most = max(_MOST_OF_A_LENGTH, _MOST_FOR_EACH_CHARACTER * len(np.unique(found[0])))
    for length, every in enumerate(found, 1):
        keys, counts = np.unique(every, return_counts=True)
        contexts, context = np.unique(keys >> CODE_BITS, return_inverse=True)
        shorter = np.exp(model.scores([keys & 2 ** (CODE_BITS * rest) - 1 for rest in range(1, length + 1)]))
        kinds, total = np.bincount(context)[context], np.bincount(context, counts)[context]
        chances = (counts + kinds * shorter) / (total + kinds)
        kept = counts >= max(_LEAST_COUNT, np.sort(counts)[-(most if length < 4 else _MOST_OF_A_LENGTH) :][0])
        kept &= np.isin(contexts, model.keys)[context]
        left, left_by_shorter = (1 - np.bincount(context, kept * each) for each in (chances, shorter))
        if length > 1:
            known = np.isin(contexts, model.keys)
            back_offs = np.log(left.clip(1e-6) / left_by_shorter.clip(1e-6))
            model.back_offs[model.keys.searchsorted(contexts[known])] = back_offs[known]
        # Longer grams have larger keys, so the keys stay sorted.
        added = keys[kept], np.log(chances[kept]), np.zeros(np.count_nonzero(kept))
        model = CharacterModel(*map(np.concatenate, zip(model, added, strict=True)))
    return model
