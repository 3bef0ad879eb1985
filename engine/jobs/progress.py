"""How far a job has come, over all its passes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from unburn.media.reader import TimedFrame
from unburn.media.spans import Span

ANALYSIS_SHARE = 0.25
"""Of the time of a job that also renders."""


@dataclass(frozen=True)
class Progress:
    frames: int
    """That are done with: none while a video that is to be rendered is still being analysed."""
    fraction: float | None
    """From 0 to 1; `None` when the input's length is unknown."""


OnProgress = Callable[[Progress], None] | None


def meter(progress: OnProgress, span: Span, start: float = 0.0, end: float = 1.0) -> Callable[[TimedFrame], None]:
    """To call for each frame of a pass over `span`, which takes the job from the fraction `start` to `end`."""
    frames = count(1)

    def heard(frame: TimedFrame) -> None:
        if progress:
            share = min(1.0, (frame.end - span.start) / (span.end - span.start))
            progress(
                Progress(next(frames) * (end == 1), start + (end - start) * share if span.end < math.inf else None)
            )

    return heard
