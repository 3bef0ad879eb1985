"""The learned part of the decision: two rounds of small perceptrons that give each track's chances of each kind."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from unburn.media.spans import Span
from unburn.networks.models import SHIPPED

from ..plan.overlays import KINDS
from .doubts import settled
from .features import Features, own_features, peer_features, series_features
from .relations import Relations

FILE_NAME = "selector.npz"


@dataclass(frozen=True)
class Round:
    """Several perceptrons, whose answers are averaged. Weights are (members, inputs, outputs)."""

    names: np.ndarray
    scaling: np.ndarray
    """Each feature's lowest and highest value in training, its mean, and its deviation."""
    layers: Sequence[tuple[np.ndarray, np.ndarray]]

    def __call__(self, features: Features) -> np.ndarray:
        low, high, mean, deviation = self.scaling
        table = np.stack([features[name] for name in self.names.tolist()], 1)
        values = ((table.clip(low, high) - mean) / deviation).astype(np.float32)
        for number, (weight, bias) in enumerate(self.layers):
            values = (np.maximum(values, 0) if number else values) @ weight + bias
        odds = np.exp(values - values.max(2, keepdims=True))
        return (odds / odds.sum(2, keepdims=True)).mean(0)

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        layers = {
            f"{prefix}.{n}.{k}": part.astype(np.float16)
            for n, layer in enumerate(self.layers)
            for k, part in enumerate(layer)
        }
        return {f"{prefix}.names": self.names, f"{prefix}.scaling": self.scaling, **layers}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> Round:
        depth = sum(name.startswith(prefix) for name in arrays) // 2 - 1
        weights, biases = ([arrays[f"{prefix}.{n}.{k}"].astype(np.float32) for n in range(depth)] for k in range(2))
        return cls(arrays[f"{prefix}.names"], arrays[f"{prefix}.scaling"], list(zip(weights, biases, strict=True)))


@dataclass(frozen=True)
class Selector:
    first: Round
    second: Round
    """Is also told what the first made of the other tracks."""

    def chances(self, stretches: Iterable[Relations], seen: Span) -> np.ndarray:
        """(tracks, kinds)."""
        if not (features := [first_features(relations, seen) for relations in stretches]):
            return np.zeros((0, len(KINDS)))
        early = np.concatenate(list(map(self.first, features)))
        pairs = zip(features, stretches, strict=True)
        late = np.concatenate([self.second(own | peer_features(r, early)) for own, r in pairs])
        # A track that turns out to be suspect must not vouch for another.
        trust = np.concatenate([settled(relations, late, late[:, 0])[:, 0] for relations in stretches])
        return np.concatenate([settled(relations, late, trust) for relations in stretches])

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **self.first.arrays("first"), **self.second.arrays("second"))  # type: ignore[arg-type]


def first_features(relations: Relations, seen: Span) -> Features:
    return own_features(relations, seen) | series_features(relations)


@cache
def load_selector(path: Path = SHIPPED / FILE_NAME) -> Selector:
    with np.load(path) as file:
        arrays = dict(file)
    return Selector(Round.from_arrays(arrays, "first"), Round.from_arrays(arrays, "second"))
