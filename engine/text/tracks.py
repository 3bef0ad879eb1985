"""Following lines through a video. The networks look at some frames; between those, each line's own pixels lead."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean, median
from typing import NamedTuple

import cv2
import numpy as np
from rapidfuzz import fuzz

from unburn.media.spans import Span
from unburn.pipeline.read.interface import Reading
from unburn.pipeline.read.voting import consensus, most_typical

from .found import Kind, Stay, TextLine
from .geometry import OrientedBox
from .patches import UNCHANGED, Patch
from .reading import GOOD_ENOUGH
from .recognition import OVERLAY_ODDS, RecognisedLine, overlap

_LEAST_LIKENESS = 0.55
_DRIFT = 0.5
"""In pixels a frame."""
_MOST_MISSES = 5
_ENOUGH_READINGS, _MOST_WANTED_READINGS = 3, 20
_CAMERA_SIDE = 192


class LumaFrame(NamedTuple):
    number: int
    span: Span
    luma: np.ndarray


class _Step(NamedTuple):
    span: Span
    box: OrientedBox
    likeness: float


@dataclass
class _Motion:
    """How far a line moved, how far the picture as a whole did meanwhile, and how much of that the line shared."""

    own: float = 0.0
    camera: float = 0.0
    shared: float = 0.0

    def add(self, own: np.ndarray, camera: np.ndarray) -> None:
        self.own += math.hypot(*own)
        if distance := math.hypot(*camera):
            self.camera += distance
            self.shared += float(own @ camera) / distance


class _TextTrack:
    def __init__(self, frame: LumaFrame, line: RecognisedLine) -> None:
        self.steps: dict[int, _Step] = {}
        self.observations: list[RecognisedLine] = []
        self.first = self.last = frame.number
        self.speed, self.motion = np.zeros(2), _Motion()
        self.observe(frame, line)

    @property
    def box(self) -> OrientedBox:
        return self.steps[self.last].box

    @property
    def moves(self) -> bool:
        return self.motion.own > max(2, 0.3 * self.box.height)

    @property
    def wants_readings(self) -> bool:
        """A passing sign is cut off, blurred or hidden in most frames, and soon gone."""
        last = self.observations[-_ENOUGH_READINGS:]
        agreed = len(last) == _ENOUGH_READINGS and len({line.text for line in last}) == 1
        worth_it = self.moves and any(line.legible for line in last)
        return worth_it and not agreed and len(self.observations) < _MOST_WANTED_READINGS

    def is_settled(self, frame: LumaFrame) -> bool:
        still = self.last == frame.number and self.box == self.observations[-1].box
        return still and len(self.observations) >= _ENOUGH_READINGS and self.steps[self.last].likeness > UNCHANGED

    def observe(self, frame: LumaFrame, line: RecognisedLine) -> None:
        self.steps[frame.number], self.last = _Step(frame.span, line.box, 1), frame.number
        if self.observations and line is self.observations[-1]:
            return  # Its patch stays too, so that a slow change adds up.
        self.observations.append(line)
        self.patch, self.misses = Patch(frame.luma, line.box), 0

    def follow(self, frames: Sequence[LumaFrame], pan: np.ndarray) -> None:
        """`pan` is the whole picture's step from one frame to the next."""
        start, box_at_start = self.last, self.box
        for frame in frames:
            box, likeness = self.patch.find(frame.luma, self.box, self.speed)
            if likeness < _LEAST_LIKENESS:
                break
            self.speed = box.centre - self.box.centre
            self.steps[frame.number], self.last = _Step(frame.span, box, likeness), frame.number
        self.motion.add(self.box.centre - box_at_start.centre, pan * (self.last - start))

    def follow_back(self, frames: Sequence[LumaFrame], pan: np.ndarray, rivals: Sequence[_TextTrack]) -> None:
        """To where the line appeared, or where it took the place of one of the `rivals`, which then end there."""
        box, speed = self.box, np.zeros(2)
        for frame in reversed(frames):
            earlier, likeness = self.patch.find(frame.luma, box, speed)
            theirs = [rival.steps[frame.number].likeness for rival in rivals if frame.number in rival.steps]
            if likeness < max([_LEAST_LIKENESS, *theirs]):
                break
            box, speed = earlier, earlier.centre - box.centre
            self.speed = self.speed if self.first < self.last else -speed
            self.steps[frame.number], self.first = _Step(frame.span, box, likeness), frame.number
        self.motion.add(self.box.centre - box.centre, pan * (self.last - self.first))
        for rival in rivals:
            rival.last = min(rival.last, self.first - 1)

    def fit(self, frame: LumaFrame, line: RecognisedLine) -> float:
        """How well `line` continues this track; 0 if it does not."""
        known, lost = self.observations[-1], frame.number - self.last
        box = self.box.moved(self.speed * lost)
        shared = overlap(box, line.box)
        if shared < 0.5 or not 0.6 < line.box.height / box.height < 1.7:
            return 0
        if self.moves or (lost and math.hypot(*self.speed) > _DRIFT):
            # It may be entering or leaving the picture, or passing behind something.
            doubtful = min(known.confidence, line.confidence) < GOOD_ENOUGH
            return shared if not lost or doubtful or fuzz.partial_ratio(known.text, line.text) > 60 else 0
        if lost:
            return 0
        changed = self.steps[self.last].likeness < UNCHANGED or line.box.width > box.width + box.height
        return 0 if changed and _say_other_things(known, line) else box.iou(line.box)

    def bridge(self, frames: Sequence[LumaFrame], line: RecognisedLine) -> None:
        """In a straight line over the frames in which the line was lost, up to `line` in the last one."""
        start, lost = self.box, [frame for frame in frames if frame.number > self.last]
        for index, frame in enumerate(lost, 1):
            box = start.moved((line.box.centre - start.centre) * index / len(lost))
            self.steps[frame.number] = _Step(frame.span, box, _LEAST_LIKENESS)

    def inherits(self, other: _TextTrack) -> bool:
        """Take over the past of `other`, if that is the same line: one may be found in pieces for a while."""
        joins = other.first >= self.first or (other.moves and other.last >= self.first - 1)
        if not joins or fuzz.partial_ratio(*(_best_reading(track.observations).text for track in (self, other))) < 70:
            return False
        if other.first < self.first:
            self.steps |= {number: other.steps[number] for number in range(other.first, self.first)}
            self.first, self.motion = other.first, other.motion
        self.observations[:0] = other.observations
        return True

    def as_line(self) -> TextLine:
        best = _best_reading(self.observations)
        boxes = [self.steps[number].box if self.moves else best.box for number in range(self.first, self.last + 1)]
        stays: list[Stay] = []
        for box, run in groupby(boxes):
            first = stays[-1].last + 1 if stays else self.first
            stays.append(Stay(first, first + len(list(run)) - 1, box))
        tone = Counter(line.tone for line in self.observations).most_common(1)[0][0]
        span = Span(self.steps[self.first].span.start, self.steps[self.last].span.end)
        return TextLine(best.text * best.legible, best.box, best.confidence, self._kind(), tone, tuple(stays), span)

    def _kind(self) -> Kind:
        """A moving camera settles it. Otherwise the spotter's eye does."""
        if self.motion.camera > max(8, 0.5 * self.box.height):
            if not self.moves:
                return "overlay"
            if self.motion.shared > 0.4 * self.motion.camera:
                return "scene"
        return (
            "overlay"
            if fmean(line.overlay for line in self.observations) > (0.8 if self.moves else OVERLAY_ODDS)
            else "scene"
        )


