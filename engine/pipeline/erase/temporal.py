"""The built-in inpainter: it fills from the last cleaned frame, from frames without text, and from the surroundings."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture
from unburn.networks.interface import Backend

from .bars import Bars
from .filler import Filler
from .holes import Holes
from .interface import ComingFrame, Surroundings

_BACKWARD_STOPS = (1, 2, 3, 5, 7, 10, 14, 19, 25, 33, 44, 60, 80)
"""Which coming frames a shot's first frame is filled from. Fast motion needs the near ones, slow motion the far."""
_FILLS_PER_CORRECTION = 2
_FILLS_PER_BAR_SEARCH = 8
_FRAMES_PER_HURRIED_FILL = 3
_RESTS_TO_MEND = (3, 4)


class TemporalInpainter:
    def __init__(self, backend: Backend, kernels: Kernels, picture: Picture) -> None:
        self._kernels, self._bars, self._coming_holes = kernels, Bars(kernels), Holes(kernels, picture.box)
        self._last, self._last_clear = picture.copied(kernels), picture.copied(kernels)
        self._index, self._remembered = 0, -2
        self._has_clear = False
        """Whether `_last_clear`, the last frame without subtitles, is of this shot."""
        self._trust, self._next_trust = (kernels.zeros(self._coming_holes.mask.shape, np.float32) for _ in range(2))
        # A third key keeps apart the windows of one frame that are of the same size.
        self._filler = lru_cache(16)(lambda rows, columns, _twin: Filler(backend, kernels, rows, columns))

    def fill(self, picture: Picture, holes: Holes, surroundings: Surroundings) -> None:
        kernels, windows = self._kernels, holes.windows
        self._index += 1
        self._has_clear &= surroundings.has_past
        if not (windows or surroundings.next_has_holes):
            return
        kernels.assign(1, self._next_trust)
        without_past = not surroundings.has_past or self._remembered != self._index - 1
        may_skip = surroundings.hurried and self._index % _FRAMES_PER_HURRIED_FILL and not without_past
        for number, window in enumerate(windows):
            surroundings.on_stage("fill")
            twins = sum((w.width, w.height) == (window.width, window.height) for w in windows[:number])
            filler = self._filler(window.height // 2, window.width // 2, twins)
            if not (may_skip and filler.holds == (holes.revision, window)):
                self._fill_window(filler, picture, holes, window, without_past, surroundings)
            surroundings.on_stage("composite")
            kernels.composite(filler.step.result, filler.step.hole, picture, window)
            kernels.copy(filler.step.result[6], self._next_trust[window.coarse(2, 2).slices])
        picture.copy_to(kernels, self._last)
        self._trust, self._next_trust, self._remembered = self._next_trust, self._trust, self._index
        if not windows:
            picture.copy_to(kernels, self._last_clear)
            self._has_clear = True

    def _fill_window(
        self,
        filler: Filler,
        picture: Picture,
        holes: Holes,
        window: Box,
        without_past: bool,
        surroundings: Surroundings,
    ) -> None:
        step, task = filler.step, (holes.revision, window)
        if without_past:
            self._recall_future(filler, window, _until_clear(surroundings.coming(), window)[0])
        else:
            filler.rests = filler.rests + 1 if filler.is_still(picture, window, task) else 0
            # When motion stops, mend what it has left behind before the result is frozen.
            mending = filler.rests in _RESTS_TO_MEND if filler.rests else filler.fills % _FILLS_PER_CORRECTION == 0
            anchors = self._anchors(window, surroundings) if mending else []
            if filler.rests and not anchors:
                return
            self._kernels.pack(self._last, window, step.memory[:6])
            self._kernels.copy(self._trust[window.coarse(2, 2).slices], step.memory[6])
            if anchors:
                filler.corrections += 1
                self._kernels.pack(anchors[filler.corrections % len(anchors)], window, step.anchor)
                filler.correct()
        is_new = without_past or filler.holds != task
        filler.fill(picture, window, holes.mask, task, afresh=without_past or bool(filler.rests))
        if is_new or filler.fills % _FILLS_PER_BAR_SEARCH == 0:
            filler.bar = self._bars.under(picture, window, step)
        if filler.bar:
            filler.bar.paint(self._kernels, step.result)

    def _anchors(self, window: Box, surroundings: Surroundings) -> list[Picture]:
        frames, found = _until_clear(surroundings.coming(), window)
        return [self._last_clear] * self._has_clear + [frame.picture for frame in frames[-1:] if found]

    def _recall_future(self, filler: Filler, window: Box, shot: list[ComingFrame]) -> None:
        """With no past to go by, make the memory by cleaning the shot's next frames backwards."""
        self._kernels.assign(0, filler.step.memory)
        for stop in sorted({stop for stop in (*_BACKWARD_STOPS, len(shot)) if 0 < stop <= len(shot)}, reverse=True):
            picture, erased = shot[stop - 1]
            self._coming_holes.draw(erased)
            task = self._index, self._coming_holes.revision, window
            if not filler.is_still(picture, window, task):
                filler.fill(picture, window, self._coming_holes.mask, task, afresh=True)
                self._kernels.copy(filler.step.result, filler.step.memory)


def _until_clear(frames: list[ComingFrame], window: Box) -> tuple[list[ComingFrame], bool]:
    """The frames up to the first with nothing to erase in `window`, and whether there is one."""
    for count, frame in enumerate(frames, 1):
        if not any((look.mask.area & window).area for look in frame.erased):
            return frames[:count], True
    return frames, False
