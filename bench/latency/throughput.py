"""How many frames a second the engine alone cleans: no codecs, and no pacing."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice
from pathlib import Path
from typing import cast

from unburn.media.devices import Codecs
from unburn.media.reader import TimedFrame, read
from unburn.media.source import Source
from unburn.media.spans import Span
from unburn.media.transcode import awaited
from unburn.networks.interface import Backend
from unburn.networks.warm_up import warm_up
from unburn.pipeline.frame import OwnFrame
from unburn.pipeline.options import StreamOptions
from unburn.pipeline.stream import Stream

_MOST_FRAMES = 90
_MOST_PIXELS = 200_000_000
_WARM_UP_FRAMES = 3


def engine_fps(backend: Backend, clip: Path, streams: int, seconds: float) -> float:
    """Each stream plays the clip's first frames to and fro, and pays for one copy of each."""
    with Source(clip) as source, Codecs(backend).decoder(source) as decoder:
        video = source.video
        wanted = min(_MOST_FRAMES, max(2, _MOST_PIXELS // (video.width * video.height)))
        frames = list(islice(cast(Iterator[TimedFrame], read(source, decoder, Span(), ())), wanted))
    warm_up(backend)
    warm = threading.Barrier(streams)

    def clean(_: int) -> float:
        with Stream[OwnFrame](backend, StreamOptions(delay=0, effort="fast")) as stream:
            kernels = stream.kernels
            order, clock = cycle(frames + frames[-2:0:-1]), count(0.0, float(1 / video.rate))

            def push() -> None:
                stream.push(OwnFrame(next(clock), awaited(next(order), kernels).picture.copied(kernels)))

            try:
                for _ in range(_WARM_UP_FRAMES):
                    push()
            finally:
                warm.wait()
            began, done = time.perf_counter(), 0
            while not done or time.perf_counter() - began < seconds:
                push()
                done += 1
            return done / (time.perf_counter() - began)

    with ThreadPoolExecutor(streams) as threads:
        return sum(threads.map(clean, range(streams)))
