"""The stage that sets new subtitles, in the place and style of those that the plan erases."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from unburn.cues.cue import Cue
from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box
from unburn.media.codec import Colour
from unburn.media.spans import Span

from ..frame import Frame, Slot
from ..plan.overlays import Overlay
from .layout import letter
from .replacement import Replacement
from .stamp import Stamp
from .style import Style, Styles, measure

_ROUNDING = 0.001
"""Subtitle files count in milliseconds, so a cue may start this long after its first frame."""


@dataclass
class _SetCue:
    cue: Cue
    original: Box | None
    stamp: Stamp | None


class Letterer:
    def __init__(self, kernels: Kernels, replacement: Replacement, colour: Colour, aspect: float = 1) -> None:
        """`aspect` is an upright pixel's width over its height."""
        self._kernels, self._replacement, self._colour, self._aspect = kernels, replacement, colour, aspect
        self._fonts = replacement.fonts()
        self._coming = deque(replacement.cues)
        self._set_cues: list[_SetCue] = []
        self._has_drawn = False

    @property
    def notes(self) -> list[str]:
        """For the user, once all frames are through."""
        notes = [] if self._has_drawn else [f"no cue of {self._replacement.path} falls on a frame, so none was set"]
        if borrowed := self._fonts.borrowed:
            sample = " ".join(borrowed[:8]) + (" ..." if len(borrowed) > 8 else "")
            notes.append(f"{self._replacement.font} lacks {sample}; installed fonts stood in for it there")
        return notes

    def begin(self) -> None:
        """Call before the first picture of each form."""
        self._coming.extendleft(entry.cue for entry in reversed(self._set_cues))
        self._set_cues, self._styles = [], Styles()

    def prepare(self, slot: Slot, ahead: Sequence[Slot]) -> None:
        """Call for each frame while the old text is still there to measure."""
        now = slot.frame.time + _ROUNDING
        self._set_cues = [entry for entry in self._set_cues if entry.cue.end > now]
        while self._coming and self._coming[0].start <= now:
            if (cue := self._coming.popleft()).end > now:
                self._set_cues.append(self._set(cue, [slot, *ahead]))

    def press(self, frame: Frame) -> None:
        for entry in self._set_cues:
            if entry.stamp:
                entry.stamp.press(frame.writable())
                self._has_drawn = True

    def _set(self, cue: Cue, slots: list[Slot]) -> _SetCue:
        picture = slots[0].frame.picture
        during = list(takewhile(lambda slot: slot.frame.time + _ROUNDING < cue.end, slots))
        original = self._original(cue, during) or (None if self._styles.last else self._original(cue, slots))
        if original and (measured := self._measured(original, slots)):
            self._styles.steadied(measured.within_range(self._colour))
        style = self._styles.last or Style.usual(picture.box, self._colour)
        taken = [entry.stamp.box for entry in self._set_cues if entry.stamp]
        lettering = letter(cue.text, style, self._fonts, picture.box, self._aspect, taken)
        stamp = Stamp(self._kernels, lettering, style, picture) if lettering else None
        return _SetCue(cue, original.box if original else None, stamp)

    def _original(self, cue: Cue, slots: Sequence[Slot]) -> Overlay | None:
        """The old subtitle in these frames whose time agrees best with the cue's."""
        wanted, used = Span(cue.start, cue.end), {entry.original for entry in self._set_cues}

        def merit(overlay: Overlay) -> tuple[bool, float, int]:
            shown = overlay.span & Span(cue.start, 2 * cue.end - cue.start)
            agreement = shown.overlap(wanted) / (max(shown.end, cue.end) - cue.start)
            return agreement > 0.3 and overlay.box not in used, round(agreement, 1), overlay.box.bottom

        overlays = {id(shown.overlay): shown.overlay for slot in slots for shown in slot.shown if shown.overlay.is_cue}
        return max(overlays.values(), key=merit, default=None)

    def _measured(self, overlay: Overlay, slots: Sequence[Slot]) -> Style | None:
        """In the middle of the frames that show it where it rests, or else at all."""
        showings = [(slot, block) for slot in slots if (block := [s for s in slot.shown if s.overlay is overlay])]
        resting = [pair for pair in showings if all(s.look.box == s.line.line.box for s in pair[1])] or showings
        slot, block = resting[len(resting) // 2]
        return measure(self._kernels, slot.frame.picture, block)
