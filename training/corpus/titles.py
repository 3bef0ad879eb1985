"""Text that an editor sets to be looked at: titles, headlines, cards and credits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from .burning import ScriptedOverlay
from .ground import flat_colour
from .pens import Animation, any_pen, bare_pen, colour_on, random_entrance, random_pen, spread
from .stage import BOTTOM, CENTRE, LEFT, RIGHT, TOP, Panel, Paragraph, Period, Stage


def add_titles(stage: Stage) -> None:
    random = stage.random
    pens = [any_pen(random, stage.voice(), stage.em(0.07, 0.22))]
    for _ in range(random.choice((0, 0, 1, 1, 1, 2, 3))):
        em = max(10.0, pens[0].em * random.uniform(0.3, 1.1))
        pens.append(replace(pens[0], em=em) if stage.chance(0.45) else any_pen(random, stage.voice(), em))
    if stage.chance(0.25):
        pens.reverse()
    motion, align = random_entrance(random, pens[0].em), random.choices((CENTRE, LEFT, RIGHT), (78, 18, 4))[0]
    x = stage.width * (0.5 + (align - 0.5) * random.uniform(0.7, 0.9))
    y, leading = stage.height * random.choice((0.5, random.uniform(0.15, 0.55))), random.uniform(0.9, 1.2)
    stagger, free_from = random.choice((0, 0, random.uniform(0.15, 0.6))), -99.0
    for start, end in sorted(stage.moment(1.5, 7) for _ in range(random.choice((1, 1, 1, 2, 3)))):
        rows = [stage.name(pen, spread(random, 3, 18), 0.85 * stage.width) for pen in pens]
        block = Paragraph(rows, x, y, align, CENTRE, leading)
        if start > free_from and stage.claim(block.box, (start, end)):
            delays = [min(number * stagger, (end - start) / 2) for number in range(len(rows))]
            events = [block.events((start + delay, end), motion)[number] for number, delay in enumerate(delays)]
            stage.showings.append(ScriptedOverlay("title", "title", block.text, events))
            free_from = end + 2


def add_callouts(stage: Stage) -> None:
    """An editor's slogans, one after another and each set in a way of its own, while the speech goes on elsewhere."""
    random, time = stage.random, stage.random.uniform(-1, 0.3 * stage.seconds)
    y, voice = stage.height * random.uniform(0.2, 0.68), stage.voice()
    for _ in range(random.randint(2, 5)):
        pens = [any_pen(random, voice, stage.em(0.04, 0.12), boxed=0.3) for _ in range(random.choice((1, 2, 2, 3, 3)))]
        rows = [stage.name(pen, spread(random, 4, 14), 0.85 * stage.width) for pen in pens]
        block = Paragraph(rows, stage.width / 2, y + stage.height * random.gauss(0, 0.02), leading=random.uniform(1, 2))
        period = time, time + spread(random, 1.5, 4)
        if stage.claim(block.box, period):
            stage.show("title", "callout", block, period, random_entrance(random, pens[0].em))
        time = period[1] + random.choice((0, 0.2, spread(random, 0.2, 4)))


def add_speaker_tags(stage: Stage, cues: Sequence[tuple[Paragraph, Period]]) -> None:
    """A name just over the speech, for as long as that person speaks."""
    if not cues:
        return
    random, spoken = stage.random, cues[0][0].rows[0][0]
    pen = any_pen(random, spoken.voice, spoken.em * random.uniform(0.6, 0.9), boxed=0.6)
    first, gap = 0, spoken.em * random.uniform(0.15, 0.6)
    while turn := cues[first : first + random.choice((1, 1, 2, 3))]:
        first, block, period = first + len(turn), turn[0][0], (turn[0][1][0], turn[-1][1][1])
        top = min(each.box.top for each, _ in turn) - gap
        tag = Paragraph([stage.name(pen, spread(random, 4, 11))], block.x, top, block.align, BOTTOM)
        if block.box.width > tag.box.width and stage.chance(0.7) and stage.claim(tag.box, period):
            stage.show("title", "label", tag, period)


def add_byline(stage: Stage) -> None:
    """A singer's or a maker's name, centred under everything else for the whole video."""
    pen = any_pen(stage.random, stage.voice(), stage.em(0.028, 0.055), boxed=0.1)
    block = Paragraph(
        [stage.name(pen, spread(stage.random, 5, 14))], stage.width / 2, stage.height * stage.random.uniform(0.76, 0.95)
    )
    if stage.claim(block.box, stage.always):
        stage.show("title", "label", block, stage.always)


def add_headline(stage: Stage) -> None:
    """It stays above the picture while the speech changes below."""
    random = stage.random
    pen = any_pen(random, stage.voice(), stage.em(0.048, 0.12), boxed=0.35)
    other = pen if stage.chance(0.5) else any_pen(random, pen.voice, pen.em * random.uniform(0.65, 1.2), boxed=0.35)
    rows = [stage.name(each, spread(random, 7, 22)) for each in (pen, other, other)[: random.choice((1, 2, 2, 3))]]
    if stage.picture.top > 0.18 * stage.height:
        block = Paragraph(rows, stage.width / 2, stage.picture.top - stage.em(0.01, 0.1), CENTRE, BOTTOM)
    else:
        block = Paragraph(rows, stage.width / 2, stage.height * spread(random, 0.03, 0.2), CENTRE, TOP)
    if stage.claim(block.box, stage.always):
        stage.show("title", "title", block, stage.always)


