"""The plan's data. Times are seconds as a player counts them; boxes are pixels of the upright picture."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple, get_args

from unburn.cues.cue import Line
from unburn.kernels.picture import Box
from unburn.media.spans import ALL_TIME, Span

from ..areas import Region
from .mask import Mask

Kind = Literal["subtitle", "title", "logo", "screen", "sign"]
"""Speech; titles, cards, credits, banners, tickers and labels; logos, watermarks and notices; slides and screens; and
text in the scene."""
KINDS: tuple[Kind, ...] = get_args(Kind)
Verdict = Literal["erase", "keep"]
TOGETHER_SECONDS = 0.25
"""The lines of one overlay come and go within this of each other."""


@dataclass(frozen=True)
class Look:
    """How a line looks, and where, for a run of frames. A line that moves has one for each frame."""

    span: Span
    """With the faint ends of its fades."""
    box: Box
    mask: Mask
    opaque: Span = ALL_TIME
    """Between its fades."""
    number: int = field(default=-1, compare=False)
    """Of the sighting that it comes from, by which a stream knows it again."""


@dataclass(frozen=True)
class OverlayLine:
    line: Line
    """Its text, and its box where it rests."""
    looks: tuple[Look, ...]
    light: bool = True
    """Whether the glyphs are lighter than what borders them."""


@dataclass(frozen=True)
class Overlay:
    """Lines that stand together, and come and go together."""

    span: Span
    """From its first frame to the first without it, which is infinitely far while a stream still shows it."""
    lines: tuple[OverlayLine, ...]
    """In reading order."""
    picture_size: tuple[int, int]
    kind: Kind
    verdict: Verdict
    reason: str
    doubtful: bool = False

    @property
    def box(self) -> Box:
        return reduce(or_, (line.line.box for line in self.lines))

    @property
    def text(self) -> str:
        return "\n".join(line.line.text for line in self.lines if line.line.text)

    @property
    def looks(self) -> list[Look]:
        return [look for line in self.lines for look in line.looks]

    @property
    def is_cue(self) -> bool:
        return self.kind == "subtitle" and self.verdict == "erase"

    @property
    def area(self) -> str:
        """All that it covers, and when, as `--keep` and `--erase` take it."""
        left, top, right, bottom = reduce(or_, (look.mask.extent for look in self.looks), self.box)
        start, end = min(look.span.start for look in self.looks), max(look.span.end for look in self.looks)
        times = f"{max(0, math.floor(1000 * start)) / 1000:.3f}-{math.floor(1000 * end) / 1000:.3f}"
        return f"{left},{top},{right - left},{bottom - top}@{times}"


@dataclass(frozen=True)
class Plan:
    overlays: tuple[Overlay, ...] = ()
    """In order of their start."""
    shots: tuple[float, ...] = ()
    """When each starts."""
    span: Span = ALL_TIME
    """The part of the video that was looked at."""
    keep: tuple[Region, ...] = ()
    """No pixel here is erased, whatever the overlays say."""


class Tally(NamedTuple):
    """How many overlays of each kind."""

    erased: dict[Kind, int]
    kept: dict[Kind, int]

    @classmethod
    def of(cls, overlays: Iterable[Overlay]) -> Tally:
        tally = cls({}, {})
        for overlay in sorted(overlays, key=lambda overlay: KINDS.index(overlay.kind)):
            counts = tally.erased if overlay.verdict == "erase" else tally.kept
            counts[overlay.kind] = counts.get(overlay.kind, 0) + 1
        return tally

    def told(self, erased: str = "erased", kept: str = "kept") -> str:
        groups = (", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in counts.items()) for counts in self)
        return "; ".join(f"{verb} {group or 'nothing'}" for verb, group in zip((erased, kept), groups, strict=True))