def _say_other_things(first: RecognisedLine, second: RecognisedLine) -> bool:
    """A small difference counts only between very sure readings."""
    likeness = fuzz.ratio(*("".join(filter(str.isalnum, line.text.casefold())) for line in (first, second)))
    return likeness < 100 and min(first.confidence, second.confidence) > (0.93 if likeness < 75 else 0.98)


def _best_reading(observations: list[RecognisedLine]) -> RecognisedLine:
    """The one that the others bear out best. A sign that passes by is cut off in most frames, so parts count."""
    width = median(line.box.width / line.box.height for line in observations)
    whole = [line for line in observations if line.box.width / line.box.height >= width / 2]
    legible = [line for line in whole if line.legible] or whole
    readings = [Reading(line.text, line.confidence) for line in legible]
    typical = legible[readings.index(most_typical(readings, in_parts=True))]
    return replace(typical, text=consensus(readings, in_parts=True).text)


class TextTracker:
    def __init__(self) -> None:
        self._open: list[_TextTrack] = []
        self._lines: list[TextLine] = []
        self._thumbnail: np.ndarray | None = None

    @property
    def wants_readings(self) -> bool:
        return any(track.wants_readings for track in self._open)

    def advance(
        self, frames: Sequence[LumaFrame], recognise: Callable[[list[RecognisedLine]], list[RecognisedLine]]
    ) -> None:
        """`frames` are all since the last call. `recognise` finds the last one's lines, given the settled ones."""
        now, pan = frames[-1], self._pan(frames) / len(frames)
        for track in self._open:
            track.follow(frames, pan)
        seen = recognise([track.observations[-1] for track in self._open if track.is_settled(now)])
        fits = [(track.fit(now, line), track, line) for track in self._open for line in seen]
        unseen, new = list(self._open), list(seen)
        for _, track, line in sorted((fit for fit in fits if fit[0]), key=lambda fit: -fit[0]):
            if track in unseen and line in new:
                unseen.remove(track)
                new.remove(line)
                track.bridge(frames, line)
                track.observe(now, line)
        for line in new:
            self._open.append(track := _TextTrack(now, line))
            track.follow_back(frames[:-1], pan, [rival for rival in unseen if overlap(rival.box, line.box) > 0.3])
        for track in unseen:
            track.misses += 1
            heir = next((t for t in self._open if t not in unseen and overlap(track.box, t.box) > 0.5), None)
            if heir and heir.inherits(track):
                self._open.remove(track)
            elif track.last < now.number or track.misses > _MOST_MISSES or heir:
                self._close(track)

    def finish(self) -> list[TextLine]:
        for track in list(self._open):
            self._close(track)
        return self._lines

    def _close(self, track: _TextTrack) -> None:
        self._open.remove(track)
        # What was seen once, and not clearly, was most likely never there.
        only = track.observations[0]
        if len(track.observations) > 1 or (only.confidence > 0.85 and only.sureness > 0.75):
            self._lines.append(track.as_line())

    def _pan(self, frames: Sequence[LumaFrame]) -> np.ndarray:
        """How far the picture as a whole moved over `frames`; nothing across a cut."""
        rows, columns = frames[-1].luma.shape
        shrink = max(1, max(rows, columns) / _CAMERA_SIDE)
        size = max(8, round(columns / shrink)), max(8, round(rows / shrink))
        before = self._thumbnail
        self._thumbnail = cv2.resize(frames[-1].luma, size, interpolation=cv2.INTER_AREA)
        corners = None if before is None else cv2.goodFeaturesToTrack(before, 150, 0.01, 8)
        if before is None or corners is None:
            return np.zeros(2)
        moved, found, errors = cv2.calcOpticalFlowPyrLK(before, self._thumbnail, corners, corners.copy())
        steps = (moved - corners)[(found > 0) & (errors < 12)]
        pan = np.median(steps, 0) if len(steps) > max(5, 0.4 * len(corners)) else np.zeros(2)
        return pan * shrink * (math.hypot(*pan) > 0.3)
