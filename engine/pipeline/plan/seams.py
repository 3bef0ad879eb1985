"""One plan from the plans of a video's parts, each of which has looked some way beyond its part."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from unburn.media.spans import ROUNDING, Span

from .overlays import Overlay, Plan


def joined_plans(plans: Sequence[Plan], seams: Sequence[float]) -> Plan:
    """Each plan after the first takes over at its seam."""
    whole = plans[0]
    for later, seam in zip(plans[1:], seams, strict=True):
        overlays = [overlay for overlay in whole.overlays if overlay.span.start < seam]
        crossing = [number for number, overlay in enumerate(overlays) if overlay.span.end > seam]
        for overlay in later.overlays:
            twin = max(crossing, key=lambda number: _sameness(overlays[number], overlay), default=None)
            if twin is not None and _sameness(overlays[twin], overlay) > 0.5:
                crossing.remove(twin)
                if overlays[twin].span.end >= whole.span.end - ROUNDING:
                    overlays[twin] = _continued(overlays[twin], overlay)
            elif overlay.span.end > seam + ROUNDING:
                overlays.append(overlay)
        overlays.sort(key=lambda overlay: overlay.span.start)
        shots = (*(time for time in whole.shots if time < seam), *(time for time in later.shots if time >= seam))
        whole = Plan(tuple(overlays), shots, Span(whole.span.start, later.span.end), whole.keep)
    return whole


def _sameness(first: Overlay, second: Overlay) -> float:
    shortest = min(overlay.span.end - overlay.span.start for overlay in (first, second))
    return (
        (first.box & second.box).area / (first.box | second.box).area * (first.span.overlap(second.span) > shortest / 8)
    )


def _continued(first: Overlay, second: Overlay) -> Overlay:
    """`first` still showed where its plan ended."""
    lines, end = list(first.lines), first.span.end
    for line in second.lines:
        own = max(range(len(lines)), key=lambda number: (lines[number].line.box & line.line.box).area)
        rest = (
            replace(look, span=Span(max(end, look.span.start), look.span.end))
            for look in line.looks
            if look.span.end > end
        )
        lines[own] = replace(lines[own], looks=(*lines[own].looks, *rest))
    return replace(first, span=Span(first.span.start, max(end, second.span.end)), lines=tuple(lines))
