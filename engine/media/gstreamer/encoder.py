"""Encoding with `nvv4l2h264enc` and `nvv4l2h265enc`."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import cast

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer
from av.video.reformatter import ColorRange
from av.video.stream import VideoStream

from unburn.errors import UnburnError
from unburn.kernels.cuda import CudaKernels, DeviceArray
from unburn.kernels.interface import Kernels

from ..codec import Encoder, EncoderSettings, Surface, VideoFormat
from ..encoders import ENCODERS
from ..nvidia.encoder import DownloadingEncoder
from ..nvidia.library import Unavailable
from ..nvidia.nvenc import convert, tagger
from ..nvidia.surfaces import DeviceSurface, Layout
from ..tags import add_packet_stream, scratch_container
from . import elements
from .chain import Chain, ChainOutput
from .frames import MappedKernels, check_supported, on_host, raw_caps, row_bytes

log = logging.getLogger(__name__)


def open_encoder(video: VideoFormat, settings: EncoderSettings, kernels: Kernels) -> Encoder:
    queue = cast(CudaKernels, kernels)
    try:
        return GStreamerEncoder(video, settings, MappedKernels(queue.gpu))
    except Unavailable as reason:
        log.info("Encoding in software: %s", reason)
        return DownloadingEncoder(video, settings, queue, str(reason))


class GStreamerEncoder:
    def __init__(self, video: VideoFormat, settings: EncoderSettings, kernels: MappedKernels) -> None:
        if settings.lossless or video.field_order != "progressive" or video.mastering_display or video.light_level:
            raise Unavailable("GStreamer is not used for lossless or interlaced video, or with HDR metadata")
        if video.colour.range == ColorRange.JPEG:
            raise Unavailable("GStreamer is not used for full-range video, whose levels NVIDIA's converter may clip")
        self.name = f"{settings.codec}_nvv4l2"
        self._video, self._settings, self._kernels = video, settings, kernels
        self._layout = Layout.of(video.width, video.height, settings.pixel_format, hardware=True)
        check_supported(settings.codec, self._layout)
        self._tagger = tagger(video, settings.codec)
        self._headers = self._trial_headers()
        self._chain = self._new_chain()
        self._converted: DeviceArray | None = None
        # The elements are told an even clock of their own: a file's timestamps may be negative, or finer than V4L2's.
        self._stamp, self._step = 0, round(1_000_000 / video.rate)
        self._awaited: deque[tuple[int, int]] = deque()

    def add_stream(self, container: OutputContainer) -> VideoStream:
        return add_packet_stream(container, self._video, self._settings, self._headers)

    def encode(self, surface: Surface, pts: int, duration: int) -> list[av.Packet]:
        source, form = cast(DeviceSurface, surface), self._layout
        self._kernels.wait(source.ready)
        rows = on_host(self._kernels, source.buffer if source.layout == form else self._convert(source), form)
        if padding := row_bytes(form) - form.width:
            rows = np.pad(rows, ((0, 0), (0, padding)))
        self._stamp += self._step
        self._awaited.append((self._stamp, pts))
        return self._packets(lambda: self._chain.push(rows.tobytes(), self._stamp), at_end=False)

    def finish(self) -> list[av.Packet]:
        return self._packets(self._chain.finish, at_end=True)

    def close(self) -> None:
        self._chain.close()

    def _new_chain(self) -> Chain:
        codec, rate = self._settings.codec, self._video.rate.limit_denominator(1001)
        return Chain(
            f"{raw_caps(self._layout)},framerate={rate.numerator}/{rate.denominator}",
            elements.encoding(self._settings, rate),
            elements.coded_caps(codec),
        )

    def _trial_headers(self) -> bytes:
        """A muxer needs them before the first picture. This also shows whether the board has an encoder at all."""
        with closing(self._new_chain()) as chain:
            coded = chain.push(b"\x80" * (row_bytes(self._layout) * self._layout.height * 3 // 2), 0) + chain.finish()
        with scratch_container() as scratch:
            stream = scratch.add_stream(ENCODERS[self._settings.codec].name)
            finder = BitStreamFilterContext("extract_extradata", stream)
        for packet in self._tagger.filter(av.Packet(coded[0].data)) if coded else []:
            for part in finder.filter(packet):
                if part.has_sidedata("new_extradata"):
                    return bytes(part.get_sidedata("new_extradata"))
        raise Unavailable("GStreamer's encoder gave no headers")

    def _convert(self, source: DeviceSurface) -> DeviceArray:
        if self._converted is None:
            self._converted = self._kernels.empty([self._layout.samples], self._layout.dtype)
        convert(self._kernels, source.picture, self._layout.picture(self._converted), self._video)
        return self._converted

    def _packets(self, work: Callable[[], list[ChainOutput]], at_end: bool) -> list[av.Packet]:
        try:
            packets = [packet for output in work() for packet in self._tagger.filter(self._packet(output))]
            if at_end and self._awaited:
                raise Unavailable("it lost a picture")
        except Unavailable as reason:
            raise UnburnError(f"The hardware encoder failed: {reason}. Try again, or with --device cpu.") from reason
        for packet in packets:
            packet.time_base = self._video.time_base
        return packets

    def _packet(self, output: ChainOutput) -> av.Packet:
        stamp, pts = self._awaited.popleft()
        if stamp != output.stamp:
            raise Unavailable("it lost a picture")
        packet: av.Packet = av.Packet(output.data)
        packet.pts, packet.dts, packet.is_keyframe = pts, pts, output.is_keyframe
        return packet
