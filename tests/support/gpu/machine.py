"""A GPU's memory and streams.

Queued work runs as late as the rules allow: only when someone waits for it, and then only what that wait depends on. A
missing wait therefore reads stale memory every time, not once in a while.
"""

import bisect
import ctypes
import itertools
import threading
from collections import Counter, deque

import numpy as np

POISON = 0xFF
"""Fresh memory: NaN as floats."""


class DriverError(Exception):
    """A call fails with this status."""

    def __init__(self, message, status=1):
        super().__init__(message)
        self.status = status


class Machine:
    """One to a process, as a driver is. `reset` makes it ready for a test."""

    def __init__(self):
        self.lock = threading.RLock()
        self.streams = {}
        self.handles = itertools.count(0x1000, 0x10)
        self.default_stream = self.streams[0] = Stream(self)
        self._thread = threading.local()
        self._starts, self._regions = [], {}
        self.reset(None)

    def reset(self, kernels):
        self.kernels = kernels
        """Their host build. With `None`, the machine has no GPU."""
        self._counted = {}
        self.memory_limit = 1 << 32
        self.whole_blocks = False
        """Run every thread of a block, which is slow."""
        self.has_nvenc, self.session_limit = True, 1000
        self.failing_packet = self.concealed_packet = None
        """Of those that NVDEC is given, counted from 1."""
        self.is_idle = False
        self.counts = Counter()
        self.uploads, self.downloads = [], []
        """The size of each copy across the bus."""
        self.refusals = []
        """Kept, so that a test fails even when the product recovers from one."""

    @property
    def allocated(self):
        return sum(list(self._counted.values()))

    @property
    def contexts(self):
        return vars(self._thread).setdefault("contexts", [])

    def require(self, condition, message):
        if not condition:
            self.refusals.append(message)
            raise DriverError(message)

    def require_context(self):
        self.require(self.contexts or self.is_idle, "no context is current on this thread")

    def stream(self, handle):
        self.require(handle in self.streams, "not a stream of ours")
        return self.streams[handle]

    def allocate(self, size, counted=True):
        """Gives the address, aligned as the driver's are. Only device memory is `counted`."""
        backing = np.full(size + 256, POISON, np.uint8)
        address = -(-backing.ctypes.data // 256) * 256
        with self.lock:
            bisect.insort(self._starts, address)
            self._regions[address] = size, backing
            if counted:
                self._counted[address] = size
                self.counts["allocations"] += 1
        return address

    def free(self, address):
        with self.lock:
            self._starts.remove(address)
            self._counted.pop(address, None)
            del self._regions[address]

    def region(self, address):
        """The start and the size of the allocation that holds `address`, or `None` if the GPU cannot reach it."""
        with self.lock:
            index = bisect.bisect_right(self._starts, address) - 1
            start = self._starts[index] if index >= 0 else None
            size = self._regions[start][0] if start else 0
        return (start, size) if start and address < start + size else None

    def check_span(self, low, high):
        self.require((region := self.region(low)) and high <= sum(region), "illegal address")

    def array(self, address, shape, dtype):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        self.check_span(address, address + size)
        return np.frombuffer((ctypes.c_char * size).from_address(address), dtype).reshape(shape)

    def finish(self):
        for stream in list(self.streams.values()):
            stream.run_until(stream.queued)


class Stream:
    def __init__(self, machine):
        self.machine, self.handle = machine, next(machine.handles)
        machine.streams[self.handle] = self
        self.recording = None
        self.queued = 0
        self._pending = deque()

    def enqueue(self, work):
        self.machine.require_context()
        with self.machine.lock:
            if self.recording is not None:
                self.recording.append(work)
            elif not self.machine.is_idle:
                self._pending.append(work)
                self.queued += 1

    def run_until(self, position):
        with self.machine.lock:
            while self.queued - len(self._pending) < position:
                self._pending.popleft()()

    def synchronize(self):
        self.machine.require(self.recording is None, "operation not permitted when stream is capturing")
        self.run_until(self.queued)

    def wait_for(self, stream, position):
        self.machine.require(self.recording is None, "a capture cannot wait for work outside it")
        self.enqueue(lambda: stream.run_until(position))
