"""Marks of ownership: channel logos, watermarks and notices."""

from __future__ import annotations

import math
from dataclasses import replace

from unburn.kernels.picture import Box

from .pens import Pen, accent, any_pen, random_pen, spread
from .stage import BOTTOM, CENTRE, LEFT, RIGHT, TOP, Paragraph, Row, Stage


def add_logo(stage: Stage) -> None:
    random = stage.random
    pen = any_pen(random, stage.voice(), stage.em(0.032, 0.09))
    pen = replace(pen, capitals=stage.chance(0.55), opacity=random.choice((1, 1, random.uniform(0.55, 0.95))))
    rows = [stage.name(pen, spread(random, 2.2, 8), 0.3 * stage.width)]
    if stage.chance(0.35):
        rows.append(stage.name(pen.scaled(random.uniform(0.45, 0.9)), spread(random, 3, 10), 0.3 * stage.width))
    period = stage.always if stage.chance(0.88) else stage.moment(5, 30)
    side = round(pen.em * random.uniform(1, 2)) * stage.chance(0.55)
    for _ in range(4):
        block = _in_corner(stage, rows, random.choice((LEFT, RIGHT)), random.choice((TOP, TOP, TOP, BOTTOM)))
        block = replace(block, x=block.x + 1.2 * side * (block.align == LEFT), leading=0.9)
        box = block.box
        left, top = round(box.left - 1.2 * side), round(box.centre_y - side / 2)
        emblem = Box(left, top, left + side, top + side)
        if stage.claim(box | emblem, period):
            if side:
                stage.draw(_emblem(stage, emblem), random.choice((pen.fill, accent(random))), period, pen.opacity)
            stage.show("logo", "logo", block, period)
            return


def add_watermark(stage: Stage) -> None:
    random = stage.random
    pen = random_pen(random, stage.voice(), stage.em(0.028, 0.075), outlined=0.2, capitals=0.08)
    pen = replace(pen, opacity=random.uniform(0.38, 0.85))
    rows = [_address(stage, pen)]
    if stage.chance(0.25):
        rows.insert(0, stage.name(pen.scaled(1.2), spread(random, 2.5, 6)))
    if stage.chance(0.35):
        places = [_in_corner(stage, rows, align, random.choice((TOP, BOTTOM))) for align in (LEFT, RIGHT)]
        if stage.is_portrait:
            places = [replace(place, y=stage.height * random.uniform(0.1, 0.85)) for place in places]
        each = spread(random, 2.5, 10)
        time = -random.uniform(0, each)
        while time < stage.seconds:
            places.reverse()
            if stage.claim(places[0].box, (time, time + each)):
                stage.show("logo", "watermark", places[0], (time, time + each))
            time += each
        return
    for _ in range(4):
        block = _in_corner(stage, rows, random.choice((LEFT, RIGHT, RIGHT)), random.choice((TOP, BOTTOM)))
        if stage.chance(0.3):
            x, y = random.choice((0.5, random.uniform(0.2, 0.8))), random.uniform(0.15, 0.9)
            faint = [(replace(each, opacity=min(each.opacity, 0.55)), text) for each, text in rows]
            block = Paragraph(faint, stage.width * x, stage.height * y)
        if stage.claim(block.box, stage.always):
            stage.show("logo", "watermark", block, stage.always)
            return


def add_notice(stage: Stage) -> None:
    random = stage.random
    pen = any_pen(random, stage.voice(), stage.em(0.024, 0.065), boxed=0.1)
    pen = replace(pen, opacity=random.choice((1, random.uniform(0.6, 1))))
    sign = random.choice(("© ", "Copyright ", "Copyright © ")) if {"©", "C"} <= pen.voice.face.advances.keys() else ""
    owner = f"{sign}{random.randint(1985, 2030)} {stage.name(pen, spread(random, 6, 30), 0.7 * stage.width)[1]}"
    row = _address(stage, pen) if stage.chance(0.4) else (pen, owner)
    for _ in range(4):
        align, hang = random.choice((CENTRE, CENTRE, LEFT, RIGHT)), random.choice((BOTTOM, BOTTOM, BOTTOM, TOP))
        inset = stage.em(0.006, 0.14)
        x, y = 2 * inset + align * (stage.width - 4 * inset), inset + hang * (stage.height - 2 * inset)
        block = Paragraph([row], x, y, align, hang)
        period = stage.always if stage.chance(0.7) else stage.moment(3, 12)
        if stage.claim(block.box, period):
            stage.show("logo", "notice", block, period)
            return


def _in_corner(stage: Stage, rows: list[Row], align: float, hang: float) -> Paragraph:
    area = stage.picture if stage.chance(0.5) else stage.whole
    across, down = stage.em(0.02, 0.13), stage.em(0.02, 0.11)
    x, y = area.left + across + align * (area.width - 2 * across), area.top + down + hang * (area.height - 2 * down)
    return Paragraph(rows, x, y, align, hang)


def _address(stage: Stage, pen: Pen) -> Row:
    form = stage.random.choice(("@{}", "@{}", "@{}_1", "www.{}.com", "{}.tv", "{}"))
    if "." in form or "@" not in pen.voice.face.advances:
        pen = replace(pen, voice=stage.latin_voice)
    name = stage.name(pen, spread(stage.random, 3, 9), 0.35 * stage.width)[1]
    text = form.format(name.replace(" ", "").lower())
    return pen, "".join(letter for letter in text if letter in pen.voice.face.advances) or name


def _emblem(stage: Stage, box: Box) -> str:
    """A polygon, disc or star, often with a hole."""
    corners, turn = stage.random.choice((3, 4, 4, 6, 10, 24, 24)), stage.random.choice((0, math.pi / 4, math.pi / 2))

    def ring(radius: float, direction: int) -> str:
        points = []
        for number in range(corners):
            angle = turn + direction * math.tau * number / corners
            reach = radius * (0.5 if corners == 10 and number % 2 else 1)
            points.append(f"{box.centre_x + reach * math.cos(angle):.1f} {box.centre_y + reach * math.sin(angle):.1f}")
        return f"m {points[0]} l {' '.join(points[1:])} "

    return ring(box.width / 2, 1) + ring(box.width * stage.random.uniform(0.15, 0.38), -1) * stage.chance(0.6)
