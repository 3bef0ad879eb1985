"""Short runs of frames from all over the user's videos, sent through the real pipeline in floating point."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from unburn.errors import UsageError
from unburn.export.samples import Noting
from unburn.kernels.picture import Box
from unburn.media.devices import Codecs
from unburn.media.reader import TimedFrame
from unburn.media.sampling import runs, video_span
from unburn.media.source import Source
from unburn.media.spans import Span
from unburn.networks.checks import outputs_of
from unburn.networks.interface import Backend, NetworkName
from unburn.networks.matte_planes import matte_of, mean_of
from unburn.networks.models import SIGNATURES
from unburn.pipeline.options import StreamOptions
from unburn.pipeline.stream import Stream

from .trial import Trial

RUN_FRAMES = 36
_INPUTS_PER_RUN = 4
_LARGEST_INPUT = 128, 384
"""Of a window, only the middle is kept, so that memory does not grow with the picture."""
_TRIAL_SIZE = 80, 256
"""Packed rows and columns."""
_TRIAL_FRAMES = 16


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
            if recording.inputs["restorer"]:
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
    stream: Stream[TimedFrame] = Stream(replace(backend, network=noting.__getitem__), StreamOptions())
    with stream:
        for frame in frames:
            stream.push(frame)
        stream.finish(frames[-1].end)
    inputs = {name: network.inputs for name, network in noting.items()}
    for name in ("matte", "restorer"):
        inputs[name] = [_middle(planes, *_LARGEST_INPUT) for planes in inputs[name]]
    trials = (_trial(planes, frames[:_TRIAL_FRAMES], backend) for planes in inputs["matte"])
    return Recording(inputs, next(filter(None, trials), None))


def _middle(planes: np.ndarray, rows: int, columns: int) -> np.ndarray:
    top, left = (max(0, side - most) // 2 for side, most in zip(planes.shape[2:], (rows, columns), strict=True))
    return planes[..., top : top + rows, left : left + columns].copy()


def _trial(planes: np.ndarray, frames: list[TimedFrame], backend: Backend) -> Trial | None:
    """Of the overlay that the matte network was shown as `planes`."""
    picture = frames[0].picture.box
    limits = zip(_TRIAL_SIZE, planes.shape[2:], (picture.height // 2, picture.width // 2), strict=True)
    rows, columns = (min(sides) // 16 * 16 for sides in limits)
    if not (rows and columns) or len(frames) < 3:
        return None
    (logits,) = outputs_of(backend.network("matte"), "matte", backend.kernels, planes)
    x, y = picture.width // 4 * 2, picture.height // 4 * 2
    packed = np.zeros((len(frames), 6, rows, columns), np.float32)
    for frame, out in zip(frames, packed, strict=True):
        backend.kernels.pack(frame.picture, Box(x - columns, y - rows, x + columns, y + rows), out)
    trial = Trial(packed, matte_of(_middle(logits, rows, columns)[0]), mean_of(_middle(planes, rows, columns)[0]))
    return trial if 0 < trial.hole.mean() < 1 else None
