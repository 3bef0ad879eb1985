"""Decoding with `nvv4l2decoder`."""

from __future__ import annotations

from functools import partial
from typing import cast

import av
import numpy as np
from av.video.stream import VideoStream

from unburn.kernels.cuda import CudaKernels, Gpu
from unburn.kernels.interface import Kernels

from ..codec import Decoder, VideoFormat
from ..nvidia.decoder import DeviceDecoder, Route, is_in_order
from ..nvidia.library import Unavailable
from ..nvidia.surfaces import DeviceSurface, Layout, SurfacePool
from ..pixels import view
from . import elements
from .chain import Chain, ChainOutput
from .frames import MappedKernels, check_supported, on_host, raw_caps, row_bytes

_FIRST_STAMP = 1 << 32
"""Leaves room for pictures that show before the keyframe, in any time base."""


def open_decoder(stream: VideoStream, video: VideoFormat, kernels: Kernels, live: bool = False) -> Decoder:
    queue = MappedKernels(cast(CudaKernels, kernels).gpu)
    start = partial(V4l2Session, prompt=live and is_in_order(stream))
    return DeviceDecoder(stream, video, queue, Route("nvv4l2", _check, start))


def _check(gpu: Gpu, codec: str, form: Layout) -> None:
    check_supported(codec, form)


def decoding_chain(codec: str, form: Layout, prompt: bool = False) -> Chain:
    check_supported(codec, form)
    parser = f"{elements.MEDIA_TYPES[codec]}parse"
    return Chain(elements.coded_caps(codec), f"{parser} ! {elements.decoding(codec, prompt)}", raw_caps(form))


class V4l2Session:
    """One codec and size. Its first picture is compared with FFmpeg's, since NVIDIA's converter may rescale levels."""

    def __init__(self, kernels: CudaKernels, pool: SurfacePool, codec: str, form: Layout, prompt: bool = False) -> None:
        self.layout, self._kernels, self._pool, self._codec = form, kernels, pool, codec
        self._chain = decoding_chain(codec, form, prompt)
        self._offset: int | None = None
        self._keyframe: av.Packet | None = None

    def decode(self, packet: av.Packet | None, stamp: int = 0) -> list[DeviceSurface]:
        if packet is None:
            return list(map(self._surface, self._chain.finish()))
        if self._offset is None:
            self._offset, self._keyframe = _FIRST_STAMP - stamp, packet
        if stamp + self._offset < 0:
            raise Unavailable("the timestamps have jumped back")
        return list(map(self._surface, self._chain.push(bytes(packet), stamp + self._offset)))

    def close(self) -> None:
        self._chain.close()

    def _surface(self, output: ChainOutput) -> DeviceSurface:
        form = self.layout
        if len(output.data) != row_bytes(form) * form.height * 3 // 2:
            raise Unavailable(f"GStreamer gave {len(output.data)} bytes for {form.width}x{form.height}")
        surface = self._pool.take(form)
        rows = on_host(self._kernels, surface.buffer, form)
        rows[...] = np.frombuffer(output.data, np.uint8).reshape(len(rows), -1)[:, : form.width]
        if output.stamp == _FIRST_STAMP:
            self._compare(rows)
        surface.pts = output.stamp - cast(int, self._offset)
        return surface

    def _compare(self, rows: np.ndarray) -> None:
        context = cast(av.VideoCodecContext, av.CodecContext.create(self._codec, "r"))
        expected = view((context.decode(self._keyframe) + context.decode(None))[0])
        if not all(map(np.array_equal, expected.planes, self.layout.picture(rows.reshape(-1)).planes)):
            raise Unavailable("GStreamer's picture differs from FFmpeg's")
