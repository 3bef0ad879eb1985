"""A line redrawn as light ink on a plain ground, for when its luma alone does not set it off from the scenery."""

from __future__ import annotations

import cv2
import numpy as np

_WEIGHTS = np.array((1, 1.5, 1.5), np.float32)[:, None, None]
_INK_PERCENTILE = 95
"""Strokes cover more of a line than this leaves, even thin ones."""
_LEAST_TINT = 0.06
_LEAST_CONTRAST = 0.04
_INK, _GROUND = 0.9, 0.25


def clean_line(yuv: np.ndarray) -> np.ndarray:
    """Luma from planes of Y, U and V in 0..1. Each pixel's distance from the ink's colour is set against its ground's,
    so that faint stretches come out as strong as the rest."""
    rows = yuv.shape[1]
    levels = (yuv.clip(0, 1) * 255).astype(np.uint8)
    ground = np.array([cv2.medianBlur(plane, rows - 1 | 1) for plane in levels]) / np.float32(255)
    ink = _ink(yuv, yuv - ground)[:, None, None]
    own, around = (np.linalg.norm((planes - ink) * _WEIGHTS, axis=0) for planes in (yuv, ground))
    distance = own / (cv2.GaussianBlur(around, (0, 0), rows / 10) + _LEAST_CONTRAST)
    return _INK + (_GROUND - _INK) * distance.clip(0, 1.3)


def _ink(yuv: np.ndarray, detail: np.ndarray) -> np.ndarray:
    """The colour that stands out most by its tint, or failing that, the lightest or the darkest."""
    tint = np.hypot(*detail[1:])
    if np.percentile(tint, _INK_PERCENTILE) < _LEAST_TINT:
        tint = yuv[0] * np.sign((detail[0] ** 3).sum())
    return np.median(yuv[:, tint >= np.percentile(tint, _INK_PERCENTILE)], 1)
