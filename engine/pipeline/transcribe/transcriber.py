"""Telling each overlay of a stream once, though its plan is made anew all the time."""

from __future__ import annotations

import math
from collections import OrderedDict
from dataclasses import replace

from unburn.cues.cue import Cue
from unburn.media.spans import ROUNDING, Span

from ..plan.overlays import TOGETHER_SECONDS, Overlay, Plan
from .cues import cue_of

_MOST_REMEMBERED = 4096


class Transcriber:
    def __init__(self, in_order: bool) -> None:
        """If `in_order`, a cue waits for all that started before it."""
        self._in_order = in_order
        self._told: OrderedDict[int, float] = OrderedDict()
        """For each sighting, when the overlay that it was told in ended."""
        self._announced: dict[int, float] = {}
        """For each sighting of a cue that is showing, when that was said to start."""
        self._finished: list[Overlay] = []
        self.showing: list[Cue] = []
        """Replaced only when it changes."""
        self.waiting_from = math.inf
        """The earliest end of an overlay that has not been told."""

    def advance(self, plan: Plan, rendered: float, unread_from: float) -> None:
        """`rendered` is the time of the last frame that has left."""
        announced: dict[int, float] = {}
        showing, blocked, self.waiting_from = [], False, math.inf
        for overlay in filter(None, map(self._untold, plan.overlays)):
            start, end = overlay.span
            numbers = [look.number for look in overlay.looks]
            # What follows it directly may yet read as the same line, and a line of its block may end a moment later.
            is_over = end <= rendered + ROUNDING and end < unread_from and not _has_partner(overlay, plan, rendered)
            if is_over and not (blocked and overlay.is_cue):
                self._finished.append(overlay)
                self._told.update(dict.fromkeys(numbers, end))
                continue
            self.waiting_from = min(self.waiting_from, end)
            blocked |= self._in_order and overlay.is_cue
            is_read = all(line.line.confidence for line in overlay.lines) or not self._announced.keys().isdisjoint(
                numbers
            )
            if overlay.is_cue and start <= rendered and is_read and not self._in_order:
                showing.append(replace(cue_of(overlay), end=math.inf))
                announced |= dict.fromkeys(numbers, start)
        self._announced = announced
        self.showing = self.showing if showing == self.showing else showing
        while len(self._told) > _MOST_REMEMBERED:
            self._told.popitem(last=False)

    def finished(self) -> list[Overlay]:
        finished, self._finished = self._finished, []
        return finished

    def _untold(self, overlay: Overlay) -> Overlay | None:
        """A cue that was announced keeps its start, and is ended, whatever has been learnt since."""
        numbers = [look.number for look in overlay.looks]
        told = [self._told[number] for number in numbers if number in self._told]
        if len(told) == len(numbers) or max(told, default=-math.inf) >= overlay.span.end:
            return None
        if starts := [self._announced[number] for number in numbers if number in self._announced]:
            return replace(overlay, span=Span(min(starts), overlay.span.end), kind="subtitle", verdict="erase")
        return replace(overlay, span=Span(max(told), overlay.span.end)) if told else overlay


def _has_partner(overlay: Overlay, plan: Plan, rendered: float) -> bool:
    start, end = overlay.span
    return rendered < end + TOGETHER_SECONDS and any(
        other.span.end == math.inf and abs(other.span.start - start) < TOGETHER_SECONDS for other in plan.overlays
    )
