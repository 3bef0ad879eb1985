"""Where a video can be cut into parts that are cleaned apart and joined again."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import av

from .reader import INTERLEAVE_SECONDS, is_within, skip_to
from .source import Source
from .spans import Span

_LEAD_IN_SECONDS = 8.0
"""Longer than nearly every cue, so that the picture behind the one at the cut has been seen."""


@dataclass(frozen=True)
class Part:
    """By default, all from `lead_in` on."""

    lead_in: float
    """The earliest time from which frames before `start` may be cleaned, to build up a memory."""
    start: float = -math.inf
    end: float = math.inf
    frames: int | None = None
    """With `last_time`, what decoding must yield. `None` for a first part, which is read just as a whole file is."""
    last_time: float | None = None

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


@dataclass
class _Index:
    times: list[float] = field(default_factory=list)
    keyframes: dict[float, int | None] = field(default_factory=dict)
    """Each one's place in the file."""
    damage: tuple[Span, ...] = ()


def cut(path: Path, span: Span, count: Callable[[float], int]) -> list[Part]:
    """About `count(seconds)` parts that start on keyframes; or one, if a seek could give other frames than a read."""
    whole = [Part(span.start)]
    with Source(path) as source:
        if source.stamped_in_decoding_order or not (index := _index(source, span)):
            return whole
        times = index.times
        starts = _starts(index, count(times[-1] - times[0]))
        parts = [Part(span.start, end=times[starts[0]])] if starts else whole
        for first, following in pairwise([*starts, len(times)]):
            lead = bisect.bisect_left(times, times[first] - _LEAD_IN_SECONDS)
            lead_in = times[lead] if lead else span.start
            if lead and not (_can_seek(source, lead_in, index) and _can_seek(source, times[first], index)):
                return whole
            end = times[following] if following < len(times) else math.inf
            parts.append(Part(lead_in, times[first], end, following - first, times[following - 1]))
    return parts


def _index(source: Source, span: Span) -> _Index | None:
    """From the packets alone. `None` if there is a frame without a time of its own."""
    index = _Index()
    skip_to(source, span.start)
    for packet in _video_packets(source):
        time = source.time_of(packet)
        if time is None or packet.pts is None:
            return None
        if time > span.end + INTERLEAVE_SECONDS:
            break
        if packet.is_keyframe:
            index.keyframes[time] = packet.pos
        if is_within(time, span) and not packet.is_discard:
            index.times.append(time)
    index.times.sort()
    distinct = all(earlier < later for earlier, later in pairwise(index.times))
    index.damage = source.damage.within(span)
    return index if index.times and distinct else None


def _starts(index: _Index, count: int) -> list[int]:
    """The numbers of the keyframes nearest to even shares of the frames."""
    times, total = index.times, len(index.times)
    allowed = set(index.keyframes)
    near_damage = (Span(start - INTERLEAVE_SECONDS, end + INTERLEAVE_SECONDS) for start, end in index.damage)
    for start, end in near_damage:
        allowed.difference_update(times[bisect.bisect_right(times, start) : bisect.bisect_left(times, end)])
    share = total / max(1, min(count, total))
    nearest: dict[int, int] = {}
    for number, time in enumerate(times):
        turn = round(number / share)
        if time in allowed and 0 < turn < round(total / share):
            nearest[turn] = min(nearest.get(turn, number), number, key=lambda n: abs(n - turn * share))
    return list(nearest.values())


def _can_seek(source: Source, time: float, index: _Index) -> bool:
    """After a jump of the recording's clock, a seek finds another packet, or the right one with another time."""
    source.seek(time)
    packet = next((packet for packet in _video_packets(source) if packet.is_keyframe), None)
    found = None if packet is None else source.time_of(packet)
    return packet is not None and found is not None and found <= time and index.keyframes.get(found, -1) == packet.pos


def _video_packets(source: Source) -> Iterator[av.Packet]:
    return (packet for packet in source.packets() if packet.stream_index == source.stream.index)
