"""Stretches of a video's time, as a player counts it: in seconds from the start of the file."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from unburn.errors import UsageError

ROUNDING = 2e-6
_MOST_LISTED = 5
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)")


class Span(NamedTuple):
    start: float = 0.0
    end: float = math.inf

    def holds(self, time: float) -> bool:
        """Whether the frame at `time` is within it, though either was rounded to the microsecond."""
        return self.start <= time + ROUNDING < self.end

    def __and__(self, other: Span) -> Span:
        """The time that they share. If there is none, it does not end after it starts."""
        return Span(max(self.start, other.start), min(self.end, other.end))

    def overlap(self, other: Span) -> float:
        """Below 0, the gap between them."""
        start, end = self & other
        return end - start


ALL_TIME = Span(-math.inf, math.inf)


class Places:
    """Where something is wrong with a video; places less than a second apart count as one."""

    def __init__(self) -> None:
        self._spans: list[Span] = []

    def add(self, start: float, end: float) -> None:
        start = max(0.0, start)
        end = max(start, end)
        while self._spans and start < self._spans[-1].end + 1:
            last = self._spans.pop()
            start, end = min(start, last.start), max(end, last.end)
        self._spans.append(Span(start, end))

    def within(self, span: Span) -> tuple[Span, ...]:
        return tuple(found for found in self._spans if found.end >= span.start and found.start < span.end)


def seconds(text: str) -> float:
    if not (match := _TIME.fullmatch(text.strip())):
        raise UsageError(f"{text!r} is not a time: write seconds or [H:]M:S, as in 90.5 or 1:30.5")
    hours, minutes, rest = (float(part or 0) for part in match.groups())
    return hours * 3600 + minutes * 60 + rest


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{hours}:{tenths / 10:04.1f}"


def listed(spans: Sequence[Span]) -> str:
    shown = ", ".join(f"{clock(start)}-{clock(end)}" for start, end in spans[:_MOST_LISTED])
    return shown + (f" and {len(spans) - _MOST_LISTED} more" if len(spans) > _MOST_LISTED else "")
