"""`RestoreStep` for an NVIDIA GPU. Its calls only queue launches on fixed buffers, so a graph can capture them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..interface import BLOCK, RESTORE_ANSWERS, RESTORE_PLANES, Memory
from .array import DeviceArray, expect_shape
from .motion import Motion
from .program import TILE
from .queue import Queue

_MEMORIES = 4


class CudaRestoreStep:
    def __init__(self, queue: Queue, rows: int, columns: int) -> None:
        if rows % (2 * TILE) or columns % (2 * TILE):
            raise ValueError(f"A window's sides must be multiples of {2 * TILE}, not {rows} and {columns}")

        def planes(count: int, step: int = 2) -> DeviceArray:
            return queue.zeros((count, rows // step, columns // step), np.float32)

        def pyramid(count: int) -> DeviceArray:
            return queue.empty((count, rows // 2 * 3 // 2, columns // 2), np.float32)

        self._queue, self._motion = queue, Motion(queue, rows, columns)
        self.now, self.matte, self.result = planes(6), planes(2, 1), planes(6)
        self.planes, self.answer = planes(RESTORE_PLANES)[None], planes(RESTORE_ANSWERS)[None]
        self._luma, self._chroma, self._coarse = planes(2, 1), planes(2), planes(3)
        self._texture, self._precision = planes(2)
        self._sums, self._pyramid, self._memory_pyramid = pyramid(5), pyramid(2), pyramid(2)
        self._detail, self._changes = planes(2, BLOCK), planes(5, BLOCK)

    def observe(self) -> None:
        luma, sums, detail = self._luma, self._sums, self._detail
        self._launch("sight_gather", self.now, self.matte, luma, sums)
        self._launch("sight_fill", self.now, sums, luma, self._chroma, self._coarse, self._pyramid, detail)
        self._launch("sight_measure", detail, self._texture, self._precision)

    def measure(self, memory: Memory, flow: DeviceArray) -> None:
        self._check(memory)
        expect_shape(flow, memory.travel.shape)
        self._launch("memory_pyramid", memory.luma, self._memory_pyramid)
        self._motion.measure(self._pyramid, self._memory_pyramid, flow)

    def measure_from(self, shown: Memory) -> None:
        self._check(shown)
        self._launch("memory_pyramid", shown.luma, self._pyramid)

    def move(self, memory: Memory, flow: DeviceArray, out: Memory) -> None:
        self._check(memory, out)
        expect_shape(flow, memory.travel.shape)
        self._launch("memory_move", *memory, flow, *out)
        self._launch("memory_compare", self._luma, self._chroma, out.luma, out.chroma, self._changes)
        self._launch("memory_relight", self._changes, out.luma, out.chroma)

    def remember(self, recalled: Memory, out: Memory) -> None:
        self._check(recalled, out)
        self._launch("memory_merge", self._luma, self._chroma, self._sums, self._precision, *recalled, *out)

    def prepare(self, recalled: Sequence[Memory]) -> None:
        if len(recalled) != _MEMORIES:
            raise ValueError(f"Expected {_MEMORIES} memories, not {len(recalled)}")
        self._check(*recalled)
        luma, chroma, texture = self._luma, self._chroma, self._texture
        self._launch("lay_out_frame", self.now, self.matte, luma, chroma, self._coarse, texture, self.planes)
        for index, memory in enumerate(recalled):
            self._launch("lay_out_memory", luma, chroma, texture, memory.luma, memory.chroma, self.planes, index)

    def blend(self) -> None:
        self._launch("blend", self.planes, self.answer, self._luma, self._chroma, self._texture, self.result)

    def steady(self, moved: Memory, out: Memory) -> None:
        self._check(moved, out)
        self._launch("memory_steady", self._luma, moved.luma, moved.chroma, self.result, out.luma, out.chroma)

    def _launch(self, name: str, *arguments: DeviceArray | int) -> None:
        """Over the half-size window."""
        self._queue.launch(name, self._texture.shape, *arguments)

    def _check(self, *memories: Memory) -> None:
        for memory in memories:
            for given, model in zip(memory, (self._luma, self._chroma, self._detail), strict=True):
                expect_shape(given, model.shape)
