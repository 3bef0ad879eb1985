"""Trials as figures, as a table and as a sheet of pictures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean

import cv2
import numpy as np

from .labels import row
from .trial import COLUMNS, QualityTrial

Figures = dict[str, dict[str, float | None]]
_COUNTS = ("errors", "characters", "word_errors", "words", "cues", "true_cues", "wrong_breaks")
_PICTURE_ROWS = ("hole_psnr", "chroma_psnr", "frame_psnr", "ssim", "nrmse", "flicker", "stray")
_TEXT_ROWS = ("cer", "words_right", "cues", "true_cues", "timing_p95", "box_iou")
_TILE_WIDTH, _TITLE_HEIGHT, _RULE = 480, 28, 2


def figures_of(trial: QualityTrial) -> Figures:
    return {"unburn": asdict(trial.unburn), "telea": asdict(trial.telea), "text": asdict(trial.text)}


def overall(trials: Sequence[QualityTrial]) -> Figures:
    """Counts are summed and the error rate pooled; the rest are means over the clips."""
    each = [figures_of(trial) for trial in trials]
    combined: Figures = {group: {} for group in each[0]}
    for group, figures in combined.items():
        for name in each[0][group]:
            values = [value for clip in each if (value := clip[group][name]) is not None]
            figures[name] = (sum if name in _COUNTS else fmean)(values) if values else None
    combined["text"]["cer"] = sum(t.text.errors for t in trials) / max(1, sum(t.text.characters for t in trials))
    return combined


def table(title: str, figures: Figures) -> str:
    rows = [row(name, figures["unburn"][name], figures["telea"][name]) for name in _PICTURE_ROWS]
    rows += [row(name, figures["text"][name]) for name in _TEXT_ROWS]
    return "\n".join((title, f"{'unburn':>36}{'Telea':>10}", *rows))


def sheet(trials: Sequence[QualityTrial]) -> bytes:
    """A PNG with a row for each sampled cue."""
    titles = [np.zeros((_TITLE_HEIGHT, _TILE_WIDTH, 3), np.uint8) for _ in COLUMNS]
    for tile, title in zip(titles, COLUMNS, strict=True):
        cv2.putText(tile, title, (6, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 1, cv2.LINE_AA)
    rows = [titles, *(sample for trial in trials for sample in trial.samples)]
    return cv2.imencode(".png", np.vstack([np.hstack([_tile(crop) for crop in row]) for row in rows]))[1].tobytes()


def _tile(crop: np.ndarray) -> np.ndarray:
    height = max(1, round(crop.shape[0] * _TILE_WIDTH / crop.shape[1]))
    scaled = cv2.resize(crop, (_TILE_WIDTH, height), interpolation=cv2.INTER_AREA)
    return np.pad(scaled, ((0, _RULE), (0, _RULE), (0, 0)))
