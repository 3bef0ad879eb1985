"""Reading a source on a thread that does nothing else, so that no packet waits in a socket, and connecting again."""

from __future__ import annotations

import errno
import math
import queue
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

import av

from unburn.errors import UnburnError, UsageError

from .addresses import Address
from .connection import Arrival, Connection
from .options import LiveOptions
from .packets import seconds_of
from .retry import PEER_ERRORS, BackOff, Gone, cause
from .rtmp import await_publisher
from .stats import Journal, LiveStats

_MOST_WAITING_BYTES = 128 << 20
_PACKET_OVERHEAD_BYTES = 1024
_POLL_SECONDS = 0.1
_LAST_ORDERS_SECONDS = 2.0
"""How long after a stop the packets already received are still worked on."""
_KEYFRAMES_REMEMBERED = 64
_LONGEST_STEP_SECONDS = 1.5
_WHOLE_SHARE = 0.9
"""Of a recorded playlist's length, which it may give only roughly."""
_SEGMENTS_HINT = "its segments may be refused or missing"
_CANNOT_BIND = (errno.EADDRINUSE, errno.EADDRNOTAVAIL, errno.EACCES)


class Ended:
    """The last connection's packets are all out."""


Received = Connection | Arrival | Ended | None
"""`None` says that nothing has come for a moment."""


