"""The fill step and its network for windows of one size, and the work that they can be spared."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from unburn.kernels.interface import CELL, Kernels
from unburn.kernels.picture import Array, Box, Picture
from unburn.networks.interface import Backend

from ..measure import means
from .bars import Bar

_STILL = 1.5 / 255
"""A change that no cell around a hole exceeds is codec noise."""
_FITS = 3.0
"""In 8-bit levels: the mean mismatch of the moved memory up to which the network's last answer still serves."""
_FRAMES_PER_ANSWER = 3
_COLUMN_STEP = 16
_MISMATCH, _HOLE = 18, 21


class Filler:
    def __init__(self, backend: Backend, kernels: Kernels, rows: int, columns: int) -> None:
        self._kernels, self._network, self._rows = kernels, backend.network("filler"), rows
        self.step = step = kernels.fill_step(rows, columns)
        self.correct = kernels.replayable(step.correct)
        self.holds: object = None
        """What the buffers were last filled for."""
        self.bar: Bar | None = None
        self.fills = self.corrections = 0
        self.rests = 0
        """Frames in a row in which nothing has moved."""
        self._reuses_answers, self._answer_age = backend.reuses_answers, 0
        answer = self._bind(step.planes, step.answer)
        self._fill_whole: Callable[[], None] = (
            partial(_in_turn, kernels.replayable(step.prepare), answer, kernels.replayable(step.blend))
            if "filler" in backend.batches
            else kernels.replayable(partial(_in_turn, step.prepare, answer, step.blend))
        )
        self._incoming = kernels.zeros((6, rows, columns), np.float32)
        self._changes = kernels.zeros((rows // CELL, columns // CELL), np.float32)

    def is_still(self, picture: Picture, window: Box, task: object) -> bool:
        """Whether the last result serves for this picture too."""
        if self.holds != task:
            return False
        self._kernels.pack(picture, window, self._incoming)
        self._kernels.difference(self._incoming, self.step.now, self.step.hole, self._changes)
        return bool(self._kernels.download(self._changes).max() < _STILL)

    def fill(self, picture: Picture, window: Box, mask: Array, task: object, afresh: bool) -> None:
        """Unless `afresh`, the memory is the result of the last call, for the frame before."""
        self._kernels.pack(picture, window, self.step.now)
        self._kernels.copy(mask[window.coarse(2, 2).slices], self.step.hole)
        self._answer_age = 0 if afresh or self.holds != task else (self._answer_age + 1) % _FRAMES_PER_ANSWER
        if self._answer_age and self._reuses_answers:
            _in_turn(self.step.prepare, self._renew_answer, self.step.blend)
        else:
            self._fill_whole()
        self.holds, self.fills = task, self.fills + 1

    def _renew_answer(self) -> None:
        """Ask the network only about the columns in which the memory no longer fits. The buffers are the host's."""
        step = self.step
        grid = self._rows // _COLUMN_STEP, step.hole.shape[1] // _COLUMN_STEP
        hole, logarithm = step.planes[0, _HOLE], step.planes[0, _MISMATCH]
        excess = means(self._kernels, (np.exp(2 * logarithm) - 0.5 - _FITS) * hole, *grid)
        misfits = np.flatnonzero((excess > 0.05 * _FITS).any(0))
        if not len(misfits):
            return
        first, last = max(0, misfits[0] - 1), min(grid[1], misfits[-1] + 2)
        columns = np.s_[..., first * _COLUMN_STEP : last * _COLUMN_STEP]
        planes, answer = np.ascontiguousarray(step.planes[columns]), np.empty_like(step.answer[columns])
        self._bind(planes, answer)()
        step.answer[columns] = answer
        if last - first == grid[1]:
            self._answer_age = 0

    def _bind(self, planes: Array, answer: Array) -> Callable[[], None]:
        return self._network.bind(self._kernels, planes, (answer,))


def _in_turn(*calls: Callable[[], None]) -> None:
    for call in calls:
        call()
