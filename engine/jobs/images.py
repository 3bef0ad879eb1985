"""One image, from its checks to its published outputs."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from unburn.errors import UnburnError, UsageError
from unburn.kernels.picture import Box, Picture
from unburn.media.containers import Encoding
from unburn.media.spans import Span
from unburn.media.stills import IMAGE_FORMATS, Still
from unburn.pipeline.frame import OwnFrame

from .options import RunOptions
from .paths import JobFiles
from .result import Progress, Result
from .staging import Staging, refuse_existing
from .streams import open_stream
from .videos import draft_subtitles, tracks_of

if TYPE_CHECKING:
    from unburn.api.engine import Engine
    from unburn.pipeline.stream import Stream

_SECONDS = 1.0
"""An image counts as a frame that shows for this long."""


def run_image(
    job: JobFiles,
    options: RunOptions,
    load_engine: Callable[[], Engine],
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    began, still = time.perf_counter(), Still(job.input)
    form = IMAGE_FORMATS[job.video.suffix.lower()] if job.video else None
    _check_request(job, still, form, options)
    with Staging(options.overwrite) as staging:
        for path in job.possible_outputs:
            refuse_existing(path, options.overwrite)
        draft, engine = staging.draft(job.video) if job.video else None, load_engine()
        with open_stream(engine, options, None, still.notes) as stream:
            clean_image(still.rgb, stream)
            cues = stream.cues()
        if progress:
            progress(Progress(1, 1.0))
        try:
            drafts = draft_subtitles(job, tracks_of(cues, options), staging)
            subtitles = tuple(drafts)
            if job.video and draft and form:
                still.save(draft, form, options.encoding.lossless)
                drafts[job.video] = draft
            staging.publish(drafts)
        except (OSError, ValueError) as error:
            raise UnburnError(f"{job.input}: making {job.video or job.subtitles} failed: {error}") from error
    notes = still.notes if form else []
    if options.encoding != Encoding(lossless=options.encoding.lossless) or options.span != Span():
        notes.append("--codec, --quality, --preset, --start and --end are for video, and were ignored")
    if options.subtitle_track:
        notes.append("an image holds no subtitle track")
    work = engine.backend.device, still.format.lower(), form and form.lower()
    seconds = time.perf_counter() - began
    return Result(job.input, job.video, subtitles, 1, tuple(cues), seconds, *work, (), tuple(notes))


def clean_image(rgb: np.ndarray, stream: Stream[OwnFrame]) -> None:
    """In place."""
    kernels = stream.kernels
    pixels = kernels.zeros(rgb.shape, np.uint8)
    frame = OwnFrame(0.0, Picture(*kernels.zeros((3, *rgb.shape[:2]), np.uint8)))
    kernels.upload(rgb, pixels)
    kernels.from_rgb(pixels, frame.picture)
    before = frame.picture.copied(kernels)
    stream.survey([frame], 0)
    stream.push(frame)
    stream.finish(_SECONDS)
    kernels.to_rgb(frame.picture, before, pixels)
    rgb[...] = kernels.download(pixels)


def _check_request(job: JobFiles, still: Still, form: str | None, options: RunOptions) -> None:
    height, width, _ = still.rgb.shape
    try:
        if min(width, height) < 2:
            raise UsageError(f"the picture is {width}x{height}; it must be 2 pixels a side or more")
        if form == "JPEG" and options.encoding.lossless:
            raise UsageError("JPEG is never lossless; name a .png or .webp with -o")
        for area in (*options.stream.regions, *options.stream.erase):
            area.mask(Box(0, 0, width, height))
    except UsageError as error:
        raise UsageError(f"{job.input}: {error}") from error
