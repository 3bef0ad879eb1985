"""libnvidia-encode, computed by FFmpeg's encoders, as on an Ada card. Offsets are those of Video Codec SDK 13.0."""

import ctypes
import uuid
from collections import deque
from fractions import Fraction

import av
import numpy as np

from .driver import PRIMARY_CONTEXT
from .library import address_of, c_function, read, write

_CODECS = {
    uuid.UUID("6bc82762-4e63-4ca4-aa85-1e50f321f6bf").bytes_le: "libx264",
    uuid.UUID("790cdc88-4522-4d7b-9425-bda9975f7603").bytes_le: "libx265",
    uuid.UUID("0a352289-0aa7-4759-862d-5d15cd16d254").bytes_le: "libsvtav1",
}
_QUICK = {
    "libx264": {"preset": "ultrafast", "tune": "zerolatency"},
    "libx265": {"preset": "ultrafast", "tune": "zerolatency", "x265-params": "log-level=none:open-gop=0:info=0"},
    "libsvtav1": {"preset": "12"},
}
_FORMATS = {1: ("nv12", "yuv420p"), 0x10000: ("p010le", "yuv420p10le"), 0x1000: ("yuv444p", "yuv444p")}
_LIMITS = {0: 4, 16: 4096, 17: 4096, 45: 48, 46: 32}
"""The most B-frames, the largest width and height, and the least."""
_HAS_444, _HAS_10_BITS = 33, 39
_NO_ENCODE_DEVICE, _OUT_OF_MEMORY, _NEED_MORE_INPUT = 1, 10, 17
_CBR, _END_OF_STREAM, _IDR = 2, 8, 3
_SLOTS = {
    "codec_count": 1,
    "codecs": 4,
    "capability": 7,
    "initialise": 11,
    "create_output": 14,
    "destroy_output": 15,
    "encode": 16,
    "lock_output": 17,
    "unlock_output": 18,
    "headers": 22,
    "map_input": 25,
    "unmap_input": 26,
    "close": 27,
    "open": 29,
    "register_input": 30,
    "unregister_input": 31,
    "set_streams": 38,
    "preset": 39,
}
"""In `NV_ENCODE_API_FUNCTION_LIST`."""
_SLOT_COUNT, _LAST_ERROR = 43, 37
_MESSAGE = ctypes.create_string_buffer(b"refused by the mock driver")


class _Session:
    def __init__(self):
        self.stream = self.form = self.locked = self._context = None
        self.inputs, self.outputs, self.packets = deque(), deque(), deque()
        self.count = 0

    def configure(self, described):
        self.codec, self.size = _CODECS[read(described + 4, "16s")], read(described + 36, "II")
        self.rate, config = Fraction(*read(described + 52, "II")), read(described + 88, "P")
        self.gop, self.interval = read(config + 20, "Ii")
        is_constant = read(config + 44, "i") == _CBR
        self.control = {"b": str(read(config + 60, "I"))} if is_constant else {"crf": str(read(config + 128, "B"))}

    @property
    def context(self):
        if self._context is None:
            context = self._context = av.CodecContext.create(self.codec, "w")
            (context.width, context.height), context.pix_fmt = self.size, self.form[1]
            context.time_base, context.gop_size = 1 / self.rate, min(self.gop, 1 << 30)
            context.max_b_frames = (self.interval - 1) * (self.codec == "libx264")
            context.flags |= av.codec.context.Flags.global_header
            context.options = self.control | _QUICK[self.codec]
            context.open()
        return self._context

    def next_packet(self):
        """An encoder that holds more frames back than NVENC would is drained, and starts again with a keyframe."""
        while not self.packets:
            headers = self.context.extradata * (self.codec != "libsvtav1")
            frame = self.inputs.popleft()() if self.inputs else None
            coded = self.context.encode(frame and frame.reformat(format=self.form[1]))
            self.packets += ((headers * one.is_keyframe + bytes(one), one.pts, one.is_keyframe) for one in coded)
            if frame is None:
                self._context = None
        return self.packets.popleft()


