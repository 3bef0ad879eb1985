"""Pictures for the page: frames of the input, and what would be erased."""

from __future__ import annotations

import base64
from pathlib import Path

import cv2
import numpy as np

from unburn.api.engine import Engine
from unburn.errors import UsageError
from unburn.jobs.preview import MASK_BGR, Sample, opened, samples
from unburn.jobs.thumbnails import pictures_at, scaled, thumbnail
from unburn.media.stills import Still

from .schema import Media, PreviewFrame, Selection
from .tasks import stream_options_of

_LONGEST_SIDE = 1280


def preview_frames(path: Path, media: Media, selection: Selection, engine: Engine) -> list[PreviewFrame]:
    options = stream_options_of(selection, clean=True, read=False)
    with opened(path) as source:
        found = samples(source, options, engine.backend, _side(media))
    return [_encoded(sample) for sample in found]


def frame_at(path: Path, media: Media, time: float, engine: Engine) -> bytes:
    """As a JPEG."""
    if media.kind == "image":
        size = scaled((media.width, media.height), _side(media))
        found = [cv2.resize(Still(path).rgb[..., ::-1], size, interpolation=cv2.INTER_AREA)]
    else:
        frames = pictures_at(path, engine.backend, [time])
        found = [thumbnail(picture, video, kernels, _side(media)) for _, picture, video, kernels in frames]
    if not found:
        raise UsageError(f"{path}: has no frame at {time:g} s")
    return cv2.imencode(".jpeg", found[0])[1].tobytes()


def _side(media: Media) -> int:
    return min(_LONGEST_SIDE, max(media.width, media.height))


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
