"""Cleaned frames to packets, with the sound of their time beside them."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator

import av

from unburn.media.devices import Codecs
from unburn.media.tags import scratch_container

from .cue_events import CueUpdate
from .decoding import Began, LiveFrame
from .options import LiveOptions
from .packets import VIDEO, Coded, Programme, ticks
from .receiver import Ended
from .sender import Departure, Outgoing
from .stats import FrameTimes, LiveStats

_SOUND_LEAD = 0.03
"""Seconds. A muxer holds a picture until it has sound of a later time."""
_MOST_HELD_SOUNDS = 2000

Cleaned = Began | LiveFrame | Coded | CueUpdate | Ended


class LiveEncoder:
    def __init__(
        self,
        codecs: Codecs,
        options: LiveOptions,
        stats: LiveStats,
        send: Callable[[Outgoing], None],
        on_frame: Callable[[FrameTimes], None] | None,
    ) -> None:
        self._codecs, self._options, self._send, self._on_frame = codecs, options, send, on_frame
        self._stats = stats
        self._held: deque[Coded] = deque()
        self._inside: dict[int | None, FrameTimes] = {}
        self._reached = -math.inf

    def run(self, items: Iterator[Cleaned]) -> None:
        began = next(items, None)
        if not isinstance(began, Began):
            return
        video, settings = self._options.encoding(began.video)
        self._step = ticks(float(1 / video.rate))
        # The encoder belongs to no sink's connection, so that it runs on through their absences.
        with self._codecs.encoder(video, settings) as encoder, scratch_container() as scratch:
            self._send(Programme(video, settings, encoder.add_stream(scratch).codec_context.extradata, began.audio))
            self._stats.encoder = encoder.name
            for item in items:
                if isinstance(item, LiveFrame):
                    item.times.encoding, self._inside[item.pts] = time.perf_counter(), item.times
                    self._pictures(encoder.encode(item.surface, item.pts, item.duration))
                    item.surface.release()
                elif isinstance(item, Coded):
                    self._held.append(item)
                    self._sounds(self._reached if len(self._held) < _MOST_HELD_SOUNDS else math.inf)
                elif isinstance(item, CueUpdate):
                    self._send(item)
                else:
                    self._sounds(math.inf)
            self._pictures(encoder.finish())
            self._sounds(math.inf)

    def _pictures(self, packets: Iterable[av.Packet]) -> None:
        for packet in packets:
            coded = Coded(VIDEO, bytes(packet), packet.pts or 0, self._step, packet.is_keyframe)
            self._reached = coded.time + _SOUND_LEAD
            self._sounds(coded.time)
            now = time.perf_counter()
            self._send(Departure(coded, now))
            self._sounds(self._reached)
            if times := self._inside.pop(packet.pts, None):
                times.encoded = now
                self._stats.add_frame(times)
                if self._on_frame:
                    self._on_frame(times)

    def _sounds(self, before: float) -> None:
        while self._held and self._held[0].time < before:
            self._send(Departure(self._held.popleft(), time.perf_counter()))
