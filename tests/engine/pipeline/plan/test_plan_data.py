"""Random plans, without video, through JSON and back."""

from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import pytest

from unburn import Box, Line, Overlay, Span
from unburn.pipeline.areas import Region
from unburn.pipeline.plan.file import Subject, as_json, parse_plan
from unburn.pipeline.plan.mask import Mask
from unburn.pipeline.plan.overlays import KINDS, Look, OverlayLine, Paint, Plan

PICTURE = Box(0, 0, 384, 216)
STEP = 0.25
TEXTS = "", "Plain", 'He said "no" \\ {x}', "我们\u2028明天见", "</q>\t--> 😀"


def random_line(chance, span, top):
    times = [span.start, *sorted({chance.uniform(*span) // STEP * STEP for _ in range(2)} - {span.start}), span.end]
    left, looks = chance.randrange(40), []
    box = Box(left, top, left + chance.randint(200, 300), top + 20)
    for start, end in pairwise(times):
        area = box.grown(4, 4)
        pixels = np.random.default_rng(chance.randrange(99)).random((area.height, area.width)) < 0.5
        looks.append(Look(Span(start, end), box, chance.choice((Mask.of(pixels, area), Mask(area)))))
    line = Line(chance.choice(TEXTS), box, chance.randint(0, 100) / 100, (chance.randrange(256), 0, 255))
    paint = Paint(17.9, 0.08, (235, 128, 128), (16, 150, 120), chance.choice((None, 0.0, 0.07)), 0.5)
    return OverlayLine(line, tuple(looks), chance.random() < 0.5, chance.choice((None, paint)))


def random_plan(chance, seconds):
    """Three rows of overlays, of which the top one stays for long."""
    overlays = []
    for top, count in ((0, 2), (90, 10), (170, 40)):
        for first, last in pairwise(sorted(chance.sample(range(round(seconds / STEP)), count))):
            span = Span(first * STEP, last * STEP)
            lines = tuple(random_line(chance, span, top + 22 * row) for row in range(chance.randint(1, 2)))
            verdict = chance.choice(KINDS), chance.choice(("erase", "keep")), "why", chance.random() < 0.5
            overlays += [Overlay(span, lines, PICTURE[2:], *verdict)] * (count == 2 or chance.random() < 0.7)
    shots = tuple(float(time) for time in sorted(chance.sample(range(seconds), 5)))
    return Plan(tuple(sorted(overlays, key=order)), shots, Span(0, seconds), (Region("0,0,10%,20@1:30-"),))


def order(overlay):
    return overlay.span.start, overlay.box.top


@pytest.mark.parametrize("seed", range(5))
def test_a_plan_comes_back_from_json_as_it_was(seed):
    plan, subject = random_plan(Random(seed), 60), Subject('a "b".mp4', "0f", *PICTURE[2:])
    assert parse_plan(as_json(plan, subject).encode(), Path("a.json"))[1:] == (plan, subject)


@pytest.mark.parametrize("seed", range(5))
def test_an_overlays_area_is_an_option_that_covers_all_of_it(seed):
    for overlay in random_plan(Random(seed), 60).overlays:
        region = Region(overlay.area)
        assert region.span == overlay.span
        assert all(look.mask.extent & PICTURE == look.mask.extent & region.box(PICTURE) for look in overlay.looks)
