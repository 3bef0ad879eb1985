"""An output file: the new video, and everything else that the input holds."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.format import Flags
from av.stream import Stream
from av.video.stream import VideoStream

from unburn.errors import UsageError

from .containers import Container
from .mxf import mark_interlaced
from .pcm import Samples, sample_bytes
from .reader import INTERLEAVE_SECONDS
from .source import KEEP_TAG_BYTES, Source, codec_name, is_cover
from .spans import Span
from .tags import fraction
from .timecode import later
from .tracks import OutputTrack, TextTrack, add_track, copy_tags

_MOST_HELD_BYTES = 16 << 20
_MOST_MASTER_BYTES = 256 << 20
"""Many channels of PCM must wait for the time of the first frame, and of the last."""
_FILE_TYPE_TAGS = (
    *("major_brand", "minor_version", "compatible_brands", "encoder"),
    *("company_name", "product_name", "product_version"),
)
_MOST_DRIFT_FRAMES = 3
_BROADCAST_CLOCK = 10.0
"""A transport stream that starts later than this many seconds carries a station's clock, not a delay."""


@dataclass
class _Lane:
    """The packets on their way to one output stream."""

    stream: Stream
    held: deque[av.Packet] = field(default_factory=deque)
    last_dts: int | None = None
    last_duration: int = 0
    samples: Samples | None = None
    """Where PCM is made to start and end with the video."""


def clock_shift(source: Source, kind: Container, span: Span) -> float:
    """Seconds taken off every timestamp: none, unless the output is an excerpt or cannot start where the input does."""
    broadcast = source.is_format("mpegts", "mpeg") and kind.muxer != "mpegts" and source.origin > _BROADCAST_CLOCK
    if span.start or broadcast or (kind.muxer == "avi" and not source.is_format("avi")):
        return source.origin + span.start
    return 0.0


