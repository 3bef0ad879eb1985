"""The furniture of news, sport and explainers: banners, tickers, lower thirds and labels."""

from __future__ import annotations

from dataclasses import replace

from unburn.kernels.picture import Box

from .burning import ScriptedOverlay
from .pens import Animation, accent, any_pen, bare_pen, colour_on, plate_colour, random_entrance, random_pen, spread
from .stage import BOTTOM, CENTRE, LEFT, RIGHT, TOP, Paragraph, Stage


def add_ticker(stage: Stage) -> None:
    random, colour = stage.random, plate_colour(stage.random)
    pen = bare_pen(random, stage.voice(), stage.em(0.03, 0.06), colour_on(random, colour), capitals=0.3)
    height, margin = round(pen.em * random.uniform(1.35, 1.8)), random.choice((0, round(stage.em(0.01, 0.06))))
    top = margin if stage.chance(0.12) else stage.height - margin - height
    bar = Box(0, top, stage.width, top + height)
    if not stage.claim(bar, stage.always):
        return
    if top > stage.height / 2:
        stage.floor = top
    if stage.chance(0.88):
        stage.draw(bar, colour, stage.always, random.choice((1, 1, random.uniform(0.6, 0.9))))
    else:
        pen = random_pen(random, pen.voice, pen.em, outlined=0.8)
    speed = pen.em * spread(random, 2, 7)
    time = -stage.width / speed * random.uniform(1, 1.5)
    while time < stage.seconds:
        row = stage.name(pen, spread(random, 12, 45), 2 * stage.width)
        block = Paragraph([row], stage.width, bar.centre_y, LEFT)
        period = time, time + (stage.width + block.box.width) / speed
        stage.show("title", "ticker", block, period, Animation(speed=(-speed, 0)))
        time += (block.box.width + pen.em * random.uniform(1.5, 3)) / speed


def add_banner(stage: Stage) -> None:
    random, colour = stage.random, plate_colour(stage.random)
    pen = bare_pen(random, stage.voice(), stage.em(0.04, 0.085), colour_on(random, colour), capitals=0.45)
    pens = [pen, pen.scaled(random.uniform(0.55, 1))][: random.choice((1, 1, 2))]
    align, inset = (
        random.choice((LEFT, LEFT, CENTRE)),
        round(stage.width * random.choice((0, spread(random, 0.02, 0.12)))),
    )
    gap = stage.em(0.01, 0.12) if stage.floor == stage.height else 3
    bottom = round(stage.floor - gap - stage.is_portrait * stage.height * random.uniform(0, 0.2))
    height = round(sum(each.height for each in pens) + pen.em * random.uniform(0.15, 0.7))
    bar = Box(inset, bottom - height, stage.width - inset, bottom)
    period = stage.always if stage.chance(0.7) or stage.seconds < 8 else stage.moment(8, 25)
    if not stage.claim(bar, period):
        return
    stage.floor = bar.top
    stage.draw(bar, colour, period, random.choice((1, 1, 1, 0.92)))
    x = bar.centre_x if align == CENTRE else bar.left + pen.em * random.uniform(0.4, 1.5)
    if stage.chance(0.5):
        stage.draw(bar._replace(top=bar.bottom - random.randint(2, 4)), accent(random), period)
    if stage.chance(0.55):
        tab = plate_colour(random)
        small = replace(pen.scaled(random.uniform(0.5, 0.8)), fill=colour_on(random, tab), capitals=stage.chance(0.7))
        kicker = Paragraph([stage.name(small, spread(random, 4, 11))], bar.left + small.em, bar.top, LEFT, BOTTOM)
        stage.draw(kicker.box.grown(small.em, 0), tab, period)
        stage.take(kicker.box, period)
        stage.show("title", "banner", kicker, period)
        stage.floor = kicker.box.top
    stays, fade = stage.chance(0.55), random.choice((0, 0.25))
    start = max(period[0] + 0.3, -random.uniform(0, 6))
    while start < min(period[1], stage.seconds):
        end = start + spread(random, 6, 18)
        end = period[1] - 0.2 if stays or end > period[1] - 6 else end
        rows = [stage.name(each, spread(random, 13, 36), bar.width - 2.5 * pen.em) for each in pens]
        stage.show("title", "banner", Paragraph(rows, x, bar.centre_y, align), (start, end), Animation(fade, fade))
        start = end + random.choice((0.25, 0.5))


