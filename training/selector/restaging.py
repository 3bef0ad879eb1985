"""More videos than were generated: their tracks, recombined and moved as another editor might have had them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from random import Random

import numpy as np

from unburn.media.spans import Span
from unburn.pipeline.decide.traits import Traits
from unburn.pipeline.plan.overlays import KINDS

from .examples import Example

_TITLE, _LOGO = KINDS.index("title"), KINDS.index("logo")


@dataclass(frozen=True)
class Cast:
    """A video's tracks, as the selector sees them, with the index of each one's kind."""

    traits: Traits
    kinds: np.ndarray
    seen: Span

    @classmethod
    def of(cls, example: Example) -> Cast:
        kinds = np.array([KINDS.index(kind) for kind in example.kinds], int)
        return cls(Traits.of(example.evidence), kinds, example.evidence.span)

    @property
    def speech(self) -> np.ndarray:
        return self.kinds == 0

    def only(self, chosen: np.ndarray) -> Cast:
        return Cast(self.traits.taken(chosen), self.kinds[chosen], self.seen)

    def changed(self, **columns: np.ndarray) -> Cast:
        return replace(self, traits=self.traits._replace(**columns))


def restaged(cast: Cast, random: Random) -> Cast:
    """So that pace, fades, size and place stay weak evidence, and a notice's words strong."""
    traits, speech, pace = cast.traits, cast.speech, 2 ** random.uniform(-0.5, 0.8)
    cast = replace(cast, seen=Span(pace * cast.seen.start, pace * cast.seen.end))
    cast = cast.changed(start=pace * traits.start, end=pace * traits.end)
    if random.random() < 0.15:
        cast = cast.changed(fades=np.where(speech, traits.came_in_shot + traits.went_in_shot, traits.fades))
    if random.random() < 0.15:  # Generated titles have no stops, and some real ones do.
        cast = cast.changed(punctuated=np.maximum(traits.punctuated, (cast.kinds == _TITLE) & (traits.words != "")))
    if random.random() < 0.25:
        cast = cast.changed(contrast=traits.contrast * np.where(speech, random.uniform(0.35, 1), 1))
    if random.random() < 0.3:
        scale = np.where(speech, 2 ** random.uniform(-0.7, 0.4), 1)
        cast = cast.changed(thickness=scale * traits.thickness, length=scale * traits.length)
    if np.count_nonzero(speech) > 2 and random.random() < 0.08:  # A montage, cut to the words.
        for edge in ("came", "went"):
            in_shot, on_cut = getattr(traits, f"{edge}_in_shot"), getattr(traits, f"{edge}_on_cut")
            cast = cast.changed(**{f"{edge}_in_shot": in_shot * ~speech, f"{edge}_on_cut": on_cut + in_shot * speech})
    if speech.any() and random.random() < 0.2:
        rise = traits.picture_height * random.uniform(0.35, 0.7) - np.median(traits.centre_y[speech])
        cast = _moved(cast, speech, 0, rise)
    if np.count_nonzero(speech) > 1 and (titles := np.flatnonzero(cast.kinds == _TITLE)).size and random.random() < 0.4:
        traits, title = cast.traits, random.choice(titles)
        block = (cast.kinds == _TITLE) & (abs(traits.start - traits.start[title]) < 1)
        gap = traits.thickness[title] * random.uniform(0.2, 3)
        across = traits.picture_width / 2 - traits.centre_x[title]
        cast = _moved(cast, block, across, traits.top[speech].min() - gap - traits.bottom[block].max())
    cast = _with_names(cast, random)
    speech = cast.speech
    if len(speech) and random.random() < 0.15:
        chosen = random.randrange(len(speech))
        # Speech may name an address too, but then it has a series to vouch for it.
        if np.count_nonzero(speech) < 4 or not speech[chosen] or random.random() < 0.25:
            is_chosen = np.arange(len(speech)) == chosen
            lone = is_chosen & speech & (np.count_nonzero(speech) < 2)
            cast = replace(
                cast.changed(notice=np.maximum(traits.notice, is_chosen)), kinds=np.where(lone, _LOGO, cast.kinds)
            )
    return cast


def _with_names(cast: Cast, random: Random) -> Cast:
    """Generated words are never roles, and seldom names. Credits may stand where speech does, and look like it."""
    t, is_read = cast.traits, cast.traits.words != ""
    if random.random() < 0.08:  # Captions In Title Case.
        return cast.changed(name=np.where(cast.speech, is_read, t.name))
    as_credits = random.random() < 0.12
    if not (chosen := np.flatnonzero(is_read & (cast.kinds == (0 if as_credits else _TITLE)))).size:
        return cast
    one = random.choice(chosen)
    block = (cast.kinds == cast.kinds[one]) & (np.minimum(t.end, t.end[one]) - np.maximum(t.start, t.start[one]) > 0.5)
    block &= abs(t.centre_y - t.centre_y[one]) < 4 * t.thickness[one]
    if not block.any() or not (as_credits or random.random() < 0.4):
        return cast
    role = block & (t.top == t.top[block].min()) & (as_credits or random.random() < 0.3)
    if as_credits and np.count_nonzero(block) < 2:  # "Music." can be said, too.
        return cast.changed(role=np.maximum(t.role, role)) if np.count_nonzero(cast.speech) > 3 else cast
    name = block & ~role & is_read & (random.random() < 0.6)
    cast = cast.changed(role=np.maximum(t.role, role), name=np.maximum(t.name, name), punctuated=t.punctuated * ~block)
    return replace(cast, kinds=np.where(block, _TITLE, cast.kinds))


def mixed(speaker: Cast, other: Cast) -> Cast:
    """The speech of one video, among the other text of another of its size and span."""
    both = speaker.only(speaker.speech), other.only(~other.speech)
    a, b = both[0].traits.taken(np.s_[:, None]), both[1].traits
    extents = (a.left, a.right, b.left, b.right), (a.top, a.bottom, b.top, b.bottom), (a.start, a.end, b.start, b.end)
    collides = np.logical_and.reduce(
        [(first < other_last) & (other_first < last) for first, last, other_first, other_last in extents]
    )
    both = both[0], both[1].only(~collides.any(0))
    traits = Traits(*map(np.concatenate, zip(*(cast.traits for cast in both), strict=True)))
    return Cast(traits, np.concatenate([cast.kinds for cast in both]), speaker.seen).only(np.argsort(traits.start))


def _moved(cast: Cast, chosen: np.ndarray, across: np.ndarray | float, down: np.ndarray | float) -> Cast:
    """Unless that takes one out of the picture."""
    t = cast.traits
    x, y = chosen * across, chosen * down
    inside = (
        (t.left + x >= 0) & (t.top + y >= 0) & (t.right + x <= t.picture_width) & (t.bottom + y <= t.picture_height)
    )
    return (
        cast.changed(left=t.left + x, right=t.right + x, top=t.top + y, bottom=t.bottom + y) if inside.all() else cast
    )
