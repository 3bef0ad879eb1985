"""The cues of a finished plan."""

from __future__ import annotations

from collections.abc import Iterable

from unburn.cues.cue import Cue
from unburn.media.spans import ROUNDING, Span

from ..plan.overlays import Overlay


def cue_of(overlay: Overlay) -> Cue:
    start, end = overlay.span
    return Cue(start, end, tuple(line.line for line in overlay.lines), overlay.picture_size)


def showing_within(overlays: Iterable[Overlay], span: Span) -> list[Overlay]:
    return [overlay for overlay in overlays if overlay.span.overlap(span) > ROUNDING]


def cues_of(overlays: Iterable[Overlay]) -> list[Cue]:
    return [cue_of(overlay) for overlay in overlays if overlay.is_cue]
