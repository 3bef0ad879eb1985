"""One connection to a source: its format, and its packets from the first keyframe on."""

from __future__ import annotations

import threading
import time
import warnings
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from unburn.media.source import KEEP_TAG_BYTES, LARGEST_SIDE, is_cover
from unburn.media.tags import describe
from unburn.media.timeline import PacketTimeline

from .addresses import Address, is_multicast
from .options import LiveOptions
from .packets import seconds_of
from .retry import PEER_ERRORS, Gone
from .rtmp import Publisher

_PROBE_MICROSECONDS = 2_000_000
_MOST_PROBE_PACKETS = 5000
_AUDIO_LEAD = 0.5
"""Seconds. Sound that starts this little before the first picture is kept."""
_AUDIO_WAIT_PACKETS = 60
_SEGMENT_SECONDS = 20.0
_LONGEST_REORDERING = 4.0
_MOST_BAD_READS = 1000
_MOST_PIXELS_ON_SLICES = 1920 * 1200
_SOCKET_BUFFER_BYTES = 8 << 20


class Arrival(NamedTuple):
    packet: av.Packet
    time: float
    """Of `time.perf_counter`."""


class Connection:
    def __init__(
        self, address: Address, options: LiveOptions, played: deque[object], publisher: Publisher | None
    ) -> None:
        """`played` marks the last keyframes of a playlist, which a new connection to it may be served again."""
        self._played, self._publisher = played, publisher
        self.abandoned = threading.Event()
        """Set by whoever finds that the packets no longer give pictures."""
        self.finished_with = threading.Event()
        """Set once nothing uses the streams any more, so that it may be closed."""
        self.container = _open(address, options, publisher)
        try:
            videos = [
                stream for stream in self.container.streams.video if not is_cover(stream) and stream.codec_context
            ]
            if not videos:
                raise Gone("it has no video that can be decoded")
            self.stream = max(videos, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
            self.audio = [stream for stream in self.container.streams.audio if stream.codec_context]
            self.is_playlist = self.container.format.name == "hls"
            if self.is_playlist:
                self._keep_one_variant()
            self.is_recording = address.kind == "file" or (
                address.kind in ("hls", "http") and bool(self.container.duration)
            )
            self._packets = self._mended()
            self._probe()
        except BaseException:
            self.container.close()
            raise

    def packets(self) -> Iterator[Arrival]:
        while self._ahead:
            yield self._ahead.popleft()
        yield from self._packets

    def close(self) -> None:
        self._packets.close()
        self.container.close()
        if self._publisher:
            self._publisher.close()

    def _keep_one_variant(self) -> None:
        def variant(stream: av.stream.Stream) -> str | None:
            return stream.metadata.get("variant_bitrate")

        self.audio = [stream for stream in self.audio if variant(stream) == variant(self.stream)] or self.audio[:1]
        for stream in self.container.streams:
            if stream is not self.stream and stream not in self.audio:
                stream.discard = av.stream.Discard.all

    def _probe(self) -> None:
        """Find the first picture, and the first packet of each audio stream if it comes soon after."""
        context = self.stream.codec_context
        # Frame threads hold back a picture each, so they are used only where one core would not do.
        context.thread_type = "SLICE" if context.width * context.height <= _MOST_PIXELS_ON_SLICES else "AUTO"
        pictures: list[Arrival] = []
        sounds: list[Arrival] = []
        first = None
        for count, arrival in enumerate(self._packets):
            packet = arrival.packet
            if packet.stream_index != self.stream.index:
                sounds.append(arrival)
            elif pictures or packet.is_keyframe:
                pictures.append(arrival)
                with suppress(av.FFmpegError):
                    first = first or next(iter(context.decode(packet)), None)
            heard = {sound.packet.stream_index for sound in sounds}
            if first and (len(heard) == len(self.audio) or len(pictures) > _AUDIO_WAIT_PACKETS):
                break
            if count > _MOST_PROBE_PACKETS:
                break
        with suppress(av.FFmpegError):
            first = first or next(iter(context.decode(None)), None)
        if not first:
            raise Gone("none of its pictures can be decoded")
        if max(first.width, first.height) > LARGEST_SIDE:
            raise Gone(f"its picture is {first.width}x{first.height}, more than {LARGEST_SIDE} pixels a side")
        context.flush_buffers()
        self.video = describe(self.stream, first)
        self.first_sounds = {sound.packet.stream_index: sound.packet for sound in reversed(sounds)}
        start = seconds_of(first.pts, pictures[0].packet)
        sounds = [sound for sound in sounds if seconds_of(sound.packet.pts, sound.packet) >= start - _AUDIO_LEAD]
        self.origin = min([start, *(seconds_of(sound.packet.pts, sound.packet) for sound in sounds)])
        """The earliest timestamp, in seconds."""
        self._ahead = deque(sorted(pictures + sounds, key=lambda arrival: arrival.time))

    def _mended(self) -> Generator[Arrival, None, None]:
        timeline, failure = PacketTimeline(closes_gaps=True, overlap=_LONGEST_REORDERING), None
        try:
            for packet in self._demux():
                timeline.add(packet, continuous=True)
                while timeline.mended:
                    yield Arrival(timeline.mended.popleft(), time.perf_counter())
        except PEER_ERRORS as error:
            failure = error
        timeline.finish()
        yield from (Arrival(packet, time.perf_counter()) for packet in timeline.mended)
        if failure:
            raise failure

    def _demux(self) -> Iterator[av.Packet]:
        failures, replaying = 0, bool(self._played)
        is_raw = self.stream.codec_context.name == "wrapped_avframe"  # Its packets are not flagged.
        while True:
            try:
                for packet in self.container.demux([self.stream, *self.audio]):
                    if not packet.size:
                        continue
                    failures = 0
                    packet.is_keyframe |= is_raw
                    if self.is_playlist and packet.is_keyframe and packet.stream_index == self.stream.index:
                        mark = packet.pts, hash(bytes(packet))
                        replaying = replaying and mark in self._played
                        if not replaying:
                            self._played.append(mark)
                    if replaying:
                        continue
                    if packet.pts is None or (
                        packet.dts is not None
                        and abs(seconds_of(packet.pts - packet.dts, packet)) > _LONGEST_REORDERING
                    ):
                        packet.pts = packet.dts
                    yield packet
                if self._publisher and self._publisher.failure:
                    raise self._publisher.failure
                return
            except av.InvalidDataError:
                failures += 1
                if failures > _MOST_BAD_READS:
                    raise


def _open(address: Address, options: LiveOptions, publisher: Publisher | None) -> InputContainer:
    microseconds = str(round(options.timeout * 1e6))
    settings = {"analyzeduration": str(_PROBE_MICROSECONDS)}
    # What waits for a sender is limited by silence alone: a deadline could strike just as the sender starts.
    opening: float | None = None
    reading: float | None = options.timeout
    if publisher or address.kind == "pipe":
        reading = None
    elif address.listens:
        settings |= {"listen": "1", "rw_timeout": microseconds}
    elif address.kind == "udp":
        settings |= {"timeout": microseconds, "overrun_nonfatal": "1", "buffer_size": str(_SOCKET_BUFFER_BYTES)}
        settings["merge_pmt_versions"] = "1"  # The next sender may number its streams otherwise.
        if not is_multicast(address.host):
            settings["localaddr"] = address.host  # Or FFmpeg would listen on every interface.
    elif address.kind in ("hls", "http"):
        opening = reading = options.timeout + _SEGMENT_SECONDS
        settings["http_persistent"] = "0"  # Or FFmpeg 9.1 aborts the process when a segment is refused.
        warnings.filterwarnings("ignore", r"[^{]*\{'http_persistent': '0'\}")  # Only a playlist has a use for it.
    else:
        opening = 2 * options.timeout + _PROBE_MICROSECONDS / 1e6
    if address.kind == "rtsp":
        settings |= {"rtsp_transport": "tcp", "timeout": microseconds}
    source: Any = publisher or address.url
    return av.open(
        source,
        "r",
        "flv" if publisher else address.format,
        container_options=settings | dict(options.source_options),
        timeout=(opening, reading),
        **KEEP_TAG_BYTES,
    )
