"""`unburn.read_text`: all the text in one picture or video."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import cv2
import numpy as np

from unburn.api.engine import Engine
from unburn.errors import UsageError
from unburn.jobs.progress import Progress
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.picture import Picture
from unburn.media.source import Source, check_size
from unburn.media.spans import Span
from unburn.media.stills import Still, is_image
from unburn.media.upright import upright_frames
from unburn.urls import refuse_urls

from .found import FoundText, Stay, TextLine
from .layout import blocks_of
from .recognition import OVERLAY_ODDS, Recogniser
from .spotting import Spotter
from .tracks import LumaFrame, TextTracker

INTERVAL = 0.2
LONGEST_INTERVAL = 2.0
_WORKING_SIDE = 720
"""The short side at which a video is searched. A picture is never made smaller."""
_HASTE = 3
_MOST_MAGNIFIED = 2
_MOST_HELD_BYTES = 128 << 20


def read_text(
    source: str | os.PathLike[str] | np.ndarray,
    *,
    interval: float = INTERVAL,
    engine: Engine | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> FoundText:
    """Find and read all the text in an image file, a video file or a uint8 RGB array.

    A video is searched at least every `interval` seconds, and lines are followed through the frames between. `progress`
    is called for each frame. Raises `UsageError` for an input that cannot be used. Threads may share one `engine`.
    """
    if not 0 <= interval <= LONGEST_INTERVAL:
        raise UsageError(f"The interval is {interval:g}; give seconds from 0, for every frame, to {LONGEST_INTERVAL:g}")
    if isinstance(source, np.ndarray):
        return _in_picture(None, _as_picture(source), engine or Engine())
    refuse_urls(source)
    path = Path(source)
    if is_image(path):
        return _in_picture(path, _as_picture(opaque_rgb(path)), engine or Engine())
    with Source(path) as video:
        return _in_video(video, interval, engine or Engine(), progress)


def opaque_rgb(path: Path) -> np.ndarray:
    """What is transparent lies on white, or on black if the rest is light: a logo is often one colour and an alpha."""
    still = Still(path)
    rgb = np.ascontiguousarray(still.rgb)
    if still.alpha is None:
        return rgb
    light = np.mean(cv2.mean(rgb, np.ascontiguousarray(still.alpha) // 128)[:3]) > 128
    opacity = still.alpha / np.float32(255)
    return cv2.blendLinear(rgb, np.full_like(rgb, 0 if light else 255), opacity, 1 - opacity)


def _as_picture(rgb: np.ndarray) -> Picture:
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise UsageError(f"A picture is a uint8 array of shape (rows, columns, 3), not {rgb.dtype} {rgb.shape}")
    check_size(Path("array"), *rgb.shape[1::-1])
    picture = Picture(*np.empty((3, *rgb.shape[:2]), np.uint8))
    CpuKernels().from_rgb(np.ascontiguousarray(rgb), picture)
    return picture


def _finest_scale(picture: Picture) -> float:
    return min(_MOST_MAGNIFIED, _WORKING_SIDE / min(picture.y.shape))


def _in_picture(path: Path | None, picture: Picture, engine: Engine) -> FoundText:
    outlines = Spotter(engine.backend).outlines(picture, max(1, _finest_scale(picture)))
    lines = [
        TextLine(
            line.text * line.legible,
            line.box,
            line.confidence,
            "overlay" if line.overlay > OVERLAY_ODDS else "scene",
            line.tone,
            (Stay(0, 0, line.box),),
        )
        for line in Recogniser(engine.backend).recognise(picture, outlines)
    ]
    return FoundText(path, picture.box.width, picture.box.height, blocks_of(lines))


def _in_video(
    source: Source, interval: float, engine: Engine, progress: Callable[[Progress], None] | None
) -> FoundText:
    spotter, recogniser, tracker = Spotter(engine.backend), Recogniser(engine.backend), TextTracker()
    count, picture = 0, None
    stretches = _stretches(source, lambda: interval / (_HASTE if tracker.wants_readings else 1), progress)
    with ThreadPoolExecutor(1, "unburn-spotter") as worker, closing(stretches):
        begun = ((held, last, worker.submit(spotter.outlines, last, _finest_scale(last))) for held, last in stretches)
        # Taking them in pairs keeps the spotter one stretch ahead of the reader.
        for stretch, _ in pairwise(chain(begun, [None])):
            assert stretch
            frames, picture, outlines = stretch
            tracker.advance(frames, partial(recogniser.recognise, picture, outlines.result()))
            count += len(frames)
    if picture is None:
        raise UsageError(f"{source.path}: has no frames to show")
    blocks, rate = blocks_of(tracker.finish()), float(source.video.rate)
    return FoundText(source.path, *picture.box[2:], blocks, count, rate, source.damage.within(Span()))


def _stretches(
    source: Source, interval: Callable[[], float], progress: Callable[[Progress], None] | None
) -> Generator[tuple[list[LumaFrame], Picture], None, None]:
    """The frames from one search to the next, and the picture of the last of them, which is searched."""
    held: list[LumaFrame] = []
    due, duration = -np.inf, source.duration
    for number, frame in enumerate(upright_frames(source)):
        held.append(LumaFrame(number, frame.span, frame.picture.y))
        if progress:
            progress(Progress(number + 1, min(1, frame.span.end / duration) if duration else None))
        if frame.span.start >= due - 1e-3 or len(held) * frame.picture.y.size > _MOST_HELD_BYTES:
            yield held, frame.picture
            held, due = [], frame.span.start + interval()
    if held:
        yield held, frame.picture
