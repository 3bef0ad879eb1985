"""An overlay goes whole: with the scraps of it that were followed on their own, as while it came or went."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from ..geometry import length, mostly_in, padded, thickness
from ..plan.overlays import TOGETHER_SECONDS, Overlay

_EARLIER_OVERLAYS = 12
"""Among which a scrap's owner is looked for."""
_LARGEST_SHARE = 0.25
"""Of its owner's area times its owner's time."""
_LONGEST_MARK = 6
"""In its own thicknesses."""


def with_scraps(overlays: Sequence[Overlay]) -> list[Overlay]:
    """Each scrap's looks go to the erased overlay that it lies in."""
    erased = sorted((overlay for overlay in overlays if overlay.verdict == "erase"), key=lambda overlay: overlay.span)
    starts, whole = [overlay.span.start for overlay in erased], {id(overlay): overlay for overlay in overlays}
    for scrap in sorted(overlays, key=_bulk):
        last = bisect_left(starts, scrap.span.start + TOGETHER_SECONDS)
        near = erased[max(0, last - _EARLIER_OVERLAYS) : last]
        if owner := next((other for other in near if id(other) in whole and _is_scrap(scrap, other)), None):
            first, *rest = whole[id(owner)].lines
            first = replace(first, looks=(*first.looks, *whole.pop(id(scrap)).looks))
            whole[id(owner)] = replace(whole[id(owner)], lines=(first, *rest))
    return list(whole.values())


def _bulk(overlay: Overlay) -> float:
    return overlay.box.area * (overlay.span.end - overlay.span.start)


def _is_scrap(scrap: Overlay, owner: Overlay) -> bool:
    if scrap.span.end > owner.span.end + TOGETHER_SECONDS or not _bulk(scrap) < _LARGEST_SHARE * _bulk(owner):
        return False
    # A brief line with words of its own is a cue, though it borders on another.
    has_words = scrap.is_cue and bool(scrap.text) and scrap.span.overlap(owner.span) < TOGETHER_SECONDS / 10
    # Marks lie around a line, but so do the long rows of smaller print behind it.
    unit = thickness(scrap.box)
    is_print = length(scrap.box) > _LONGEST_MARK * unit and 2 * unit < max(thickness(look.box) for look in owner.looks)
    return not (has_words or is_print) and mostly_in(scrap.box, (padded(look.box, 0.5, 0.3) for look in owner.looks))
