"""What each track shows of itself, as a table with a row for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..analyse.evidence import Edge, Evidence, Track
from ..analyse.follower import STANDING_FRAMES
from ..geometry import is_vertical, length, thickness
from ..read.interface import LEGIBLE
from .wording import Wording


class Traits(NamedTuple):
    """Each field is a column."""

    start: np.ndarray
    end: np.ndarray
    left: np.ndarray
    top: np.ndarray
    right: np.ndarray
    bottom: np.ndarray
    picture_width: np.ndarray
    picture_height: np.ndarray
    thickness: np.ndarray
    length: np.ndarray
    vertical: np.ndarray
    came_in_shot: np.ndarray
    came_on_cut: np.ndarray
    went_in_shot: np.ndarray
    went_on_cut: np.ndarray
    cuts: np.ndarray
    fades: np.ndarray
    changes: np.ndarray
    growths: np.ndarray
    recolourings: np.ndarray
    resemblance: np.ndarray
    """To the line that it took over from."""
    standing_share: np.ndarray
    steadiness: np.ndarray
    travel_x: np.ndarray
    travel_y: np.ndarray
    carried: np.ndarray
    """Above 0 if what is around it moves as it does."""
    confidence: np.ndarray
    luma: np.ndarray
    u: np.ndarray
    v: np.ndarray
    contrast: np.ndarray
    cover: np.ndarray
    ground_luma: np.ndarray
    ground_texture: np.ndarray
    ground_change: np.ndarray
    picture_flatness: np.ndarray
    picture_change: np.ndarray
    notice: np.ndarray
    """This and the rest are its `Wording`."""
    role: np.ndarray
    name: np.ndarray
    punctuated: np.ndarray
    digits: np.ndarray
    script: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence) -> Traits:
        table = np.array([_row(track) for track in evidence.tracks], object).reshape(-1, len(cls._fields))
        *numbers, script, words = table.T
        traits = cls._make((*(column.astype(float) for column in numbers), script, words))
        return traits._replace(end=np.minimum(traits.end, evidence.span.end))

    def taken(self, index: Any) -> Traits:
        return Traits(*(column[index] for column in self))

    @property
    def seconds(self) -> np.ndarray:
        return np.maximum(self.end - self.start, 0.01)

    @property
    def centre_x(self) -> np.ndarray:
        return (self.left + self.right) / 2

    @property
    def centre_y(self) -> np.ndarray:
        return (self.top + self.bottom) / 2


_ROWS: WeakKeyDictionary[Track, Sequence[object]] = WeakKeyDictionary()


def _row(track: Track) -> Sequence[object]:
    if track not in _ROWS:
        _ROWS[track] = _measured(track)
    return _ROWS[track]


def wording_of(track: Track) -> Wording:
    readings = [reading for reading in track.readings if reading.confidence >= LEGIBLE]
    return Wording.of(max(readings, key=lambda reading: reading.confidence).text if readings else "")


def _measured(track: Track) -> Sequence[object]:
    seen, main = track.sightings, track.main
    first, last, box = seen[0], seen[-1], main.look.box
    successions = [sighting.follows for sighting in seen[1:] if sighting.follows]
    standing = [sighting for sighting in seen if sighting.frames >= STANDING_FRAMES]
    frames = sum(sighting.frames for sighting in seen)
    whole = [sighting.look.box for sighting in track.complete if length(sighting.look.box) > 0.6 * length(box)]
    origin, goal = whole[0], whole[-1]
    return (
        *track.span,
        *box,
        *main.picture[2:],
        thickness(box),
        length(box),
        is_vertical(box),
        first.came is Edge.IN_SHOT,
        first.came is Edge.ON_CUT,
        last.went is Edge.IN_SHOT,
        last.went is Edge.ON_CUT,
        sum(sighting.cuts + (sighting is not first and sighting.came is Edge.ON_CUT) for sighting in seen),
        (first.look.span.start < first.span.start) + (last.look.span.end > last.span.end),
        len(successions),
        sum(succession.grew for succession in successions),
        sum(succession.recoloured for succession in successions),
        first.follows.resemblance if first.follows else 0,
        sum(sighting.frames for sighting in standing) / frames if len(seen) > 1 else 1,
        main.steadiness,
        abs(goal.centre_x - origin.centre_x) / thickness(box),
        abs(goal.centre_y - origin.centre_y) / thickness(box),
        sum(succession.carried for succession in successions) / max(1, len(successions)),
        max(sighting.confidence for sighting in seen),
        *main.ink.yuv,
        main.ink.contrast,
        main.ink.cover,
        *main.ground,
        *wording_of(track),
    )
