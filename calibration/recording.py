"""Short runs of frames from all over the user's videos, sent through the real pipeline in floating point."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from unburn.errors import UsageError
from unburn.export.samples import Noting
from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box
from unburn.media.devices import Codecs
from unburn.media.reader import TimedFrame
from unburn.media.sampling import runs, video_span
from unburn.media.source import Source
from unburn.media.spans import Span
from unburn.networks.interface import Backend, NetworkName
from unburn.networks.models import SIGNATURES
from unburn.pipeline.options import StreamOptions
from unburn.pipeline.stream import Stream

RUN_FRAMES = 36
_INPUTS_PER_RUN = 4
_LARGEST_INPUT = 128, 384
"""Of the filler's inputs, only the middle is kept, so that memory does not grow with the picture."""
_TRIAL_SIZE = 512, 160
_TRIAL_FRAMES = 16


@dataclass(frozen=True)
class Trial:
    """A subtitle's hole, moved to the middle of the picture, where what lies under it is known."""

    hole: np.ndarray
    frames: np.ndarray
    """Packed, one after the other."""


@dataclass(frozen=True)
class Recording:
    """Of one run."""

    inputs: dict[NetworkName, list[np.ndarray]]
    trial: Trial | None


def record(videos: Sequence[Path], backend: Backend, most_runs: int) -> Iterator[Recording]:
    """Runs in which no subtitle is erased are left out. No two share a frame."""
    for video in videos:
        with Source(video) as source:  # A bad file is better found before the work than after it.
            if not source.seekable:
                raise UsageError(f"{video}: calibration needs a regular file")
    for video in videos:
        for frames in _runs(video, backend, -(-most_runs // len(videos))):
            recording = _recorded(frames, backend)
            for frame in frames:
                frame.surface.release()
            if recording.inputs["filler"]:
                yield recording


def _runs(video: Path, backend: Backend, most: int) -> Iterator[list[TimedFrame]]:
    with Source(video) as source, Codecs(backend).decoder(source) as decoder:
        span, reached = video_span(source, Span()), -np.inf
        count = int(min(most, max(1, (span.end - span.start) * source.video.rate // RUN_FRAMES)))
        for start in np.linspace(span.start, span.end, count, endpoint=False).tolist():
            frames = list(runs(source, decoder, Span(start, start), 1, RUN_FRAMES))
            if frames := [frame for frame in frames if frame.time > reached]:
                reached = frames[-1].time
                yield frames


def _recorded(frames: list[TimedFrame], backend: Backend) -> Recording:
    noting = {name: Noting(backend.network(name), _INPUTS_PER_RUN) for name in SIGNATURES}
    holes: list[Callable[[], np.ndarray]] = []
    stream: Stream[TimedFrame] = Stream(replace(backend, network=noting.__getitem__), StreamOptions())
    with stream:
        for frame in frames:
            stream.push(frame)
            holes += filter(None, stream.renderer.last_holes)
        stream.finish(frames[-1].end)
        holes += filter(None, stream.renderer.last_holes)
    inputs = {name: network.inputs for name, network in noting.items()}
    inputs["filler"] = [_middle(planes) for planes in inputs["filler"]]
    return Recording(inputs, _trial(holes[0](), frames[:_TRIAL_FRAMES], backend.kernels) if holes else None)


def _middle(planes: np.ndarray) -> np.ndarray:
    rows, columns = _LARGEST_INPUT
    top, left = (max(0, side - most) // 2 for side, most in zip(planes.shape[2:], _LARGEST_INPUT, strict=True))
    return planes[..., top : top + rows, left : left + columns].copy()


def _trial(mask: np.ndarray, frames: list[TimedFrame], kernels: Kernels) -> Trial | None:
    half = np.ascontiguousarray(mask[::2, ::2])
    left, top, width, height = cv2.boundingRect(half)
    picture = frames[0].picture.box
    columns = min(_TRIAL_SIZE[0], picture.width) // 32 * 16
    rows = min(_TRIAL_SIZE[1], picture.height, 2 * height + 56) // 32 * 16
    if not (rows and columns):
        return None
    hole = cv2.getRectSubPix(half, (columns, rows), (left + width // 2 - 0.5, top + height // 2 - 0.5))
    if not 0 < hole.mean() < 1:
        return None
    x, y = picture.width // 4 * 2, picture.height // 4 * 2
    packed = np.zeros((len(frames), 6, rows, columns), np.float32)
    for frame, out in zip(frames, packed, strict=True):
        kernels.pack(frame.picture, Box(x - columns, y - rows, x + columns, y + rows), out)
    return Trial(hole, packed)
