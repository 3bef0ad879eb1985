"""How fast a video is cleaned: file to file beside a plain transcode, and frame by frame without the codecs."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np

from unburn.api.engine import Engine
from unburn.api.files import run
from unburn.kernels.interface import Kernels
from unburn.media.containers import CONTAINERS, Encoding, choose_settings
from unburn.media.devices import Codecs
from unburn.media.reader import TimedFrame, read
from unburn.media.sink import Sink
from unburn.media.source import Source, codec_name
from unburn.media.spans import Span
from unburn.media.transcode import Output, awaited, queue_depth, transcode
from unburn.media.video_stream import add_video_stream
from unburn.networks.warm_up import warm_up
from unburn.pipeline.erase.interface import Effort
from unburn.pipeline.options import StreamOptions

QUALITY = 18
"""Fixed, so that both transcodes encode alike and neither spends time choosing."""
_CONTAINER = ".mkv"
_WARM_UP_FRAMES = 5
_MOST_FRAMES = 600
_FRAMES_DECODED_AHEAD = 30


@dataclass(frozen=True)
class FrameCost:
    """Milliseconds from detection to the composited picture, over the frames that had something erased."""

    frames: int
    mean: float
    p50: float
    p95: float
    max: float


@dataclass(frozen=True)
class Speed:
    width: int
    height: int
    frames: int
    decoder: str
    encoder: str | None
    plain_seconds: float
    clean_seconds: float
    per_frame_ms: FrameCost | None
    """`None` when no subtitle was found."""


def measure(engine: Engine, video: Path, scratch: Path, effort: Effort = "standard") -> Speed:
    warm_up(engine.backend)
    with Source(video) as source:
        size = source.video.width, source.video.height
        per_frame = _frame_times(engine, source)  # First, since it also loads the detector.
    plain = _plain_transcode(engine, video, scratch / f"plain{_CONTAINER}")
    result = run(video, scratch / f"clean{_CONTAINER}", effort=effort, quality=QUALITY, engine=engine)
    return Speed(*size, result.frames, result.decoder, result.encoder, plain, result.seconds, per_frame)


class _Untouched:
    """In the place of a stream: gives each frame straight back."""

    def __init__(self, kernels: Kernels) -> None:
        self.kernels = kernels

    def push(self, frame: TimedFrame) -> list[TimedFrame]:
        return [frame]

    def finish(self, end_time: float) -> list[TimedFrame]:
        return []


def _plain_transcode(engine: Engine, video: Path, output: Path) -> float:
    """Seconds for a job's decoder, encoder, threads and muxer, with no survey and no cleaning."""
    began = time.perf_counter()
    codecs, kind, whole = Codecs(engine.backend), CONTAINERS[_CONTAINER], Span()
    with Source(video) as source:
        first_stamp = source.origin + source.first_time
        settings = choose_settings(
            Encoding(quality=QUALITY), source.video, codec_name(source.stream), kind, first_stamp
        )
        with (
            codecs.decoder(source) as decoder,
            codecs.encoder(source.video, settings) as encoder,
            Sink(output, kind, source, whole, lambda file: add_video_stream(file, source, encoder, settings)) as sink,
        ):
            stream = _Untouched(engine.backend.kernels.fork())
            transcode(
                read(source, decoder, whole, sink.carried),
                stream,
                Output(encoder, sink),
                lambda frame: None,
                queue_depth(source.video),
            )
    return time.perf_counter() - began


def _frame_times(engine: Engine, source: Source) -> FrameCost | None:
    """As a live stream is cleaned, but with no reading, and waiting for the device after every frame."""
    times, options = [], StreamOptions(read=False, delay=0, effort="fast")
    with Codecs(engine.backend).decoder(source) as decoder, engine.stream(options) as stream:
        kernels = stream.kernels
        token = kernels.zeros((1,), np.uint8)
        frames = islice(cast(Iterator[TimedFrame], read(source, decoder, Span(), ())), _MOST_FRAMES)
        while ahead := [awaited(frame, kernels) for frame in islice(frames, _FRAMES_DECODED_AHEAD)]:
            kernels.download(token)
            for frame in ahead:
                began = time.perf_counter()
                done = stream.push(frame)
                kernels.download(token)
                if any(stream.renderer.last_holes):
                    times.append(1000 * (time.perf_counter() - began))
                for cleaned in done:
                    cleaned.surface.release()
    if not (times := times[_WARM_UP_FRAMES:]):
        return None
    return FrameCost(len(times), float(np.mean(times)), *np.percentile(times, (50, 95, 100)).tolist())
