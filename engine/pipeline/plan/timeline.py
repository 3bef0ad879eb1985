"""What a plan says of one moment."""

from __future__ import annotations

import bisect
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from unburn.media.spans import ROUNDING

from .overlays import Look, Overlay, OverlayLine, Plan

_BUCKET_SECONDS = 4
_MOST_BUCKETS = 64


class Shown(NamedTuple):
    overlay: Overlay
    line: OverlayLine
    look: Look


class Timeline:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._by_bucket: dict[int, list[Shown]] = defaultdict(list)
        self._lasting: list[Shown] = []
        for shown in _all_shown(plan):
            start, end = shown.look.span
            if end - start > _MOST_BUCKETS * _BUCKET_SECONDS:
                self._lasting.append(shown)
            else:
                for bucket in range(_bucket(start), _bucket(end) + 1):
                    self._by_bucket[bucket].append(shown)

    def at(self, time: float) -> list[Shown]:
        near = (*self._by_bucket.get(_bucket(time + ROUNDING), ()), *self._lasting)
        return [shown for shown in near if shown.look.span.holds(time)]

    def shot_at(self, time: float) -> float:
        """When it started."""
        index = bisect.bisect_right(self.plan.shots, time + ROUNDING)
        return self.plan.shots[index - 1] if index else -math.inf


def _all_shown(plan: Plan) -> Iterator[Shown]:
    return (Shown(overlay, line, look) for overlay in plan.overlays for line in overlay.lines for look in line.looks)


def _bucket(time: float) -> int:
    return math.floor(time / _BUCKET_SECONDS)
