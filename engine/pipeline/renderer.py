"""The stages that change pixels, in order. They read a plan, and decide nothing."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING, Generic, TypeVar, cast

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Picture
from unburn.media.spans import Places
from unburn.networks.interface import Backend

from .changes import WatchedFrame
from .erase.eraser import Eraser
from .frame import Frame, Slot
from .options import StreamOptions
from .plan.mask import Mask
from .plan.overlays import Plan
from .plan.timeline import Timeline
from .steady.steadier import Steadier

if TYPE_CHECKING:
    from .letter.letterer import Letterer

FrameT = TypeVar("FrameT", bound=Frame)

_LOOK_AHEAD_FRAMES = 120
_BYTES_FOR_FRAMES, _ENCODER_FRAMES = 600_000_000, 33
"""The encoder has its share first, which comes to about so many frames."""


def _form(picture: Picture) -> object:
    return picture.y.shape, picture.u.shape, picture.bits, picture.shift


class Renderer(Generic[FrameT]):
    """Push frames in; they come back in order, changed in place, after the look-ahead. For one thread."""

    def __init__(
        self,
        backend: Backend,
        kernels: Kernels,
        options: StreamOptions,
        plan: Plan,
        letterer: Letterer | None = None,
        checks: bool = False,
    ) -> None:
        """If it `checks`, it looks for text in what it has erased, and tries again where there is some."""
        self._backend, self.kernels, self._options = backend, kernels, options
        self._letterer, self._checks = letterer, checks
        self._slots: deque[Slot] = deque()
        self.follow(plan)
        self._form: object = None
        self._eraser: Eraser | None = None
        self._steadier: Steadier | None = None
        self.hurried = False
        """Set it to save time: most frames then take over the last fill. All that is planned is still erased."""
        self.on_stage: Callable[[str], None] = lambda stage: None
        """For profilers: hears when the work on a frame turns to `mask`, `fill` and `composite`."""
        self.last_holes: list[Callable[[], np.ndarray] | None] = []
        """For each frame last given back, a call that gives the mask of what was erased from it, if anything was."""
        self.last_slots: list[Slot] = []
        self.last_changes: dict[float, Mask] = {}
        """By the times of the frames last given back, if the options ask for `masks`."""
        self.residue = Places()
        """When text was left in spite of the check."""

    def delay_for(self, picture: Picture) -> int:
        if self._options.delay is not None:
            return self._options.delay
        return min(_LOOK_AHEAD_FRAMES, max(8, _BYTES_FOR_FRAMES // picture.size - _ENCODER_FRAMES))

    def follow(self, plan: Plan) -> None:
        """From now on, for the frames that it holds too."""
        self._timeline = Timeline(plan)
        self._slots = deque(self._slot(slot.frame) for slot in self._slots)
        if self._letterer:
            self._letterer.follow(plan, self._options.erase)

    def releases_on(self, picture: Picture) -> bool:
        """Whether pushing this picture would give a frame back."""
        return len(self._slots) >= self.delay_for(picture) or (bool(self._slots) and _form(picture) != self._form)

    def expect(self, frame: FrameT) -> None:
        """Without a look-ahead, the next frame before it is analysed: one wait for the device then serves both."""
        if _form(frame.picture) == self._form:
            self._expect(frame)

    def push(self, frame: FrameT) -> list[FrameT]:
        self.last_holes, self.last_slots, self.last_changes, done = [], [], {}, []
        if _form(frame.picture) != self._form:
            done = self._drain()
            self._begin(frame.picture)
        self._slots.append(self._slot(frame))
        if len(self._slots) > self._delay:
            done.append(self._release())
        return done

    def finish(self, end_time: float) -> list[FrameT]:
        """The frames still held."""
        self.last_holes, self.last_slots, self.last_changes = [], [], {}
        return self._drain()

    def _slot(self, frame: Frame) -> Slot:
        size = frame.picture.box[2:]
        shown = [shown for shown in self._timeline.at(frame.time) if shown.overlay.picture_size == size]
        return Slot(frame, shown, self._timeline.shot_at(frame.time))

    def _begin(self, picture: Picture) -> None:
        self._form, self._delay = _form(picture), self.delay_for(picture)
        if self._options.clean:
            options, residue = self._options, self.residue if self._checks else None
            self._eraser = Eraser(self._backend, self.kernels, picture, options.erase, options.effort, residue)
            if options.stabilize:
                self._steadier = Steadier(self.kernels, picture, options.stabilize, options.erase, self._delay)
        if self._letterer:
            self._letterer.begin()

    def _drain(self) -> list[FrameT]:
        self._form = None
        return [self._release() for _ in range(len(self._slots))]

    def _release(self) -> FrameT:
        plan = self._timeline.plan
        # Of later frames than the plan knows, it cannot tell whether they are free of text.
        slot, ahead = self._slots.popleft(), list(takewhile(lambda slot: slot.frame.time < plan.span.end, self._slots))
        frame = slot.frame
        if self._options.masks:
            slot = replace(slot, frame=WatchedFrame(frame, self.kernels))
        if self._eraser:
            self._eraser.erase(slot, ahead, (*plan.keep, *self._options.wishes.keep), self.hurried, self.on_stage)
        if self._steadier:
            self._steadier.steady(slot, ahead)
        if self._letterer:
            self._letterer.press(slot.frame)
        self.last_holes.append(self._eraser.holes.later_mask() if self._eraser else None)
        self.last_slots.append(slot)
        if isinstance(slot.frame, WatchedFrame):
            self.last_changes[frame.time] = slot.frame.changes()
        if self._slots:
            self._expect(self._slots[0].frame)
        return cast(FrameT, frame)

    def _expect(self, frame: Frame) -> None:
        if self._eraser and not self.hurried:
            self._eraser.expect(frame)
