"""A CUDA stream with its memory, copies and launches.

Launches are held back until something depends on them, and then go out together: as one graph, if the same kernels have
come before in the same order and sizes. Their addresses and values travel in a parameter block on the device.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .array import DeviceArray, is_contiguous
from .gpu import Gpu
from .graphs import Graphs, Step, run_steps
from .pool import Block, Lease
from .program import CHUNK, THREADS, TILE

Self = TypeVar("Self", bound="Queue")

_ARGUMENT = attrgetter("argument")
_MOST_HELD_BACK = 64
_PARAMETER_BYTES = 1 << 16
"""The driver takes an upload of up to this size into its command buffer, without waiting."""


class Readout(DeviceArray):
    """In pinned host memory, which kernels reach at the same address."""

    values: np.ndarray


class Queue:
    """For one thread at a time."""

    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self._lease = gpu.stream()
        self._stream = self._lease.thing
        self._parameters = gpu.take(gpu.device_memory, _PARAMETER_BYTES, self._stream)
        self._graphs = Graphs(gpu)
        self._steps: list[Step] = []
        self._unread: set[Block] = set()
        """The readouts with work queued on them since the last wait."""
        self._is_recording = False
        self._scratch: DeviceArray | None = None
        self.launches = self.reads = 0
        """How many graphs, single steps and copies it has sent, and how often it has waited."""

    @property
    def stream(self) -> Any:
        """With all that has been queued so far on it. It outlives the queue, for the next one."""
        self.flush()
        return self._stream

    @property
    def handle(self) -> int:
        """Of `stream`, for other libraries."""
        return self.stream.handle

    def fork(self: Self) -> Self:
        return type(self)(self.gpu)

    def flush(self) -> None:
        """Send what has been held back."""
        if self._is_recording:
            raise RuntimeError("Work that is replayed cannot wait, or cross to the host")
        if not self._steps:
            return
        steps, self._steps = self._steps, []
        keys, parts, _ = zip(*steps, strict=True)
        parameters, address = b"".join(parts), int(self._parameters.thing.memory)
        if len(parameters) > _PARAMETER_BYTES:
            raise ValueError("Too many operations for one graph")
        with self.gpu as gpu:
            if parameters:
                gpu.driver.memcpy_htod_async(address, parameters, self._stream)
            is_lone_kernel = len(keys) == 1 and type(keys[0]) is tuple
            graph = None if is_lone_kernel else self._graphs.find(keys, steps, address)
            self.launches += 1 if graph else len(steps)
            if graph:
                graph(self._stream)
            else:
                run_steps(steps, self._stream, address)

    def mark(self) -> object:
        return self.gpu.event_after(self.stream)

    def wait(self, mark: object) -> None:
        """What is held back waits too, which does no harm."""
        if isinstance(mark, Lease):
            with self.gpu:
                self._stream.wait_for_event(mark.thing)

    def synchronize(self) -> None:
        self.block_on(self.stream)
        self._unread.clear()

    def block_on(self, stream_or_event: Any) -> None:
        self.reads += 1
        with self.gpu:
            stream_or_event.synchronize()

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> DeviceArray:
        shape = [int(size) for size in shape]
        if min(shape, default=0) < 0:
            raise ValueError(f"Negative size in {shape}")
        lease = self.gpu.take(self.gpu.device_memory, math.prod(shape) * np.dtype(dtype).itemsize, self._stream)
        return DeviceArray(int(lease.thing.memory), shape, dtype, lease)

    def zeros(self, shape: Sequence[int], dtype: DTypeLike) -> DeviceArray:
        array = self.empty(shape, dtype)
        if self._is_recording:
            self.assign(0, array)
        elif array.size:  # Nothing that is held back can refer to fresh memory, so this may overtake it.
            self.launches += 1
            with self.gpu:
                self.gpu.driver.memset_d8_async(array.address, 0, array.nbytes, self._stream)
        return array

    def readout(self, shape: Sequence[int]) -> Readout:
        lease, values = self._pinned(shape, np.dtype(np.float32))
        array = Readout(values.ctypes.data, values.shape, values.dtype, lease)
        array.values, lease.thing.is_readout = values, True
        self.assign(0, array)
        return array

    def scratch(self, nbytes: int) -> DeviceArray:
        """Memory for the duration of one queued call, shared by all such calls on this queue."""
        if self._scratch is None or self._scratch.nbytes < nbytes:
            self._scratch = self.empty([1 << max(nbytes - 1, 0).bit_length()], np.uint8)
        return self._scratch

    def uses(self, *arrays: DeviceArray) -> None:
        """Declare work on `arrays`, so that their memory is not handed out again under it."""
        for array in arrays:
            if type(array.owner) is Lease:
                block = array.owner.thing
                block.users.add(self._stream)
                if block.is_readout:
                    self._unread.add(block)

    def lend(self, array: DeviceArray) -> None:
        """Declare that other libraries may queue work on `array`, on the default stream, as PyTorch and CuPy do."""
        if isinstance(array.owner, Lease):
            array.owner.thing.users.add(None)

    def launch(self, name: str, over: tuple[int, ...], *arguments: Any) -> None:
        """Run a kernel with a block for each tile of `over`: rows and columns, after planes if there are several."""
        if not (grid := _grid(over)):
            return
        kernel = self.gpu.kernels[name]
        arrays = arguments[: kernel.views]
        self.uses(*arrays)
        packed = kernel.pack(*map(_ARGUMENT, arrays), *arguments[kernel.views :])
        run = partial(kernel.launch, grid, packed, arrays)
        self._hold(((name, grid), packed, run) if kernel.is_indirect else ((name, grid, packed), b"", run))

    def call(self, run: Callable[[int, bool], None], *arrays: DeviceArray) -> None:
        """Another library's work on `arrays`. `run` takes a stream's handle, and whether that is being captured."""
        self.uses(*arrays)
        if self._is_recording:
            self._hold((None, b"", partial(_call, run, self._stream, arrays)))
        else:
            handle, self.launches = self.handle, self.launches + 1
            with self.gpu:
                run(handle, False)

    def launch_elementwise(self, name: str, arrays: Sequence[DeviceArray], *scalars: float) -> None:
        """For any number of dimensions; the last array gives the shape."""
        shape = arrays[-1].shape
        arrays = [array.broadcast_to(shape) for array in arrays]
        if len(shape) <= 3:
            return self.launch(name, shape, *arrays, *scalars)
        for index in range(shape[0]):
            self.launch_elementwise(name, [array[index] for array in arrays], *scalars)

    def assign(self, value: float, out: DeviceArray) -> None:
        self.launch_elementwise("assign", [out], value)

    def copy(self, source: DeviceArray, out: DeviceArray) -> None:
        source = source.broadcast_to(out.shape)
        if not out.size:
            return
        are_apart = type(out.owner) is type(source.owner) is Lease and source.owner is not out.owner
        if not are_apart and source.overlaps(out):
            source = self._contiguous_copy(source)
        if not (source.dtype == out.dtype and is_contiguous(source) and is_contiguous(out)):
            self.launch_elementwise("copy", (source, out))
        elif self._steps or self._is_recording:
            self.launch("copy_bytes", (-(-out.nbytes * TILE // (THREADS * CHUNK)),), source.as_bytes, out.as_bytes)
        else:
            self.uses(source, out)
            self.launches += 1
            with self.gpu:
                self.gpu.driver.memcpy_dtod_async(out.address, source.address, out.nbytes, self._stream)

    def upload(self, source: np.ndarray, out: DeviceArray) -> None:
        if not out.size:
            return
        values = np.ascontiguousarray(
            np.broadcast_to(source, out.shape).astype(out.dtype, casting="same_kind", copy=False)
        )
        target, stream = out if is_contiguous(out) else self.empty(out.shape, out.dtype), self.stream
        self.uses(target)
        with self.gpu:
            self.gpu.driver.memcpy_htod_async(target.address, values, stream)
        if target is not out:
            self.copy(target, out)
        self.synchronize()  # The caller may change `source` at once.

    def download(self, source: DeviceArray) -> np.ndarray:
        if isinstance(source, Readout):
            if source.owner.thing in self._unread:
                self.synchronize()
            return source.values.copy()
        download = self.start_download(source)
        values = download.wait().copy()
        self._unread.clear()
        return values

    def start_download(self, source: DeviceArray) -> Download:
        """One asynchronous copy to pinned memory."""
        source = source if is_contiguous(source) else self._contiguous_copy(source)
        stream, (block, values) = self.stream, self._pinned(source.shape, source.dtype)
        if source.size:
            self.uses(source)
            with self.gpu:
                self.gpu.driver.memcpy_dtoh_async(values, source.address, stream)
        return Download(self, values, block, self.gpu.event_after(stream))

    def replayable(self, work: Callable[[], None]) -> Callable[[], None]:
        return Replay(self, work)

    def record(self, work: Callable[[], None]) -> tuple[list[Step], set[Block]]:
        """The steps that `work` would queue, and the readouts that they touch."""
        before = self._steps, self._unread, self._is_recording
        self._steps, self._unread, self._is_recording = [], set(), True
        try:
            work()
            return self._steps, self._unread
        finally:
            self._steps, self._unread, self._is_recording = before

    def repeat(self, step: Step, readouts: set[Block]) -> None:
        self._unread |= readouts
        self._hold(step)

    def _hold(self, step: Step) -> None:
        self._steps.append(step)
        if len(self._steps) >= _MOST_HELD_BACK and not self._is_recording:
            self.flush()

    def _pinned(self, shape: Sequence[int], dtype: np.dtype) -> tuple[Lease[Block], np.ndarray]:
        nbytes = math.prod(shape) * dtype.itemsize
        lease = self.gpu.take(self.gpu.pinned_memory, nbytes, self._stream)
        return lease, lease.thing.memory[:nbytes].view(dtype).reshape(shape)

    def _contiguous_copy(self, source: DeviceArray) -> DeviceArray:
        copied = self.empty(source.shape, source.dtype)
        self.copy(source, copied)
        return copied


class Download:
    def __init__(self, queue: Queue, values: np.ndarray, block: Lease[Block], done: Lease[Any]) -> None:
        self._queue, self._values, self._block, self._done = queue, values, block, done

    def wait(self) -> np.ndarray:
        """The values, valid for as long as this object lives."""
        self._queue.block_on(self._done.thing)
        return self._values


class Replay:
    """Notes what `work` queues the first time, and from then on queues that as one step."""

    def __init__(self, queue: Queue, work: Callable[[], None]) -> None:
        self._queue, self._work = queue, work
        self._noted: tuple[Step, set[Block]] | None = None

    def __call__(self) -> None:
        if self._noted is None:
            steps, readouts = self._queue.record(self._work)
            parameters = b"".join(part for _, part, _ in steps)
            key = weakref.ref(self)
            hash(key)  # It keeps this, for a flush after the replay has gone.
            self._noted = (key, parameters, partial(run_steps, steps)), readouts
        self._queue.repeat(*self._noted)


def _call(run: Callable[[int, bool], None], own: Any, _arrays: object, stream: Any, _address: int) -> None:
    run(stream.handle, stream is not own)


@lru_cache(1024)
def _grid(over: tuple[int, ...]) -> tuple[int, int, int] | None:
    planes, rows, columns = map(int, (1, 1, 1, *over)[-3:])
    return (-(-columns // TILE), -(-rows // TILE), planes) if planes * rows * columns else None