class Receiver:
    def __init__(self, address: Address, options: LiveOptions, stats: LiveStats, journal: Journal) -> None:
        self._address, self._options, self._stats, self._journal = address, options, stats, journal
        self.may_reconnect = options.reconnect and address.kind not in ("pipe", "file")
        self._inbox: queue.SimpleQueue[Connection | Arrival | Ended] = queue.SimpleQueue()
        self._bytes_put = self._bytes_taken = 0
        self._stopped_at: float | None = None
        self.stopped = threading.Event()
        self._closed = self._is_reading = False
        self._connections = 0
        self.error: Exception | None = None
        # FFmpeg's reads cannot be interrupted from outside, so nothing ever waits for this thread.
        self._thread = threading.Thread(target=self._run, name="unburn-receive", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped_at = self._stopped_at or time.perf_counter()
        self.stopped.set()

    def close(self) -> None:
        """Call once nothing takes `items` any more."""
        self.stop()
        self._closed = True
        address = self._address
        if address.listens and not self.error and self._thread.is_alive():
            if address.kind == "tcp":
                with suppress(OSError):  # A caller is the one thing that ends FFmpeg's wait for one.
                    socket.create_connection((address.host, address.port), timeout=1).close()
            self._thread.join(1)

    def items(self) -> Iterator[Received]:
        warn_at = time.monotonic() + self._options.timeout
        while not (self._stopped_at and time.perf_counter() > self._stopped_at + _LAST_ORDERS_SECONDS):
            over = self.stopped.is_set() or not self._thread.is_alive()
            try:
                item = self._inbox.get(not over, _POLL_SECONDS)
            except queue.Empty:
                if over:
                    return
                if time.monotonic() > warn_at:
                    warn_at = math.inf
                    self._warn_of_silence()
                yield None
                continue
            warn_at = time.monotonic() + self._options.timeout
            if isinstance(item, Arrival):
                self._bytes_taken += item.packet.size + _PACKET_OVERHEAD_BYTES
            yield item

    def _warn_of_silence(self) -> None:
        """FFmpeg passes over the segments that it cannot fetch, and says nothing."""
        if self._address.kind in ("hls", "http") and self._is_reading:
            silence = f"no video has come for {self._options.timeout:g} s; if it is a playlist, {_SEGMENTS_HINT}"
            self._journal.warning("source", f"{self._address.shown}: {silence}")

    def _run(self) -> None:
        try:
            self._keep_connected()
        except Exception as error:
            self.error = error

    def _keep_connected(self) -> None:
        address, back_off, attempts = self._address, BackOff(), 0
        waits = address.listens or address.kind == "udp"
        played: deque[object] = deque(maxlen=_KEYFRAMES_REMEMBERED)
        if waits:
            self._journal.info("source", f"listening on {address.shown}")
        while not self.stopped.is_set():
            began, attempts = time.monotonic(), attempts + 1
            self._is_reading = True
            try:
                connection = self._connect(played)
            except (*PEER_ERRORS, Gone, ValueError) as error:
                if self.stopped.is_set():
                    return
                self._check_hopeless(error, attempts == 1, waits)
                is_unusable = isinstance(error, Gone) or getattr(error, "errno", None) in _CANNOT_BIND
                if waits and not is_unusable:
                    self.stopped.wait(began + _POLL_SECONDS - time.monotonic())
                    continue
                self._journal.warning("source", f"{address.shown}: {cause(error)}; trying again")
            else:
                # A broadcast that has ended leaves its playlist behind, which must not be played again.
                if not (connection.is_recording and self._connections):
                    back_off.connected()
                    why = self._receive(connection)
                    if connection.is_recording or not self.may_reconnect or self.stopped.is_set():
                        if why and address.kind in ("file", "http", "hls"):
                            raise UnburnError(f"{address.shown}: reading failed: {why}")
                        return
                    self._journal.warning("source", f"{address.shown}: {why or 'ended'}; waiting for it to come back")
                    if waits:
                        continue
                connection.close()
            self._is_reading = False
            self.stopped.wait(back_off.next_pause())

    def _connect(self, played: deque[object]) -> Connection:
        address, options = self._address, self._options
        if not (address.listens and address.kind == "rtmp"):
            return Connection(address, options, played, None)
        publisher = await_publisher(address, options.timeout, self.stopped, self._tell_refusal)
        try:
            return Connection(address, options, played, publisher)
        except BaseException:
            publisher.close()
            raise

    def _tell_refusal(self, host: str) -> None:
        self._journal.warning("source", f"{self._address.shown}: refused a sender at {host} with another stream key")

    def _check_hopeless(self, error: Exception, is_first: bool, waits: bool) -> None:
        unknown_driver = isinstance(error, ValueError) and not isinstance(error, av.FFmpegError)
        cannot_bind = isinstance(error, socket.gaierror) or getattr(error, "errno", None) in _CANNOT_BIND
        local = self._address.kind == "device" or (waits and cannot_bind)
        if unknown_driver or (is_first and local) or not (self.may_reconnect or waits):
            why = "FFmpeg has no such driver here" if unknown_driver else cause(error)
            raise UsageError(f"{self._address.shown}: cannot be opened: {why}") from None

    def _receive(self, connection: Connection) -> str | None:
        """Pass on all of its packets and close it. Gives the reason if it broke."""
        video, paced = connection.video, connection.is_recording or connection.is_playlist
        self._stats.source_reconnects, self._stats.source_up = self._connections, True
        self._connections += 1
        self._journal.info("source", f"receiving {video.width}x{video.height} from {self._address.shown}")
        self._inbox.put(connection)
        zero = due = time.perf_counter()
        try:
            for arrival in connection.packets():
                if paced:
                    step = max(0.0, zero + seconds_of(arrival.packet.dts, arrival.packet) - connection.origin - due)
                    if connection.is_playlist and step > _LONGEST_STEP_SECONDS:
                        self._journal.warning("source", f"{self._address.shown}: has gaps; {_SEGMENTS_HINT}")
                    due += step
                    self.stopped.wait(due - time.perf_counter())
                    # A playlist's segment may itself come late, which is no fault of the work on it.
                    arrival = arrival._replace(time=max(due, arrival.time) if connection.is_playlist else due)
                while self._bytes_put - self._bytes_taken > _MOST_WAITING_BYTES and not self.stopped.is_set():
                    self.stopped.wait(_POLL_SECONDS)
                if self.stopped.is_set():
                    break
                if connection.abandoned.is_set() and self.may_reconnect and not connection.is_recording:
                    return "its pictures have stopped"
                self._bytes_put += arrival.packet.size + _PACKET_OVERHEAD_BYTES
                self._inbox.put(arrival)
            else:
                promised = (connection.container.duration or 0) / av.time_base if connection.is_playlist else 0
                if due - zero < _WHOLE_SHARE * promised - 1:
                    return f"only {due - zero:.0f} s of its {promised:.0f} s came; {_SEGMENTS_HINT}"
        except PEER_ERRORS as error:
            return cause(error)
        finally:
            self._stats.source_up = False
            self._inbox.put(Ended())
            while not (connection.finished_with.wait(_POLL_SECONDS) or self._closed):
                pass
            connection.close()
        return None