class Sink:
    """Packets of other streams arrive long before the cleaned video of their time, and are held until it is written."""

    def __init__(
        self,
        path: Path,
        kind: Container,
        source: Source,
        span: Span,
        add_video: Callable[[OutputContainer], VideoStream],
        alone: bool = False,
    ) -> None:
        """A video that is `alone` takes none of the input's other streams along."""
        self._alone = alone
        self.notes: list[str] = []
        self._path, self._kind, self._source, self._span = path, kind, source, span
        self._shift = clock_shift(source, kind, span)
        self._tracks: dict[int, OutputTrack] = {}
        self._lanes: dict[int, _Lane] = {}
        self._durations: dict[int | None, int] = {}
        self._held_bytes = 0
        self._started = False
        self._frames, self._end = 0, -math.inf
        """Of the video written so far; the time is the input's."""
        # An editor lines these up by frames from the timecode, so both picture and sound must start at zero.
        is_master = kind.muxer in ("mov", "mp4") and (source.video.coding.is_intra or source.tag("timecode"))
        self._on_frames = kind.evenly_timed or bool(span.start and is_master)
        self._container = av.open(
            str(path.absolute()), "w", kind.muxer, container_options=_muxer_options(kind, source), **KEEP_TAG_BYTES
        )
        self._may_repeat_dts = bool(self._container.format.flags & Flags.ts_nonstrict.value)
        self._lay_out(add_video)

    def __enter__(self) -> Sink:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self._finish()
        finally:
            with suppress(av.FFmpegError):
                self._container.close()

    @property
    def carried(self) -> frozenset[int]:
        """Indices of the input's streams whose packets `carry` wants."""
        return frozenset(index for index in self._tracks if not is_cover(self._source.container.streams[index]))

    def add_text_track(self, codec: str) -> TextTrack:
        track = TextTrack(self._container, codec)
        self._lanes[track.stream.index] = _Lane(track.stream)
        return track

    def expect(self, pts: int, duration: int) -> None:
        """Tell how long a frame shows, which not every encoder passes on."""
        self._durations[pts] = duration

    def write_video(self, packets: Iterable[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts, packet.duration)
            time = (packet.pts or 0) * float(packet.time_base)
            if not self._started:
                self._begin_at(time)
            self._frames += 1
            self._end = max(self._end, time + (packet.duration or 0) * float(packet.time_base))
            self._release(until=_decoding_time(packet))
            if self._kind.evenly_timed:
                self._check_drift(time)
                self._fill_sound(until=time - 2 * INTERLEAVE_SECONDS)
            self._write(self._video, packet)

    def carry(self, packet: av.Packet) -> None:
        track = self._tracks[packet.stream_index]
        if self._cut_to_span(packet):
            self.hold(track.stream, track.packets(packet))

    def hold(self, stream: Stream, packets: Iterable[av.Packet]) -> None:
        for packet in packets:
            self._lanes[stream.index].held.append(packet)
            self._held_bytes += packet.size
        if self._held_bytes > (_MOST_MASTER_BYTES if self._on_frames or not self._started else _MOST_HELD_BYTES):
            self._release(until=math.inf)  # The video has ended, or stands still.

    def _lay_out(self, add_video: Callable[[OutputContainer], VideoStream]) -> None:
        container, source, kind = self._container, self._source, self._kind

        def place(stream: Stream) -> int:
            if kind.muxer == "mxf":
                return 0 if stream is source.stream else 2 if stream.type == "data" else 1
            # Matroska numbers its tracks by position, so attachments, which cover art becomes, have to come last.
            return is_cover(stream) or stream.type == "attachment"

        for stream in sorted(source.container.streams, key=place):
            if stream is source.stream:
                video = add_video(container)
                copy_tags(stream, video, stale=True)
                video.time_base = _video_time_base(kind, source)
                if codec_name(video) == "hevc" and kind.muxer in ("mp4", "mov"):
                    video.codec_context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default, hev1.
                self._video = _Lane(video)
            elif self._alone:
                continue
            elif track := add_track(container, kind, source, stream, self._span == Span(), self.notes):
                self._tracks[stream.index] = track
                self._lanes[track.stream.index] = _Lane(track.stream)
        tags = source.container.metadata
        container.metadata.update({key: tags[key] for key in tags if key.lower() not in _FILE_TYPE_TAGS})
        chapters = self._chapters()
        if kind.chapters:
            container.set_chapters(chapters)
        elif chapters:
            self.notes.append(f"the chapters were left out: {kind.name} cannot hold them")

    def _begin_at(self, time: float) -> None:
        """Settle what depends on the time of the first frame."""
        source, rate = self._source, self._source.video.rate
        if self._on_frames:
            self._shift = time
            for lane in self._lanes.values():
                if isinstance(lane.stream, AudioStream) and sample_bytes(lane.stream):
                    lane.samples = Samples(lane.stream, time)
        skipped = round((time - source.origin - source.first_time) * rate)
        timecode = later(source.tag("timecode") or "", skipped, rate)
        # MXF has these in its header, and MOV in a track that the muxer makes from the video's tags.
        home = self._container if self._kind.muxer == "mxf" else self._video.stream
        for name, value in (("timecode", timecode), ("reel_name", source.tag("reel_name"))):
            if value:
                for tags in (self._container.metadata, self._video.stream.metadata):
                    for key in [key for key in tags if key.lower() == name]:
                        del tags[key]
                home.metadata[name] = value

    def _check_drift(self, time: float) -> None:
        if abs((time - self._shift) * self._source.video.rate - (self._frames - 1)) > _MOST_DRIFT_FRAMES:
            raise UsageError(
                f"{self._source.path}: its frame rate varies, and {self._kind.name} needs a steady one; write .mov"
            )

    def _fill_sound(self, until: float) -> None:
        """The muxer holds pictures back until each has its sound, and drops those that never get any."""
        for lane in self._lanes.values():
            for packet in lane.samples.silence(until) if lane.samples else ():
                self._write(lane, packet)

    def _chapters(self) -> list[Any]:
        chapters = []
        for chapter in self._source.container.chapters():
            tick = fraction(chapter["time_base"])
            start, end = (float(stamp * tick) for stamp in (chapter["start"], chapter["end"]))
            if self._span != Span():
                start, end = Span(start, end) & Span(*(time + self._source.origin for time in self._span))
                if end <= start:
                    continue
            first, last = (max(0, round((time - self._shift) / tick)) for time in (start, end))
            chapters.append({**chapter, "start": first, "end": last, "time_base": tick})
        return chapters

    def _cut_to_span(self, packet: av.Packet) -> bool:
        time = self._source.time_of(packet)
        if time is None or self._span == Span():
            return True
        tick = float(packet.time_base)
        if self._source.stream_of(packet).type == "subtitle" and packet.duration:
            start, end = Span(time, time + packet.duration * tick) & self._span
            packet.pts = packet.dts = math.ceil((start + self._source.origin) / tick - 1e-6)
            packet.duration = max(0, round((end - start) / tick))
            return end > start
        if self._on_frames and self._is_pcm(packet):  # It is cut on the sample later, and frames reach past the span.
            return self._span.start - INTERLEAVE_SECONDS <= time < self._span.end + 1 / self._source.video.rate
        return (not self._span.start or time >= self._span.start) and time < self._span.end

    def _is_pcm(self, packet: av.Packet) -> bool:
        stream = self._tracks[packet.stream_index].stream
        return isinstance(stream, AudioStream) and bool(sample_bytes(stream))

    def _release(self, until: float, end: float | None = None) -> None:
        for lane in self._lanes.values():
            # Sound that is cut with the video waits until the video is past its end.
            due = _end_time if lane.samples else _decoding_time
            while lane.held and due(lane.held[0]) <= until:
                packet = lane.held.popleft()
                self._held_bytes -= packet.size
                for piece in lane.samples.place(packet, end) if lane.samples else [packet]:
                    self._write(lane, piece)

    def _start(self) -> None:
        self._started = True
        self._container.start_encoding()
        for index, data in self._source.covers.items():
            if index in self._tracks:
                cover: av.Packet = av.Packet(data)
                cover.stream, cover.pts, cover.dts, cover.is_keyframe = self._tracks[index].stream, 0, 0, True
                self._container.mux(cover)

    def _write(self, lane: _Lane, packet: av.Packet) -> None:
        """Bring the packet to its stream's clock, and nudge the timestamps that the muxer would refuse."""
        if not self._started:
            self._start()
        tick, output_tick = fraction(packet.time_base), fraction(lane.stream.time_base)
        scale, shift = tick / output_tick, round(self._shift / tick)
        pts, dts = (None if stamp is None else round((stamp - shift) * scale) for stamp in (packet.pts, packet.dts))
        if pts is None:
            pts = dts if dts is not None else (lane.last_dts or 0) + lane.last_duration
        if dts is None and lane.stream.type == "video":  # Matroska leaves it out for the first reordered frames.
            dts = lane.last_dts
        dts = pts if dts is None else min(dts, pts)
        if lane.last_dts is not None:
            dts = max(dts, lane.last_dts + (0 if self._may_repeat_dts else 1))
        lane.last_dts, lane.last_duration = dts, round((packet.duration or 0) * scale)
        packet.pts, packet.dts, packet.duration = max(pts, dts), dts, lane.last_duration
        packet.time_base, packet.stream = output_tick, cast(Any, lane.stream)
        self._container.mux(packet)

    def _finish(self) -> None:
        for track in self._tracks.values():
            self.hold(track.stream, track.packets(None))
        is_even = self._kind.evenly_timed
        end = self._shift + float(self._frames / self._source.video.rate) if is_even else self._end
        self._release(math.inf, end)
        if is_even:
            self._fill_sound(end)
        is_prores = codec_name(self._video.stream) == "prores"
        self._container.close()
        if self._kind.muxer == "mxf" and is_prores and self._source.video.field_order == "top":
            mark_interlaced(self._path)


def _decoding_time(packet: av.Packet) -> float:
    stamp = packet.pts if packet.dts is None else packet.dts
    return -math.inf if stamp is None else stamp * float(packet.time_base)


def _end_time(packet: av.Packet) -> float:
    return _decoding_time(packet) + (packet.duration or 0) * float(packet.time_base)


def _video_time_base(kind: Container, source: Source) -> Fraction:
    if kind.muxer == "avi" and not source.is_format("avi"):  # AVI stores an entry for every tick.
        return 1 / min(max(fraction(source.stream.guessed_rate), source.video.rate), Fraction(240))
    return source.video.time_base


def _muxer_options(kind: Container, source: Source) -> dict[str, str]:
    if kind.muxer == "mpegts":
        return {"mpegts_copyts": "1"}
    if kind.muxer == "avi":  # Or an audio encoder's lead-in would hold the first picture for two frames.
        return {"avoid_negative_ts": "disabled"}
    if kind.muxer == "mxf":  # For rates that broadcasting does not use.
        return {"strict": "unofficial"}
    if kind.muxer not in ("mp4", "mov"):
        return {}
    # Edit lists count in the movie's time scale; the default of milliseconds would round a late start.
    ticks = source.video.time_base.denominator
    options = {"movie_timescale": str(min(math.lcm(ticks, 1000), max(ticks, 1_000_000)))}
    if not source.covers and any("." in key for key in source.container.metadata):
        options["movflags"] = "+use_metadata_tags"  # A phone's own keys; this form of tags has no room for a cover.
    return options
