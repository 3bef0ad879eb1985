"""A few pictures from all over a file, at the cost of few more."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice

from .codec import Decoder
from .reader import FrameReader, TimedFrame
from .source import Source
from .spans import Span

_LONGEST_WALK = 10.0
"""Seconds decoded to reach one sample, where keyframes are rare."""


def measured_duration(source: Source) -> float:
    """Where the header does not tell, as in a screen recording that was never finished, the packets do."""
    if source.duration:
        return source.duration
    with Source(source.path) as scanned:
        count, last = 0, 0.0
        for packet in scanned.packets():
            if packet.stream_index == scanned.stream.index:
                count, last = count + 1, max(last, scanned.time_of(packet) or 0.0)
    return max(last, count / float(source.video.rate))


def video_span(source: Source, wanted: Span) -> Span:
    """The part of `wanted` that has pictures, as far as that can be known beforehand."""
    end = measured_duration(source) if source.seekable else source.duration or wanted.end
    start, end = wanted & Span(source.first_time, end)
    return Span(start, max(end, start + 1 / float(source.video.rate)))


def spread(span: Span, count: int) -> list[float]:
    return [span.start + (span.end - span.start) * (index + 0.5) / count for index in range(count)]


def runs(source: Source, decoder: Decoder, span: Span, count: int, length: int) -> Iterator[TimedFrame]:
    """Up to `count` runs of `length` frames, spread over the finite `span`, in order. The caller releases them.

    A run starts on a keyframe when there is one within its share of the span."""
    reach = (span.end - span.start) / count * 0.45
    places = []
    for target in spread(span, count):
        keyframe = source.seek(target + reach)
        places.append((target + reach, keyframe, keyframe if keyframe >= target - reach else target))
    reader: FrameReader | None = None
    frames: Iterator[TimedFrame] = iter(())
    reached = -math.inf
    for sought, keyframe, start in places:
        if keyframe > reached:
            if reader:
                reader.drop()
            reached = source.seek(sought)  # Asked for the keyframe's own time, some formats give the one before.
            reader = FrameReader(source, decoder)
            frames = _frames(source, reader)
        start = min(start, reached + _LONGEST_WALK)
        for frame in islice(_from(frames, start), length):
            reached = frame.time
            yield frame
    if reader:
        reader.drop()


def frames_from(source: Source, decoder: Decoder, time: float, count: int) -> list[TimedFrame]:
    """The frame that shows at `time`, and those after it, however far off the keyframe. The caller releases them."""
    source.seek(time)
    reader = FrameReader(source, decoder)
    frames = list(islice(_from(_frames(source, reader), time), count))
    reader.drop()
    return frames


def _frames(source: Source, reader: FrameReader) -> Iterator[TimedFrame]:
    for packet in source.packets():
        if packet.stream_index == source.stream.index:
            yield from reader.read(packet)
    yield from reader.read(None)


def _from(frames: Iterator[TimedFrame], start: float) -> Iterator[TimedFrame]:
    for frame in frames:
        if frame.end > start + 1e-4:
            yield frame
        else:
            frame.surface.release()
