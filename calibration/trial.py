"""A real subtitle, moved to the middle of the picture, where what lies under it is known."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from unburn.kernels.constants import REACHED
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.cpu.packed import unpacked
from unburn.kernels.interface import Memory, RestoreStep
from unburn.networks.interface import HostRun
from unburn.pipeline.erase.carrier import Carrier


@dataclass(frozen=True)
class Trial:
    """All is packed."""

    frames: np.ndarray
    """Without the subtitle, one after the other."""
    matte: np.ndarray
    """Four phases of its reach, and four of its opacity."""
    paint: np.ndarray
    """The picture in which it was found."""

    @property
    def hole(self) -> np.ndarray:
        return np.asarray((self.matte[:4] > REACHED).any(0), np.uint8)

    @property
    def middle(self) -> np.ndarray:
        return self.frames[len(self.frames) // 2]

    def restored(self, restorer: HostRun) -> Iterator[np.ndarray]:
        """The middle frame of a cue that spans all but the first and the last: from both sides, as in a file, from the
        past, as in a live stream, and from nothing, as in a still."""
        kernels, middle = CpuKernels(), len(self.frames) // 2
        step = kernels.restore_step(*(2 * side for side in self.matte.shape[1:]))
        past, future = (self._recalled(step, *side) for side in (self.frames[: middle + 1], self.frames[middle:][::-1]))
        nothing = [Memory.empty(kernels, *step.matte.shape[1:])] * 2
        for memories in (past + future, past + nothing, nothing + nothing):
            step.prepare(memories)
            step.answer[...] = restorer(step.planes)[0]
            step.blend()
            yield step.result.copy()

    def _recalled(self, step: RestoreStep, clean: np.ndarray, *covered: np.ndarray) -> list[Memory]:
        """Leaves `step` on the last frame."""
        carrier = Carrier(CpuKernels(), step)
        step.now[...], step.matte[...] = clean, 0
        step.observe()
        carrier.advance()
        carrier.drop_anchor()
        step.matte[...] = unpacked(self.matte[:4]), unpacked(self.matte[4:])
        opacity = np.concatenate((self.matte[4:], [self.matte[4:].mean(0)] * 2))
        for frame in covered:
            step.now[...] = frame + opacity * (self.paint - frame)
            step.observe()
            carrier.recall()
            carrier.remember()
        return [carrier.chained, carrier.direct]
