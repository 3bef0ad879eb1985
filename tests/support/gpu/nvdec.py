"""libnvcuvid, computed by FFmpeg's decoders, as on an Ada card. Offsets are those of the Video Codec SDK's headers."""

import ctypes
import itertools
import threading
from collections import deque
from types import SimpleNamespace

import av
import numpy as np

from unburn.media.pixels import view

from .library import read, write
from .machine import DriverError

_CODECS = {4: "h264", 8: "hevc", 10: "vp9", 11: "libdav1d"}
_420, _444 = 1, 3
_END_OF_STREAM, _END_OF_PICTURE = 1, 8
_SUCCESS, _CONCEALED = 2, 9
_SURFACES, _PITCH_STEP = 20, 512
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


def _planes_of(frame):
    """As NVDEC has them, in bytes."""
    picture = view(frame)
    luma, u, v = (plane << (16 - picture.bits) if picture.bits > 8 else plane for plane in picture.planes)
    planes = [luma, u, v] if u.shape == luma.shape else [luma, np.dstack((u, v)).reshape(len(u), -1)]
    return [np.array(plane).view(np.uint8) for plane in planes]


class _Parser:
    def __init__(self, machine, decoded, described):
        self._machine, self._decoded = machine, decoded
        self._codec, self._delay = read(described, "i"), read(described + 16, "i")
        self._client, *callbacks = read(described + 40, "4P")
        self._on_sequence, self._on_picture, self._on_display = (call and _Callback(call) for call in callbacks)
        self._context = av.CodecContext.create(_CODECS[self._codec], "r")
        self._context.thread_count = 1
        self._unfinished, self._held, self._size = [], deque(), None
        self._indices = itertools.cycle(range(_SURFACES))

    def parse(self, flags, size, payload, stamp):
        machine = self._machine
        machine.counts["packets decoded"] += 1
        if machine.counts["packets decoded"] == machine.failing_packet:
            raise DriverError("the packet cannot be parsed")
        # Where a picture ends shows only when the next begins, unless the flag tells.
        packets, self._unfinished = self._unfinished, []
        if size:
            packet = av.Packet(ctypes.string_at(payload, size))
            packet.pts = stamp
            in_annex_b = bytes(packet).startswith((b"\0\0\1", b"\0\0\0\1"))
            machine.require(in_annex_b or self._context.name not in ("h264", "hevc"), "the packet is not in Annex B")
            (packets if flags & _END_OF_PICTURE else self._unfinished).append(packet)
        ends = bool(flags & _END_OF_STREAM)
        for packet in packets + [None] * ends:
            self._held += self._context.decode(packet)
        while len(self._held) > (0 if ends else self._delay):
            self._show(self._held.popleft())
        if ends:
            self._context.flush_buffers()

    def _show(self, frame):
        picture, index = view(frame), next(self._indices)
        if self._size is None:
            self._size, deeper = (frame.width, frame.height), picture.bits - 8
            coded = (-(-side // 16) * 16 for side in self._size)
            chroma = _444 if picture.u.shape == picture.y.shape else _420
            fields = self._codec, 25, 1, 1, deeper, deeper, _SURFACES, *coded, 0, 0, *self._size, chroma
            self._call(self._on_sequence, "iIIBBBBII4ii", *fields)
        self._machine.require(self._size == (frame.width, frame.height), "a session keeps its first size")
        self._decoded.picture = _planes_of(frame)
        self._call(self._on_picture, "iii", 0, 0, index)
        if self._on_display:
            self._call(self._on_display, "iiiiq", index, 1, 0, 0, frame.pts)

    def _call(self, callback, form, *fields):
        described = ctypes.create_string_buffer(8192)
        write(ctypes.addressof(described), form, *fields)
        self._machine.require(callback(self._client, described), "the client refused a picture")


class Nvdec:
    def __init__(self, machine):
        self._machine, self._things = machine, {}
        self._thread = threading.local()
        """Holds the picture that a parser is handing to its client's decoder."""

    def _create(self, out, thing):
        handle = next(self._machine.handles)
        self._things[handle] = thing
        write(out, "P", handle)

    def _destroy(self, handle):
        self._things.pop(handle, None)

    cuvidDestroyVideoParser = cuvidDestroyDecoder = cuvidCtxLockDestroy = _destroy

    def cuvidCtxLockCreate(self, out):
        self._create(out, None)

    def cuvidGetDecoderCaps(self, caps):
        self._machine.require_context()
        codec, chroma, deeper = read(caps, "iiI")
        name = _CODECS.get(codec)
        forms = [(_420, 0)] + [(_420, 2)] * (name != "h264") + [(_444, 0)] * (name == "hevc")
        write(caps + 24, "BBHIIIHH", bool(name) and (chroma, deeper) in forms, 1, 15, 4096, 4096, 65536, 48, 32)

    def cuvidCreateVideoParser(self, out, described):
        self._machine.counts["decoders"] += 1
        self._create(out, _Parser(self._machine, self._thread, described))

    def cuvidParseVideoData(self, parser, packet):
        self._things[parser].parse(*read(packet, "LLPq"))

    def cuvidCreateDecoder(self, out, described):
        self._machine.require_context()
        self._create(out, SimpleNamespace(rows=read(described + 104, "L"), pictures={}))

    def cuvidDecodePicture(self, decoder, described):
        self._things[decoder].pictures[read(described + 8, "i")] = self._thread.picture

    def cuvidGetDecodeStatus(self, decoder, index: int, out):
        concealed = self._machine.counts["packets decoded"] == self._machine.concealed_packet
        write(out, "i", _CONCEALED if concealed else _SUCCESS)

    def cuvidMapVideoFrame64(self, decoder, index: int, out, out_pitch, described):
        machine, rows, planes = self._machine, self._things[decoder].rows, self._things[decoder].pictures.pop(index)
        stream, pitch = machine.stream(read(described + 56, "P")), -(-planes[0].shape[1] // _PITCH_STEP) * _PITCH_STEP
        address = machine.allocate(len(planes) * rows * pitch, counted=False)

        def fill():
            for plane, out in zip(planes, machine.array(address, (len(planes), rows, pitch), np.uint8), strict=True):
                out[: len(plane), : plane.shape[1]] = plane

        stream.enqueue(fill)
        self._things[address] = stream
        write(out, "P", address)
        write(out_pitch, "I", pitch)

    def cuvidUnmapVideoFrame64(self, decoder, address):
        self._things.pop(address).enqueue(lambda: self._machine.free(address))
