"""The stage that sets new subtitles, in the place and style of those that the plan erases."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Picture
from unburn.media.codec import Colour

from ..areas import Area
from ..frame import Frame
from ..plan.overlays import Overlay, Plan
from .composer import Composer
from .drawing import drawn
from .replacement import Replacement
from .stamp import Stamp
from .survey import Survey

_ROUNDING = 0.001
"""Subtitle files count in milliseconds, so a cue may start this long after its first frame."""
_MOST_REMEMBERED = 100


class Letterer:
    def __init__(self, kernels: Kernels, replacement: Replacement, colour: Colour, aspect: float = 1) -> None:
        """`aspect` is an upright pixel's width over its height."""
        self._kernels, self._replacement, self._colour, self._aspect = kernels, replacement, colour, aspect
        self._fonts = replacement.fonts()
        self._coming = deque(enumerate(replacement.cues))
        self._stamps: dict[int, Stamp] = {}
        self._plan: Plan | None = None
        self._past: deque[Overlay] = deque(maxlen=_MOST_REMEMBERED)
        """The subtitles that have left a stream's plan."""
        self._composer: Composer | None = None
        self._is_provisional = self._has_drawn = False

    @property
    def notes(self) -> list[str]:
        """For the user, once all frames are through."""
        notes = [] if self._has_drawn else [f"no cue of {self._replacement.path} falls on a frame, so none was set"]
        if borrowed := self._fonts.borrowed:
            sample = " ".join(borrowed[:8]) + (" ..." if len(borrowed) > 8 else "")
            notes.append(f"{self._replacement.font} lacks {sample}; installed fonts stood in for it there")
        return notes

    def follow(self, plan: Plan, erase: Sequence[Area] = ()) -> None:
        """A file's whole plan, or each new one of a stream. What lies in an area to `erase` is no obstacle."""
        if self._plan:
            known = {look.number for overlay in plan.overlays for look in overlay.looks}
            gone = (each for each in self._plan.overlays if known.isdisjoint(look.number for look in each.looks))
            self._past.extend(overlay for overlay in gone if overlay.is_cue)
            self._is_provisional = True
        self._plan, self._erase = plan, erase
        self._survey: Survey | None = None

    def begin(self) -> None:
        """Call before the first picture of each form."""
        self._coming.extendleft((number, self._replacement.cues[number]) for number in reversed(self._stamps))
        self._stamps, self._composer, self._survey = {}, None, None

    def press(self, frame: Frame) -> None:
        now, cues = frame.time + _ROUNDING, self._replacement.cues
        self._stamps = {number: stamp for number, stamp in self._stamps.items() if cues[number].end > now}
        while self._coming and self._coming[0][1].start <= now:
            number, cue = self._coming.popleft()
            if cue.end > now:
                self._stamps[number] = self._stamp(number, frame.picture)
        for stamp in self._stamps.values():
            stamp.press(frame.writable())
            self._has_drawn = True

    def _stamp(self, number: int, picture: Picture) -> Stamp:
        if not self._composer:
            self._composer = Composer(self._replacement, self._fonts, picture.box, self._colour, self._aspect)
        if not self._survey:
            overlays = self._plan.overlays if self._plan else ()
            left = [overlay for overlay in overlays if overlay.is_cue or not overlay.is_in(self._erase)]
            self._survey = Survey([*self._past, *left], picture.box, self._composer.palette)
        return Stamp(self._kernels, drawn(*self._composer.compose(number, self._survey, self._is_provisional)), picture)