def add_cards(stage: Stage, alone: bool) -> None:
    """Centred lines on a flat colour, before, after or between the footage."""
    random, colour = stage.random, flat_colour(stage)
    count, each = random.choice((1, 1, 2, 2, 3, 4)), spread(random, 1.4, 5)
    start, end = _interlude(stage, count * each, alone)
    stage.panels.append(Panel((start, end), stage.whole, colour))
    pen = bare_pen(random, stage.voice(), stage.em(0.038, 0.12), colour_on(random, colour), capitals=0.3)
    above = pen if stage.chance(0.4) else replace(pen.scaled(random.uniform(0.5, 0.9)), capitals=stage.chance(0.3))
    fade, gap = spread(random, 0.15, 0.9) * stage.chance(0.6), random.choice((0, random.uniform(0.1, 0.5)))
    y, leading = stage.height * random.choice((0.5, random.uniform(0.42, 0.54))), random.uniform(1, 1.45)
    variety, count = random.choice(("card", "card", "credits")), max(1, round((end - start) / each))
    for first, last in pairwise(start + (end - start) * number / count for number in range(count + 1)):
        pens = random.choice(([above, pen], [above, pen], [pen, above], [pen], [above, pen, pen]))
        if variety == "credits":
            pens = [above, *[pen] * random.randint(1, 4)]
        rows = [stage.name(each_pen, spread(random, 4, 16)) for each_pen in pens]
        block = Paragraph(rows, stage.width / 2, y, leading=leading)
        stage.take(block.box, (first, last))
        stage.show("title", variety, block, (first + gap / 2, last - gap / 2), Animation(fade, fade))


def add_credit_roll(stage: Stage, alone: bool) -> None:
    random, colour = stage.random, flat_colour(stage)
    start, end = _interlude(stage, spread(random, 4, 25), alone)
    if stage.chance(0.7):
        stage.panels.append(Panel((start, end), stage.whole, colour))
        pen = bare_pen(random, stage.voice(), stage.em(0.03, 0.07), colour_on(random, colour), capitals=0.35)
    else:
        pen = random_pen(random, stage.voice(), stage.em(0.03, 0.07))
    role, paired = pen.scaled(random.uniform(0.7, 1)), stage.chance(0.45) and not stage.is_portrait
    speed, leading, middle = stage.height / spread(random, 4, 14), random.uniform(1, 1.4), stage.width / 2
    stage.take(stage.whole.grown(-0.2 * stage.width, 0), (start, end))
    time = start - stage.height / speed * random.choice((0.15, random.random()))
    while time < min(end, stage.seconds):
        names = [stage.name(pen, spread(random, 5, 12), 0.45 * stage.width) for _ in range(random.randint(1, 4))]
        heading = [stage.name(role, spread(random, 4, 12), 0.45 * stage.width)]
        top = stage.height - speed * max(0.0, start - time)
        blocks = [Paragraph(heading + names, middle, top, CENTRE, TOP, leading)]
        if paired:
            sides = (names, middle + pen.em / 2, LEFT), (heading, middle - pen.em / 2, RIGHT)
            blocks = [Paragraph(rows, x, top, align, TOP, leading) for rows, x, align in sides]
        height = blocks[0].box.height
        period = max(time, start), min(end, time + (stage.height + height) / speed)
        if period[0] < period[1]:
            events = [event for block in blocks for event in block.events(period, Animation(speed=(0, -speed)))]
            stage.showings.append(
                ScriptedOverlay("title", "credits", "\n".join(block.text for block in blocks), events)
            )
        time += (height + pen.em * (0.3 if paired else 1.2)) / speed


def add_opening_credits(stage: Stage) -> None:
    """Roles and names over the footage, one after another."""
    random = stage.random
    pen = random_pen(random, stage.voice(), stage.em(0.04, 0.085), outlined=0.25, capitals=0.5)
    role, fade = pen.scaled(random.uniform(0.5, 0.78)), spread(random, 0.2, 1) * stage.chance(0.8)
    time, each, gap = random.uniform(-2, 0.3 * stage.seconds), spread(random, 2.2, 5), spread(random, 0.3, 2.5)
    wanders, place = stage.chance(0.6), None
    while time < stage.seconds:
        rows = [
            stage.name(p, spread(random, 4, 12), 0.6 * stage.width) for p in [role, pen, pen][: random.randint(2, 3)]
        ]
        if wanders or place is None:
            align = random.choice((LEFT, CENTRE, RIGHT))
            place = stage.width * (0.5 + (align - 0.5) * 0.8), stage.height * random.uniform(0.2, 0.75), align
        block = Paragraph(rows, *place)
        if stage.claim(block.box, (time, time + each)):
            stage.show("title", "credits", block, (time, time + each), Animation(fade, fade))
        time += each + gap


def _interlude(stage: Stage, seconds: float, alone: bool) -> Period:
    seconds = min(seconds, stage.seconds * (1 if alone else 0.5))
    spare = stage.seconds - seconds
    start = stage.random.choices((0, spare, stage.random.uniform(0, spare)), (35, 45, 20))[0]
    period = stage.between_frames(start), stage.between_frames(start + seconds)
    stage.interludes.append(period)
    return period
