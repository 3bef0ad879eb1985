"""Ruby: the small kana that tell how a line's kanji are spoken. They go with it, but are no part of its text."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from unburn.cues.scripts import KANA

from ..analyse.evidence import Track
from ..geometry import is_vertical, mostly_in, padded, thickness
from ..plan.overlays import TOGETHER_SECONDS
from .traits import wording_of

_LARGEST = 0.68
"""Of its line's thickness. It is set at a half, but small boxes come out large."""
_MOST_TRIED = 16
"""Of the lines that came with it. More are a page."""


def ruby_among(numbers: Sequence[int], tracks: Sequence[Track]) -> dict[int, int]:
    """The number of the line that each belongs to. `numbers` are in order of their start."""
    lines = [number for number in numbers if wording_of(tracks[number]).script in ("JAPANESE", "CJK")]
    starts, owners = [tracks[number].span.start for number in lines], {}
    for number in numbers:
        start = tracks[number].span.start
        near = lines[bisect_left(starts, start - 2 * TOGETHER_SECONDS) : bisect_right(starts, start + TOGETHER_SECONDS)]
        if found := [line for line in near[:_MOST_TRIED] if _is_ruby(tracks[number], tracks[line])]:
            owners[number] = found[0]
    return {number: line for number, line in owners.items() if line not in owners}


def _is_ruby(track: Track, line: Track) -> bool:
    box, base = track.main.look.box, line.main.look.box
    unit = thickness(base)
    if min(box.width, box.height) > _LARGEST * unit or track.span.end > line.span.end + TOGETHER_SECONDS:
        return False
    is_before = box.centre_x > base.right - 0.1 * unit if is_vertical(base) else box.centre_y < base.top + 0.1 * unit
    words, own = wording_of(track).words, wording_of(line)
    is_kana = 2 * len(KANA.findall(words)) >= len(words) if words else own.script == "JAPANESE"
    return is_before and is_kana and mostly_in(box, [padded(base, 0.3, 0.65)]) and bool(KANA.sub("", own.words))