def add_lower_thirds(stage: Stage) -> None:
    random, colour, plated = stage.random, plate_colour(stage.random), stage.chance(0.45)
    voice, em = stage.voice(), stage.em(0.04, 0.085)
    pen = bare_pen(random, voice, em, colour_on(random, colour), 0.4) if plated else any_pen(random, voice, em, 0.3)
    role = replace(pen.scaled(random.uniform(0.52, 0.82)), bold=False, capitals=stage.chance(0.2))
    if not plated and stage.chance(0.4):
        role = any_pen(random, voice, role.em, boxed=float(pen.boxed))
    motion, rule = random_entrance(random, em), accent(random) if stage.chance(0.45) else None
    motion, inset = replace(motion, speed=(0, 0), first_scale=1), stage.width * spread(random, 0.04, 0.14)
    y = min(stage.floor - 6, stage.height * random.uniform(0.7, 0.94))
    for _ in range(random.choice((1, 1, 2, 3))):
        period, align = stage.moment(3, 6.5), random.choice((LEFT, LEFT, LEFT, RIGHT))
        pens = [pen, role, role][: random.choice((1, 2, 2, 2, 2, 2, 3))]
        rows = [stage.name(p, spread(random, 5, 11 if p is pen else 22), 0.6 * stage.width) for p in pens]
        for lift in (0, 0.08, 0.16, 0.24):
            block = Paragraph(rows, stage.width - inset if align else inset, y - lift * stage.unit, align, BOTTOM)
            box = block.box.grown(0.5 * em, 0.15 * em)
            if stage.claim(box, period):
                if plated:
                    stage.draw(box, colour, period, random.choice((1, 0.8)), motion.fade_out)
                if rule:
                    line = box._replace(left=box.right - 4) if align else box._replace(right=box.left + 4)
                    stage.draw(line, rule, period, fade=motion.fade_out)
                stage.show("title", "lower_third", block, period, motion)
                break


def add_place_labels(stage: Stage) -> None:
    """A place, a date or a source in a corner: for a while, for a shot, or throughout."""
    random = stage.random
    pen, align = any_pen(random, stage.voice(), stage.em(0.028, 0.065), 0.3), random.choice((LEFT, LEFT, RIGHT))
    hang, inset = random.choice((TOP, TOP, BOTTOM)), stage.em(0.025, 0.14)
    x, y = (stage.width - inset if align else inset), (stage.floor - inset if hang else inset)
    shots = list(zip([-9.0, *stage.cuts], [*stage.cuts, stage.seconds + 9], strict=True))
    periods = random.choice(([stage.always], [stage.moment(2.5, 8)], random.sample(shots, (len(shots) + 2) // 3)))
    fade = random.choice((0, 0, 0.3))
    for period in periods:
        rows = [stage.name(pen, spread(random, 3.5, 16), 0.45 * stage.width) for _ in range(random.choice((1, 1, 2)))]
        block = Paragraph(rows, x, y, align, hang)
        if stage.claim(block.box, period):
            stage.show("title", "label", block, period, Animation(fade, fade))


def add_panel_labels(stage: Stage) -> None:
    """A word or two over each of the pictures in a comparison."""
    random, picture = stage.random, stage.picture
    pen, count = any_pen(random, stage.voice(), stage.em(0.035, 0.075), 0.35), random.choice((2, 2, 3))
    y = picture.top + picture.height * random.choice((random.uniform(0.06, 0.14), random.uniform(0.84, 0.94)))
    period, width = stage.always if stage.chance(0.7) else stage.moment(4, 15), picture.width / count
    colour = random.choice(((0, 0, 0), (255, 255, 255)))
    blocks = [
        Paragraph([stage.name(pen, spread(random, 2.5, 8), 0.7 * width)], picture.left + width * (number + 0.5), y)
        for number in range(count)
    ]
    if not all(stage.is_free(block.box, period) for block in blocks):
        return
    for number, block in enumerate(blocks):
        stage.take(block.box, period)
        stage.show("title", "label", block, period)
        if number:
            x = round(picture.left + width * number)
            stage.draw(Box(x - 1, picture.top, x + 2, picture.bottom), colour, period)


def add_counter(stage: Stage) -> None:
    """A score bug, a clock or a timecode."""
    random = stage.random
    pen = replace(any_pen(random, stage.latin_voice, stage.em(0.03, 0.07), 0.55), capitals=True, italic=False)
    style, origin = random.choice(("score", "clock", "date", "timecode")), random.randrange(80000)
    teams = [f"{stage.name(pen, 8)[1].replace(' ', '')[:3]} {random.randrange(5)}" for _ in range(2)]
    lead = {"score": " - ".join(teams) + "  ", "date": f"20{origin % 30:02}-0{origin % 9 + 1}-1{origin % 10} "}

    def reading(tick: int) -> str:
        seconds = origin + tick // ticks
        clock = f"{seconds // 60 % 60:02}:{seconds % 60:02}"
        clock = clock if style == "score" else f"{seconds // 3600:02}:{clock}"
        return lead.get(style, "") + clock + (f":{tick % ticks:02}" if style == "timecode" else "")

    ticks, phase = stage.rate if style == "timecode" else 1, random.random()
    align, hang = random.choice((LEFT, LEFT, RIGHT, CENTRE)), random.choice((TOP, TOP, BOTTOM))
    inset = stage.em(0.025, 0.12)
    x, y = inset + align * (stage.width - 2 * inset), stage.floor - inset if hang else inset
    block = Paragraph([(pen, reading(0))], x, y, align, hang)
    if stage.claim(block.box, stage.always):
        events = [
            block.events(((tick - phase) / ticks, (tick + 1 - phase) / ticks), texts=[reading(tick)])[0]
            for tick in range(int(stage.seconds * ticks) + 2)
        ]
        stage.showings.append(ScriptedOverlay("title", "label", block.text, events))
