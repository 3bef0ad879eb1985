"""Doing ahead of time what erasing would do on first use."""

from __future__ import annotations

from unburn.kernels.interface import Memory

from .interface import Backend

_SIDE = 64


def warm_up(backend: Backend) -> None:
    """Load the matte and the restorer, and run the step around the restorer, which a CPU has to compile or load."""
    backend.network("matte")
    backend.network("restorer")
    if backend.device != "cpu" or "restorer" in backend.from_paper:
        return
    kernels = backend.kernels
    step = kernels.restore_step(_SIDE, _SIDE)
    memory, recalled = (Memory.empty(kernels, _SIDE, _SIDE) for _ in range(2))
    step.observe()
    step.remember(recalled, memory)
    step.measure(memory, memory.travel)
    step.move(memory, memory.travel, recalled)
    step.prepare([recalled] * 4)
    step.blend()
    step.steady(recalled, memory)
