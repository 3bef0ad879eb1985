"""The pass that changes a file's pictures, or a part's: decode, erase, letter, encode."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from av.container import OutputContainer
from av.video.stream import VideoStream

from unburn.kernels.interface import Kernels
from unburn.media.codec import Colour, EncoderSettings, VideoFormat
from unburn.media.containers import CONTAINERS, Container, choose_settings
from unburn.media.cuts import Part
from unburn.media.devices import Codecs
from unburn.media.quality import fitted_quality
from unburn.media.reader import INTERLEAVE_SECONDS, TimedFrame, read, skip_to
from unburn.media.sampling import video_span
from unburn.media.sink import clock_shift
from unburn.media.software import SoftwareEncoder
from unburn.media.source import Source, codec_name
from unburn.media.spans import ROUNDING, Span
from unburn.media.transcode import Output, PacketSink, Processor, queue_depth, transcode
from unburn.media.video_stream import StreamMaker, add_video_stream
from unburn.networks.interface import Backend
from unburn.pipeline.options import StreamOptions
from unburn.pipeline.plan.overlays import Plan
from unburn.pipeline.renderer import Renderer
from unburn.pipeline.steady.path import LONGEST_REACH
from unburn.pipeline.stream import Stream

from .account import Account
from .matte import MatteWriter, matte_format
from .options import RunOptions
from .paths import Shows

if TYPE_CHECKING:
    from unburn.pipeline.letter.letterer import Letterer

_CLEAN_SECONDS = 0.25
"""Enough to hold a frame."""


@dataclass(frozen=True)
class Target:
    kind: Container
    open_sink: Callable[[Callable[[OutputContainer], VideoStream]], AbstractContextManager[PacketSink]]
    """Takes a call that adds the video's stream to a container."""
    shows: Shows = "video"

    def open(
        self, source: Source, encoder: StreamMaker, settings: EncoderSettings
    ) -> AbstractContextManager[PacketSink]:
        if self.shows == "matte":  # The input's tags, such as those for HDR, are not true of it.
            return self.open_sink(encoder.add_stream)
        return self.open_sink(lambda file: add_video_stream(file, source, encoder, settings))


Targets = Mapping[Shows, Target]


def container_of(video: Path) -> Container:
    return CONTAINERS[video.suffix.lower()]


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
    return fitted_quality(source.path, codecs, video, settings, span)


def open_letterer(kernels: Kernels, options: RunOptions, video: VideoFormat | None) -> Letterer | None:
    """`video` is `None` for an image."""
    if not options.replacement:
        return None
    from unburn.pipeline.letter.letterer import Letterer

    aspect = float(video.pixel_aspect or 1) ** (-1 if video.quarter_turns % 2 else 1) if video else 1
    return Letterer(kernels, options.replacement, video.colour if video else Colour(matrix=1), aspect)


def _memory_start(plan: Plan, time: float, options: StreamOptions) -> float:
    """From when frames bear on the one at `time`: what lies behind text is remembered only through unbroken text."""
    erased = [look.span for overlay in plan.overlays if overlay.verdict == "erase" for look in overlay.looks]
    start = time - options.stabilize * LONGEST_REACH
    for span in sorted((*erased, *(area.span for area in options.erase)), key=lambda span: -span.end):
        if span.end > start - _CLEAN_SECONDS:
            start = min(start, span.start)
    return max(start - _CLEAN_SECONDS, *(shot - ROUNDING for shot in (0, *plan.shots) if shot <= time))


@dataclass(frozen=True)
class Rendering:
    source: Source
    targets: Targets
    options: RunOptions
    backend: Backend
    heard: Callable[[TimedFrame], None]
    """Of each frame that is written."""

    def by_plan(self, plan: Plan, size: tuple[int, int], part: Part | None = None) -> Account:
        """At the stored `size`. Only the frames of `part` are written and counted."""
        kernels = self.backend.kernels.fork()
        letterer = open_letterer(kernels, self.options, self.source.video)
        renderer: Renderer[TimedFrame] = Renderer(self.backend, kernels, self._stream_options, plan, letterer, True)
        part = part or Part(self.options.span.start)
        if part.frames:
            part = replace(part, lead_in=max(part.lead_in, _memory_start(plan, part.start, self.options.stream)))
        account = self._through(renderer, renderer, letterer, self.source.video.resized(*size), part)
        return replace(account, residue=renderer.residue.within(part.span))

    def in_one_pass(self) -> tuple[Plan, Account]:
        """For a pipe, which cannot be read twice."""
        kernels = self.backend.kernels.fork()
        letterer = open_letterer(kernels, self.options, self.source.video)
        with Stream[TimedFrame](self.backend, self._stream_options, kernels, letterer, checks=True) as stream:
            account = self._through(stream, stream.renderer, letterer, self.source.video, Part(self.options.span.start))
            overlays = sorted(stream.overlays(), key=lambda overlay: overlay.span.start)
        return Plan(tuple(overlays)), replace(account, residue=stream.renderer.residue.within(Span()))

    @property
    def _stream_options(self) -> StreamOptions:
        return replace(self.options.stream, masks="matte" in self.targets)

    def _open_matte(self, target: Target, video: VideoFormat, stack: ExitStack) -> MatteWriter:
        grey, settings = matte_format(video, target.kind)
        encoder = SoftwareEncoder(grey, settings)
        return MatteWriter(encoder, stack.enter_context(target.open(self.source, encoder, settings)), grey.pixel_format)

    def _through(
        self, processor: Processor, renderer: Renderer, letterer: Letterer | None, video: VideoFormat, part: Part
    ) -> Account:
        source, target, wanted = self.source, self.targets.get("video"), self.options.span
        codecs, account, sizes = Codecs(self.backend), Account(self.backend.device), set()

        def cleaned(frame: TimedFrame) -> None:
            account.count(frame)
            sizes.add(frame.stored_size)
            if matte:
                matte.write(frame, renderer.last_changes[frame.time])
            self.heard(frame)

        with ExitStack() as stack:
            skip_to(source, part.lead_in, 0 if part.frames else INTERLEAVE_SECONDS)
            matte = self._open_matte(self.targets["matte"], video, stack) if "matte" in self.targets else None
            decoder, output = stack.enter_context(codecs.decoder(source)), None
            if target:
                settings = account.settings = fitted_settings(source, video, target.kind, self.options, codecs)
                encoder = stack.enter_context(codecs.encoder(video, settings))
                output = Output(encoder, stack.enter_context(target.open(source, encoder, settings)))
                account.notes += output.sink.notes
            items = read(source, decoder, Span(part.lead_in, wanted.end), output.sink.carried if output else ())
            transcode(items, processor, output, cleaned, queue_depth(video), part.span)
            if matte:
                matte.finish()
            if not part.frames:
                account.check_frames(source.path)
            account.decoder, account.encoder = decoder.name, output.encoder.name if output else None
        account.size, account.stream_notes = (video.width, video.height), letterer.notes if letterer else []
        account.damage = source.damage.within(wanted & part.span)
        if output and sizes != {account.size}:
            account.notes.append(
                f"the picture's size changes on the way; every frame is now {video.width}x{video.height}"
            )
        return account
