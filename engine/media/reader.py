"""A source's pictures as frames whose times rise, among the packets of its other streams."""

from __future__ import annotations

import bisect
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import av

from unburn.kernels.picture import Picture

from .codec import Decoder, Surface
from .source import Source, check_size
from .spans import Span

_MOST_REORDERED = 16
INTERLEAVE_SECONDS = 2.0
"""How far from its picture a packet of another stream is looked for."""
_TOLERANCE = 1e-4


@dataclass
class TimedFrame:
    """A surface as a stream takes it."""

    surface: Surface
    pts: int
    duration: int
    time: float
    end: float
    quarter_turns: int

    @property
    def picture(self) -> Picture:
        return self.surface.picture.turned(self.quarter_turns)

    @property
    def stored_size(self) -> tuple[int, int]:
        return self.surface.picture.box[2:]

    def writable(self) -> Picture:
        self.surface.packet = None
        return self.surface.writable().turned(self.quarter_turns)


class FrameReader:
    """Turns video packets into timed frames. A frame waits for the next, which tells how long it shows."""

    def __init__(self, source: Source, decoder: Decoder) -> None:
        self._source = source
        self._decoder = decoder
        self._step = max(1, round(1 / (source.video.rate * source.video.time_base)))
        self._tick = float(source.video.time_base)
        self._depth = _MOST_REORDERED if source.stamped_in_decoding_order else 1
        self._waiting: deque[Surface] = deque()
        self._stamps: list[int] = []
        self._hidden: set[int | None] = set()
        self._packets: deque[av.Packet] = deque(maxlen=_MOST_REORDERED if source.video.coding.is_intra else 0)
        """Those whose pictures may still be with the decoder's threads."""
        self._last_given: int | None = None
        self._last_seen = round((source.first_time + source.origin) / self._tick) - self._step

    def read(self, packet: av.Packet | None) -> list[TimedFrame]:
        """`None` drains."""
        time = self._source.time_of(packet) if packet is not None else None
        if packet is not None and packet.is_discard:  # Cut by an edit list, but needed to decode others.
            self._hidden.add(packet.pts)
        if packet is not None and packet.pts is None and self._source.stamped_in_decoding_order:
            packet.pts = packet.dts
        if packet is not None and packet.pts is not None and not packet.is_corrupt:
            self._packets.append(packet)
        try:
            surfaces = self._decoder.decode(packet)
        except av.FFmpegError:
            surfaces = []
            self._note_damage(self._time(self._last_seen) if time is None else time)
        for surface in surfaces:
            self._take(surface)
        keep = self._depth if packet is not None else 0
        return [self._give() for _ in range(len(self._waiting) - keep)]

    def drop(self) -> None:
        """Let go of all that is waiting, to read somewhere else with a new reader."""
        while self._waiting:
            self._waiting.pop().release()
        self._decoder.reset()

    def _take(self, surface: Surface) -> None:
        if surface.pts in self._hidden:
            self._hidden.remove(surface.pts)
            surface.release()
            return
        own = [packet for packet in self._packets if packet.pts == surface.pts]
        surface.packet = own[0] if len(own) == 1 and not surface.damaged else None
        box = surface.picture.box
        check_size(self._source.path, box.width, box.height)
        self._last_seen = self._last_seen + self._step if surface.pts is None else surface.pts
        if self._source.stamped_in_decoding_order:
            bisect.insort(self._stamps, self._last_seen)
        else:
            self._stamps.append(self._last_seen)
        self._waiting.append(surface)

    def _give(self) -> TimedFrame:
        surface, pts = self._waiting.popleft(), self._stamps.pop(0)
        if self._last_given is not None:
            if self._stamps and self._last_given < self._stamps[0] < pts:  # Garbled: its neighbours agree.
                pts = (self._last_given + self._stamps[0]) // 2
            pts = max(pts, self._last_given + 1)
        self._last_given = pts
        duration = max(1, self._stamps[0] - pts if self._stamps else self._last_duration(surface, pts))
        time = self._time(pts)
        if surface.damaged:
            self._note_damage(time)
        return TimedFrame(surface, pts, duration, time, self._time(pts + duration), self._source.video.quarter_turns)

    def _last_duration(self, surface: Surface, pts: int) -> int:
        duration, stream = surface.duration or self._step, self._source.stream
        if self._source.is_format("mov") and stream.duration:  # An edit list may end inside the last frame.
            left = (stream.start_time or 0) + stream.duration - pts
            return left if 0 < left < duration else duration
        return duration

    def _time(self, pts: int) -> float:
        return pts * self._tick - self._source.origin

    def _note_damage(self, time: float) -> None:
        self._source.damage.add(time, time + self._step * self._tick)


def is_within(time: float, span: Span) -> bool:
    return (not span.start or time >= span.start - _TOLERANCE) and time < span.end - _TOLERANCE


def read(source: Source, decoder: Decoder, span: Span, carried: Collection[int]) -> Iterator[TimedFrame | av.Packet]:
    """The frames that start within `span`, and the packets around it of the streams whose indices are `carried`."""
    reader, past_end = FrameReader(source, decoder), False

    def wanted(frames: list[TimedFrame]) -> Iterator[TimedFrame]:
        nonlocal past_end
        for frame in frames:
            past_end = frame.time >= span.end - _TOLERANCE
            if is_within(frame.time, span):
                yield frame
            else:
                frame.surface.release()

    for packet in source.packets():
        if packet.stream_index in carried:
            yield packet
        elif packet.stream_index == source.stream.index:
            if not past_end:
                yield from wanted(reader.read(packet))
            elif (source.time_of(packet) or span.end) > span.end + INTERLEAVE_SECONDS:
                break
    if not past_end:
        yield from wanted(reader.read(None))
    reader.drop()


def skip_to(source: Source, time: float, margin: float = INTERLEAVE_SECONDS) -> None:
    """Save `read` most of the way to `time`. The `margin` is for other streams than the video."""
    if source.seekable and time > INTERLEAVE_SECONDS:
        source.seek(time - margin)
