"""One GPU: its context, its compiled kernels, and its pools."""

from __future__ import annotations

import ctypes
import threading
from importlib import import_module
from typing import Any

import numpy as np

from . import program
from .errors import CudaError
from .pool import Block, Lease, MemoryPool, Pool

_NON_BLOCKING = 1
"""A stream that neither waits for the default stream nor holds it up."""

_opened: dict[int, Gpu] = {}
_opening = threading.Lock()


def open_gpu(ordinal: int = 0) -> Gpu:
    """The same object each time. Raises `CudaError` with the reason when the GPU cannot be used."""
    with _opening:
        if ordinal not in _opened:
            _opened[ordinal] = Gpu(ordinal)
            # Never torn down: at exit PyCUDA would do it with no context current, and the driver reclaims everything.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(_opened[ordinal]))
        return _opened[ordinal]


class Kernel:
    def __init__(self, function: Any, signature: program.Signature) -> None:
        self.pack, self.views = signature.layout.pack, signature.types.count("View")
        self.is_indirect = signature.is_indirect
        self._function = function.prepare(["P" if self.is_indirect else f"{signature.layout.size}s"])

    def launch(self, grid: tuple[int, int, int], packed: bytes, _arrays: object, stream: Any, address: int) -> None:
        """`address` is where `packed` lies on the device, if the kernel reads it there."""
        block = program.THREADS, 1, 1
        self._function.prepared_async_call(grid, block, stream, address if self.is_indirect else packed)


class Gpu:
    """`with gpu:` makes its primary context current, the one that TensorRT, PyTorch and the codecs share.

    The context is pushed around each call, because PyCUDA aborts the process when a thread ends with one still pushed.
    """

    def __init__(self, ordinal: int) -> None:
        try:
            driver = import_module("pycuda.driver")
        except ImportError as error:
            missing = error.name in ("pycuda", "pycuda.driver")
            raise CudaError("PyCUDA is not installed" if missing else f"PyCUDA does not load: {error}") from error
        self.driver, self.ordinal = driver, ordinal
        self.device_memory = MemoryPool(self._allocate)
        self.pinned_memory = MemoryPool(lambda size: driver.pagelocked_empty(size, np.uint8))
        self._streams: dict[bool, Pool[Any]] = {False: Pool(), True: Pool()}
        self._events: dict[bool, Pool[Any]] = {False: Pool(), True: Pool()}
        try:
            self._open()
        except ImportError as error:
            raise CudaError(f"cuda-bindings does not load: {error}") from error
        except (driver.Error, RuntimeError) as error:  # cuda-bindings raises the latter when NVRTC is missing.
            raise CudaError(str(error).strip().partition("\n")[0]) from error

    def _open(self) -> None:
        self.driver.init()
        count = self.driver.Device.count()
        if self.ordinal >= count:
            raise CudaError(f"there is no GPU {self.ordinal}: the driver sees {count}")
        device = self.driver.Device(self.ordinal)
        major, minor = device.compute_capability()
        self.name: str = device.name()
        self.architecture: int = 10 * major + minor
        self.total_memory: int = device.total_memory()
        image = program.binary(self.architecture)
        self.context = device.retain_primary_context()
        with self:
            self._module = self.driver.module_from_buffer(image)
            self.kernels = {
                name: Kernel(self._module.get_function(name), signature)
                for name, signature in program.signatures().items()
            }

    def __enter__(self) -> Gpu:
        self.context.push()
        return self

    def __exit__(self, *_: object) -> None:
        self.context.pop()

    def stream(self, for_capture: bool = False) -> Lease[Any]:
        """A capture needs one that no queue has had: any thread may record an event on those, to reuse memory."""
        with self:
            return self._streams[for_capture].take(lambda: self.driver.Stream(_NON_BLOCKING))

    def event_after(self, stream: Any, timed: bool = False) -> Lease[Any]:
        flags = 0 if timed else self.driver.event_flags.DISABLE_TIMING
        with self:
            event = self._events[timed].take(lambda: self.driver.Event(flags))
            event.thing.record(stream)
        return event

    def take(self, pool: MemoryPool, nbytes: int, stream: Any) -> Lease[Block]:
        """Memory that work queued on `stream` from now on may use."""
        with self:
            lease = pool.take(nbytes)
            for earlier in lease.thing.users:
                if earlier is not stream:
                    event = self.event_after(earlier)
                    stream.wait_for_event(event.thing)
        lease.thing.users, lease.thing.is_readout = {stream}, False
        return lease

    def _allocate(self, size: int) -> Any:
        try:
            return self.driver.mem_alloc(size)
        except self.driver.MemoryError:
            self.device_memory.trim()
        try:
            return self.driver.mem_alloc(size)
        except self.driver.MemoryError as error:
            raise CudaError(f"{self.name} is out of memory") from error
