"""Encoding with NVENC, straight from GPU memory."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any, cast

import av
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer
from av.video.stream import VideoStream

from unburn.errors import UnburnError
from unburn.kernels.cuda import CudaKernels, DeviceArray, Gpu
from unburn.kernels.cuda.errors import checked
from unburn.kernels.picture import Picture

from ..codec import Codec, EncoderSettings, Surface, VideoFormat
from ..encoders import ENCODERS
from ..tags import add_packet_stream, scratch_container
from .library import Unavailable, first_line, fits, video_library
from .surfaces import DeviceSurface, Layout

CODECS = ("h264", "hevc", "av1")
_FORMATS = {
    "yuv420p": ("NV12", None),
    "yuv420p10le": ("P010", "support_10bit_encode"),
    "yuv444p": ("YUV444", "support_yuv444_encode"),
}
# NVENC's fastest presets lose much and gain nothing that the rest of the job could use.
_PRESETS = {"ultrafast": 1, "superfast": 2, "veryfast": 4, "faster": 4, "fast": 5, "medium": 5, "slow": 6}
_SLOWEST_PRESET = 7
_KEYFRAME_INTERVAL = 250
_B_FRAMES = 3
_IDR = 3
_FULL_RANGE = 2
_NO_ENCODER = re.compile(r"Error code : [12]\b")
"""NVENC's codes for no encoding device, and for an unsupported one."""


def encoder_limits(gpu: Gpu, codec: str) -> dict[str, int]:
    if codec not in CODECS:
        raise Unavailable(f"NVENC has no {codec}")
    try:
        limits = _limits(gpu, codec)
    except Unavailable:
        raise
    except Exception as error:  # The library's errors share no narrower base.
        raise Unavailable(f"{gpu.name} has no usable NVENC for {codec}") from error
    if not limits.get("width_max"):
        raise Unavailable(f"{gpu.name} has no usable NVENC for {codec}")
    return limits


@cache
def _limits(gpu: Gpu, codec: str) -> dict[str, int]:
    """Asking takes a context and a session of its own. A failure that may pass, such as too many sessions, is raised,
    and so not kept."""
    library = video_library()
    try:
        with _opening_session(gpu):
            return library.GetEncoderCaps(gpuid=gpu.ordinal, codec=codec)
    except Exception as error:
        if _NO_ENCODER.search(str(error)):
            return {}
        raise


@contextmanager
def _opening_session(gpu: Gpu) -> Iterator[None]:
    """When it gets no session, the library leaves a context of its own behind, current and holding GPU memory."""
    from cuda.bindings import driver

    with gpu:
        try:
            yield
        finally:
            if int(current := checked(driver.cuCtxGetCurrent())) != gpu.context.handle:
                driver.cuCtxDestroy(current)


class Nvenc:
    def __init__(self, video: VideoFormat, settings: EncoderSettings, kernels: CudaKernels) -> None:
        if settings.lossless or video.field_order != "progressive" or video.mastering_display or video.light_level:
            raise Unavailable("NVENC is not used for lossless or interlaced video, or with HDR metadata")
        limits = encoder_limits(kernels.gpu, settings.codec)
        surface_format, needed = _FORMATS.get(settings.pixel_format, (None, None))
        if surface_format is None or (needed and not limits[needed]):
            raise Unavailable(f"this NVENC cannot encode {settings.pixel_format} as {settings.codec}")
        if video.width % 2 or video.height % 2 or not fits(limits, video.width, video.height):
            raise Unavailable(f"this NVENC cannot encode {video.width}x{video.height} as {settings.codec}")
        self.name = f"{settings.codec}_nvenc"
        self._video, self._settings, self._kernels, self._library = video, settings, kernels, video_library()
        self._layout = Layout.of(video.width, video.height, settings.pixel_format, hardware=True)
        self._converted: DeviceArray | None = None
        try:
            with _opening_session(gpu := kernels.gpu):
                self._session = self._library.CreateEncoder(
                    video.width,
                    video.height,
                    surface_format,
                    False,
                    gpu_id=gpu.ordinal,
                    cudacontext=gpu.context.handle,
                    cudastream=kernels.handle,
                    **_options(video, settings, limits),
                )
                headers = av.Packet(bytes(self._session.GetSequenceParams()))
                self._reorder_delay = max(self._session.GetNumBFrames(), 0)
            self._tagger = tagger(video, settings.codec)
            self._headers = b"".join(map(bytes, self._tagger.filter(headers)))
        except Exception as error:  # Consumer cards limit the number of sessions, too.
            raise Unavailable(f"NVENC does not start: {first_line(error)}") from error
        self._count = 0
        self._pts: dict[int, int] = {}
        self._dts: deque[int] = deque()

    def add_stream(self, container: OutputContainer) -> VideoStream:
        return add_packet_stream(container, self._video, self._settings, self._headers)

    def encode(self, surface: Surface, pts: int, duration: int) -> list[av.Packet]:
        source = cast(DeviceSurface, surface)
        if not self._count:
            # NVENC gives no decode times. They are the presentation times, late by the most it reorders.
            step = max(duration, 1)
            self._dts.extend(range(pts - self._reorder_delay * step, pts, step))
        self._dts.append(pts)
        self._pts[self._count] = pts
        parameters = self._library.NV_ENC_PIC_PARAMS()
        parameters.inputTimeStamp = self._count
        self._count += 1
        self._kernels.wait(source.ready)
        buffer = source.buffer if source.layout == self._layout else self._convert(source.picture)
        self._kernels.uses(buffer)
        self._kernels.flush()
        packets = self._call(self._session.Encode, _Input(buffer, self._layout), parameters)
        source.ready = self._kernels.mark()
        return packets

    def finish(self) -> list[av.Packet]:
        return self._call(self._session.EndEncode)

    def close(self) -> None:
        self._kernels.synchronize()
        with self._kernels.gpu:
            self._session = None

    def _call(self, method: Any, *arguments: object) -> list[av.Packet]:
        try:
            with self._kernels.gpu:
                outputs = method(*arguments)
        except Exception as error:
            raise UnburnError(f"NVENC failed: {first_line(error)}. Try again, or with --device cpu.") from error
        packets = []
        for output in outputs:
            packet = av.Packet(bytes(output["data"]))
            packet.pts, packet.dts = self._pts.pop(output["timestamp"]), self._dts.popleft()
            packet.is_keyframe = int(output["picture_type"]) == _IDR
            packets += self._tagger.filter(packet)
        for packet in packets:
            packet.time_base = self._video.time_base
        return packets

    def _convert(self, source: Picture) -> DeviceArray:
        if self._converted is None:
            self._converted = self._kernels.empty([self._layout.samples], self._layout.dtype)
        convert(self._kernels, source, self._layout.picture(self._converted), self._video)
        return self._converted


