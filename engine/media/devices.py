"""The decoder and encoder that go with a device."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Protocol, cast

import numpy as np
from av.video.stream import VideoStream

from unburn.jetson import is_orin
from unburn.kernels.cuda import CudaKernels
from unburn.kernels.interface import Kernels
from unburn.networks.interface import Backend

from .codec import Decoder, Encoder, EncoderSettings, Surface, VideoFormat
from .mastering import FrameCounter, PacketKeeper
from .profiles import keeps_packets
from .software import SoftwareDecoder, SoftwareEncoder


class Input(Protocol):
    @property
    def stream(self) -> VideoStream: ...

    @property
    def video(self) -> VideoFormat: ...


class Codecs:
    def __init__(self, backend: Backend) -> None:
        self._kernels = backend.kernels
        self._cuda = backend.device.startswith("cuda")
        self._orin = self._cuda and is_orin(cast(CudaKernels, backend.kernels).gpu)

    def decoder(self, source: Input, live: bool = False) -> closing[Decoder]:
        """If `live`, hardware holds no picture back that it need not, at some cost in throughput."""
        if self._cuda:
            from . import gstreamer, nvidia

            open_decoder = gstreamer.open_decoder if self._orin else nvidia.open_decoder
            return closing(open_decoder(source.stream, source.video, self._kernels.fork(), live))
        return closing(SoftwareDecoder(source.stream, source.video))

    def encoder(self, video: VideoFormat, settings: EncoderSettings) -> closing[Encoder]:
        timed = replace(video, time_base=1 / video.rate) if settings.evenly_timed else video
        encoder = self._plain_encoder(timed, settings)
        if keeps_packets(video, settings):
            encoder = PacketKeeper(encoder, timed)
        return closing(FrameCounter(encoder, video) if settings.evenly_timed else encoder)

    def _plain_encoder(self, video: VideoFormat, settings: EncoderSettings) -> Encoder:
        if self._cuda:
            from . import gstreamer, nvidia

            open_encoder = gstreamer.open_encoder if self._orin else nvidia.open_encoder
            return open_encoder(video, settings, self._kernels.fork())
        return SoftwareEncoder(video, settings)

    def luma(self, surface: Surface) -> np.ndarray:
        """On the host, to read until the surface is written to or released."""
        if surface.ready is not None:
            self._reading.wait(surface.ready)
        luma, shift = self._reading.download(surface.picture.y), surface.picture.shift
        return luma >> shift if shift else luma

    @cached_property
    def _reading(self) -> Kernels:
        return self._kernels.fork()
