"""Trials as events in the Trace Event Format, which Perfetto opens."""

from __future__ import annotations

import json
from typing import Any

from .tracing import Lap
from .trial import LatencyTrial

_MOST_STREAMS = 4
"""Of each trial; more would only make the file too large to open."""
_THREADS = ("decode", "clean", "encode")


class TraceTimeline:
    def __init__(self) -> None:
        self._events: list[dict[str, Any]] = []
        self._process = 0
        self._zero: float | None = None

    def add(self, title: str, trial: LatencyTrial) -> None:
        self._zero = self._zero or trial.readings[0].time
        for number, traces in enumerate(trial.streams[:_MOST_STREAMS], 1):
            self._process += 1
            self._event("M", "process_name", args={"name": f"{title}, stream {number} of {len(trial.streams)}"})
            for thread, name in enumerate(_THREADS, 1):
                self._event("M", "thread_name", tid=thread, args={"name": name})
            for index, (times, laps) in enumerate(traces):
                frame = {"frame_time": round(times.time, 3)}
                decode, encode = (
                    Lap("decode", times.decoding, times.decoded),
                    Lap("encode", times.encoding, times.encoded),
                )
                for thread, lap in ((1, decode), *((2, lap) for lap in laps), (3, encode)):
                    start = self._microseconds(lap.start)
                    self._event(
                        "X", lap.stage, tid=thread, ts=start, dur=self._microseconds(lap.end) - start, args=frame
                    )
                # Asynchronous events, since late frames overlap.
                for phase, moment in (("b", times.arrived), ("e", times.encoded)):
                    identity = {"cat": "frame", "id2": {"local": index}}
                    self._event(phase, "packet to packet", ts=self._microseconds(moment), args=frame, **identity)

    def text(self) -> str:
        return json.dumps({"traceEvents": self._events, "displayTimeUnit": "ms"})

    def _microseconds(self, moment: float) -> int:
        return round((moment - (self._zero or 0)) * 1e6)

    def _event(self, phase: str, name: str, **fields: Any) -> None:
        self._events.append({"ph": phase, "name": name, "pid": self._process, "tid": 0, **fields})