def convert(kernels: CudaKernels, source: Picture, whole: Picture, video: VideoFormat) -> None:
    """Bring a picture to the encoder's layout and size, between black bars if its shape differs."""
    place = video.place_for(source.box.width, source.box.height)
    unit, step = 1 << (whole.bits + whole.shift - 8), 1 << whole.shift
    if place != whole.box:
        black = 0 if video.colour.range == _FULL_RANGE else 16
        for plane, level in zip(whole.planes, (black, 128, 128), strict=True):
            kernels.assign(level * unit, plane)
    for plane, target in zip(source.planes, whole.crop(place).planes, strict=True):
        kernels.resize(plane, target, source.gain / whole.gain)
        if step > 1:
            kernels.unshade(target, 1, 0, whole.peak, step)


class _Input:
    """A frame as `Encode` takes it. The shapes and strides are the only ones it accepts, whatever the sample size."""

    def __init__(self, buffer: DeviceArray, form: Layout) -> None:
        picture, size = form.picture(buffer), form.dtype.itemsize
        planes = [(picture.y, 1), (picture.u, 2)] if form.interleaved else [(plane, 1) for plane in picture.planes]
        self._planes = [
            SimpleNamespace(
                __cuda_array_interface__={
                    "version": 3,
                    "data": (plane.address, False),
                    "shape": (*plane.shape, channels),
                    "strides": (form.width * size, max(channels, size), 1),
                    "typestr": f"|u{size}",
                }
            )
            for plane, channels in planes
        ]

    def cuda(self) -> list[SimpleNamespace]:
        return self._planes


def _options(video: VideoFormat, settings: EncoderSettings, limits: dict[str, int]) -> dict[str, object]:
    """Colours are left out: naming a colour space would also flag full range."""
    reorder = settings.reorder and settings.codec != "av1"
    options: dict[str, object] = {
        "codec": settings.codec,
        "preset": f"P{_PRESETS.get(settings.preset, _SLOWEST_PRESET)}",
        "tuning_info": "high_quality",
        "rc": "vbr",
        "cq": max(round(settings.quality), 1),  # 0 would mean "choose for me".
        "fps": f"{float(video.rate):.2f}",
        "gop": _KEYFRAME_INTERVAL,
        "bf": min(_B_FRAMES, limits["num_max_bframes"]) if reorder else 0,
        "repeatspspps": 1,
        "use_ivf_container": 0,
    }
    if settings.keyframe_interval:
        frames = max(1, round(settings.keyframe_interval * video.rate))
        options |= {"tuning_info": "low_latency", "gop": frames, "bf": 0, "extra_output_delay": 0}
    if settings.bitrate:
        del options["cq"]
        options |= {"rc": "cbr", "bitrate": settings.bitrate}
    return options


def tagger(video: VideoFormat, codec: Codec) -> BitStreamFilterContext:
    """The bitstream filter that writes the video's colour tags and pixel shape into the headers."""
    colour, full_range = video.colour, int(video.colour.range == _FULL_RANGE)
    tags: dict[str, object] = {"transfer_characteristics": colour.transfer, "matrix_coefficients": colour.matrix}
    if codec == "av1":
        tags |= {"color_primaries": colour.primaries, "color_range": full_range}
    else:
        tags |= {"colour_primaries": colour.primaries, "video_full_range_flag": full_range}
        if video.pixel_aspect:
            tags["sample_aspect_ratio"] = f"{video.pixel_aspect.numerator}/{video.pixel_aspect.denominator}"
        if video.chroma_location:
            tags["chroma_sample_loc_type"] = video.chroma_location - 1
    options = ":".join(f"{name}={value}" for name, value in tags.items())
    with scratch_container() as scratch:  # A filter learns its codec from a stream.
        return BitStreamFilterContext(f"{codec}_metadata={options}", scratch.add_stream(ENCODERS[codec].name))
