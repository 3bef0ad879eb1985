"""A decoder whose pictures are in GPU memory: NVDEC for as long as it can, then FFmpeg with an upload."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol, cast

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.video.stream import VideoStream

from unburn.kernels.cuda import CudaKernels, Gpu
from unburn.kernels.interface import Kernels

from ..codec import Decoder, Surface, VideoFormat
from ..pixels import layout
from ..software import HostSurface, SoftwareDecoder
from .library import Unavailable
from .nvdec import Nvdec, check_decodable
from .surfaces import DeviceSurface, Layout, SurfacePool

log = logging.getLogger(__name__)

_MOST_PACKETS_KEPT = 1200
_MOST_PICTURES_AWAITED = 64
_VP9_HEADER_BYTES = 10


class Session(Protocol):
    """See `Nvdec`."""

    layout: Layout

    def decode(self, packet: av.Packet | None, stamp: int = 0) -> list[DeviceSurface]: ...

    def close(self) -> None: ...


class Route(NamedTuple):
    """A way to reach the hardware decoder. Both calls raise `Unavailable` for what it cannot do."""

    name: str
    check: Callable[[Gpu, str, Layout], None]
    start: Callable[[CudaKernels, SurfacePool, str, Layout], Session]
    resumes: bool = False
    """Whether a session that has been drained goes on from a keyframe."""


def open_decoder(stream: VideoStream, video: VideoFormat, kernels: Kernels, live: bool = False) -> Decoder:
    start = partial(Nvdec, prompt=live and is_in_order(stream))
    return DeviceDecoder(stream, video, cast(CudaKernels, kernels), Route("nvdec", check_decodable, start, True))


def is_in_order(stream: VideoStream) -> bool:
    """Whether each packet is one picture, and the next to be shown."""
    context = stream.codec_context
    return context.codec.canonical_name in ("h264", "hevc") and not context.has_b_frames


class DeviceDecoder:
    def __init__(self, stream: VideoStream, video: VideoFormat, kernels: CudaKernels, route: Route) -> None:
        self._kernels, self._pool, self._route = kernels, SurfacePool(kernels), route
        self._software = SoftwareDecoder(stream, video)
        self._codec = stream.codec_context.codec.canonical_name
        self._nvdec: Session | None = None
        self._to_annex_b: BitStreamFilterContext | None = None
        self._header_finder: BitStreamFilterContext | None = None
        self._layouts: dict[bytes, Layout] = {}
        self.why_software: str | None = None
        try:
            if video.field_order != "progressive":
                raise Unavailable("NVDEC would deinterlace")
            route.check(kernels.gpu, self._codec, Layout.of(video.width, video.height, video.pixel_format))
            # Made now, because the stream's container may be closed and opened again to seek.
            if self._codec in ("h264", "hevc"):
                self._to_annex_b = BitStreamFilterContext(f"{self._codec}_mp4toannexb", stream)
            if self._codec != "vp9":
                self._header_finder = BitStreamFilterContext("extract_extradata", stream)
        except (Unavailable, av.FFmpegError) as reason:
            self._give_way(reason)
        self.reset()

    @property
    def name(self) -> str:
        return f"{self._codec}_{self._route.name}" if self.why_software is None else self._software.name

    def decode(self, packet: av.Packet | None) -> list[Surface]:
        if self.why_software is not None:
            return self._in_software(packet)
        done: list[Surface] = []
        if packet is not None and not packet.size:
            return done
        if packet is not None:
            self._remember(packet)
        try:
            self._in_hardware(packet, done)
        except Unavailable as reason:
            self._give_way(reason)
            done += self._decoded_again(drain=packet is None)
        return done

    def reset(self) -> None:
        self._rewind_session()
        self._has_keyframe = False
        self._software.reset()
        self._recent: deque[av.Packet] = deque(maxlen=_MOST_PACKETS_KEPT)
        self._awaited: dict[int, av.Packet] = {}
        self._delivered: set[int | None] = set()
        if self._to_annex_b:
            self._to_annex_b.flush()

    def close(self) -> None:
        self._end_session()
        self.reset()

    def _in_hardware(self, packet: av.Packet | None, done: list[Surface]) -> None:
        if packet is None:
            done += self._described(self._nvdec.decode(None) if self._nvdec else [])
            return
        if packet.pts is None or packet.pts in self._awaited:
            raise Unavailable("NVDEC needs a timestamp of its own on every packet")
        if packet.is_corrupt:
            raise Unavailable("NVDEC does not report damage, and this video has some")
        for part in self._in_annex_b(packet):
            form = self._layout_from(part) if packet.is_keyframe else None
            if self._nvdec and form and form != self._nvdec.layout:  # NVDEC would stretch it to the first size.
                done += self._described(self._nvdec.decode(None))
                self._end_session()
            if form:
                self._nvdec = self._nvdec or self._route.start(self._kernels, self._pool, self._codec, form)
                self._has_keyframe = True
            if not (self._nvdec and self._has_keyframe):
                raise Unavailable("the video does not start on a keyframe")
            self._awaited[packet.pts] = packet
            done += self._described(self._nvdec.decode(part, packet.pts))

    def _in_annex_b(self, packet: av.Packet) -> list[av.Packet]:
        if not self._to_annex_b:
            return [packet]
        copy = av.Packet(bytes(packet))  # A filter empties its input.
        if packet.has_sidedata("new_extradata"):
            copy.set_sidedata(packet.get_sidedata("new_extradata"))
        try:
            return self._to_annex_b.filter(copy)
        except av.FFmpegError as error:
            raise Unavailable("NVDEC does not report damage, and this video has some") from error

    def _layout_from(self, keyframe: av.Packet) -> Layout:
        """The size and format from here on: FFmpeg decodes one keyframe for each set of headers."""
        try:
            headers = self._headers_of(keyframe)
            if headers not in self._layouts:
                self._layouts = {headers: self._probe(keyframe)}
        except av.FFmpegError as error:
            raise Unavailable("a keyframe cannot be decoded on its own") from error
        return self._layouts[headers]

    def _headers_of(self, keyframe: av.Packet) -> bytes:
        if not self._header_finder:
            return bytes(memoryview(keyframe)[:_VP9_HEADER_BYTES])
        found = self._header_finder.filter(av.Packet(bytes(keyframe)))
        headers = b"".join(
            bytes(part.get_sidedata("new_extradata")) for part in found if part.has_sidedata("new_extradata")
        )
        return headers or next(iter(self._layouts), b"")

    def _probe(self, keyframe: av.Packet) -> Layout:
        context = cast(av.VideoCodecContext, av.CodecContext.create(self._software.name, "r"))
        frames = context.decode(keyframe) + context.decode(None)
        if not frames:
            raise Unavailable("a keyframe cannot be decoded on its own")
        if frames[0].interlaced_frame or not layout(frames[0].format.name):
            raise Unavailable("NVDEC is used for progressive YUV only")
        return Layout.of(frames[0].width, frames[0].height, frames[0].format.name, hardware=True)

    def _described(self, surfaces: list[DeviceSurface]) -> list[DeviceSurface]:
        for surface in surfaces:
            packet = self._awaited.pop(cast(int, surface.pts), None)
            surface.duration = (packet.duration or 0) if packet is not None else 0
            self._delivered.add(surface.pts)
        if len(self._awaited) > _MOST_PICTURES_AWAITED:  # Some packets never give a picture.
            del self._awaited[next(iter(self._awaited))]
        return surfaces

    def _remember(self, packet: av.Packet) -> None:
        """Keep what FFmpeg would need to take over: the packets since a keyframe before all awaited pictures."""
        self._recent.append(packet)
        if packet.is_keyframe:
            oldest = next(iter(self._awaited.values()), packet)
            needed = next((index for index, kept in enumerate(self._recent) if kept is oldest), 0)
            # One keyframe further back, which the first pictures of an open group refer to.
            starts = [index for index, kept in enumerate(self._recent) if kept.is_keyframe and index <= needed]
            for _ in range(starts[-2] if len(starts) > 1 else 0):
                self._delivered.discard(self._recent.popleft().pts)
        if len(self._recent) == _MOST_PACKETS_KEPT:
            self._delivered.discard(self._recent.popleft().pts)

    def _give_way(self, reason: Exception) -> None:
        self.why_software = str(reason)
        log.info("Decoding in software: %s", reason)
        self._end_session()

    def _decoded_again(self, drain: bool) -> list[Surface]:
        done: list[Surface] = []
        packets, self._recent = [*self._recent, *[None] * drain], deque()
        for packet in packets:
            with suppress(av.FFmpegError):
                done += self._in_software(packet)
        return done

    def _in_software(self, packet: av.Packet | None) -> list[Surface]:
        done: list[Surface] = []
        for surface in self._software.decode(packet):
            if surface.pts in self._delivered:
                self._delivered.remove(surface.pts)
            else:
                done.append(self._uploaded(cast(HostSurface, surface)))
        return done

    def _uploaded(self, source: HostSurface) -> DeviceSurface:
        form = Layout.of(source.frame.width, source.frame.height, source.frame.format.name)
        staged, surface = np.empty(form.samples, form.dtype), self._pool.take(form)
        for plane, target in zip(source.picture.planes, form.picture(staged).planes, strict=True):
            target[...] = plane
        self._kernels.upload(staged, surface.buffer)
        surface.pts, surface.duration, surface.damaged = source.pts, source.duration, source.damaged
        surface.origin = source.frame if source.frame.interlaced_frame or len(source.frame.planes) > 3 else None
        return surface

    def _rewind_session(self) -> None:
        """Draining a session is much quicker than starting another."""
        if self._nvdec and self._route.resumes:
            with suppress(Unavailable):
                for surface in self._nvdec.decode(None):
                    surface.release()
                return
        self._end_session()

    def _end_session(self) -> None:
        if self._nvdec:
            self._nvdec.close()
        self._nvdec = None
