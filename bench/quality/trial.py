"""One case through the product and through Telea's method, scored side by side."""

from __future__ import annotations

from dataclasses import dataclass, field

import cv2
import numpy as np

from unburn.api.engine import Engine
from unburn.api.files import run
from unburn.kernels.picture import Box, Picture
from unburn.pipeline.erase.interface import Effort

from .cases import Case, as_frame, as_pictures, decoded
from .picture_scores import PictureScorer, PictureScores
from .text_scores import TextScores, score_text

COLUMNS = ("input", "Telea, given the true mask", "unburn", "truth")
_TELEA_RADIUS = 3
_MOST_SAMPLES = 3


@dataclass(frozen=True)
class QualityTrial:
    name: str
    frames: int
    unburn: PictureScores
    telea: PictureScores
    text: TextScores
    samples: list[list[np.ndarray]] = field(repr=False)
    """BGR crops from the middle of the first cues, in the order of `COLUMNS`."""


def try_case(engine: Engine, case: Case, effort: Effort = "standard") -> QualityTrial:
    """The product writes losslessly, since Telea's frames meet no second encoder either."""
    output = case.burned.with_suffix(".clean.mp4")
    result = run(case.burned, output, effort=effort, lossless=True, preset="ultrafast", overwrite=True, engine=engine)
    assert result.video
    middles = {int((cue.start + cue.end) / 2 * case.footage.rate) for cue in case.truth[:_MOST_SAMPLES]}
    ours, theirs, samples = PictureScorer(), PictureScorer(), []
    inputs, outputs = as_pictures(decoded(case.burned)), as_pictures(decoded(result.video))
    frames = zip(case.footage.pictures(), inputs, outputs, strict=True)
    for index, ((clean, burned, cleaned), caption) in enumerate(zip(frames, case.captions(), strict=False)):
        mask = caption.mask if caption else np.zeros(clean.y.shape, bool)
        marched = telea(burned, mask)
        ours.add(cleaned, clean, burned, mask)
        theirs.add(marched, clean, burned, mask)
        if index in middles and caption:
            area = _around(mask, caption.boxes[0].height)
            shown = burned, marched, cleaned, clean
            samples.append([as_frame(picture.crop(area)).to_ndarray(format="bgr24") for picture in shown])
    text = score_text(case.truth, result.cues)
    return QualityTrial(case.footage.name, result.frames, ours.scores(), theirs.scores(), text, samples)


def telea(burned: Picture, mask: np.ndarray) -> Picture:
    """Fast-marching inpainting of each plane of a 4:2:0 picture."""
    if not mask.any():
        return burned
    area = _around(mask, 4 * _TELEA_RADIUS)
    hole = mask[area.slices].astype(np.uint8)
    half = hole.reshape(area.height // 2, 2, area.width // 2, 2).max((1, 3))
    filled = Picture(burned.y.copy(), burned.u.copy(), burned.v.copy())
    for plane, where in zip(filled.crop(area).planes, (hole, half, half), strict=True):
        plane[...] = cv2.inpaint(plane, where, _TELEA_RADIUS, cv2.INPAINT_TELEA)
    return filled


def _around(mask: np.ndarray, margin: int) -> Box:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return Box(x, y, x + width, y + height).grown(margin, margin).aligned(2) & Box(0, 0, *mask.shape[::-1])
