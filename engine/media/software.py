"""Decoding and encoding on the CPU, with FFmpeg's codecs."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

import av
import psutil
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream

from unburn.kernels.picture import Picture

from .codec import EncoderSettings, Surface, VideoFormat
from .encoders import encoder_name, encoder_options
from .pixels import Converter, layout, view
from .profiles import PROFILES, coded_form
from .tags import tag_stream

_MOST_DECODER_THREADS = 8


class HostSurface:
    def __init__(self, frame: av.VideoFrame) -> None:
        self.frame = frame
        self.pts = frame.pts
        self.duration = frame.duration or 0
        self.damaged = frame.is_corrupt
        self.packet: av.Packet | None = None
        self.ready: object | None = None
        self._picture: Picture | None = None
        self._private = False

    @property
    def picture(self) -> Picture:
        if self._picture is None:
            self._picture = view(self.frame)
        return self._picture

    def writable(self) -> Picture:
        if not self._private:
            self.frame.make_writable()
            self._picture, self._private = None, True
        return self.picture

    def release(self) -> None:
        """The memory goes with the last reference to it."""


def decoding_context(stream: VideoStream) -> av.VideoCodecContext:
    context = stream.codec_context
    if not context.is_open:
        context.thread_type = "AUTO"
        context.thread_count = min(os.cpu_count() or 1, _MOST_DECODER_THREADS)
    return context


class SoftwareDecoder:
    def __init__(self, stream: VideoStream, video: VideoFormat) -> None:
        self._context = decoding_context(stream)
        self._video = video
        self._converter = Converter(video)
        self._suspect: av.Packet | None = None
        self.name = self._context.name

    def decode(self, packet: av.Packet | None) -> list[Surface]:
        # An error while draining loses the good pictures still on other threads, so the torn packet that ends a
        # cut-off file must not reach the codec: a corrupt one waits to see whether another follows.
        suspect, self._suspect = self._suspect, None
        frames = []
        if suspect is not None and packet is not None:
            with suppress(av.FFmpegError):
                frames += self._context.decode(suspect)
        if packet is not None and packet.is_corrupt:
            self._suspect = packet
        else:
            frames += self._context.decode(packet)
        return [self._surface(frame) for frame in frames]

    def _surface(self, frame: av.VideoFrame) -> HostSurface:
        surface = HostSurface(frame)
        if not layout(frame.format.name) or frame.planes[0].line_size < 0:
            surface.frame = self._converter.convert(frame, self._video.pixel_format, frame.width, frame.height)
        return surface

    def reset(self) -> None:
        self._suspect = None
        self._context.flush_buffers()

    def close(self) -> None:
        self.reset()


@contextmanager
def _scheduling_kept() -> Iterator[None]:
    """Run by root, SVT-AV1 gives its threads and its caller real-time priority, which starves all else."""
    if sys.platform != "linux":
        yield
        return
    policy, priority, process = os.sched_getscheduler(0), os.sched_getparam(0), psutil.Process()
    others = {thread.id for thread in process.threads()} - {threading.get_native_id()}
    try:
        yield
    finally:
        if os.sched_getscheduler(0) != policy:
            for thread in {thread.id for thread in process.threads()} - others:
                with suppress(ProcessLookupError):
                    os.sched_setscheduler(thread, policy, priority)


class SoftwareEncoder:
    """Takes `HostSurface`s in any pixel format."""

    def __init__(self, video: VideoFormat, settings: EncoderSettings) -> None:
        self._video = video
        self._settings = settings
        self._converter = Converter(video)
        self._pixel_format, self._colour = coded_form(video, settings)
        self._frames = 0
        self._period: int | None = None
        self.name = encoder_name(settings.codec)

    def add_stream(self, container: OutputContainer) -> VideoStream:
        os.environ.setdefault("SVT_LOG", "0")  # SVT-AV1 has no other switch for its banner.
        stream = cast(VideoStream, container.add_stream(self.name, self._video.rate))
        tag_stream(stream, self._video, self._settings)
        self._context = stream.codec_context
        self._context.thread_type = "SLICE" if self._settings.keyframe_interval else "AUTO"
        self._context.options = dict(encoder_options(self._video, self._settings))
        with _scheduling_kept():
            self._context.open()
        return stream

    def encode(self, surface: Surface, pts: int, duration: int) -> list[av.Packet]:
        frame, video = self._conformed(cast(HostSurface, surface).frame), self._video
        frame.pts, frame.duration, frame.time_base = pts, duration, video.time_base
        frame.pict_type = PictureType.NONE  # Or the encoder would copy the input's choice of frame types.
        if interval := self._settings.keyframe_interval:
            period = int((pts * video.time_base + 1 / (2 * video.rate)) / interval)
            if period != self._period:
                frame.pict_type, self._period = PictureType.I, period
        self._frames += 1
        return self._context.encode(frame)

    def _conformed(self, frame: av.VideoFrame) -> av.VideoFrame:
        video, colour = self._video, self._colour
        if (frame.width, frame.height) != (video.width, video.height):
            frame = self._converter.framed(frame, self._settings.pixel_format, video)
        if colour != video.colour:
            frame = self._converter.recoded(frame, self._pixel_format, colour)
        elif frame.format.name != self._pixel_format:
            frame = self._converter.convert(frame, self._pixel_format, video.width, video.height)
        if self._settings.codec in PROFILES:  # ProRes takes its tags from each frame.
            frame.color_primaries, frame.color_trc, frame.colorspace = colour.primaries, colour.transfer, colour.matrix
        return frame

    def finish(self) -> list[av.Packet]:
        packets = self._context.encode(None)
        if self._frames <= 2:  # Too few to reorder, and x265 then leaves their decoding times uninitialised.
            for packet in packets:
                packet.dts = packet.pts
        return packets

    def close(self) -> None:
        """The codec goes with its stream."""
