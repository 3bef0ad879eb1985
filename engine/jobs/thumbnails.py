"""Small pictures of frames, as a player shows them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import av
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Picture
from unburn.media.codec import VideoFormat
from unburn.media.devices import Codecs
from unburn.media.reader import TimedFrame, read, skip_to
from unburn.media.source import Source
from unburn.media.spans import Span
from unburn.media.transcode import awaited
from unburn.networks.interface import Backend
from unburn.pipeline.plan.overlays import Overlay

_MATRICES = {1: "ITU709", 9: "ITU709"}
_SEEK_SECONDS = 30
"""Over a shorter gap, a seek may go back to a keyframe that has been passed."""


def scaled(size: Sequence[int], side: int) -> tuple[int, int]:
    """So that the longer side is `side`."""
    width, height = (max(1, round(length * side / max(size))) for length in size)
    return width, height


def shown_size(video: VideoFormat) -> tuple[int, int]:
    """Width and height as a player shows the video: upright and with square pixels."""
    width = max(1, round(video.width * (video.pixel_aspect or 1)))
    return (video.height, width) if video.quarter_turns % 2 else (width, video.height)


def thumbnail(picture: Picture, video: VideoFormat, kernels: Kernels, side: int) -> np.ndarray:
    """BGR, of an upright picture."""
    return to_bgr(picture, video, kernels, scaled(shown_size(video), side))


def to_bgr(picture: Picture, video: VideoFormat, kernels: Kernels, size: tuple[int, int]) -> np.ndarray:
    (width, height), planes = size, []
    for plane in picture.planes:
        small = kernels.zeros((height, width), np.uint8)
        kernels.resize(plane, small, picture.gain * 255)
        planes.append(np.array(kernels.download(small)))
    colours = av.VideoFrame.from_ndarray(np.stack(planes), "yuv444p").reformat(
        format="bgr24",
        src_colorspace=_MATRICES.get(video.colour.matrix, "ITU601"),
        src_color_range=video.colour.range or 1,
        dst_color_range=2,
    )
    return np.array(colours.to_ndarray())


def clearest(overlay: Overlay) -> float:
    """Halfway through the time in which its first line rests."""
    line = overlay.lines[0]
    spans = (look.span & overlay.span for look in line.looks if look.box == line.line.box)
    start, end = next((span for span in spans if span.start < span.end), overlay.span)
    return (start + end) / 2


def pictures_at(
    path: Path, backend: Backend, times: Sequence[float], heard: Callable[[TimedFrame], None] = lambda _: None
) -> Iterator[tuple[float, Picture, VideoFormat, Kernels]]:
    """For each of the sorted `times`, the frame that shows then, which is valid until the next."""
    kernels, gaps = backend.kernels.fork(), np.flatnonzero(np.diff(times) > _SEEK_SECONDS) + 1
    for run in np.split(np.array(times), gaps) if times else ():
        waiting = run.tolist()[::-1]
        with Source(path) as source, Codecs(backend).decoder(source) as decoder:
            skip_to(source, waiting[-1])
            for frame in read(source, decoder, Span(0, waiting[0] + 1e-3), ()):
                assert isinstance(frame, TimedFrame)
                while waiting and waiting[-1] < frame.end:
                    yield waiting.pop(), awaited(frame, kernels).picture, source.video, kernels
                heard(frame)
                frame.surface.release()
