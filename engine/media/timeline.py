"""Timestamps that keep rising where a recording's clock jumps, or one of them is garbled."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

import av

_LONGEST_GAP = 10.0
"""Seconds. In a broadcast format, a longer step is a new clock rather than a pause."""
_JITTER = 0.25


@dataclass
class _Clock:
    offset: float
    end: float
    """Of the stream's last packet, with the offset."""
    doubted: av.Packet | None = None
    """A packet out of step; the next one tells whether the clock jumped or its stamp is wrong."""


class PacketTimeline:
    """Moves the packets after a jump so that they follow on, by the same amount in every stream where that fits."""

    def __init__(self, closes_gaps: bool, overlap: float = _JITTER) -> None:
        """To stay in step with a stream that jumped first, another may go back by `overlap` seconds."""
        self._overlap = overlap
        self.mended: deque[av.Packet] = deque()
        self._longest_gap = _LONGEST_GAP if closes_gaps else math.inf
        self._latest_offset = 0.0
        self._clocks: dict[int, _Clock] = {}

    def add(self, packet: av.Packet, continuous: bool) -> None:
        """`continuous` is for audio and video, whose packets follow each other closely."""
        clock = self._clocks.get(packet.stream_index)
        if clock and clock.doubted is not None:
            doubted, clock.doubted = clock.doubted, None
            if packet.dts is not None and _in_step(packet, clock):
                _shift(doubted, clock.end - _time(doubted) - clock.offset)
            self._follow(doubted, clock)
        if not continuous or packet.dts is None:
            _shift(packet, clock.offset if clock else self._latest_offset)
            self.mended.append(packet)
            return
        if not clock:
            clock = self._clocks[packet.stream_index] = _Clock(self._latest_offset, _time(packet) + self._latest_offset)
        if _in_step(packet, clock):
            self._follow(packet, clock)
        else:
            clock.doubted = packet

    def finish(self) -> None:
        for clock in self._clocks.values():
            if clock.doubted is not None:
                self._follow(clock.doubted, clock)
                clock.doubted = None

    def _follow(self, packet: av.Packet, clock: _Clock) -> None:
        time = _time(packet)
        # A stream that fell silent while the others went on has not jumped.
        latest = max(other.end for other in self._clocks.values()) + self._longest_gap
        choices = {self._latest_offset: self._overlap, clock.offset: _JITTER}
        known = (offset for offset in reversed(choices) if clock.end - choices[offset] <= time + offset <= latest)
        offset = next(known, clock.end - time)
        if offset != clock.offset:
            clock.offset = self._latest_offset = offset
        clock.end = time + offset + min((packet.duration or 0) * float(packet.time_base), _JITTER / 2)
        _shift(packet, offset)
        self.mended.append(packet)


def _time(packet: av.Packet) -> float:
    return (packet.dts or 0) * float(packet.time_base)


def _in_step(packet: av.Packet, clock: _Clock) -> bool:
    return abs(_time(packet) + clock.offset - clock.end) <= _JITTER


def _shift(packet: av.Packet, seconds: float) -> None:
    if ticks := round(seconds / float(packet.time_base)):
        packet.pts = None if packet.pts is None else packet.pts + ticks
        packet.dts = None if packet.dts is None else packet.dts + ticks
