"""`unburn scan`: a file's plan, to look over and edit before anything is erased."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from unburn.errors import UsageError
from unburn.media.sampling import video_span
from unburn.media.source import Source, fingerprint
from unburn.media.spans import Span
from unburn.media.stills import Still, is_image
from unburn.networks.interface import Backend
from unburn.pipeline.plan.file import Subject, as_json
from unburn.pipeline.plan.overlays import Overlay, Plan
from unburn.pipeline.plan.sheet import as_html
from unburn.pipeline.transcribe.cues import showing_within

from .images import StillFrame, check_picture
from .inputs import identity
from .options import RunOptions
from .parts.store import PartStore
from .paths import JobFiles
from .progress import OnProgress, Progress, meter
from .staging import Staging, refuse_existing
from .thumbnails import clearest, pictures_at, scaled, thumbnail
from .videos import Say, check_request, reported, work_here

_THUMBNAIL_SIDE = 400
_JPEG = cv2.IMWRITE_JPEG_QUALITY, 70
_SHARE_BEFORE_THUMBNAILS = 0.75


@dataclass(frozen=True)
class Scan:
    input: Path
    plan: Path
    sheet: Path
    overlays: tuple[Overlay, ...] = field(repr=False)
    seconds: float
    """How long it took."""


def scan_file(
    path: Path,
    output: Path | None,
    options: RunOptions,
    load_backend: Callable[[], Backend],
    progress: OnProgress,
    say: Say = lambda text: None,
) -> Scan:
    began, output = time.perf_counter(), output or path.parent / f"{path.stem}.plan.json"
    if output.suffix.lower() != ".json":
        raise UsageError(f"{output}: a plan is a .json file")
    sheet = output.with_suffix(".html")
    if path.exists() and not path.is_file():
        raise UsageError(f"{path}: a scan needs a regular file, not a folder or a pipe")
    with reported(job := JobFiles(path, None, output)), Staging(options.overwrite) as staging:
        drafts = {destination: staging.draft(destination) for destination in (sheet, output)}
        for destination in drafts:
            if identity(destination) == identity(path):
                raise UsageError(f"{destination}: is the input, which is never written to; name another output")
            refuse_existing(destination, options.overwrite)
        with PartStore.of(job).kept_on_failure(say):
            plan, size, pictures = (
                _scan_image(path, options, load_backend)
                if is_image(path)
                else _scan_video(job, options, load_backend, progress, say)
            )
        drafts[output].write_bytes(as_json(plan, Subject(path.name, fingerprint(path), *size)).encode())
        drafts[sheet].write_bytes(as_html(plan, path.name, output.name, pictures).encode(errors="replace"))
        staging.publish(drafts)
    return Scan(path, output, sheet, plan.overlays, time.perf_counter() - began)


_Scanned = tuple[Plan, tuple[int, int], list[bytes]]


def _scan_image(path: Path, options: RunOptions, load_backend: Callable[[], Backend]) -> _Scanned:
    rgb = Still(path).rgb
    size = rgb.shape[1], rgb.shape[0]
    check_picture(path, size, options)
    plan = StillFrame(rgb, load_backend()).plan(options)
    small = cv2.resize(rgb[..., ::-1], scaled(size, _THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
    return plan, size, [_jpeg(small)] * len(plan.overlays)


def _scan_video(
    job: JobFiles, options: RunOptions, load_backend: Callable[[], Backend], progress: OnProgress, say: Say
) -> _Scanned:
    def analysed(now: Progress) -> None:
        if progress:
            progress(Progress(0, now.fraction and now.fraction * _SHARE_BEFORE_THUMBNAILS))

    with Source(path := job.input) as source:
        check_request(source, None, options)
        backend, span = load_backend(), video_span(source, options.span)
        plan, account = work_here(job, options, backend, analysed, say, source, {})
        seen = Span(account.first_time, account.last_time)
        plan = replace(plan, overlays=tuple(showing_within(plan.overlays, options.span)), span=options.span)
    times = [min(max(clearest(overlay), seen.start), seen.end) for overlay in plan.overlays]
    frames = pictures_at(path, backend, sorted(set(times)), meter(progress, span, _SHARE_BEFORE_THUMBNAILS))
    pictures = {
        time: _jpeg(thumbnail(picture, video, kernels, _THUMBNAIL_SIDE)) for time, picture, video, kernels in frames
    }
    return plan, account.size, [pictures.get(time, b"") for time in times]


def _jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture, _JPEG)[1].tobytes()
