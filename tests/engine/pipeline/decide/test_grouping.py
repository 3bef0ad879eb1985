"""Which tracks lend each other their chances, without video."""

import math
from random import Random

import numpy as np
import pytest

from unburn import Box, Span
from unburn.pipeline.analyse.evidence import Edge, Ground, Sighting, Track
from unburn.pipeline.analyse.ink import Ink
from unburn.pipeline.decide import grouping
from unburn.pipeline.plan.mask import Mask
from unburn.pipeline.plan.overlays import Look

PICTURE = Box(0, 0, 384, 216)
INK, GROUND = Ink((0.8, 2.0), (0.9, 0.5, 0.5), 0.8, 0.4), Ground(0.3, 0.1, 0.5, 0.1, 0.5)


def track(start: float, opaque: float, row: int) -> Track:
    span, box = Span(start, 60), Box(90, 20 * row, 290, 20 * row + 18)
    look = Look(span, box, Mask(box), Span(opaque))
    return Track((Sighting(0, span, 50, look, PICTURE, INK, GROUND, 1, 1, Edge.IN_SHOT, Edge.IN_SHOT, 0, None),))


@pytest.mark.parametrize("seed", range(20))
def test_the_nearest_arrivals_lend_what_all_would(seed: int) -> None:
    chance, tracks = Random(seed), []
    for _ in range(40):
        start = chance.randrange(10 + 5 * seed) / 8
        tracks.append(track(start, chance.choice((start, start + 0.125, start + 1, -math.inf)), chance.randrange(8)))
    ending = chance.sample(range(40), 40)
    # The second column tells whose chances were lent, where several are as high.
    chances = np.array([(chance.choice((0.1, 0.6, 0.9)), number) for number in range(40)])
    peers = dict(grouping._peers(ending, tracks))
    for number in ending:
        everyone = [other for other in ending if grouping._came_together(tracks[number], tracks[other])]
        lent, expected = (grouping._with_companions(number, one, tracks, chances) for one in (peers[number], everyone))
        assert lent.tolist() == expected.tolist()


@pytest.mark.parametrize("step", [0, 0.02], ids=["a page", "one by one"])
def test_a_track_is_compared_with_few_others(step: float, monkeypatch: pytest.MonkeyPatch) -> None:
    tracks, compared = [track(number * step, number * step, 0) for number in range(1000)], []
    monkeypatch.setattr(grouping, "_coincide", lambda *pair: compared.append(pair))
    assert len(list(grouping._peers(range(1000), tracks))) == 1000
    assert len(compared) < 25 * 1000
