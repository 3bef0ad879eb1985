"""True background, carried through a shot in one direction."""

from __future__ import annotations

import numpy as np

from unburn.kernels.interface import Kernels, Memory, RestoreStep
from unburn.kernels.picture import Array


class Carrier:
    """Moved from frame to frame, a memory gathers what each shows, but blurs, and forgets what a passing hand covers.
    So the memory is also kept as it was when the overlay came, and that anchor is moved here in one step."""

    def __init__(self, kernels: Kernels, step: RestoreStep) -> None:
        self._kernels = kernels
        self.memory, self.anchor, self.chained, self.direct = (
            Memory.empty(kernels, *step.matte.shape[1:]) for _ in range(4)
        )
        self.flow, self._guess = (kernels.zeros(self.memory.travel.shape, np.float32) for _ in range(2))
        """The last motion from `memory`, and so the guess for the next."""
        self.has_memory = self.has_anchor = False
        self._recall = kernels.replayable(lambda: _recall(step, self.memory, self.flow, self.chained))
        self._remember = kernels.replayable(lambda: step.remember(self.chained, self.memory))
        self._recall_anchor = kernels.replayable(lambda: self._follow_chain(step))

    def forget(self) -> None:
        for memory in (self.chained, self.direct):
            memory.clear(self._kernels)
        self._kernels.assign(0, self.flow)
        self.has_memory = self.has_anchor = False

    def drop_anchor(self) -> None:
        """Call when the overlay changes."""
        self._kernels.assign(0, self.memory.travel)
        self.memory.copy_to(self._kernels, self.anchor)
        self.has_anchor = self.has_memory

    def advance(self) -> None:
        """To the frame that the step has observed, which is only passed through."""
        if self.has_memory:
            self._recall()
        self.remember()

    def recall(self) -> None:
        """Set `chained` for the frame that the step has observed, and `direct` by the way that that has come."""
        if self.has_memory:
            self._recall()
        if self.has_anchor:
            self._recall_anchor()

    def remember(self) -> None:
        """Make `memory` that of the frame for which it was recalled."""
        self._remember()
        self.has_memory = True

    def _follow_chain(self, step: RestoreStep) -> None:
        self._kernels.copy(self.chained.travel, self._guess)
        _recall(step, self.anchor, self._guess, self.direct)


def _recall(step: RestoreStep, memory: Memory, flow: Array, out: Memory) -> None:
    step.measure(memory, flow)
    step.move(memory, flow, out)
