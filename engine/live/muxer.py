"""One connection to a sink."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any, Protocol, cast

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.stream import Stream

from unburn.media.audio import encoder_name
from unburn.media.tags import add_packet_stream, scratch_container

from .addresses import Address
from .packets import TICK, AudioFormat, Coded, Programme

_STANDARD_OUTPUT = 1
_MUXER_OPTIONS = {
    "flv": {"flvflags": "no_duration_filesize"},
    "rtsp": {"rtsp_transport": "tcp"},
    # Room between the clock reference and the timestamps, which hardware receivers need.
    "mpegts": {"max_delay": "100000", "omit_video_pes_length": "0"},
    # In fragments, so that the file plays even if it is never closed.
    "mp4": {"movflags": "+frag_keyframe+delay_moov+default_base_moof"},
}
_INTERLEAVE_MICROSECONDS = {"file": 1_000_000, "hls": 500_000}
_LIVE_INTERLEAVE_MICROSECONDS = 50_000


class Outlet(Protocol):
    def write(self, coded: Coded) -> None: ...

    def close(self) -> None: ...


class _StandardOutput:
    """Unlike FFmpeg's `pipe:`, this lets other threads run while it blocks."""

    def write(self, data: bytes) -> int:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(_STANDARD_OUTPUT, rest) :]
        return len(data)


class Muxer:
    def __init__(self, address: Address, programme: Programme, options: dict[str, str] | None = None) -> None:
        interleave = _INTERLEAVE_MICROSECONDS.get(address.kind, _LIVE_INTERLEAVE_MICROSECONDS)
        settings = {"flush_packets": "1", "max_interleave_delta": str(interleave)}
        settings |= _MUXER_OPTIONS.get(address.format or "", {}) | (options or {})
        target: Any = _StandardOutput() if address.kind == "pipe" else address.url
        self._container = container = av.open(target, "w", address.format, container_options=settings)
        video = add_packet_stream(container, programme.video, programme.settings, programme.extradata)
        video.time_base = TICK
        if (address.format, programme.settings.codec) == ("mp4", "hevc"):
            video.codec_context.codec_tag = "hvc1"
        self._streams: list[Stream] = [video, *(_add_audio(container, *track) for track in programme.audio)]
        try:
            container.start_encoding()
        except BaseException:
            with suppress(av.FFmpegError):
                container.close()
            raise

    def write(self, coded: Coded) -> None:
        packet: av.Packet = av.Packet(len(coded.data))  # FFmpeg's own memory, padded as its parsers expect.
        packet.update(coded.data)
        packet.stream = cast(Any, self._streams[coded.track])
        packet.pts, packet.dts, packet.duration, packet.time_base = coded.pts, coded.pts, coded.duration, TICK
        packet.is_keyframe = coded.is_keyframe
        self._container.mux(packet)

    def close(self) -> None:
        self._container.close()


def _add_audio(container: OutputContainer, audio: AudioFormat, tags: dict[str, str]) -> AudioStream:
    with scratch_container() as scratch:
        template = cast(AudioStream, scratch.add_stream(encoder_name(audio.codec), audio.rate, layout=audio.layout))
        stream = container.add_stream_from_template(template, opaque=True)
    stream.codec_context.extradata = audio.extradata
    stream.metadata.update(tags)
    return stream
