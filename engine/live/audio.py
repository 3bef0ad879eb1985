"""An audio track of the output: copied while the source's sound fits it, converted while it does not."""

from __future__ import annotations

from contextlib import suppress
from typing import cast

import av
from av.audio.stream import AudioStream
from av.bitstream import BitStreamFilterContext

from unburn.media.audio import ConvertedAudio
from unburn.media.source import codec_name
from unburn.media.tags import scratch_container

from .packets import AudioFormat, Coded, seconds_of, ticks
from .stats import Journal

_BROADCAST = frozenset({"aac", "mp2", "mp3", "ac3", "eac3"})
_CARRIED = {
    "mpegts": _BROADCAST | {"opus"},
    "hls": _BROADCAST - {"mp2"},
    "matroska": _BROADCAST | {"opus", "flac", "vorbis", "pcm_s16le", "pcm_s24le"},
    "mp4": frozenset({"aac", "mp3", "ac3", "eac3", "opus"}),
    "flv": frozenset({"aac", "mp3"}),
    "rtsp": frozenset({"aac", "mp2", "mp3", "opus", "pcm_alaw", "pcm_mulaw"}),
}
_FLV_MP3_RATES = (11025, 22050, 44100, 48000)
_LEAST_STEP = 90
"""A millisecond, which is as fine as some containers count."""


class _Feed:
    """An audio stream of the source. AAC loses its ADTS headers, since only MPEG-TS takes them and it can add them."""

    def __init__(self, stream: AudioStream, first: av.Packet) -> None:
        context = stream.codec_context
        self.stream, self.header = stream, _adts_header(stream, first)
        self._strip = BitStreamFilterContext("aac_adtstoasc", stream) if self.header else None
        extradata, rate, layout = context.extradata, context.sample_rate, context.layout
        if self.header:
            extradata = bytes(self.bare(first)[0].get_sidedata("new_extradata"))
        if self.header or not (rate and layout.nb_channels):
            sound = cast(av.AudioCodecContext, av.CodecContext.create(context.name, "r")).decode(first)[0]
            rate, layout = sound.sample_rate, sound.layout
        name = {1: "mono", 2: "stereo"}.get(layout.nb_channels, layout.name)
        self.format = AudioFormat(codec_name(stream), rate, name, extradata or None)

    def bare(self, packet: av.Packet) -> list[av.Packet]:
        if not self._strip:
            return [packet]
        copy: av.Packet = av.Packet(bytes(packet))  # A filter empties its input.
        copy.pts, copy.duration = packet.pts, packet.duration or 0
        stripped = self._strip.filter(copy)
        for part in stripped:
            part.time_base = packet.time_base
        return stripped


def _adts_header(stream: AudioStream, packet: av.Packet) -> int | None:
    """The bits that give the profile, the rate and the channels."""
    start = bytes(memoryview(packet)[:4])
    is_adts = stream.codec_context.name == "aac" and start[:2] >= b"\xff\xf0"
    return int.from_bytes(start, "big") & 0xFFF0FDC0 if is_adts else None


class AudioTrack:
    def __init__(self, track: int, stream: AudioStream, first: av.Packet, muxer: str, journal: Journal) -> None:
        self._track, self._journal = track, journal
        self.tags = {key: value for key, value in stream.metadata.items() if key in ("language", "title")}
        self.format = _Feed(stream, first).format
        if self.format.codec not in _CARRIED[muxer] or (
            (muxer, self.format.codec) == ("flv", "mp3") and self.format.rate not in _FLV_MP3_RATES
        ):
            trial = ConvertedAudio(scratch_container(), stream, "aac").stream.codec_context
            trial.open()
            self.format = AudioFormat("aac", trial.sample_rate, trial.layout.name, trial.extradata)
        self._feed: _Feed | None = None
        self._converter: ConvertedAudio | None = None
        self._last = -_LEAST_STEP

    def take(self, stream: AudioStream, packet: av.Packet, offset: float) -> list[Coded]:
        """`offset` is the seconds from the source's clock to the output's. A bad packet becomes a gap."""
        coded: list[Coded] = []
        with suppress(av.FFmpegError, IndexError):
            if not self._feed or self._feed.header != _adts_header(stream, packet):
                feed = _Feed(stream, packet)
                coded += self.drain(offset)
                self._feed = feed
                if feed.format != self.format:
                    self._convert(feed)
            coded += self._coded(
                self._converter.packets(packet) if self._converter else self._feed.bare(packet), offset
            )
        return coded

    def drain(self, offset: float) -> list[Coded]:
        """The source's stream has ended."""
        converter, self._converter, self._feed = self._converter, None, None
        return self._coded(converter.packets(None), offset) if converter else []

    def _convert(self, feed: _Feed) -> None:
        old, new = feed.format, self.format
        feed.stream.codec_context.flush_buffers()
        self._converter = ConvertedAudio(scratch_container(), feed.stream, new.codec, new.rate, new.layout)
        self._journal.warning(
            f"audio {self._track}",
            f"audio track {self._track} ({old.codec}, {old.rate} Hz, {old.layout}) is converted to "
            f"{new.codec}, {new.rate} Hz, {new.layout}, which the sink carries",
        )

    def _coded(self, packets: list[av.Packet], offset: float) -> list[Coded]:
        coded = []
        for packet in packets:
            pts = ticks(seconds_of(packet.pts, packet) + offset)
            if packet.pts is not None and pts >= self._last + _LEAST_STEP:
                coded.append(Coded(self._track, bytes(packet), pts, ticks(seconds_of(packet.duration, packet))))
                self._last = pts
        return coded
