"""The built-in inpainter: it restores from what shows between the strokes, in the frames before, and in those after."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from unburn.kernels.constants import LARGEST_LOGIT
from unburn.kernels.interface import THROUGH, Kernels, Memory
from unburn.kernels.picture import Box, Picture
from unburn.networks.interface import Backend

from .bars import Bar, Bars
from .carrier import Carrier
from .future import Future
from .holes import Holes
from .interface import Effort, Surroundings
from .window import Window


class _Pace(NamedTuple):
    stride: int
    """The future is carried through every so many frames; with 0, not at all."""
    patience: float
    """The network's last answer weighs the memories until the picture has changed by so many levels."""
    refines: bool = False
    """Whether motion is measured again, on a first result."""


_PACES: dict[Effort, _Pace] = {"fast": _Pace(0, 8), "standard": _Pace(2, 2), "best": _Pace(1, 0, True)}
_MOST_FRAMES_PER_ANSWER = 4
_FRAMES_PER_HURRIED_FILL = 3
_FRAMES_PER_BAR_SEARCH = 8
_MOST_IDLE = 1


class _Restoration:
    """Of a window of one size."""

    def __init__(self, backend: Backend, kernels: Kernels, size: tuple[int, int], pace: _Pace, bars: Bars) -> None:
        self._kernels, self.size, self._pace = kernels, size, pace
        self.window = Window(kernels, *size)
        step = self.window.step
        self.past, self._future = Carrier(kernels, step), Future(kernels, self.window, pace.stride)
        recalled = [memory for each in (self.past, self._future.carrier) for memory in (each.chained, each.direct)]
        self._prepare, self._blend = kernels.replayable(partial(step.prepare, recalled)), kernels.replayable(step.blend)
        answer = backend.network("restorer").bind(kernels, step.planes, (step.answer,))
        self._answer = answer if "restorer" in backend.batches else kernels.replayable(answer)
        self._shut_out_burned = kernels.replayable(partial(kernels.assign, -LARGEST_LOGIT, step.answer[0, THROUGH]))
        self._shown, self._moved = (Memory.empty(kernels, *size) for _ in range(2))
        if pace.refines:
            self._draft = Memory.empty(kernels, *size)
            self._steady_draft = kernels.replayable(partial(self._steady, self._draft))
        self._steady_result = kernels.replayable(partial(self._steady, self._shown))
        self._change_since_answer, self._bars = 0.0, bars
        self._bar: Bar | None = None

    def take_over(self, past: Picture | None, earlier: Sequence[tuple[Box, Memory]]) -> None:
        """Start from the frame before. Where that had holes, their memories know what is true and what is a guess."""
        self.past.forget()
        self._shown.clear(self._kernels)
        if past is None:
            return
        box = self.window.box
        self.window.see(past, [])
        self.past.advance()
        for place, memory in earlier:
            if (shared := place & box).area:
                crops = memory.crop(shared.relative_to(place)), self.past.memory.crop(shared.relative_to(box))
                for source, target in zip(*crops, strict=True):
                    self._kernels.copy(source, target)

    def restore(self, frame: int, picture: Picture, holes: Holes, surroundings: Surroundings, is_new: bool) -> None:
        change = math.inf if is_new else self.window.change_to(picture, holes.mattes, surroundings.is_expected)
        if not change:
            return
        if is_new:
            self.past.drop_anchor()
            self._future.forget()
        if self._pace.stride and not surroundings.hurried:
            self._future.keep_up(frame, surroundings)
        self.window.see(picture, holes.mattes)
        self._change_since_answer += max(change, self._pace.patience / _MOST_FRAMES_PER_ANSWER)
        asks = self._change_since_answer >= self._pace.patience
        if asks:
            self._change_since_answer = 0.0
        self.past.recall()
        self._future.aim(frame, self.past.flow)
        self._restore(asks)
        if self._pace.refines and not surroundings.hurried:
            self._steady_draft()
            self.window.step.measure_from(self._draft)
            self.past.recall()
            self._restore(asks)
        self._steady_result()
        self.past.remember()
        if is_new or frame % _FRAMES_PER_BAR_SEARCH == 0:
            self._bar = self._bars.under(picture, self.window)
        if self._bar:
            self._bar.paint(self._kernels, self.window.step.result)

    def _restore(self, asks: bool) -> None:
        self._future.carrier.recall()
        self._prepare()
        if asks:
            self._answer()
        else:  # What the network let through may be text by now, as in a fade.
            self._shut_out_burned()
        self._blend()

    def _steady(self, out: Memory) -> None:
        self.window.step.move(self._shown, self.past.flow, self._moved)
        self.window.step.steady(self._moved, out)


class RestoringInpainter:
    def __init__(self, backend: Backend, kernels: Kernels, effort: Effort) -> None:
        self._kernels = kernels
        self._open = partial(_Restoration, backend, kernels, pace=_PACES[effort], bars=Bars(kernels))
        self._active: list[_Restoration] = []
        self._idle: list[_Restoration] = []
        self._frame, self._revision = 0, -1

    def expect(self, picture: Picture) -> None:
        for restoration in self._active:
            restoration.window.compare(picture)

    def fill(self, picture: Picture, holes: Holes, surroundings: Surroundings) -> None:
        self._frame += 1
        is_new = holes.revision != self._revision or surroundings.past is None
        if holes.windows:
            surroundings.on_stage("fill")
        if is_new:
            self._place(holes, surroundings.past)
        if is_new or not (surroundings.hurried and self._frame % _FRAMES_PER_HURRIED_FILL):
            for restoration in self._active:
                restoration.restore(self._frame, picture, holes, surroundings, is_new)
        # Only now, since a window may overlap another's hole.
        for window in (restoration.window for restoration in self._active):
            surroundings.on_stage("composite")
            self._kernels.composite(window.step.result, window.hole, picture, window.box)

    def _place(self, holes: Holes, past: Picture | None) -> None:
        earlier = [(old.window.box, old.past.memory.copied(self._kernels)) for old in self._active if holes.windows]
        spare, self._active, self._revision = self._active + self._idle, [], holes.revision
        for box in holes.windows:
            size = box.height, box.width
            fitting = next((index for index, old in enumerate(spare) if old.size == size), None)
            restoration = self._open(size) if fitting is None else spare.pop(fitting)
            restoration.window.place(box, holes)
            restoration.take_over(past, earlier)
            self._active.append(restoration)
        self._idle = spare[:_MOST_IDLE]
