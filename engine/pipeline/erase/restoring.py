"""The built-in inpainter: it restores from what shows between the strokes, in the frames before, and in those after."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from unburn.kernels.interface import Kernels, Memory
from unburn.kernels.picture import Box, Picture
from unburn.networks.interface import Backend

from .carrier import Carrier
from .future import Future
from .holes import Holes
from .interface import Effort, Surroundings
from .window import Window

_STRIDES: dict[Effort, int] = {"fast": 0, "standard": 3, "best": 1}
"""Frames between those that the future is carried through; 0 for none."""
_FRAMES_PER_HURRIED_FILL = 3
_MOST_IDLE = 1


class _Restoration:
    """Of a window of one size."""

    def __init__(self, backend: Backend, kernels: Kernels, size: tuple[int, int], stride: int) -> None:
        self._kernels, self.size = kernels, size
        self.window = Window(kernels, *size)
        step = self.window.step
        self.past, self._future = Carrier(kernels, step), Future(kernels, self.window, stride)
        self._looks_ahead = stride > 0
        carriers = self.past, self._future.carrier
        prepare = partial(step.prepare, [memory for each in carriers for memory in (each.chained, each.direct)])
        calls = [prepare, backend.network("restorer").bind(kernels, step.planes, (step.answer,)), step.blend]
        # A call that waits for other streams' cannot be replayed.
        self._calls = calls if "restorer" in backend.batches else [kernels.replayable(lambda: [c() for c in calls])]

    def take_over(self, past: Picture | None, earlier: Sequence[tuple[Box, Memory]]) -> None:
        """Start from the frame before. Where that had holes, their memories know what is true and what is a guess."""
        self.past.forget()
        if past is None:
            return
        box = self.window.box
        self.window.see(past, [])
        self.past.advance()
        for place, memory in earlier:
            if (shared := place & box).area:
                target = self.past.memory.crop(shared.relative_to(box))
                memory.crop(shared.relative_to(place)).copy_to(self._kernels, target)

    def restore(self, frame: int, picture: Picture, holes: Holes, surroundings: Surroundings, is_new: bool) -> None:
        if is_new:
            self.past.drop_anchor()
        elif self.window.has_seen(picture, holes.mattes):
            return
        if self._looks_ahead and not surroundings.hurried:
            (self._future.sweep if is_new else self._future.keep_up)(frame, surroundings)
        elif is_new:
            self._future.forget()
        self.window.see(picture, holes.mattes)
        self.past.advance()
        self.past.reach()
        self._future.recall(frame, self.past.flow)
        for call in self._calls:
            call()


class RestoringInpainter:
    def __init__(self, backend: Backend, kernels: Kernels, effort: Effort) -> None:
        self._kernels, self._open = kernels, partial(_Restoration, backend, kernels, stride=_STRIDES[effort])
        self._active: list[_Restoration] = []
        self._idle: list[_Restoration] = []
        self._frame, self._revision = 0, -1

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
