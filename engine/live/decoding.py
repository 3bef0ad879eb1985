"""From the packets of one connection after another to frames and sound on one clock that never goes back."""

from __future__ import annotations

import math
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import av

from unburn.media.codec import Decoder, Surface, VideoFormat
from unburn.media.devices import Codecs
from unburn.media.reader import TimedFrame
from unburn.media.source import LARGEST_SIDE

from .audio import AudioTrack
from .connection import Arrival, Connection
from .options import LiveOptions
from .packets import TICK, AudioFormat, Coded, seconds_of, ticks
from .receiver import Ended, Received
from .stats import FrameTimes, Journal, LiveStats

_CATCH_UP = 0.98
"""Packets that came in a burst fall due at nearly the pace of their timestamps, so that a backlog shrinks."""
_LEAST_STEP = 180
"""Ticks: two milliseconds, which stay apart in any container."""
_MOST_AWAITED = 64
_LONGEST_KEYFRAME_WAIT = 5.0


@dataclass
class LiveFrame(TimedFrame):
    times: FrameTimes
    due: float
    """When work on it should have begun."""


class Began(NamedTuple):
    """The first item of all."""

    video: VideoFormat
    audio: tuple[tuple[AudioFormat, dict[str, str]], ...]


Decoded = Began | LiveFrame | Coded | Ended | None


class Decoding:
    def __init__(self, codecs: Codecs, muxer: str, options: LiveOptions, stats: LiveStats, journal: Journal) -> None:
        self._codecs, self._muxer, self._options, self._stats, self._journal = codecs, muxer, options, stats, journal
        self._tracks: list[AudioTrack] | None = None
        self._last_pts: int | None = None
        self._end = 0.0

    def run(self, items: Iterator[Received]) -> Generator[Decoded, None, None]:
        for item in items:
            if isinstance(item, Connection):
                try:
                    yield from self._connection(item, items)
                finally:
                    item.finished_with.set()
                yield Ended()
            else:
                yield None

    def _connection(self, connection: Connection, items: Iterator[Received]) -> Iterator[Decoded]:
        if self._tracks is None:
            self._tracks = self._lay_out(connection)
            yield Began(connection.video, tuple((track.format, track.tags) for track in self._tracks))
        if len(connection.audio) > len(self._tracks):
            kept = f"only {len(self._tracks)} of the source's {len(connection.audio)} audio streams are carried"
            self._journal.warning("audio", kept)
        routes = {stream.index: (track, stream) for track, stream in zip(self._tracks, connection.audio, strict=False)}
        self._video, self._offset = connection.video, self._end - connection.origin
        self._due, self._last_dts = time.perf_counter(), math.inf
        self._skipping = False
        self._last_picture = 0.0
        self._awaited: dict[int | None, float] = {}
        with self._codecs.decoder(connection, live=True) as decoder:
            for item in items:
                if isinstance(item, Ended):
                    break
                if not isinstance(item, Arrival):
                    yield None
                    continue
                self._last_picture = self._last_picture or item.time
                if item.packet.stream_index == connection.stream.index:
                    yield from self._pictures(decoder, item)
                elif item.packet.stream_index in routes:
                    track, stream = routes[item.packet.stream_index]
                    yield from self._sounds(track.take(stream, item.packet, self._offset))
                if item.time - self._last_picture > self._options.timeout + _LONGEST_KEYFRAME_WAIT:
                    connection.abandoned.set()
            yield from self._decode(decoder, None, time.perf_counter())
        for track in self._tracks:
            yield from self._sounds(track.drain(self._offset))

    def _lay_out(self, connection: Connection) -> list[AudioTrack]:
        tracks: list[AudioTrack] = []
        for stream in connection.audio[: 1 if self._muxer == "flv" else None]:
            try:
                first = connection.first_sounds[stream.index]
                tracks.append(AudioTrack(len(tracks) + 1, stream, first, self._muxer, self._journal))
            except (LookupError, av.FFmpegError):  # It is announced, but silent or unreadable.
                connection.audio = [other for other in connection.audio if other is not stream]
                self._journal.warning("audio", f"audio stream {stream.index} holds no usable sound, and is left out")
        return tracks

    def _sounds(self, packets: list[Coded]) -> list[Coded]:
        self._end = max([self._end, *(float((packet.pts + packet.duration) * TICK) for packet in packets)])
        return packets

    def _pictures(self, decoder: Decoder, arrival: Arrival) -> Iterator[LiveFrame]:
        packet, bound = arrival.packet, self._options.max_latency
        dts = seconds_of(packet.pts if packet.dts is None else packet.dts, packet)
        self._due = max(arrival.time, self._due + _CATCH_UP * min(max(0.0, dts - self._last_dts), 1.0))
        self._last_dts, late = dts, time.perf_counter() - self._due
        self._stats.frames_in += 1
        if late > 2 * bound + 1 or (self._skipping and not packet.is_keyframe):
            if not self._skipping:
                yield from self._decode(decoder, None, arrival.time)
                decoder.reset()
            self._skipping, self._last_picture = True, arrival.time
            self._stats.frames_skipped += 1
            return
        self._skipping = False
        self._awaited[packet.pts] = arrival.time
        if len(self._awaited) > _MOST_AWAITED:  # Some packets never give a picture.
            del self._awaited[next(iter(self._awaited))]
        yield from self._decode(decoder, packet, arrival.time)

    def _decode(self, decoder: Decoder, packet: av.Packet | None, arrived: float) -> Iterator[LiveFrame]:
        began = time.perf_counter()
        try:
            surfaces = decoder.decode(packet)
        except av.FFmpegError:
            self._stats.damaged_packets += 1
            return
        ended = time.perf_counter()
        for surface in surfaces:
            self._stats.damaged_packets += surface.damaged
            if max(surface.picture.y.shape) > LARGEST_SIDE:
                surface.release()
                continue
            self._last_picture, self._stats.decoder = arrived, decoder.name
            yield self._frame(surface, self._awaited.pop(surface.pts, arrived), began, ended)

    def _frame(self, surface: Surface, arrived: float, began: float, ended: float) -> LiveFrame:
        video, last = self._video, self._last_pts
        step = ticks(float(1 / video.rate))
        if surface.pts is None:
            pts = 0 if last is None else last + step
        else:
            pts = ticks(float(surface.pts * video.time_base) + self._offset)
        pts = self._last_pts = max(pts, 0 if last is None else last + _LEAST_STEP)
        start, end = float(pts * TICK), float((pts + step) * TICK)
        self._end = max(self._end, end)
        times = FrameTimes(start, arrived, began, ended)
        return LiveFrame(surface, pts, step, start, end, video.quarter_turns, times, self._due)
