"""One image, from its checks to its published outputs."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from unburn.errors import UnburnError, UsageError
from unburn.kernels.picture import Box, Picture
from unburn.media.containers import Encoding
from unburn.media.spans import Span
from unburn.media.stills import IMAGE_FORMATS, Still
from unburn.networks.interface import Backend
from unburn.pipeline.analyse.analyser import Analyser
from unburn.pipeline.decide.verdicts import decide
from unburn.pipeline.frame import OwnFrame
from unburn.pipeline.plan.overlays import Plan
from unburn.pipeline.renderer import Renderer
from unburn.pipeline.transcribe.cues import cues_of

from .options import RunOptions
from .paths import JobFiles
from .progress import OnProgress, Progress
from .receipts import note_finished, request_key
from .rendering import open_letterer
from .result import Result
from .staging import Staging, refuse_existing
from .videos import draft_subtitles, tracks_of

_FRAME_SECONDS = 0.04
"""An image is judged as one frame of a video: how long its text stays is unknown."""
_CUE_SECONDS = 1.0


class StillFrame:
    """An image on a backend's device."""

    def __init__(self, rgb: np.ndarray, backend: Backend) -> None:
        self._rgb, self._backend, self._kernels = rgb, backend, backend.kernels.fork()
        self._pixels = self._kernels.zeros(rgb.shape, np.uint8)
        self._frame = OwnFrame(0.0, Picture(*self._kernels.zeros((3, *rgb.shape[:2]), np.uint8)))
        self._kernels.upload(rgb, self._pixels)
        self._kernels.from_rgb(self._pixels, self._frame.picture)

    def plan(self, options: RunOptions) -> Plan:
        with closing(Analyser(self._backend, self._kernels, options.stream.wishes.regions)) as analyser:
            analyser.take(self._frame)
            analyser.interrupt(_FRAME_SECONDS)
        return replace(decide(analyser.evidence(), options.stream.wishes), span=Span())

    def render(self, plan: Plan, options: RunOptions, notes: list[str], masks: bool = False) -> Renderer[OwnFrame]:
        """Changes the image in place, and adds to `notes`."""
        kernels, picture = self._kernels, self._frame.picture
        before, letterer = picture.copied(kernels), open_letterer(kernels, options, None)
        wanted = replace(options.stream, masks=masks)
        renderer: Renderer[OwnFrame] = Renderer(self._backend, kernels, wanted, plan, letterer, checks=True)
        renderer.push(self._frame)
        renderer.finish(_FRAME_SECONDS)
        kernels.to_rgb(picture, before, self._pixels)
        self._rgb[...] = kernels.download(self._pixels)
        notes += letterer.notes if letterer else []
        return renderer


def run_image(job: JobFiles, options: RunOptions, load_backend: Callable[[], Backend], progress: OnProgress) -> Result:
    began, still = time.perf_counter(), Still(job.input)
    form = IMAGE_FORMATS[job.video.suffix.lower()] if job.video else None
    _check_request(job, still, form, options)
    with Staging(options.overwrite) as staging:
        for path in job.possible_outputs:
            refuse_existing(path, options.overwrite)
        draft, backend = staging.draft(job.video) if job.video else None, load_backend()
        frame, size = StillFrame(still.rgb, backend), (still.rgb.shape[1], still.rgb.shape[0])
        request = request_key(job, options) if job.input.is_file() else None
        plan = options.saved.plan.sparing(options.stream.wishes.keep) if options.saved else frame.plan(options)
        renderer = frame.render(plan, options, still.notes, bool(job.matte)) if job.video else None
        cues = [replace(cue, end=_CUE_SECONDS) for cue in cues_of(plan.overlays) if options.stream.read]
        if progress:
            progress(Progress(1, 1.0))
        try:
            drafts = draft_subtitles(job, tracks_of(cues, options), staging)
            subtitles = tuple(drafts)
            if job.video and draft and form:
                still.save(draft, form, options.encoding.lossless)
                drafts[job.video] = draft
            if job.matte and renderer:
                drafts[job.matte], changed = staging.draft(job.matte), renderer.last_changes[0].over(Box(0, 0, *size))
                drafts[job.matte].write_bytes(cv2.imencode(".png", changed * np.uint8(255))[1].tobytes())
            staging.publish(drafts)
            if request:
                note_finished(job, options, request)
        except (OSError, ValueError) as error:
            raise UnburnError(f"{job.input}: making {job.video or job.subtitles} failed: {error}") from error
    notes = still.notes if form else []
    if options.encoding != Encoding(lossless=options.encoding.lossless) or options.span != Span():
        notes.append("--codec, --quality, --preset, --start and --end are for video, and were ignored")
    if options.subtitle_track:
        notes.append("an image holds no subtitle track")
    work = backend.device, still.format.lower(), form and form.lower()
    seconds, overlays = time.perf_counter() - began, options.as_done(plan.overlays)
    residue = renderer.residue.within(Span()) if renderer else ()
    result = Result(
        job.input, job.video, subtitles, 1, tuple(cues), seconds, *work, (), tuple(notes), overlays, residue
    )
    return replace(result, matte=job.matte, plan=plan, size=size)


def check_picture(path: Path, size: tuple[int, int], options: RunOptions) -> None:
    try:
        if min(size) < 2:
            raise UsageError(f"the picture is {size[0]}x{size[1]}; it must be 2 pixels a side or more")
        options.stream.check_areas(Box(0, 0, *size))
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error


def _check_request(job: JobFiles, still: Still, form: str | None, options: RunOptions) -> None:
    check_picture(job.input, (still.rgb.shape[1], still.rgb.shape[0]), options)
    if form == "JPEG" and options.encoding.lossless:
        raise UsageError(f"{job.input}: JPEG is never lossless; name a .png or .webp with -o")
    if options.saved:
        options.saved.check(job.input, Span())
