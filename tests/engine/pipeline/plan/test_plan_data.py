"""Random plans, without video: through JSON and back, and cut into parts and joined."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import pytest

from unburn import Box, Line, Overlay, Span
from unburn.pipeline.areas import Region
from unburn.pipeline.plan.file import Subject, as_json, parse_plan
from unburn.pipeline.plan.mask import Mask
from unburn.pipeline.plan.overlays import KINDS, Look, OverlayLine, Plan
from unburn.pipeline.plan.seams import joined_plans

PICTURE = Box(0, 0, 384, 216)
STEP, CONTEXT = 0.25, 15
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
    return OverlayLine(line, tuple(looks), chance.random() < 0.5)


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


def seen(plan, span):
    """What an analysis of `span` alone would give."""

    def clipped(entry):
        return replace(entry, span=entry.span & span)

    def within(entries):
        return [clipped(entry) for entry in entries if entry.span.overlap(span) > 0]

    overlays = (
        replace(overlay, lines=tuple(replace(line, looks=tuple(within(line.looks))) for line in overlay.lines))
        for overlay in within(plan.overlays)
    )
    return Plan(tuple(overlays), tuple(filter(span.holds, plan.shots)), span, plan.keep)


def masks_over_time(overlay):
    return [[look.mask for look in line.looks for _ in np.arange(*look.span, STEP)] for line in overlay.lines]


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


@pytest.mark.parametrize("seed", range(15))
def test_overlays_are_whole_wherever_the_seams_fall(seed):
    chance = Random(seed)
    seconds = chance.choice((40, 200, 1500))
    plan, seams = random_plan(chance, seconds), sorted(chance.sample(range(1, seconds), 3))
    parts = (Span(max(0, a - CONTEXT), min(seconds, b + CONTEXT)) for a, b in pairwise([0, *seams, seconds]))
    joined = joined_plans([seen(plan, part) for part in parts], seams)
    assert replace(joined, overlays=()) == replace(plan, overlays=())
    overlays = sorted(joined.overlays, key=order)
    assert [replace(one, lines=()) for one in overlays] == [replace(one, lines=()) for one in plan.overlays]
    assert list(map(masks_over_time, overlays)) == list(map(masks_over_time, plan.overlays))


@pytest.mark.parametrize("ends", [(20, 20.25), (20.25, 20)])
def test_parts_that_differ_by_a_frame_at_a_seam_give_one_overlay(ends):
    plans = [
        Plan(
            (
                Overlay(
                    Span(18, end), (random_line(Random(0), Span(18, end), 170),), PICTURE[2:], KINDS[0], "erase", ""
                ),
            ),
            (),
            span,
        )
        for end, span in zip(ends, (Span(0, 35), Span(5, 60)), strict=True)
    ]
    assert [overlay.span for overlay in joined_plans(plans, [20]).overlays] == [Span(18, 20.25)]
