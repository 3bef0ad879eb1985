"""`RestoreStep` for the CPU."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...constants import LARGEST_LOGIT
from ...interface import RESTORE_ANSWERS, RESTORE_PLANES, Memory
from . import memory as memories
from .motion import motion
from .planes import MEMORIES, MEMORY_PLANES, blend, lay_out_frame, lay_out_memory
from .sight import Sight, halve_all


class CpuRestoreStep:
    def __init__(self, rows: int, columns: int) -> None:
        def packed(count: int) -> np.ndarray:
            return np.zeros((count, rows // 2, columns // 2), np.float32)

        self.now, self.result, self.matte = packed(6), packed(6), np.zeros((2, rows, columns), np.float32)
        self.planes, self.answer = packed(RESTORE_PLANES)[None], packed(RESTORE_ANSWERS)[None]
        self._sight, self._odds = Sight(rows, columns), packed(RESTORE_ANSWERS)
        self._pyramid = tuple(map(np.empty_like, self._sight.pyramid))

    def observe(self) -> None:
        self._sight.observe(self.now, self.matte[1])

    def measure(self, memory: Memory, flow: np.ndarray) -> None:
        _build_pyramid(memory, self._pyramid)
        flow[...] = motion(self._sight.pyramid, self._pyramid, flow)

    def measure_from(self, shown: Memory) -> None:
        _build_pyramid(shown, self._sight.pyramid)

    def move(self, memory: Memory, flow: np.ndarray, out: Memory) -> None:
        memories.move_sharply(memory.luma[0], flow, out.luma[0])
        memories.move_softly(memory.luma[1], flow, 0.0, out.luma[1])
        for plane, target in zip(memory.chroma, out.chroma, strict=True):
            memories.move_softly(plane, flow, 1.0, target)
        memories.add_travel(memory.travel, flow, out.travel)
        memories.relight(self._sight.luma, self._sight.chroma, out.luma, out.chroma)

    def remember(self, recalled: Memory, out: Memory) -> None:
        sight = self._sight
        now = sight.luma, sight.chroma, sight.untinted, sight.precision
        memories.merge(*now, recalled.luma, recalled.chroma, out.luma, out.chroma)
        out.travel[...] = recalled.travel

    def prepare(self, recalled: Sequence[Memory]) -> None:
        sight, planes = self._sight, self.planes[0]
        lay_out_frame(self.now, self.matte, sight.luma, sight.chroma, sight.coarse, sight.texture, planes)
        for index, memory in enumerate(recalled):
            out = planes[MEMORIES + MEMORY_PLANES * index :]
            lay_out_memory(sight.luma, sight.chroma, sight.texture, memory.luma, memory.chroma, out)

    def blend(self) -> None:
        sight, odds = self._sight, self._odds
        np.exp((2 * self.answer[0, :8]).clip(-LARGEST_LOGIT, LARGEST_LOGIT), odds[:8])
        odds[8:] = self.answer[0, 8:]
        blend(self.planes[0], odds, sight.luma, sight.chroma, sight.texture, self.result)

    def steady(self, moved: Memory, out: Memory) -> None:
        memories.steady(self._sight.luma[1], moved.luma, moved.chroma, self.result, out.luma, out.chroma)


def _build_pyramid(memory: Memory, pyramid: tuple[np.ndarray, ...]) -> None:
    memories.first_level(memory.luma, pyramid[0])
    halve_all(pyramid[0], pyramid[1:])
