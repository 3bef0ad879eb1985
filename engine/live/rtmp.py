"""Waiting for an RTMP sender that knows the stream key. FFmpeg's own listener takes any key, and one caller at a time.

Section numbers are those of Adobe's RTMP specification 1.0.
"""

from __future__ import annotations

import hmac
import os
import re
import socket
import struct
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from .addresses import Address
from .retry import Gone

PORT = 1935
_POLL_SECONDS = 0.05
_MOST_CALLERS = 16
_MOST_STRANGER_BYTES = 64 << 10
_HANDSHAKE_BYTES = 1536
_WINDOW_BYTES = 2_500_000
_EXTENDED = 0xFFFFFF
_CHUNK_SIZE, _ACKNOWLEDGEMENT, _WINDOW, _BANDWIDTH, _AUDIO, _VIDEO, _DATA, _COMMAND = 1, 3, 5, 6, 8, 9, 18, 20
_FLV_HEADER = b"FLV\1\5\0\0\0\x09\0\0\0\0"


@dataclass
class _Channel:
    """What a chunk's header may leave out (5.3.1.2)."""

    time: int = 0
    step: int = 0
    is_extended: bool = False
    size: int = 0
    kind: int = 0
    body: bytearray = field(default_factory=bytearray)


class Publisher:
    """One caller. Once admitted, it reads as an FLV file."""

    def __init__(self, caller: socket.socket) -> None:
        self._socket, self._file = caller, caller.makefile("rb")
        self._channels: dict[int, _Channel] = {}
        self._chunk_size, self._received, self._acknowledged = 128, 0, 0
        self._admitted = False
        self._unread = bytearray(_FLV_HEADER)
        self.failure: OSError | None = None
        """What ended it. PyAV would print an error that `read` raised."""

    def admit(self, wanted: list[bytes]) -> bool:
        """Whether it publishes to a path that begins with `wanted`."""
        hello = self._take(1 + _HANDSHAKE_BYTES)
        self._socket.sendall(b"\3" + bytes(8) + os.urandom(_HANDSHAKE_BYTES - 8) + hello[1:])
        self._take(_HANDSHAKE_BYTES)
        application = b""
        while True:
            kind, _, body = self._message()
            if kind != _COMMAND:
                continue
            name, rest = _split_text(body)
            call, arguments = int(struct.unpack(">xd", rest[:9])[0] % 2**31), rest[9:]
            if name == b"connect":
                application, _ = _split_text(arguments.partition(b"\0\3app")[2])
                self._send(_WINDOW, struct.pack(">I", _WINDOW_BYTES))
                self._send(_BANDWIDTH, struct.pack(">IB", _WINDOW_BYTES, 2))
                self._send(_COMMAND, _amf("_result", call, {}, _status("NetConnection.Connect.Success")))
            elif name == b"createStream":
                self._send(_COMMAND, _amf("_result", call, None, 1))
            elif name in (b"publish", b"play"):
                given = _steps(application + b"/" + _split_text(arguments[1:])[0])[: len(wanted)]
                self._admitted = name == b"publish" and hmac.compare_digest(b"/".join(given), b"/".join(wanted))
                verdict = ("NetStream.Publish.Start",) if self._admitted else ("NetStream.Publish.BadName", "error")
                self._send(_COMMAND, _amf("onStatus", 0, None, _status(*verdict)), stream=1)
                return self._admitted
            elif call:
                self._send(_COMMAND, _amf("_result", call, None))

    def read(self, size: int) -> bytes:
        try:
            while not (self._unread or self.failure):
                kind, time, body = self._message()
                if kind in (_AUDIO, _VIDEO, _DATA):
                    body = body.removeprefix(_amf("@setDataFrame")) if kind == _DATA else body
                    head = struct.pack(">II3x", kind << 24 | len(body), (time & _EXTENDED) << 8 | time >> 24)
                    self._unread += head + body + struct.pack(">I", len(head) + len(body))
        except OSError as error:
            self.failure = error
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data

    def hang_up(self) -> None:
        """Safe from any thread."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._file.close()
        self._socket.close()

    def _take(self, size: int) -> bytes:
        self._received += size
        is_allowed = self._admitted or self._received <= _MOST_STRANGER_BYTES
        if not is_allowed or len(data := self._file.read(size)) < size:
            raise ConnectionError(0, "ended")
        return data

    def _number(self, size: int) -> int:
        return int.from_bytes(self._take(size), "big")

    def _message(self) -> tuple[int, int, bytes]:
        """The next whole one: its kind, its time in milliseconds, and its body."""
        while True:
            form, number = divmod(self._number(1), 64)
            if number < 2:
                number = 64 + int.from_bytes(self._take(number + 1), "little")
            channel = self._channels.setdefault(number, _Channel())
            if form < 3:
                channel.step = self._number(3)
                channel.is_extended = channel.step == _EXTENDED
                channel.body.clear()
            if form < 2:
                channel.size, channel.kind = self._number(3), self._number(1)
            if form == 0:
                self._take(4)  # The stream's number; there is only one.
                channel.time = 0
            if channel.is_extended:
                channel.step = self._number(4)
            if not channel.body:
                channel.time = (channel.time + channel.step) % 2**32
            channel.body += self._take(min(self._chunk_size, channel.size - len(channel.body)))
            if self._received - self._acknowledged > _WINDOW_BYTES // 2:
                self._acknowledged = self._received
                self._send(_ACKNOWLEDGEMENT, struct.pack(">I", self._received % 2**32))
            if len(channel.body) == channel.size:
                body, channel.body = bytes(channel.body), bytearray()
                if channel.kind == _CHUNK_SIZE:
                    self._chunk_size = max(1, int.from_bytes(body[:4], "big"))
                return channel.kind, channel.time, body

    def _send(self, kind: int, body: bytes, stream: int = 0) -> None:
        channel = 3 if kind == _COMMAND else 2
        head = struct.pack(">B3xI", channel, len(body) << 8 | kind) + struct.pack("<I", stream)
        chunks = (body[start : start + 128] for start in range(0, len(body), 128))
        self._socket.sendall(head + bytes([0xC0 | channel]).join(chunks))


def await_publisher(
    address: Address, timeout: float, stopped: threading.Event, on_refusal: Callable[[str], None]
) -> Publisher:
    """The first caller with the address's path. Each has a thread, so that none can keep another waiting."""
    wanted = _steps("".join(address.url.split("/", 3)[3:]).encode())
    callers: deque[Publisher] = deque()
    admitted: SimpleQueue[Publisher] = SimpleQueue()
    place = threading.Lock()

    def hear(caller: Publisher, host: str) -> None:
        with suppress(OSError, ValueError, struct.error):
            if not caller.admit(wanted):
                on_refusal(host)
            elif place.acquire(blocking=False):
                return admitted.put(caller)
        caller.close()

    family, *_, where = socket.getaddrinfo(address.host, address.port or PORT, type=socket.SOCK_STREAM)[0]
    both_families = address.host == "::" and socket.has_dualstack_ipv6()
    chosen = None
    with socket.create_server(where, family=family, dualstack_ipv6=both_families) as listener:
        listener.settimeout(_POLL_SECONDS)
        while not (chosen or stopped.is_set()):
            with suppress(TimeoutError, ConnectionError):
                line, (host, *_) = listener.accept()
                line.settimeout(timeout)
                callers.append(Publisher(line))
                threading.Thread(target=hear, args=(callers[-1], host), name="unburn-admit", daemon=True).start()
                if len(callers) > _MOST_CALLERS:
                    callers.popleft().hang_up()
            with suppress(Empty):
                chosen = admitted.get_nowait()
    for caller in callers:
        if caller is not chosen:
            caller.hang_up()
    if not chosen:
        raise Gone("stopped")
    return chosen


def _steps(path: bytes) -> list[bytes]:
    """FFmpeg sends `name.flv` as `name`, and `name.mp4` as `mp4:name.mp4`."""
    return [step.removeprefix(b"mp4:").removesuffix(b".flv") for step in re.split(rb"[/?&]", path) if step]


def _split_text(data: bytes) -> tuple[bytes, bytes]:
    """The AMF0 string that `data` starts with, and the rest."""
    end = 3 + int.from_bytes(data[1:3], "big")
    return data[3:end], data[end:]


def _status(code: str, level: str = "status") -> dict[str, str]:
    return {"level": level, "code": code, "description": code}


def _amf(*values: str | int | dict[str, str] | None) -> bytes:
    data = b""
    for value in values:
        if isinstance(value, str):
            data += struct.pack(">BH", 2, len(value)) + value.encode()
        elif isinstance(value, dict):
            data += b"\3" + b"".join(_amf(key)[1:] + _amf(text) for key, text in value.items()) + b"\0\0\x09"
        else:
            data += b"\5" if value is None else struct.pack(">Bd", 0, value)
    return data
