"""What would be erased, as pictures for the page."""

from __future__ import annotations

import base64
from pathlib import Path

import cv2
import numpy as np

from unburn.api.engine import Engine
from unburn.jobs.preview import MASK_BGR, Sample, opened, samples

from .schema import Media, PreviewFrame, Selection
from .tasks import stream_options_of

_LONGEST_SIDE = 1280


def preview_frames(path: Path, media: Media, selection: Selection, engine: Engine) -> list[PreviewFrame]:
    options = stream_options_of(selection, clean=True, read=False)
    with opened(path) as source:
        found = samples(source, options, engine.backend, min(_LONGEST_SIDE, max(media.width, media.height)))
    return [_encoded(sample) for sample in found]


def _encoded(sample: Sample) -> PreviewFrame:
    tint = np.array((*MASK_BGR, 255), np.uint8)
    return PreviewFrame(
        time=sample.frame_time,
        before=_data_url("jpeg", sample.before),
        after=_data_url("jpeg", sample.after),
        mask=None if sample.mask is None else _data_url("png", sample.mask[..., None] * tint),
    )


def _data_url(kind: str, image: np.ndarray) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(cv2.imencode(f'.{kind}', image)[1].tobytes()).decode()}"
