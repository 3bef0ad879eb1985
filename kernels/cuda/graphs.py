"""Runs of queued steps that repeat, as CUDA graphs."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from .errors import checked
from .gpu import Gpu

_MOST_KEPT = 64
log = logging.getLogger(__name__)

Launch = Callable[[Any], None]
"""Takes a stream."""
Step = tuple[Hashable, bytes, Callable[[Any, int], None]]
"""A key, what the step reads from the parameter block, and the call that queues it.

Keys are equal for steps that differ only in the second part; a weak reference ends its graphs when it dies. The call
takes a stream and the address of that part on the device, and keeps the step's arrays alive.
"""


def run_steps(steps: Sequence[Step], stream: Any, address: int) -> None:
    for _, parameters, run in steps:
        run(stream, address)
        address += len(parameters)


class Graphs:
    """Of one queue. Steps run plainly the first time, for TensorRT and cuDNN to set themselves up. Call it with the
    context current."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._known: dict[tuple[Hashable, ...], Launch | bool] = {}
        """The least recently used first. `True` until the steps come again, and `False` if they cannot be captured."""
        self._has_warned = False

    def find(self, keys: tuple[Hashable, ...], steps: Sequence[Step], address: int) -> Launch | None:
        """The graph for these steps, if they have come before."""
        found = self._known.pop(keys, None)
        if found is None:
            found = True
            self._make_room()
        elif found is True:
            found = self._captured(partial(run_steps, steps, address=address))
        self._known[keys] = found
        return found if callable(found) else None

    def _make_room(self) -> None:
        dead = [keys for keys in self._known if any(type(key) is weakref.ref and key() is None for key in keys)]
        for keys in dead or list(self._known)[:-_MOST_KEPT]:
            del self._known[keys]

    def _captured(self, work: Launch) -> Launch | bool:
        try:
            return self._capture(work)
        except Exception as error:  # Each library has its own; a fault of the work itself comes again when it runs.
            if not self._has_warned:
                log.warning("A CUDA graph could not be captured, so its work is launched piece by piece: %s", error)
            self._has_warned = True
            return False

    def _capture(self, work: Launch) -> Launch:
        from cuda.bindings import driver

        recording = self._gpu.stream(for_capture=True)
        # Relaxed, because other threads go on allocating and waiting meanwhile.
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        checked(driver.cuStreamBeginCapture(recording.thing.handle, mode))
        with ExitStack() as cleanup:
            try:
                work(recording.thing)
            finally:
                status, graph = driver.cuStreamEndCapture(recording.thing.handle)
                if status == 0:
                    cleanup.callback(driver.cuGraphDestroy, graph)
            executable = checked(driver.cuGraphInstantiate(checked((status, graph)), 0))

        def launch(stream: Any) -> None:
            checked(driver.cuGraphLaunch(executable, stream.handle))

        weakref.finalize(launch, driver.cuGraphExecDestroy, executable).atexit = False
        return launch
