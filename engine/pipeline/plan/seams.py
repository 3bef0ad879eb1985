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
        shared = Span(later.span.start, whole.span.end)
        unmatched = [number for number, overlay in enumerate(overlays) if overlay.span.end > shared.start]
        for overlay in later.overlays:
            sameness = {number: _sameness(overlays[number], overlay, shared) for number in unmatched}
            twin = max(sameness, key=sameness.__getitem__, default=None)
            goes_on = overlay.span.end > seam + ROUNDING
            if twin is not None and sameness[twin] > 0.5:
                unmatched.remove(twin)
                if goes_on and not seam + ROUNDING < overlays[twin].span.end < shared.end - ROUNDING:
                    overlays[twin] = _continued(overlays[twin], overlay)
            elif goes_on:
                overlays.append(overlay)
        overlays.sort(key=lambda overlay: overlay.span.start)
        shots = (*(time for time in whole.shots if time < seam), *(time for time in later.shots if time >= seam))
        whole = Plan(tuple(overlays), shots, Span(whole.span.start, later.span.end), whole.keep)
    return whole


def _sameness(first: Overlay, second: Overlay, shared: Span) -> float:
    """Both plans have looked at `shared`."""
    together = first.span.overlap(second.span) > min(first.span.overlap(shared), second.span.overlap(shared)) / 2
    return (first.box & second.box).area / (first.box | second.box).area * together


def _continued(first: Overlay, second: Overlay) -> Overlay:
    """Beyond the end of `first`, `second` is believed."""
    lines, end = list(first.lines), first.span.end
    for line in second.lines:
        own = max(range(len(lines)), key=lambda number: (lines[number].line.box & line.line.box).area)
        rest = (replace(look, span=look.span & Span(end)) for look in line.looks if look.span.end > end)
        lines[own] = replace(lines[own], looks=(*lines[own].looks, *rest))
    return replace(first, span=Span(first.span.start, max(end, second.span.end)), lines=tuple(lines))
