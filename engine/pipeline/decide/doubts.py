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


def settled(r: Relations, chances: np.ndarray) -> np.ndarray:
    """A line in a known series is speech, and so is a lone centred caption; in other doubt, it is not. `chances` has a
    row of kinds for every track, and the result one for each of `r.rows`."""
    t, own = r.own.taken(np.s_[:, 0]), chances[r.rows]
    chance, sure = own[:, 0], (chances[r.columns, 0] > 1 - DOUBT) & r.other & ~_is_glimpse(r.others)
    kin = sure & (np.maximum(r.akin, r.in_place) > 0.5)
    near = kin & (r.shared_seconds > -_PAUSE_SECONDS)
    between = (near & (r.others.start < r.own.start)).any(1) & (near & (r.others.end > r.own.end)).any(1)
    next_in_series = (kin & (r.shared_seconds > -_BREATH_SECONDS)).any(1)
    in_style = (sure & (r.same_style > 0.6)).any(1)
    came, went = t.came_in_shot + t.came_on_cut > 0, t.went_in_shot + t.went_on_cut > 0
    centred = abs(t.centre_x - t.picture_width / 2) < t.thickness
    lone_caption = centred & ~(came | went | sure.any(1)) & (r.concurrent.sum(1) < _CAPTION_LINES)
    is_notice = t.notice > 0
    likely = ((next_in_series | lone_caption) & (chance > DOUBT)) | (in_style & came & (chance > 2 * DOUBT))
    vouched = (between & (chance > DOUBT / 3)) | (likely & ~is_notice)

    is_stranger = ~(kin | (sure & (r.in_group > 0.5))).any(1)
    talks_over = (sure & r.concurrent).any(1) & ~in_style & ~(sure & (r.together > 0.5)).any(1) & (sure.sum(1) > 2)
    suspect = ((is_notice | talks_over) & is_stranger) | (
        (chance < 1 - DOUBT) & (is_notice | (is_stranger & sure.any(1)))
    )
    speech = np.where(
        vouched, np.maximum(chance, _LEANING), np.where(suspect, np.minimum(chance, 1 - _LEANING), chance)
    )

    # Scenery passes for text now and then, but seldom in the look and place of the speech.
    in_series = (sure & (np.maximum(r.in_turn, r.in_place) > 0.4)).any(1)
    is_brief, is_glimpse = went & (t.seconds < _BRIEF_SECONDS), went & _is_glimpse(t)
    is_stray = is_brief & ~in_series & ~(in_style & (chance > 1 - DOUBT)) & (sure.any(1) | is_glimpse)
    intrudes = is_glimpse & (sure & r.concurrent & (r.together < 0.5)).any(1)
    is_carried = (t.carried > _CARRIED) & (t.changes > 1) & ~in_series
    speech = np.where(is_stray | intrudes | is_carried, np.minimum(speech, DOUBT / 3), speech)
    rest = own[:, 1:] + 1e-9
    return np.column_stack((speech, rest / rest.sum(1, keepdims=True) * (1 - speech[:, None])))


def _is_glimpse(traits: Traits) -> np.ndarray:
    """Brief and without words, as most of what the detector takes for text in a scene is."""
    is_slight = (traits.seconds < _BRIEF_SECONDS / 2) | (traits.length < 5 * traits.thickness)
    return (traits.seconds < _BRIEF_SECONDS) & is_slight & (np.vectorize(len, [int])(traits.words) < 2)
