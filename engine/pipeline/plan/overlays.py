"""The plan's data. Times are seconds as a player counts them; boxes are pixels of the upright picture."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple, get_args

from unburn.cues.cue import Line
from unburn.kernels.picture import Box
from unburn.media.spans import ALL_TIME, ROUNDING, Span

from ..areas import Area, Region
from ..geometry import mostly_in
from .mask import Mask

Kind = Literal["subtitle", "title", "logo", "screen", "sign"]
"""Speech; titles, cards, credits, banners, tickers and labels; logos, watermarks and notices; slides and screens; and
text in the scene."""
KINDS: tuple[Kind, ...] = get_args(Kind)
Verdict = Literal["erase", "keep"]
TOGETHER_SECONDS = 0.25
"""The lines of one overlay come and go within this of each other."""
BOX_HEIGHT, _BELOW_BASELINE = 1.12, 0.22
"""Of a line's box, in ems."""


def baseline_of(line: Box) -> float:
    return line.bottom - _BELOW_BASELINE * line.height / BOX_HEIGHT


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


class Paint(NamedTuple):
    """How a line is lettered, as measured in one frame. Colours are the picture's own Y, U and V, at 8 bits."""

    size: float
    """Of the em, in pixels; the other lengths are in ems."""
    stem: float
    """The strokes' thickness."""
    fill: tuple[int, int, int]
    edge: tuple[int, int, int]
    """Of the outline, or else of the box, or else of the ground."""
    outline: float | None
    """`None` where the ground would hide one."""
    box: float = 0.0
    """The opacity of a box behind the line."""


@dataclass(frozen=True)
class OverlayLine:
    line: Line
    """Its text, and its box where it rests."""
    looks: tuple[Look, ...]
    light: bool = True
    """Whether the glyphs are lighter than what borders them."""
    paint: Paint | None = None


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
        box = reduce(or_, (look.mask.extent for look in self.looks), self.box) & Box(0, 0, *self.picture_size)
        times = [*self.span, *(time for look in self.looks for time in look.span)]
        start, end = (max(0, math.floor(1000 * (time + ROUNDING / 2))) / 1000 for time in (min(times), max(times)))
        return f"{box.left},{box.top},{box.width},{box.height}@{start:.3f}-{end:.3f}"

    def is_in(self, areas: Iterable[Area]) -> bool:
        """Mostly, and for all of its time."""
        lasting = (area for area in areas if isinstance(area, Region) and area.lasts_through(self.span))
        return mostly_in(self.box, (region.box(Box(0, 0, *self.picture_size)) for region in lasting))

    def ruled(self, verdict: Verdict, areas: Iterable[Area]) -> Overlay:
        """As it is, unless it lies in one of the areas for which the user has given this verdict."""
        if self.verdict == verdict or not self.is_in(areas):
            return self
        return replace(self, verdict=verdict, reason=f"it is in an area to {verdict}", doubtful=False)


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

    def sparing(self, keep: Iterable[Region]) -> Plan:
        regions = tuple(dict.fromkeys((*self.keep, *keep)))
        return replace(self, overlays=tuple(overlay.ruled("keep", regions) for overlay in self.overlays), keep=regions)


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
