"""How the camera moved between two frames, from the motion of their blocks.

Points are (count, 2), across and down from the picture's middle, in units of half its longer side.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_KNOTS = np.stack(np.meshgrid(*[np.linspace(-1, 1, 5)] * 2), -1).reshape(-1, 2)
_KNOT_REACH = 0.4
_TILES = 4
_NOISE = 4e-4
"""Of a block's motion: under half a pixel at 1080p."""
_SLACK = 0.08
"""Parallax and a rolling shutter bend the picture by about this share of the camera's motion."""
_STILL_SHARE = 0.3
"""Of the blocks. So many would not stand exactly still by chance, even if the rest is a crowd."""
_STIFFNESS = 0.01
_MEMORY = 0.85


class Motion(NamedTuple):
    """It takes a point of one frame to where that is in another."""

    affine: np.ndarray
    """(3, 3)."""
    bend: np.ndarray
    """(knots, 2): smooth bumps on top, for parallax and a rolling shutter."""

    @classmethod
    def none(cls) -> Motion:
        return cls(np.eye(3), np.zeros(_KNOTS.shape))

    @classmethod
    def stacked(cls, motions: Iterable[Motion]) -> Motion:
        return cls(*map(np.stack, zip(*motions, strict=True)))

    def taken(self, index: int | slice) -> Motion:
        return Motion(self.affine[index], self.bend[index])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Both arrays may also be stacks, which gives the points for each."""
        linear, shift = self.affine[..., :2, :2], self.affine[..., None, :2, 2]
        return points @ linear.swapaxes(-1, -2) + shift + bumps(points) @ self.bend

    def then(self, other: Motion) -> Motion:
        """Bends are slight, so they simply add up."""
        return Motion(other.affine @ self.affine, self.bend + other.bend)

    def inverse(self) -> Motion:
        return Motion(np.linalg.inv(self.affine), -self.bend)


def bumps(points: np.ndarray) -> np.ndarray:
    """(count, knots)."""
    weights = np.exp(-0.5 * ((points.T[..., None] - _KNOTS[:5, 0]) / _KNOT_REACH) ** 2) + 1e-12
    across, down = weights / (weights @ np.ones((5, 1)))
    return np.einsum("ni,nj->nij", down, across).reshape(len(points), -1)


class MotionFitter:
    """For one shot. It remembers which blocks have moved with the camera, so that someone who walks in is outvoted
    even when they come to fill most of the picture."""

    def __init__(self, points: np.ndarray) -> None:
        self._terms, self._bumps = np.column_stack((points, np.ones(len(points)))), bumps(points)
        extent = np.abs(points).max(0)
        tiles = ((points / extent + 1) / 2 * (_TILES - 1e-6)).astype(int)
        columns, rows = (tiles[:, k] == np.arange(_TILES)[:, None] for k in range(2))
        rim = np.abs(points / extent).max(1)
        self._patches = np.vstack(((rows[:, None] & columns).reshape(-1, len(points)), rows, columns, rim > 0.7))
        self._outwards = 0.3 + rim**2  # A subject is mostly in the middle.
        self._trust, self._pace = np.ones(len(points)), 0.0

    def fit(self, flow: np.ndarray, sureness: np.ndarray) -> Motion:
        """`flow` is each point's offset, and `sureness` from 0 to 1 how far that can be told."""
        if sureness.sum() < 0.02 * len(sureness):
            return Motion.none()
        weights = sureness * self._outwards * (0.1 + self._trust)
        still = ~flow.any(1)
        if weights @ still > _STILL_SHARE * weights.sum():
            self._learn(still, 0.0)
            return Motion.none()
        speed = float(np.median(np.hypot(*flow.T)))
        reach = _NOISE + _SLACK * (self._pace or speed)
        # Each patch proposes a motion for the whole picture.
        proposals = self._affine(flow, self._patches * weights)
        proposals = self._affine(flow, weights * _agreement(flow - self._terms @ proposals, 2 * reach))
        best = proposals[np.argmax(_agreement(flow - self._terms @ proposals, reach) @ weights)]
        for _ in range(3):
            best = self._affine(flow, weights * _agreement(flow - self._terms @ best, reach))
        rest = flow - self._terms @ best
        self._learn(agreement := _agreement(rest, reach), speed)
        weighted = self._bumps.T * (sureness * self._trust * agreement)
        stiffness = _STIFFNESS * len(flow) / len(_KNOTS) * np.eye(len(_KNOTS))
        bend = np.linalg.solve(weighted @ self._bumps + stiffness, weighted @ rest)
        return Motion(np.eye(3) + np.vstack((best.T, np.zeros(3))), bend)

    def _affine(self, flow: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(3, 2) by least squares, or a stack of them for a stack of `weights`."""
        weighted = self._terms.T * weights[..., None, :]
        damping = np.diag((1e-3, 1e-3, 0)) * weights.sum(-1)[..., None, None] + 1e-9 * np.eye(3)
        return np.linalg.solve(weighted @ self._terms + damping, weighted @ flow)

    def _learn(self, agreement: np.ndarray, speed: float) -> None:
        self._trust = _MEMORY * self._trust + (1 - _MEMORY) * agreement
        self._pace = _MEMORY * (self._pace or speed) + (1 - _MEMORY) * speed


def _agreement(misses: np.ndarray, reach: float) -> np.ndarray:
    return 1 / (1 + (misses[..., 0] ** 2 + misses[..., 1] ** 2) / reach**2) ** 2
