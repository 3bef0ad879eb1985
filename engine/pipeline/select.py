"""Deciding which lines are subtitles."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from unburn.kernels.picture import Box

from .blocks import block_around
from .detect import is_centred, level_with
from .ring import Ring, Slot
from .track import MIN_FRAMES, Track

CROWD = 10
"""With so many lines in view the picture is a page or a screen, and only the plainest subtitle counts."""
TITLE_SIZE = 1.6
"""A line this much taller than the dialogue is a title."""
_LONGEST_CUE_SECONDS = 30
_MIN_FRAMES_OFF_CENTRE = 10


@dataclass(frozen=True)
class Findings:
    """What a survey of the whole video showed."""

    fixtures: list[Box] = field(default_factory=list)
    """Logos, watermarks and notices."""
    subtitles: list[Box] = field(default_factory=list)
    tallest_dialogue: float = math.inf
    """The tallest of the centred lines that change from sentence to sentence."""


def stacked(first: Box, second: Box) -> bool:
    """Whether two lines could be neighbours in one block of text."""
    small, large = sorted((first.height, second.height))
    shared = first & second
    return shared.width > 0 and -shared.height < 0.9 * large and large < 2.2 * small


def same_band(first: Box, second: Box) -> bool:
    """The same baseline and size."""
    slack = 0.2 * max(first.height, second.height) + 1
    return abs(first.bottom - second.bottom) < slack and abs(first.height - second.height) < slack


def same_anchor(first: Box, second: Box) -> bool:
    gaps = first.left - second.left, first.centre_x - second.centre_x, first.right - second.right
    return same_band(first, second) and min(map(abs, gaps)) < 0.6 * first.height


def is_other_sentence(first: Box, second: Box, picture: Box) -> bool:
    """In the same place, but not as the digits of a clock or a score are: the length changes too."""
    long_enough = max(first.width, second.width) > max(6 * first.height, 0.2 * picture.width)
    return same_anchor(first, second) and long_enough and abs(first.width - second.width) > first.height


def is_plain_subtitle(track: Track, picture: Box) -> bool:
    return track.ink.stands_out and is_centred(track.box, picture) and track.box.centre_y > 0.6 * picture.height


class Selector:
    def __init__(self, picture: Box, confined: bool, findings: Findings | None) -> None:
        """`confined` means that the user has said where the subtitles are."""
        self._picture, self._confined, self._surveyed = picture, confined, findings is not None
        self._fixtures = deque(findings.fixtures if findings else (), 64)
        self._known = deque(findings.subtitles if findings else (), 32)
        self._title_height = TITLE_SIZE * findings.tallest_dialogue if findings else math.inf
        self._passed_over: deque[Box] = deque(maxlen=8)
        self._since: dict[Track, float] = {}

    @property
    def bands(self) -> list[Box]:
        """The rows where subtitles have been."""
        return list({Box(0, box.top, self._picture.width, box.bottom) for box in self._known})

    def judge(self, slot: Slot, ahead: Ring) -> None:
        """Settle the lines of the frame that is leaving. One that was passed over is tried again on each frame."""
        self._since = {track: self._since.get(track, slot.frame.time) for track in slot.tracks}
        for track, since in self._since.items():
            if slot.frame.time - since > _LONGEST_CUE_SECONDS and not (self._surveyed or self._confined):
                if track.is_subtitle:
                    self._fixtures.append(track.box)
                track.is_subtitle = False
            elif not track.is_subtitle:
                fresh = track.is_subtitle is None or track.frames == _MIN_FRAMES_OFF_CENTRE  # The latter when live.
                track.is_subtitle = self.accepts(track, slot, ahead)
                if track.is_subtitle and track.has_stood:
                    self._known.append(track.box)
                elif fresh and self._comes_and_goes(track):
                    self._passed_over.append(track.box)
            elif track.frames == MIN_FRAMES and self._stands(track):  # With no look-ahead it was taken on trust.
                self._known.append(track.box)

    def accepts(self, track: Track, slot: Slot, ahead: Ring) -> bool:
        if track.is_subtitle:
            return True
        if whole := track.part_of:
            return self.accepts(whole, ahead.at(whole.first) or slot, ahead)
        if not self._stands(track):
            return False
        if self._confined:
            return True
        if len(slot.tracks) >= CROWD and not is_plain_subtitle(track, self._picture):
            return False
        block = block_around(track, slot.tracks, lambda one, other: stacked(one.box, other.box) and self._stands(other))
        companions = [other for other in block if _simultaneous(track, other)]
        outline = reduce(or_, (other.box for other in companions))
        centred = abs(outline.centre_x - self._picture.centre_x) < 0.035 * self._picture.width
        return any(self._convinces(other, centred, ahead) for other in companions)

    def _stands(self, track: Track) -> bool:
        """Overlay text is pixel-steady; text in the scene drifts."""
        box = track.box
        # The detector may see a faint notice in other pieces, or less tall, than the survey did.
        level = (fixed for fixed in self._fixtures if level_with(box, fixed) or (box & fixed).height > 0.9 * box.height)
        if sum(max(0, (box & fixed).width) for fixed in level) > 0.75 * box.width:
            return False
        if track.moves and not (self._confined or self._is_known(box)):
            return False
        if track.continues_subtitle or track.lingers:
            return True
        if track.frames < MIN_FRAMES:
            return (track.open or track.first == 0) and self._is_expected(box)
        return track.firm_frames >= max(MIN_FRAMES - 1, (0.3 if self._is_known(box) else 0.6) * track.frames)

    def _is_known(self, box: Box) -> bool:
        return any(same_anchor(box, known) for known in self._known)

    def _is_expected(self, box: Box) -> bool:
        low = box.centre_y > self._picture.centre_y
        return self._confined or self._is_known(box) or (low and is_centred(box, self._picture))

    def _comes_and_goes(self, track: Track) -> bool:
        lasts = track.frames >= _MIN_FRAMES_OFF_CENTRE or track.lingers
        return lasts and track.starts_in_shot and not track.resembles and self._stands(track)

    def _convinces(self, track: Track, in_centred_block: bool, ahead: Ring) -> bool:
        box, picture = track.box, self._picture
        if box.height > 0.2 * min(picture.width, picture.height):
            return False
        if self._is_known(box) or track.continues_subtitle:
            return True
        if box.height > self._title_height:
            return False
        laid_over = track.starts_in_shot or track.ends_in_shot or track.outlives_cut
        if in_centred_block or is_centred(box, picture):
            if box.width > 3 * box.height and (not track.has_stood or box.centre_y > 0.75 * picture.height):
                return True
            return laid_over and track.ink.stands_out
        if not (laid_over and track.ink.stands_out and (track.frames >= _MIN_FRAMES_OFF_CENTRE or track.lingers)):
            return False
        inner = abs(box.centre_x - picture.centre_x) < 0.35 * picture.width
        if inner and any(same_band(box, known) for known in self._known):
            return True
        later = {other for slot in ahead for other in slot.tracks if other.first > track.last}
        others = [*self._passed_over, *(other.box for other in later if self._comes_and_goes(other))]
        return any(is_other_sentence(box, other, picture) for other in others)


def _simultaneous(first: Track, second: Track) -> bool:
    shared = min(first.last, second.last) - max(first.first, second.first) + 1
    return shared >= 0.7 * max(first.frames, second.frames)
