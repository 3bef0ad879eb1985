"""What becomes of the tracks that the selector is unsure of. They stay doubtful either way."""

from __future__ import annotations

import numpy as np

from .relations import Relations
from .traits import Traits

DOUBT = 0.15
"""A verdict is doubtful unless the chance that it is wrong is below this."""
_LEANING = 0.6
_PAUSE_SECONDS, _BREATH_SECONDS, _BRIEF_SECONDS = 4.0, 1.0, 0.5
_CAPTION_LINES, _CARRIED = 4, 0.3


def settled(r: Relations, chances: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """A line in a known series is speech, and so is a lone centred caption; in other doubt, it is not. `chances` has a
    row of kinds for every track, and the result one for each of `r.rows`. `trust` is each one's chance of being speech,
    as far as the others may go by it."""
    own = chances[r.rows]
    case = _Case(r, own[:, 0], (trust[r.columns] > 1 - DOUBT) & r.other & ~_is_glimpse(r.others))
    speech = np.where(case.is_suspect(), np.minimum(case.chance, 1 - _LEANING), case.chance)
    speech = np.where(case.is_vouched_for(), np.maximum(case.chance, _LEANING), speech)
    speech = np.where(case.is_scenery(), np.minimum(speech, DOUBT / 3), speech)
    rest = own[:, 1:] + 1e-9
    return np.column_stack((speech, rest / rest.sum(1, keepdims=True) * (1 - speech[:, None])))


class _Case:
    def __init__(self, r: Relations, chance: np.ndarray, sure: np.ndarray) -> None:
        """`sure` tells, for each track, which of the others are speech beyond doubt."""
        self._r, self._sure, self.chance = r, sure, chance
        self._own = own = r.own.taken(np.s_[:, 0])
        self._kin = sure & (np.maximum(r.akin, r.in_place) > 0.5)
        self._in_style = (sure & (r.same_style > 0.6)).any(1)
        self._came, self._went = own.came_in_shot + own.came_on_cut > 0, own.went_in_shot + own.went_on_cut > 0
        self._centred, self._is_notice = abs(own.centre_x - own.picture_width / 2) < own.thickness, own.notice > 0

    def is_vouched_for(self) -> np.ndarray:
        r, chance = self._r, self.chance
        near = self._kin & (r.shared_seconds > -_PAUSE_SECONDS)
        between = (near & (r.others.start < r.own.start)).any(1) & (near & (r.others.end > r.own.end)).any(1)
        next_in_series = (self._kin & (r.shared_seconds > -_BREATH_SECONDS)).any(1)
        is_alone = ~(self._came | self._went | self._sure.any(1)) & (r.concurrent.sum(1) < _CAPTION_LINES)
        likely = (next_in_series | (is_alone & self._centred)) & (chance > DOUBT)
        likely |= self._in_style & self._came & (chance > 2 * DOUBT)
        return (between & (chance > DOUBT / 3)) | (likely & ~self._is_notice)

    def is_suspect(self) -> np.ndarray:
        r, sure = self._r, self._sure
        is_stranger = ~(self._kin | (sure & (r.in_group > 0.5))).any(1)
        talks_over = (sure & r.concurrent).any(1) & (sure.sum(1) > 2) & ~(sure & (r.together > 0.5)).any(1)
        at_any_chance = is_stranger & (self._is_notice | (talks_over & ~self._in_style))
        in_doubt = self._is_notice | (is_stranger & (sure.any(1) | ~self._centred))
        return at_any_chance | (in_doubt & (self.chance < 1 - DOUBT))

    def is_scenery(self) -> np.ndarray:
        """It passes for text now and then, but seldom in the look and place of the speech."""
        r, sure, own = self._r, self._sure, self._own
        next_word = self._kin & (r.centre_aligned > 0.5) & ~r.concurrent & (r.shared_seconds > -_BRIEF_SECONDS / 4)
        in_series = (sure & (np.maximum(r.in_turn, r.in_place) > 0.4)).any(1) | (next_word.any(1) & (self.chance > 0.5))
        is_brief, is_glimpse = self._went & (own.seconds < _BRIEF_SECONDS), self._went & _is_glimpse(own)
        is_stray = is_brief & ~(self._in_style & (self.chance > 1 - DOUBT)) & (sure.any(1) | is_glimpse)
        is_carried = (own.carried > _CARRIED) & (own.changes > 1)
        intrudes = is_glimpse & (sure & r.concurrent & (r.together < 0.5)).any(1)
        return intrudes | ((is_stray | is_carried) & ~in_series)


def _is_glimpse(traits: Traits) -> np.ndarray:
    """Brief and without words, as most of what the detector takes for text in a scene is."""
    is_slight = (traits.seconds < _BRIEF_SECONDS / 2) | (traits.length < 5 * traits.thickness)
    return (traits.seconds < _BRIEF_SECONDS) & is_slight & (np.vectorize(len, [int])(traits.words) < 2)
