"""libcuda: the calls of the driver API that PyCUDA, cuda-bindings and PyNvVideoCodec make for us."""

import ctypes
import struct
import threading
import time
from types import SimpleNamespace

import numpy as np

from unburn.kernels.cuda import DeviceArray, program
from unburn.kernels.cuda.array import TYPES, VIEW

from .library import read, write
from .machine import DriverError, Stream

PRIMARY_CONTEXT = 0xC0DE
NAME = "Mock GPU"
_OUT_OF_MEMORY, _STUB_LIBRARY, _NOT_SUPPORTED, _CAPTURE_FAILED = 2, 34, 801, 901
_CAPABILITY = {75: 8, 76: 9}
_DISABLE_TIMING, _NON_BLOCKING, _HOST_MEMORY = 2, 1, 1
_MESSAGE = ctypes.create_string_buffer(b"refused by the mock driver")


def _host_bytes(address, size):
    return np.frombuffer((ctypes.c_char * size).from_address(address), np.uint8)


class Driver:
    def __init__(self, machine):
        self._machine, self._things = machine, {}

    def _create(self, out, thing):
        self._machine.require_context()
        handle = next(self._machine.handles)
        self._things[handle] = thing
        write(out, "P", handle)

    def _destroy(self, handle):
        del self._things[handle]

    def _bytes(self, address, size):
        return self._machine.array(address, size, np.uint8)

    # The device and its contexts.

    def cuInit(self):
        """With no GPU, it answers as the CUDA toolkit's stub of this library does."""
        return 0 if self._machine.kernels else _STUB_LIBRARY

    def cuDriverGetVersion(self, out):
        write(out, "i", 13000 if self._machine.kernels else 0)
        return self.cuInit()

    def cuGetExportTable(self, out):
        """NVRTC asks for the driver's private functions, and does without."""
        write(out, "P", 0)
        return _NOT_SUPPORTED

    def cuGetErrorString(self, status: int, out):
        write(out, "P", ctypes.addressof(_MESSAGE))

    cuGetErrorName = cuGetErrorString

    def cuDeviceGetCount(self, out):
        write(out, "i", 1)
        return self.cuInit()

    def cuDeviceGet(self, out, ordinal: int):
        self._machine.require(ordinal == 0, "invalid device ordinal")
        write(out, "i", 0)

    def cuDeviceGetName(self, out, length: int):
        write(out, f"{length}s", NAME.encode())

    def cuDeviceGetPCIBusId(self, out, length: int):
        write(out, f"{length}s", b"0000:01:00.0")

    def cuDeviceGetAttribute(self, out, attribute: int):
        write(out, "i", _CAPABILITY.get(attribute, 1))

    def cuDeviceComputeCapability(self, major, minor):
        for out, value in zip((major, minor), _CAPABILITY.values(), strict=True):
            write(out, "i", value)

    def cuDeviceTotalMem_v2(self, out):
        write(out, "N", self._machine.memory_limit)

    def cuDevicePrimaryCtxRetain(self, out):
        write(out, "P", PRIMARY_CONTEXT)

    def cuDevicePrimaryCtxRelease_v2(self):
        pass

    def cuCtxCreate_v2(self, out):
        self._machine.counts["other contexts"] += 1
        self._machine.contexts.append(next(self._machine.handles))
        self.cuCtxGetCurrent(out)

    def cuCtxDestroy_v2(self, context):
        self._machine.counts["contexts destroyed"] += 1
        if self._machine.contexts[-1:] == [context]:
            self._machine.contexts.pop()

    def cuCtxPushCurrent_v2(self, context):
        self._machine.counts["pushes"] += 1
        self._machine.contexts.append(context)

    def cuCtxPopCurrent_v2(self, out):
        self._machine.require_context()
        context = self._machine.contexts.pop()
        if out:
            write(out, "P", context)

    def cuCtxSetCurrent(self, context):
        self._machine.contexts[-1:] = [context] * bool(context)

    def cuCtxGetCurrent(self, out):
        write(out, "P", [0, *self._machine.contexts][-1])

    def cuCtxGetDevice(self, out):
        self._machine.require_context()
        write(out, "i", 0)

    # Streams and events.

    def cuStreamCreate(self, out, flags: int):
        self._machine.require_context()
        self._machine.require(flags == _NON_BLOCKING, "a stream that waits for the default one is not mocked")
        stream = Stream(self._machine)
        write(out, "P", stream.handle)

    def cuStreamDestroy_v2(self, stream):
        self._machine.streams.pop(stream).synchronize()

    def cuStreamGetCtx(self, stream, out):
        self._machine.stream(stream)
        write(out, "P", PRIMARY_CONTEXT)

    def cuStreamSynchronize(self, stream):
        self._machine.require_context()
        self._machine.counts["waits"] += 1
        self._machine.stream(stream).synchronize()

    def cuStreamWaitEvent(self, stream, event):
        self._machine.stream(stream).wait_for(*self._things[event].place)

    def cuEventCreate(self, out, flags: int):
        place = self._machine.default_stream, 0
        self._create(out, SimpleNamespace(timed=not flags & _DISABLE_TIMING, place=place, moment=[]))

    cuEventDestroy_v2 = _destroy

    def cuEventRecord(self, handle, stream):
        event, stream = self._things[handle], self._machine.stream(stream)
        self._machine.require_context()
        self._machine.require(stream.recording is None, "an event of a capture cannot be waited for outside it")
        event.moment = moment = []
        if event.timed:
            stream.enqueue(lambda: moment.append(time.perf_counter()))
        event.place = stream, stream.queued

    def cuEventSynchronize(self, event):
        stream, position = self._things[event].place
        self._machine.counts["waits"] += 1
        stream.run_until(position)

    def cuEventElapsedTime(self, out, first, second):
        start, end = (self._things[event].moment for event in (first, second))
        self._machine.require(start and end, "an event is not timed, or not reached yet")
        write(out, "f", 1000 * (end[0] - start[0]))

    cuEventElapsedTime_v2 = cuEventElapsedTime

    # Memory.

    def cuMemGetInfo_v2(self, free, total):
        self._machine.require_context()
        write(free, "N", self._machine.memory_limit - self._machine.allocated)
        self.cuDeviceTotalMem_v2(total)

    def cuMemAlloc_v2(self, out, size):
        machine = self._machine
        machine.require_context()
        machine.require(size > 0, "invalid argument")
        if machine.allocated + size > machine.memory_limit:
            raise DriverError("out of memory", _OUT_OF_MEMORY)
        write(out, "P", machine.allocate(size))

    cuMemAllocAsync = cuMemAlloc_v2

    def cuMemAllocPitch_v2(self, out, out_pitch, width, rows):
        pitch = -(-width // 512) * 512
        write(out_pitch, "N", pitch)
        self.cuMemAlloc_v2(out, pitch * rows)

    def cuMemHostAlloc(self, out, size):
        self._machine.require_context()
        self._machine.counts["pinned allocations"] += 1
        write(out, "P", self._machine.allocate(size, counted=False))

    def cuMemFree_v2(self, address):
        self._machine.finish()
        if address:
            self._machine.free(address)

    cuMemFreeHost = cuMemFree_v2

    def cuMemFreeAsync(self, address, stream):
        self._machine.stream(stream).enqueue(lambda: self._machine.free(address))

    def cuMemGetAddressRange_v2(self, out_start, out_size, address):
        self._machine.check_span(address, address + 1)
        for out, value in zip((out_start, out_size), self._machine.region(address), strict=True):
            if out:
                write(out, "N", value)

    def cuPointerGetAttribute(self, out, attribute: int, address):
        self._machine.check_span(address, address + 1)
        write(out, *{1: ("P", PRIMARY_CONTEXT), 2: ("i", 2), 3: ("P", address), 9: ("i", 0)}[attribute])

    def _queue(self, stream, work):
        stream = self._machine.stream(stream)
        self._machine.counts["launches"] += stream.recording is None
        stream.enqueue(work)

    def cuMemsetD8Async(self, address, value: int, size, stream):
        self._queue(stream, lambda: self._bytes(address, size).fill(value & 0xFF))

    def cuMemcpyDtoDAsync_v2(self, target, source, size, stream):
        self._machine.require(abs(target - source) >= size, "the copy overlaps itself")
        self._queue(stream, lambda: np.copyto(self._bytes(target, size), self._bytes(source, size)))

    def cuMemcpyHtoDAsync_v2(self, target, source, size, stream):
        """Pageable memory is read before the call returns, and pinned memory only when the copy runs."""
        stream, values = self._machine.stream(stream), _host_bytes(source, size)
        self._machine.require(stream.recording is None, "a host array would be frozen into a graph")
        self._machine.uploads.append(size)
        values = values if self._machine.region(source) else values.copy()
        stream.enqueue(lambda: np.copyto(self._bytes(target, size), values))

    def cuMemcpyDtoHAsync_v2(self, target, source, size, stream):
        stream = self._machine.stream(stream)
        self._machine.require(stream.recording is None, "a host array would be frozen into a graph")
        self._machine.downloads.append(size)
        stream.enqueue(lambda: np.copyto(self._bytes(target, size), self._bytes(source, size)))

    def cuMemcpy2DAsync_v2(self, described, stream):
        *sides, width, rows = read(described, "NNiPPPN" * 2 + "NN")

        def view(x, y, kind, host, device, array, pitch):
            self._machine.require(kind != _HOST_MEMORY and not array, "a picture crosses to the host")
            flat = self._bytes(device + y * pitch + x, (rows - 1) * pitch + width)
            return np.lib.stride_tricks.as_strided(flat, (rows, width), (pitch, 1))

        self._machine.stream(stream).enqueue(lambda: np.copyto(view(*sides[7:]), view(*sides[:7])))

    # Kernels and graphs.

    def cuModuleLoadDataEx(self, out, image, count: int, options, values):
        self._machine.require(read(image, "4s") == b"\x7fELF", "device kernel image is invalid")
        for index in range(count):
            if read(options + 4 * index, "i") in (4, 6):  # The sizes of the logs.
                write(values + 8 * index, "P", 0)
        sections = read(image + 40, "Q")
        self._create(out, ctypes.string_at(image, sections))

    cuModuleUnload = _destroy

    def cuModuleGetFunction(self, out, module, name):
        name = ctypes.string_at(name)
        self._machine.require(b"\0" + name + b"\0" in self._things[module], "named symbol not found")
        self._create(out, name.decode())

    def cuFuncSetBlockShape(self):
        pass

    def cuLaunchKernel(
        self, function, x: int, y: int, z: int, threads: int, rows: int, planes: int, shared: int, stream, _, extra
    ):
        machine, name = self._machine, self._things[function]
        machine.require(min(x, y, z) > 0 and max(y, z) < 65536, f"invalid grid {x, y, z}")
        machine.require((threads, rows, planes, shared) == (program.THREADS, 1, 1, 0), "invalid block")
        _, address, _, size = read(extra, "4P")
        buffer = ctypes.string_at(address, read(size, "N"))

        def run():
            self._check_views(name, buffer)
            launch = getattr(machine.kernels, f"launch_{name}")
            grid, count = (ctypes.c_int * 3)(x, y, z), threads if machine.whole_blocks else 1
            line = launch(grid, count, buffer, ctypes.c_size_t(len(buffer)))
            machine.require(line >= 0, f"{name}: undefined behaviour")
            machine.require(not line, f"{name}: the assertion on line {line} failed")

        self._queue(stream, run)

    def _check_views(self, name, buffer):
        signature = program.signatures()[name]
        if signature.is_indirect:
            buffer = self._bytes(*struct.unpack("P", buffer), signature.layout.size)
        for view in signature.layout.unpack(buffer):
            if isinstance(view, bytes):
                address, *sides, code, _ = VIEW.unpack(view)
                aligned = all(step % TYPES[code].itemsize == 0 for step in (address, *sides[3:]))
                self._machine.require(aligned, "misaligned address")
                if all(sides[:3]):
                    self._machine.check_span(*DeviceArray(address, sides[:3], TYPES[code], None, sides[3:]).span)

    def cuStreamBeginCapture_v2(self, stream, mode: int):
        stream = self._machine.stream(stream)
        self._machine.require_context()
        self._machine.require(stream.recording is None, "cannot begin a capture")
        stream.recording, stream.capturer = [], (threading.get_ident(), len(self._machine.refusals))

    def cuStreamEndCapture(self, stream, out):
        stream = self._machine.stream(stream)
        (thread, refusals), work, stream.recording = stream.capturer, stream.recording, None
        self._machine.require(thread == threading.get_ident(), "this thread is not capturing")
        if len(self._machine.refusals) > refusals:
            return _CAPTURE_FAILED
        self._create(out, work)

    cuGraphDestroy = _destroy

    def cuGraphInstantiateWithFlags(self, out, graph):
        self._create(out, (self._things[graph], self._machine.counts))
        self._machine.counts.update(["graphs", "captures"])

    def cuGraphExecDestroy(self, graph):
        _, counts = self._things.pop(graph)
        counts["graphs"] -= 1

    def cuGraphLaunch(self, graph, stream):
        stream = self._machine.stream(stream)
        self._machine.require(stream.recording is None, "a graph cannot be launched in a capture")
        for work in self._things[graph][0]:
            getattr(work, "at_launch", lambda: None)()
            stream.enqueue(work)
        self._machine.counts["replays"] += 1
