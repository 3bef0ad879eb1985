"""What the rest of a shot shows of the background: carried backwards once for a line, and kept at stops on the way."""

from __future__ import annotations

import math
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from unburn.kernels.interface import Kernels, Memory
from unburn.kernels.picture import Array, Box

from .carrier import Carrier
from .interface import ComingFrame, Surroundings
from .window import Window

_BYTES_FOR_STOPS, _BYTES_PER_PIXEL = 120_000_000, 10
_MOST_STOPS_BEYOND = 10


class _Stop(NamedTuple):
    frame: int
    memory: Memory


class Future:
    def __init__(self, kernels: Kernels, window: Window, stride: int) -> None:
        """`stride` is the least number of frames from stop to stop."""
        self._kernels, self._window, self._stride = kernels, window, stride
        self.carrier = Carrier(kernels, window.step)
        self._stops: list[_Stop] = []
        """The nearest last."""
        self._loaded: Memory | None = None
        self._horizon, self._due = 0, 0.0
        """The last frame that has been swept, and when to sweep again."""

    def forget(self) -> None:
        self.carrier.forget()
        self._stops, self._loaded, self._horizon, self._due = [], None, 0, 0.0

    def keep_up(self, frame: int, surroundings: Surroundings) -> None:
        """Sweep for a new line, and again for one that outlasts the frames in view. The window may then be at another
        frame."""
        if frame >= self._due:
            if frame + len(surroundings.coming()) > self._horizon:
                self._sweep(frame, surroundings)
            else:
                self._due = math.inf

    def _sweep(self, frame: int, surroundings: Surroundings) -> None:
        self.forget()
        window, coming = self._window, surroundings.coming()
        lasting = sum(1 for _ in takewhile(lambda later: later.is_unchanged, coming))
        self._horizon = frame + lasting
        self._due = frame + max(1, lasting // 2) if lasting == len(coming) else math.inf
        stride = max(self._stride, math.ceil(lasting * window.box.area * _BYTES_PER_PIXEL / _BYTES_FOR_STOPS))
        stops = range(min(lasting + 1, len(coming)), 0, -stride)
        last, last_gap = 0, 1
        for offset in (*_stops_beyond(coming, lasting, window.box), *stops):
            picture, hidden, _ = coming[offset - 1]
            mattes = [surroundings.matte_of(look) for look in hidden if (look.mask.area & window.box).area]
            if self._stops and not window.change_to(picture, mattes):
                continue
            gap = max(1, last - offset)
            self._kernels.accumulate(self.carrier.flow, self.carrier.flow, 0, gap / last_gap)
            window.see(picture, mattes)
            self.carrier.advance()
            last, last_gap = offset, gap
            if offset == lasting + 1:
                self.carrier.drop_anchor()
            if offset in stops:
                self._stops.append(_Stop(frame + offset, self.carrier.memory.copied(self._kernels)))

    def aim(self, frame: int, backwards: Array) -> None:
        """Make the carrier ready to recall the nearest stop after this frame. `backwards` is the motion to the frame
        before."""
        while self._stops and self._stops[-1].frame <= frame:
            self._stops.pop()
            if not self._stops:
                self.carrier.forget()
        if not self._stops:
            return
        stop = self._stops[-1]
        if stop.memory is not self._loaded:
            stop.memory.copy_to(self._kernels, self.carrier.memory)
            self._loaded = stop.memory
        self._kernels.accumulate(backwards, self.carrier.flow, frame - stop.frame, 0)


def _stops_beyond(coming: list[ComingFrame], lasting: int, window: Box) -> list[int]:
    """From the first frame without text back to the line's end, ever closer together: fast motion needs the near ones,
    and slow motion the far. A short line gets few, or text in motion would cost a whole sweep for each frame."""
    beyond = coming[lasting:]
    covered = sum(1 for _ in takewhile(lambda later: any((o.mask.area & window).area for o in later.hidden), beyond))
    count = min(max(2, lasting // 3), _MOST_STOPS_BEYOND)
    distances = np.geomspace(1, max(1, min(covered + 1, len(beyond))), count).round()
    return sorted({lasting + int(distance) for distance in distances if distance > 1}, reverse=True)
