"""One NVDEC session: one codec, size and pixel format."""

from __future__ import annotations

from typing import Any

import av

from unburn.kernels.cuda import CudaKernels, DeviceArray, Gpu

from .library import Unavailable, first_line, fits, video_library
from .surfaces import DeviceSurface, Layout, SurfacePool

CODECS = {"h264": "H264", "hevc": "HEVC", "av1": "AV1", "vp9": "VP9"}
"""Those whose decoding is exact by their standard, so that NVDEC gives the samples FFmpeg would."""


def check_decodable(gpu: Gpu, codec: str, form: Layout) -> None:
    if codec not in CODECS:
        raise Unavailable(f"NVDEC is not used for {codec}")
    if form.subsampling == 422 or form.width % 2 or form.height % 2:
        raise Unavailable("NVDEC is not used for 4:2:2 or odd sizes")
    library = video_library()
    chroma = library.cudaVideoChromaFormat.__members__[str(form.subsampling)]
    try:
        with gpu:
            limits = library.GetDecoderCaps(
                gpuid=gpu.ordinal, codec=_codec_id(codec), chromaformat=chroma, bitdepth=form.bits
            )
    except Exception as error:  # The library's errors share no narrower base.
        raise Unavailable(f"NVDEC does not answer: {first_line(error)}") from error
    if not limits["supported"] or not fits(limits, form.width, form.height):
        raise Unavailable(f"this NVDEC cannot decode {codec} {form.pixel_format} at {form.width}x{form.height}")


def _codec_id(codec: str) -> Any:
    return video_library().cudaVideoCodec.__members__[CODECS[codec]]


class Nvdec:
    """Any failure is an `Unavailable`, after which the session is of no more use."""

    def __init__(self, kernels: CudaKernels, pool: SurfacePool, codec: str, form: Layout, prompt: bool = False) -> None:
        """If `prompt`, a picture comes out with its own packet and not five later. That suits only H.264 and HEVC
        without B-frames."""
        check_decodable(kernels.gpu, codec, form)
        self.layout, self._kernels, self._pool, self._library = form, kernels, pool, video_library()
        self._flags = int(self._library.VideoPacketFlag.ENDOFPICTURE) if prompt else 0
        latencies = self._library.DisplayDecodeLatencyType
        try:
            with kernels.gpu as gpu:
                self._session = self._library.CreateDecoder(
                    gpuid=gpu.ordinal,
                    codec=_codec_id(codec),
                    cudacontext=gpu.context.handle,
                    cudastream=kernels.handle,
                    usedevicememory=True,
                    latency=latencies.LOW if prompt else latencies.NATIVE,
                )
        except Exception as error:
            raise Unavailable(f"NVDEC does not start: {first_line(error)}") from error

    def decode(self, packet: av.Packet | None, stamp: int = 0) -> list[DeviceSurface]:
        """`packet` is in Annex B where that applies; `None` drains. A surface's `pts` is its packet's `stamp`."""
        data = self._library.PacketData()
        if packet is not None:
            data.bsl_data, data.bsl, data.pts = packet.buffer_ptr, packet.size, stamp
            data.decode_flag = self._flags
        with self._kernels.gpu:
            try:
                frames = self._session.Decode(data)
            except Exception as error:
                raise Unavailable(f"NVDEC failed: {first_line(error)}") from error
            return [self._kept(frame) for frame in frames]

    def _kept(self, frame: Any) -> DeviceSurface:
        """A copy, since the next packet overwrites the frame; both happen in order on one stream."""
        form = self.layout
        size = self._session.GetWidth(), self._session.GetHeight(), frame.framesize()
        if size != (form.width, form.height, form.samples * form.dtype.itemsize):
            raise Unavailable(f"NVDEC gave {size[0]}x{size[1]} in {size[2]} bytes for {form.width}x{form.height}")
        surface = self._pool.take(form)
        self._kernels.copy(DeviceArray(frame.GetPtrToPlane(0), [form.samples], form.dtype, None), surface.buffer)
        surface.pts, surface.ready = frame.getPTS(), self._kernels.mark()
        return surface

    def close(self) -> None:
        self._kernels.synchronize()  # Its frames may still be being copied.
        with self._kernels.gpu:
            self._session = None
