"""A first look at a file, from a few frames spread over all of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from unburn.media.codec import VideoFormat
from unburn.media.devices import Codecs
from unburn.media.reader import TimedFrame
from unburn.media.sampling import measured_duration, runs
from unburn.media.source import Source
from unburn.media.spans import Span
from unburn.media.transcode import awaited

if TYPE_CHECKING:
    from unburn.pipeline.stream import Stream

_SECONDS_PER_SAMPLE = 3
_FEWEST_SAMPLES = 4
_MOST_SAMPLES = 12


def video_span(source: Source, wanted: Span) -> Span:
    """The part of `wanted` that has pictures, as far as that can be known beforehand."""
    end = measured_duration(source) if source.seekable else source.duration or wanted.end
    start = max(wanted.start, source.first_time)
    return Span(start, max(min(end, wanted.end), start + 1 / float(source.video.rate)))


def survey(source: Source, codecs: Codecs, stream: Stream) -> VideoFormat:
    """Show `stream` its samples. The result is the video's format at the largest size seen, which loses least."""
    span = video_span(source, Span())
    count = min(_MOST_SAMPLES, max(_FEWEST_SAMPLES, round((span.end - span.start) / _SECONDS_PER_SAMPLE)))
    sizes = [(source.video.height, source.video.width)]
    with Source(source.path) as sampled, codecs.decoder(sampled) as decoder:

        def samples() -> Iterator[TimedFrame]:
            for frame in runs(sampled, decoder, span, count, length=1):
                sizes.append(frame.surface.picture.y.shape)
                yield awaited(frame, stream.kernels)
                frame.surface.ready = stream.kernels.mark()
                frame.surface.release()

        frames = samples()
        stream.survey(frames, span.end - span.start)
        for _ in frames:  # The stream may want none of them; their sizes still count.
            pass
    height, width = max(sizes, key=lambda size: size[0] * size[1])
    return source.video.resized(width, height)
