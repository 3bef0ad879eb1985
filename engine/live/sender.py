"""Getting packets to the sink, through its absences."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from unburn.errors import UnburnError

from .addresses import Address
from .cue_events import CueUpdate
from .hls import HlsFolder
from .muxer import Muxer, Outlet
from .options import LiveOptions
from .packets import VIDEO, Coded, Programme
from .pipe import Pipe
from .relay import Relay
from .retry import PEER_ERRORS, BackOff, Gone, cause
from .stats import Journal, LiveStats

_LINK_SLACK_SECONDS = 2.0
_HELD_SECONDS = 1.0
"""Writes to a peer that has hung up succeed for a moment, so a connection counts only after this long."""


class Departure(NamedTuple):
    coded: Coded
    time: float


Outgoing = Programme | Departure | CueUpdate


class Sender:
    def __init__(
        self, address: Address, options: LiveOptions, stats: LiveStats, journal: Journal, stopped: threading.Event
    ) -> None:
        self._address, self._options, self._stats, self._journal = address, options, stats, journal
        self.is_network = address.kind not in ("file", "hls", "pipe")
        self._outlet: Outlet | None = None
        self._back_off = BackOff()
        self._retry_at = self._connected_at = 0.0
        self._in_step = True
        """Whether the receiver has all it needs to decode the next picture."""
        self._stopped = stopped
        self._fault: str | None = None
        """The last one."""
        self._has_held = False

    def run(self, items: Iterator[Outgoing]) -> None:
        try:
            for item in items:
                if isinstance(item, Programme):
                    self._programme = item
                elif isinstance(item, Departure):
                    self._send(item)
                elif isinstance(self._outlet, HlsFolder):
                    self._outlet.update(item)
            if self._fault and self._is_lost():
                raise Gone(self._fault)
            self._close(quietly=self.is_network)
        except (*PEER_ERRORS, Gone) as error:
            raise UnburnError(f"{self._address.shown}: cannot be written to: {cause(error)}") from None
        finally:
            self._close(quietly=True)

    def _is_lost(self) -> bool:
        """At the end: whether it never kept a connection, or missed an end that was not asked for."""
        if self._outlet:
            return not self._has_held and self._stats.sink_reconnects > 1  # One short connection may be bad luck.
        return not (self._has_held and self.is_network and self._stopped.is_set())

    def _send(self, departure: Departure) -> None:
        coded, now = departure.coded, time.perf_counter()
        try:
            # A server drops a sender that has nothing to say, so it is called only when there is a keyframe for it.
            if not self._outlet and now >= self._retry_at and (self._in_step or self._is_fresh_start(departure)):
                self._connect()
            waited = time.perf_counter() - max(departure.time, self._connected_at)
            if not self._outlet:
                self._in_step = False
            elif self.is_network and waited > self._options.max_latency + _LINK_SLACK_SECONDS:
                self._in_step = False
                self._journal.warning("sink", f"{self._address.shown}: is too slow, and misses frames; lower --bitrate")
            elif self._in_step or coded.is_entry_point:
                self._in_step = True
                self._outlet.write(coded)
                self._has_held |= now > self._connected_at + _HELD_SECONDS
                return
        except (*PEER_ERRORS, Gone) as error:
            if self.is_network and self._options.reconnect:
                self._journal.warning("sink", f"{self._address.shown}: {cause(error)}; trying again")
                self._retry_at = time.perf_counter() + self._back_off.next_pause()
            elif self._stopped.is_set():  # The failure waits for the end, so that the open cue is still written.
                self._retry_at = math.inf
            else:
                raise
            self._close(quietly=True)
            self._in_step, self._fault = False, cause(error)
        self._stats.frames_unsent += coded.track == VIDEO

    def _is_fresh_start(self, departure: Departure) -> bool:
        return departure.coded.is_entry_point and departure.time >= self._retry_at

    def _wait_for_reader(self, waited: float) -> None:
        if waited > self._options.timeout:
            if self._stopped.is_set():
                raise Gone("nothing reads it")
            news = f"has taken no data for {self._options.timeout:g} s; waiting for it to be read"
            self._journal.warning("sink", f"{self._address.shown}: {news}")

    def _connect(self) -> None:
        address = self._address
        if address.kind == "hls":
            self._outlet = HlsFolder(address, self._programme, self._options.read)
        elif address.kind in ("rtmp", "rtsp", "tcp"):
            self._outlet = Relay(address, self._programme, self._options.timeout)
        elif address.kind == "pipe":
            self._outlet = Pipe(address, self._programme, self._wait_for_reader)
        else:
            self._outlet = Muxer(address, self._programme)
        self._stats.sink_reconnects += bool(self._connected_at)
        self._stats.sink_up, self._connected_at = True, time.perf_counter()
        self._back_off.connected()
        self._journal.info("sink", f"sending to {address.shown}")

    def _close(self, quietly: bool) -> None:
        outlet, self._outlet, self._stats.sink_up = self._outlet, None, False
        if outlet:
            with suppress(*(*PEER_ERRORS, Gone) if quietly else ()):
                outlet.close()