class Nvenc:
    def __init__(self, machine):
        self._machine, self._things = machine, {}
        slots = {slot: getattr(self, f"_{name}") for name, slot in _SLOTS.items()}
        self._functions = [c_function(machine, slots.get(slot, self._unknown)) for slot in range(_SLOT_COUNT)]
        self._functions[_LAST_ERROR] = ctypes.CFUNCTYPE(ctypes.c_void_p)(lambda: ctypes.addressof(_MESSAGE))

    def NvEncodeAPIGetMaxSupportedVersion(self, out):
        write(out, "I", 13 << 4)

    def NvEncodeAPICreateInstance(self, out):
        write(out + 8, f"{_SLOT_COUNT}P", *map(address_of, self._functions))

    def _unknown(self):
        self._machine.require(False, "an NVENC call is not mocked")

    def _create(self, out, thing):
        handle = next(self._machine.handles)
        self._things[handle] = thing
        write(out, "P", handle)

    def _open(self, described, out):
        if not self._machine.has_nvenc:
            return _NO_ENCODE_DEVICE
        if sum(isinstance(thing, _Session) for thing in self._things.values()) >= self._machine.session_limit:
            return _OUT_OF_MEMORY
        self._machine.counts["encoders"] += 1
        self._create(out, session := _Session())
        session.cuda_context = read(described + 8, "P")

    def _close(self, session):
        del self._things[session]

    def _codec_count(self, session, out):
        write(out, "I", len(_CODECS))

    def _codecs(self, session, out, room: int, out_count):
        write(out, f"{16 * room}s", b"".join(_CODECS))
        write(out_count, "I", min(room, len(_CODECS)))

    def _capability(self, session, guid_low, guid_high, asked, out):
        codec = _CODECS[guid_low.to_bytes(8, "little") + guid_high.to_bytes(8, "little")]
        answers = _LIMITS | {_HAS_444: codec != "libsvtav1", _HAS_10_BITS: codec != "libx264"}
        write(out, "i", answers.get(read(asked + 4, "i"), 1))

    def _preset(self, session, codec_low, codec_high, preset_low, preset_high, tuning: int, out):
        write(out + 8 + 20, "Ii", *((250, 4) if tuning == 1 else (0xFFFFFFFF, 1)))

    def _initialise(self, handle, described):
        self._machine.require(self._things[handle].cuda_context == PRIMARY_CONTEXT, "frames come from another context")
        self._things[handle].configure(described)

    def _set_streams(self, session, source):
        self._things[session].stream = self._machine.stream(read(source, "P"))

    def _create_output(self, session, described):
        self._create(described + 16, None)

    def _destroy_output(self, session, handle):
        del self._things[handle]

    _unregister_input = _destroy_output

    def _register_input(self, session, described):
        self._things[session].form = _FORMATS[read(described + 40, "i")]
        self._create(described + 32, (read(described + 24, "P"), read(described + 16, "I")))

    def _map_input(self, session, described):
        write(described + 24, "P", read(described + 16, "P"))

    def _unmap_input(self):
        pass

    _unlock_output = _unmap_input

    def _headers(self, session, described):
        headers = self._things[session].context.extradata
        self._machine.require(len(headers) <= read(described + 4, "I"), "the buffer is too small")
        write(read(described + 16, "P"), f"{len(headers)}s", headers)
        write(read(described + 24, "P"), "I", len(headers))

    def _encode(self, handle, described):
        machine, session = self._machine, self._things[handle]
        if read(described + 16, "I") & _END_OF_STREAM:
            return 0
        frame, (source, output) = av.VideoFrame(*session.size, session.form[0]), read(described + 40, "PP")
        frame.pts, (address, pitch) = read(described + 24, "Q"), self._things[source]

        def take():
            rows = machine.array(address, (sum(plane.height for plane in frame.planes), pitch), np.uint8)
            width = frame.width * (2 if frame.format.name == "p010le" else 1)
            for plane in frame.planes:
                target = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
                target[: plane.height, :width], rows = rows[: plane.height, :width], rows[plane.height :]

        # Without a stream, NVENC does not wait for the copy that fills its input.
        session.stream.enqueue(take) if session.stream else take()
        place = session.stream and session.stream.queued
        session.inputs.append(lambda: (place and session.stream.run_until(place)) or frame)
        session.outputs.append(output)
        session.count += 1
        return _NEED_MORE_INPUT * bool((session.count - 1) % session.interval)

    def _lock_output(self, handle, described):
        session = self._things[handle]
        self._machine.require(read(described + 8, "P") == session.outputs.popleft(), "outputs are read out of order")
        data, stamp, is_keyframe = session.next_packet()
        session.locked = ctypes.create_string_buffer(data)
        self._machine.counts["frames encoded"] += 1
        write(described + 36, "I", len(data))
        write(described + 40, "Q", stamp)
        write(described + 56, "Pi", ctypes.addressof(session.locked), _IDR * is_keyframe)
