"""The way through a file's video, or through a part of it: survey, decode, clean, encode."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from av.container import OutputContainer
from av.video.stream import VideoStream

from unburn.cues.cue import Cue
from unburn.errors import UsageError
from unburn.media.codec import EncoderSettings, VideoFormat
from unburn.media.containers import Container, choose_settings
from unburn.media.cuts import Part
from unburn.media.devices import Codecs
from unburn.media.quality import fitted_quality
from unburn.media.reader import TimedFrame, read, skip_to
from unburn.media.sink import clock_shift
from unburn.media.source import Source, codec_name
from unburn.media.spans import Span
from unburn.media.transcode import Output, PacketSink, transcode
from unburn.media.video_stream import StreamMaker, add_video_stream

from .options import RunOptions
from .result import Progress
from .streams import open_stream
from .survey import survey, video_span

if TYPE_CHECKING:
    from unburn.api.engine import Engine


@dataclass
class Rendered:
    """What is learnt on the way through the video."""

    device: str
    frames: int = 0
    first_time: float = 0.0
    last_time: float = 0.0
    size: tuple[int, int] = (0, 0)
    """Width and height of the output."""
    cues: list[Cue] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stream_notes: list[str] = field(default_factory=list)
    """Each speaks of all the frames, so it holds for a file only if it holds for all of its parts."""
    damage: tuple[Span, ...] = ()
    decoder: str = ""
    encoder: str | None = None


@dataclass(frozen=True)
class Target:
    kind: Container
    open_sink: Callable[[Callable[[OutputContainer], VideoStream]], AbstractContextManager[PacketSink]]
    """Takes a call that adds the video's stream to a container."""

    def open(
        self, source: Source, encoder: StreamMaker, settings: EncoderSettings
    ) -> AbstractContextManager[PacketSink]:
        return self.open_sink(lambda file: add_video_stream(file, source, encoder, settings))


def encoder_settings(source: Source, video: VideoFormat, kind: Container, options: RunOptions) -> EncoderSettings:
    first_stamp = source.origin + max(source.first_time, options.span.start) - clock_shift(source, kind, options.span)
    return choose_settings(options.encoding, video, codec_name(source.stream), kind, first_stamp)


def fitted_settings(
    source: Source, video: VideoFormat, kind: Container, options: RunOptions, codecs: Codecs
) -> EncoderSettings:
    """With the quality fitted to the input, where the user has left it open."""
    settings = encoder_settings(source, video, kind, options)
    if not source.seekable or options.encoding.quality is not None or settings.lossless:
        return settings
    span = video_span(source, options.span)
    return replace(settings, quality=fitted_quality(source.path, codecs, video, settings, span))


def pass_through(
    source: Source,
    target: Target | None,
    options: RunOptions,
    engine: Engine,
    progress: Callable[[Progress], None] | None,
    part: Part | None = None,
) -> Rendered:
    """Only the frames of `part` are written and counted; the cues also cover some way before and after it."""
    codecs, done, span = Codecs(engine.backend), Rendered(engine.backend.device), video_span(source, options.span)
    part = part or Part(options.span.start)
    sizes: set[tuple[int, ...]] = set()

    def cleaned(frame: TimedFrame) -> None:
        done.first_time, done.last_time = done.first_time if done.frames else frame.time, frame.time
        done.frames += 1
        sizes.add(frame.surface.picture.y.shape[::-1])
        if progress:
            share = min(1.0, (frame.end - span.start) / (span.end - span.start)) if span.end < math.inf else None
            progress(Progress(done.frames, share))

    with ExitStack() as stack:
        stream = stack.enter_context(open_stream(engine, options, source.video, done.stream_notes))
        video = survey(source, codecs, stream) if source.seekable else source.video
        skip_to(source, part.lead_in)
        decoder = stack.enter_context(codecs.decoder(source))
        output = None
        if target:
            settings = fitted_settings(source, video, target.kind, options, codecs)
            encoder = stack.enter_context(codecs.encoder(video, settings))
            output = Output(encoder, stack.enter_context(target.open(source, encoder, settings)))
            done.notes += output.sink.notes
        items = read(source, decoder, Span(part.lead_in, options.span.end), output.sink.carried if output else ())
        transcode(items, stream, output, cleaned, part.span)
        if not (done.frames or part.frames):
            raise UsageError(f"{source.path}: no frame lies between --start and --end")
        done.cues, done.size = stream.cues(), (video.width, video.height)
        done.decoder, done.encoder = decoder.name, output.encoder.name if output else None
    done.damage = source.damage.within(Span(max(options.span.start, part.start), min(options.span.end, part.end)))
    if output and sizes != {done.size}:
        done.notes.append(f"the picture's size changes on the way; every frame is now {video.width}x{video.height}")
    return done
