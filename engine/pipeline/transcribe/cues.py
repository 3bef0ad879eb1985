"""The cues of a finished plan."""

from __future__ import annotations

from collections.abc import Iterable

from unburn.cues.cue import Cue
from unburn.media.spans import ALL_TIME, ROUNDING, Span

from ..plan.overlays import Overlay


def cue_of(overlay: Overlay, within: Span = ALL_TIME) -> Cue:
    start, end = overlay.span & within
    return Cue(start, end, tuple(line.line for line in overlay.lines), overlay.picture_size)


def showing_within(overlays: Iterable[Overlay], span: Span) -> list[Overlay]:
    return [overlay for overlay in overlays if overlay.span.overlap(span) > ROUNDING]


def cues_of(overlays: Iterable[Overlay], within: Span = ALL_TIME) -> list[Cue]:
    return [cue_of(overlay, within) for overlay in showing_within(overlays, within) if overlay.is_cue]
