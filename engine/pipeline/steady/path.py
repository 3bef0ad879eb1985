"""Where a steadier camera would have been."""

from __future__ import annotations

import numpy as np

from .motion import Motion

LONGEST_REACH = 2.0
"""Seconds on each side of a frame that bear on it, at a strength of 1."""
_WOBBLE_SECONDS = 0.3
"""Only so briefly is the picture's shape evened out: over longer, its change is perspective."""
_WOBBLE_SHARE = 0.4
"""Of the shake from frame to frame, which is what a rolling shutter and parallax turn into wobble. More is something
that moves in the scene."""
_FARTHEST = 0.16
"""That a corner is moved. A whip pan must not be held back by half a picture."""
_CORNERS = np.array(((-0.7, -0.7), (0.7, -0.7), (-0.7, 0.7), (0.7, 0.7)))
_SAME = np.eye(3)


def steadied(steps: Motion, seconds: np.ndarray, before: float, after: float) -> Motion:
    """From a frame's steadied picture to the frame. `steps` is a stack, with the motion to each frame from the next,
    and those frames are `seconds` later than this one. All within `before` and `after` count."""
    # As logarithms, motions add up, so that a steady zoom or turn is a straight path too.
    logs = 2 * (steps.affine - _SAME) @ np.linalg.inv(steps.affine + _SAME)
    slow, quick = (_weights(seconds, min(before, most), min(after, most)) for most in (np.inf, _WOBBLE_SECONDS))
    # What each step adds to the way from here to the weighted mean of the places.
    slow_way, quick_way = (np.cumsum(weights)[:-1] - (seconds[:-1] >= 0) for weights in (slow, quick))
    rigid = _rigid(np.tensordot(slow_way, logs, 1))
    shape, bend = np.tensordot(quick_way, logs - _rigid(logs), 1), np.tensordot(quick_way, steps.bend, 1)
    shifts = logs[:, :2, 2] - logs[:, :2, 2].mean(0) if len(logs) else np.zeros((1, 2))
    shake = np.sqrt(np.square(shifts).sum(1).mean())
    share = _restraint(Motion(_SAME + shape, bend), _WOBBLE_SHARE * shake)
    log = rigid * _restraint(Motion(_SAME + rigid, 0 * bend), _FARTHEST) + share * shape
    return Motion((_SAME - log / 2) @ np.linalg.inv(_SAME + log / 2), -share * bend)


def _weights(seconds: np.ndarray, before: float, after: float) -> np.ndarray:
    """Of a straight line fitted around now, not of a mean: that follows a pan right up to a shot's ends."""
    window = np.maximum(0, 1 - (seconds / np.where(seconds < 0, before, after + 1e-9)) ** 2) ** 2
    window /= window.sum()
    mean = window @ seconds
    return window * (1 - mean * (seconds - mean) / (window @ (seconds - mean) ** 2 + 1e-9))


def _rigid(logs: np.ndarray) -> np.ndarray:
    """The shift and the turn in each."""
    rigid = logs.copy()
    rigid[..., :2, :2] = (logs[..., :2, :2] - logs[..., :2, :2].swapaxes(-1, -2)) / 2
    return rigid


def _restraint(motion: Motion, farthest: float) -> float:
    """The share of it to keep: all up to half of `farthest`, and then ever less."""
    distance, free = np.abs(motion(_CORNERS) - _CORNERS).max(), farthest / 2 + 1e-12
    return 1.0 if distance <= free else float(free * (1 + np.tanh(distance / free - 1)) / distance)
