"""A stream that sets new subtitles on the frames as it gives them back."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from unburn.cues.cue import Cue
from unburn.kernels.picture import Picture
from unburn.media.codec import Colour
from unburn.networks.interface import Backend
from unburn.pipeline.blocks import blocks_among
from unburn.pipeline.detect import level_with
from unburn.pipeline.options import StreamOptions
from unburn.pipeline.ring import Slot
from unburn.pipeline.select import stacked
from unburn.pipeline.stream import FrameT, Stream
from unburn.pipeline.track import Track

from .layout import letter
from .replacement import Replacement
from .stamp import Stamp
from .style import Style, Styles, measure

_ROUNDING = 0.001
"""Subtitle files count in milliseconds, so a cue may start this long after its first frame."""
_FRAMES_SEARCHED = 5


@dataclass
class _Shown:
    cue: Cue
    original: list[Track]
    stamp: Stamp | None


class ReplacingStream(Stream[FrameT]):
    def __init__(
        self, backend: Backend, options: StreamOptions, replacement: Replacement, colour: Colour, aspect: float = 1
    ) -> None:
        """`aspect` is an upright pixel's width over its height."""
        super().__init__(backend, options)
        self._replacement, self._colour, self._aspect = replacement, colour, aspect
        self._fonts = replacement.fonts()
        self._coming = deque(replacement.cues)
        self._shown: list[_Shown] = []
        self._has_drawn = False

    @property
    def notes(self) -> list[str]:
        """For the user, once all frames are through."""
        notes = [] if self._has_drawn else [f"no cue of {self._replacement.path} falls on a frame, so none was set"]
        if borrowed := self._fonts.borrowed:
            sample = " ".join(borrowed[:8]) + (" ..." if len(borrowed) > 8 else "")
            notes.append(f"{self._replacement.font} lacks {sample}; installed fonts stood in for it there")
        return notes

    def _begin(self, picture: Picture) -> None:
        super()._begin(picture)
        self._coming.extendleft(shown.cue for shown in reversed(self._shown))
        self._shown, self._styles = [], Styles()

    def _release(self) -> FrameT:
        now = self._ring[0].frame.time + _ROUNDING
        self._shown = [shown for shown in self._shown if shown.cue.end > now]
        while self._coming and self._coming[0].start <= now:
            if (cue := self._coming.popleft()).end > now:
                self._shown.append(self._set(cue))  # Now, while the old text is still there to measure.
        frame = super()._release()
        for shown in self._shown:
            if shown.stamp:
                shown.stamp.press(frame.writable())
                self._has_drawn = True
        return frame

    def _set(self, cue: Cue) -> _Shown:
        picture, slots = self._ring[0].frame.picture, list(self._ring)
        found = self._original(list(takewhile(lambda slot: slot.frame.time + _ROUNDING < cue.end, slots)))
        if not found and not self._styles.last:
            found = self._original(slots)
        if found and (measured := measure(self.kernels, *found)):
            self._styles.steadied(measured.within_range(self._colour))
        style = self._styles.last or Style.usual(picture.box, self._colour)
        taken = [shown.stamp.box for shown in self._shown if shown.stamp]
        lettering = letter(cue.text, style, self._fonts, picture.box, self._aspect, taken)
        stamp = Stamp(self.kernels, lettering, style, picture) if lettering else None
        return _Shown(cue, found[1] if found else [], stamp)

    def _original(self, slots: list[Slot]) -> tuple[Picture, list[Track]] | None:
        """The block of old lines whose time agrees best with these frames, and a picture that shows it in full."""
        first, last = slots[0].index, slots[-1].index
        used = {track for shown in self._shown for track in shown.original}

        def merit(block: list[Track]) -> tuple[bool, float, int]:
            start, end = max(first, min(track.first for track in block)), max(track.last for track in block)
            agreement = (min(end, last) - start + 1) / (max(end, last) - first + 1)
            return agreement > 0.3 and used.isdisjoint(block), round(agreement, 1), block[0].box.bottom

        places = {len(slots) * (2 * step + 1) // (2 * _FRAMES_SEARCHED) for step in range(_FRAMES_SEARCHED)}
        blocks = [block for place in sorted(places) for block in self._blocks(slots[place])]
        if not blocks:
            return None
        block = max(blocks, key=merit)
        middle = (max(track.first for track in block) + min(track.last for track in block)) // 2
        return (self._ring.at(middle) or slots[0]).frame.picture, block

    def _blocks(self, slot: Slot) -> Iterator[list[Track]]:
        lines = [track for track in self._subtitles_of(slot) if track in slot.tracks and not track.part_of]
        return blocks_among(lines, lambda one, other: stacked(one.box, other.box) or level_with(one.box, other.box))
