"""Filling a frame's holes from the last cleaned frame, from frames without text, and from what surrounds them."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from itertools import takewhile

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture
from unburn.networks.interface import Backend

from ..detect import Detector
from ..ring import Ring, Slot
from ..track import Track
from .backing import Backings
from .bars import Bars
from .filler import Filler
from .holes import Holes

_BACKWARD_STOPS = (1, 2, 3, 5, 7, 10, 14, 19, 25, 33, 44, 60, 80)
"""Which coming frames a shot's first frame is filled from. Fast motion needs the near ones, slow motion the far."""
_FILLS_PER_CORRECTION = 2
_FILLS_PER_BAR_SEARCH = 8
_FRAMES_PER_HURRIED_FILL = 3
_RESTS_TO_MEND = (3, 4)
_BACKING_SAMPLES = slice(2, 30, 7)


class Eraser:
    def __init__(
        self,
        backend: Backend,
        kernels: Kernels,
        detector: Detector,
        picture: Picture,
        fixed: np.ndarray | None,
        ahead: Ring,
        subtitles_of: Callable[[Slot], list[Track]],
    ) -> None:
        self._kernels, self._ahead, self._subtitles_of = kernels, ahead, subtitles_of
        self.holes, self._coming_holes = (Holes(kernels, picture.box, fixed) for _ in range(2))
        self._backings, self._bars = Backings(detector, kernels), Bars(kernels)
        self._last, self._last_clear = picture.copied(kernels), picture.copied(kernels)
        self._remembered = -2
        self._has_clear = False
        """Whether `_last_clear`, the last frame without subtitles, is of this shot."""
        self._trust, self._next_trust = (kernels.zeros(self.holes.mask.shape, np.float32) for _ in range(2))
        self._layout = 0
        # A third key keeps apart the windows of one frame that are of the same size.
        self._filler = lru_cache(16)(lambda rows, columns, _twin: Filler(backend, kernels, rows, columns))

    def clean(self, slot: Slot, hurried: bool, on_stage: Callable[[str], None]) -> None:
        """Call for every frame in order, once it has left the ring."""
        on_stage("mask")
        kernels, tracks, ahead = self._kernels, self._subtitles_of(slot), self._ahead
        picture = slot.frame.writable() if tracks or self.holes.has_fixed else slot.frame.picture
        coming = [ahead[index].frame.picture for index in range(len(ahead))[_BACKING_SAMPLES]] if tracks else []
        self._layout += self.holes.draw(tracks, self._backings.undo(picture, tracks, coming))
        # What slid in before a line may have been missed in part, and must not live on in the memory.
        forget = slot.starts_shot or any(track.animated and track.first == slot.index for track in tracks)
        self._has_clear &= not forget
        windows = self.holes.windows
        if not windows and ahead and not (ahead[0].tracks or ahead[0].traces):
            return
        kernels.assign(1, self._next_trust)
        for number, window in enumerate(windows):
            on_stage("fill")
            twins = sum((w.width, w.height) == (window.width, window.height) for w in windows[:number])
            filler = self._filler(window.height // 2, window.width // 2, twins)
            without_past = forget or self._remembered != slot.index - 1
            may_skip = hurried and slot.index % _FRAMES_PER_HURRIED_FILL and not without_past
            if not (may_skip and filler.holds == (self._layout, window)):
                self._fill_window(filler, picture, window, without_past)
            on_stage("composite")
            kernels.composite(filler.step.result, filler.step.hole, picture, window)
            kernels.copy(filler.step.result[6], self._next_trust[window.coarse(2, 2).slices])
        picture.copy_to(kernels, self._last)
        self._trust, self._next_trust, self._remembered = self._next_trust, self._trust, slot.index
        if not windows:
            picture.copy_to(kernels, self._last_clear)
            self._has_clear = True

    def _fill_window(self, filler: Filler, picture: Picture, window: Box, without_past: bool) -> None:
        step, task = filler.step, (self._layout, window)
        if without_past:
            self._recall_future(filler, window)
        else:
            filler.rests = filler.rests + 1 if filler.is_still(picture, window, task) else 0
            # When motion stops, mend what it has left behind before the result is frozen.
            mending = filler.rests in _RESTS_TO_MEND if filler.rests else filler.fills % _FILLS_PER_CORRECTION == 0
            anchors = self._anchors(window) if mending else []
            if filler.rests and not anchors:
                return
            self._kernels.pack(self._last, window, step.memory[:6])
            self._kernels.copy(self._trust[window.coarse(2, 2).slices], step.memory[6])
            if anchors:
                filler.corrections += 1
                self._kernels.pack(anchors[filler.corrections % len(anchors)], window, step.anchor)
                filler.correct()
        is_new = without_past or filler.holds != task
        filler.fill(picture, window, self.holes.mask, task, afresh=without_past or bool(filler.rests))
        if is_new or filler.fills % _FILLS_PER_BAR_SEARCH == 0:
            filler.bar = self._bars.under(picture, window, step)
        if filler.bar:
            filler.bar.paint(self._kernels, step.result)

    def _until_clear(self, window: Box) -> tuple[list[Slot], bool]:
        """The shot's coming frames up to the first with nothing to erase in `window`, and whether there is one."""
        slots = []
        for slot in takewhile(lambda slot: not slot.starts_shot, self._ahead):
            slots.append(slot)
            near = [track for track in (*slot.tracks, *slot.traces) if (track.patch & window).area]
            if not any(track.is_subtitle is not False for track in near) and not self.holes.is_fixed(window):
                return slots, True
        return slots, False

    def _anchors(self, window: Box) -> list[Picture]:
        slots, found = self._until_clear(window)
        return [self._last_clear] * self._has_clear + [slot.frame.picture for slot in slots[-1:] if found]

    def _recall_future(self, filler: Filler, window: Box) -> None:
        """With no past to go by, make the memory by cleaning the shot's next frames backwards."""
        shot, turn = self._until_clear(window)[0], 0
        self._kernels.assign(0, filler.step.memory)
        for stop in sorted({stop for stop in (*_BACKWARD_STOPS, len(shot)) if 0 < stop <= len(shot)}, reverse=True):
            slot = shot[stop - 1]
            turn += self._coming_holes.draw(self._subtitles_of(slot), {})
            task = shot[0].index, turn, window
            if not filler.is_still(slot.frame.picture, window, task):
                filler.fill(slot.frame.picture, window, self._coming_holes.mask, task, afresh=True)
                self._kernels.copy(filler.step.result, filler.step.memory)
