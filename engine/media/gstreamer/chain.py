"""A GStreamer pipeline driven like a codec: a buffer goes in, and those that are complete come out."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from ..nvidia.library import Unavailable, divert_banners
from .library import gstreamer

_PATIENCE_SECONDS = 0.02
"""How long a buffer is awaited before the elements are taken to be holding it back."""
_STALL_SECONDS = 10.0
_MOST_HELD = 32
_TICK = 1000
"""In nanoseconds. V4L2 carries timestamps in microseconds."""


class ChainOutput(NamedTuple):
    stamp: int
    data: bytes
    is_keyframe: bool


class Chain:
    """Stamps are not negative, and come out rising. Any failure is an `Unavailable`, after which only `close` works."""

    def __init__(self, source_caps: str, elements: str, sink_caps: str) -> None:
        library = gstreamer()
        divert_banners()
        gst = self._gst = library.Gst
        description = (
            f'appsrc name=source format=time max-bytes=0 caps="{source_caps}" ! {elements} ! '
            f'appsink name=sink sync=false enable-last-sample=false caps="{sink_caps}"'
        )
        try:
            self._pipeline = gst.parse_launch_full(description, None, gst.ParseFlags.FATAL_ERRORS)
        except library.GLib.Error as error:
            raise Unavailable(f"GStreamer: {error.message}") from error
        self._source, self._sink = map(self._pipeline.get_by_name, ("source", "sink"))
        self._bus = self._pipeline.get_bus()
        self._pending: set[int] = set()
        self._held = 0
        if self._pipeline.set_state(gst.State.PLAYING) == gst.StateChangeReturn.FAILURE:
            cause = self._error() or "its elements do not start"
            self.close()
            raise Unavailable(f"GStreamer: {cause}")

    def push(self, data: bytes, stamp: int) -> list[ChainOutput]:
        """The elements work on threads of their own. Waiting for all but what they hold back to reorder keeps a live
        picture from lying there until the next one comes."""
        done = self._collect(until=0, seconds=0)
        self._held = min(self._held, len(self._pending))
        buffer = self._gst.Buffer.new_wrapped(data)
        buffer.pts = stamp * _TICK
        self._pending.add(stamp)
        self._source.push_buffer(buffer)
        done += self._collect(self._held, _PATIENCE_SECONDS)
        done += self._collect(_MOST_HELD, _STALL_SECONDS)
        self._held = len(self._pending)
        if self._held > _MOST_HELD:
            raise Unavailable("GStreamer: the codec has stalled")
        return done

    def finish(self) -> list[ChainOutput]:
        self._source.end_of_stream()
        done = self._collect(0, _STALL_SECONDS)
        if self._pending and not self._sink.is_eos():
            raise Unavailable("GStreamer: the codec has stalled")
        return done

    def close(self) -> None:
        self._pipeline.set_state(self._gst.State.NULL)

    def _collect(self, until: int, seconds: float) -> list[ChainOutput]:
        """What comes out until so few are pending, or until nothing has come for `seconds`."""
        done, deadline = [], time.monotonic() + seconds
        while len(self._pending) > until:
            sample = self._sink.try_pull_sample(round(min(seconds, _PATIENCE_SECONDS) * self._gst.SECOND))
            if cause := self._error():
                raise Unavailable(f"GStreamer: {cause}")
            if sample is not None:
                done.append(self._output(sample))
                deadline = time.monotonic() + seconds
            elif self._sink.is_eos() or time.monotonic() >= deadline:
                break
        return done

    def _output(self, sample: Any) -> ChainOutput:
        buffer = sample.get_buffer()
        # Its place in the stream, since an encoder may shift timestamps and say so in the segment.
        stamp = sample.get_segment().to_running_time(self._gst.Format.TIME, buffer.pts) // _TICK
        if stamp not in self._pending:
            raise Unavailable("GStreamer: the codec has changed a timestamp")
        self._pending = {other for other in self._pending if other > stamp}  # Some packets never give a picture.
        is_keyframe = not buffer.has_flags(self._gst.BufferFlags.DELTA_UNIT)
        return ChainOutput(stamp, buffer.extract_dup(0, buffer.get_size()), is_keyframe)

    def _error(self) -> str | None:
        """Also empties the bus, on which messages would pile up."""
        message = self._bus.pop_filtered(self._gst.MessageType.ERROR)
        return message and f"{message.src.get_name()}: {message.parse_error()[0].message}"
