"""Random evidence, without video, cut into parts and joined."""

from dataclasses import replace
from itertools import pairwise
from random import Random

import pytest

from unburn import Box, Span
from unburn.pipeline.analyse.evidence import Edge, Evidence, Ground, Sighting, Succession
from unburn.pipeline.analyse.ink import Ink
from unburn.pipeline.analyse.linking import link
from unburn.pipeline.analyse.seams import joined_evidence
from unburn.pipeline.plan.mask import Mask
from unburn.pipeline.plan.overlays import Look
from unburn.pipeline.read.interface import Reading

RATE, OVERLAP = 8, 2
INK, GROUND = Ink((0.2, 0.9), (0.9, 0.5, 0.5), 0.8, 0.4), Ground(0.4, 0.1, 0.2, 0.1, 0.1)


def sighting(number, span, box, text, follows=None):
    look, frames = Look(span, box, Mask(box), span, number), round((span.end - span.start) * RATE)
    edges = Edge.IN_SHOT, Edge.IN_SHOT
    return Sighting(
        number, span, frames, look, Box(0, 0, 640, 360), INK, GROUND, 0.9, 1, *edges, 0, follows, (Reading(text, 0.99),)
    )


def random_sightings(chance, seconds):
    """A logo, rows of lines, and one line that drifts a little in every frame for a while."""
    found = [sighting(0, Span(0, seconds), Box(10, 10, 90, 30), "LOGO")]
    for top, count in ((100, seconds // 15), (300, seconds // 2)):
        for first, last in pairwise(sorted(chance.sample(range(0, seconds * RATE, 4), count))):
            box = Box(100, top, chance.randint(300, 500), top + 24)
            found.append(sighting(len(found), Span(first / RATE, last / RATE), box, f"line {len(found)}"))
    start = chance.randrange(seconds - 12) * RATE
    for step in range(12 * RATE):
        follows = Succession(len(found) - 1, 0.9, False, False) if step else None
        span, box = Span((start + step) / RATE, (start + step + 1) / RATE), Box(step, 200, 200 + step, 224)
        found.append(sighting(len(found), span, box, "adrift", follows))
    return found


def seen_within(sightings, view):
    """What an analysis of `view` alone would give, with numbers of its own."""
    shown = [seen for seen in sightings if seen.span.overlap(view) > 0]
    numbers = {seen.number: number for number, seen in enumerate(shown)}
    own = (
        replace(
            sighting(numbers[seen.number], seen.span & view, seen.look.box, seen.readings[0].text),
            came=Edge.UNSEEN if seen.span.start < view.start else seen.came,
            went=Edge.UNSEEN if seen.span.end > view.end else seen.went,
            follows=seen.follows._replace(number=numbers[seen.follows.number])
            if seen.follows and seen.follows.number in numbers
            else None,
        )
        for seen in shown
    )
    return Evidence(tuple(link(own)), (view.start,), view)


def described(tracks):
    return sorted(
        [(s.span, s.look.box, s.look.span, s.frames, s.came.name, s.went.name, s.readings) for s in track.sightings]
        for track in tracks
    )


@pytest.mark.parametrize("seed", range(20))
def test_tracks_are_whole_wherever_the_seams_fall(seed):
    chance = Random(seed)
    seconds = chance.choice((40, 200))
    sightings, seams = random_sightings(chance, seconds), sorted(chance.sample(range(3, seconds - 3, 3), 5))
    views = (Span(start, min(seconds, end + OVERLAP)) for start, end in pairwise([0, *seams, seconds]))
    joined = joined_evidence(seen_within(sightings, view) for view in views)
    assert described(joined.tracks) == described(link(sightings))
    assert (joined.span, joined.shots) == (Span(0, seconds), (0,))


@pytest.mark.parametrize("spans", [((18, 21), (20, 21.125)), ((18, 21.125), (20, 21)), ((20.875, 22), (21, 25))])
def test_parts_that_differ_by_a_frame_where_one_takes_over_give_one_track(spans):
    parts = (
        Evidence(tuple(link([sighting(0, Span(*span), Box(100, 300, 400, 324), "Hello")])), (), view)
        for span, view in zip(spans, (Span(0, 22), Span(20, 40)), strict=True)
    )
    (track,) = joined_evidence(parts).tracks
    assert track.span.start == spans[0][0] and track.span.end >= min(end for _, end in spans)
