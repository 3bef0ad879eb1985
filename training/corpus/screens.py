"""Text that is the programme itself: slides, code, tables, chats and menus."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from unburn.kernels.picture import Box

from .burning import ScriptedOverlay
from .pens import WHITE, Animation, Colour, Pen, accent, bare_pen, colour_on, hue, is_light, plate_colour, spread
from .stage import CENTRE, LEFT, RIGHT, TOP, Panel, Paragraph, Period, Stage
from .wordwise import typed


def add_slides(stage: Stage, with_speech: bool) -> None:
    random = stage.random
    area, colour, periods = _screen(stage, with_speech, 4, 20)
    body = bare_pen(random, stage.voice(), stage.em(0.034, 0.072), colour_on(random, colour), capitals=0.02)
    head = replace(body.scaled(random.uniform(1.15, 1.8)), bold=stage.chance(0.5), fill=colour_on(random, colour))
    left, top = area.left + area.width * random.uniform(0.04, 0.12), area.top + area.height * random.uniform(0.04, 0.1)
    room, centred, leading = 0.95 * (area.right - left) - body.em, stage.chance(0.35), random.uniform(1, 1.55)
    bullet = random.choice([mark for mark in ("• ", "• ", "- ", "· ") if mark[0] in body.voice.face.advances] + [""])
    builds, fade, ruled = stage.chance(0.35), random.choice((0, 0, 0.3)), stage.chance(0.35)
    footer = stage.name(body.scaled(0.6), 12, room / 2) if stage.chance(0.35) else None
    for start, end in periods:
        heading = [stage.name(head, spread(random, 5, 20), room)]
        title = Paragraph(heading, *((area.centre_x, top, CENTRE) if centred else (left, top, LEFT)), TOP)
        if stage.chance(0.13):
            rows = [*heading, stage.name(body, 12, room), stage.name(body, 8, room)]
            stage.show("screen", "slide", Paragraph(rows, area.centre_x, area.centre_y, leading=1.3), (start, end))
            continue
        stage.show("screen", "slide", title, (start, end))
        if ruled:
            rule = title.box.bottom + 2
            stage.draw(Box(round(left), rule, round(left + room), rule + 2), head.fill, (start, end))
        if footer:
            stage.show("screen", "slide", Paragraph([footer], area.right - 8, area.bottom - 8, RIGHT), (start, end))
        y, count = title.box.bottom + body.em * random.uniform(0.5, 1.4), random.randint(2, 7)
        figure = stage.chance(0.3)
        if figure:
            _chart(stage, Box(round(left + 0.62 * room), round(y), round(left + room), area.bottom - 25), (start, end))
        for number in range(count):
            nested = number > 0 and stage.chance(0.2)
            pen = body.scaled(0.85) if nested else body
            if y + pen.height * leading > area.bottom - 14:
                break
            text = bullet + stage.words(pen, spread(random, 7, 34), room * (0.55 if figure else 0.92))
            appears = start + builds * (end - start) * (number + random.uniform(0, 0.6)) / (count + 1)
            block = Paragraph([(pen, text)], left + 1.4 * body.em * nested, y, LEFT, TOP)
            stage.show("screen", "slide", block, (appears, end), Animation(fade * builds))
            y += pen.height * leading


def add_screen(stage: Stage, with_speech: bool) -> None:
    random = stage.random
    area, colour, periods = _screen(stage, with_speech, 5, 40)
    style = random.choice(("code", "code", "table", "chat", "page"))
    voice = stage.latin_voice if style == "code" else stage.voice()
    pen = Pen(voice, max(9.0, stage.em(0.024, 0.05)), colour_on(random, colour))
    if stage.chance(0.65):
        bar, shade = area._replace(bottom=area.top + round(2 * pen.em)), plate_colour(random)
        menu = replace(pen, fill=colour_on(random, shade))
        text = "    ".join(stage.name(menu, 4, area.width / 8)[1] for _ in range(random.randint(2, 6)))
        whole = periods[0][0], periods[-1][1]
        stage.panels.append(Panel(whole, bar, shade))
        stage.show("screen", "screen", Paragraph([(menu, text)], bar.left + pen.em, bar.centre_y, LEFT), whole)
        area = area._replace(top=bar.bottom)
    for period in periods:
        if style == "chat":
            _chat(stage, area, pen, period)
        else:
            _document(stage, area, pen, period, style, is_light(colour))


def _screen(stage: Stage, with_speech: bool, shortest: float, longest: float) -> tuple[Box, Colour, list[Period]]:
    """Cover the footage, or most of it. Gives the room for text, its colour, and when each page shows."""
    random = stage.random
    shades = WHITE, hue(random, (0, 0.12), (0.9, 1)), hue(random, (0, 0.6), (0.06, 0.25)), plate_colour(random)
    colour, area = random.choices(shades, (38, 18, 34, 10))[0], stage.picture
    period = stage.always if stage.chance(0.8) else stage.moment(5, 25)
    if period != stage.always:
        period = stage.between_frames(period[0]), stage.between_frames(period[1])
    if stage.chance(0.38):
        share = random.uniform(0.58, 0.78)
        if area.height > area.width:
            area = area._replace(bottom=area.top + round(area.height * share * 0.8))
        elif stage.chance(0.5):
            area = area._replace(right=area.left + round(area.width * share))
        else:
            area = area._replace(left=area.right - round(area.width * share))
    stage.panels.append(Panel(period, area.aligned(2), colour))
    if with_speech and stage.chance(0.93):
        area = area._replace(bottom=area.bottom - round(area.height * random.uniform(0.16, 0.27)))
    stage.take(area.grown(-0.12 * area.width, -0.05 * area.height), period)
    return area, colour, list(_pages(stage, period, shortest, longest))


def _pages(stage: Stage, period: Period, shortest: float, longest: float) -> Iterator[Period]:
    start = max(period[0], -stage.random.uniform(0, shortest))
    while start < min(period[1], stage.seconds):
        end = min(period[1], start + spread(stage.random, shortest, longest))
        yield start, end
        start = end


def _chart(stage: Stage, box: Box, period: Period) -> None:
    colour, count = accent(stage.random), stage.random.randint(3, 6)
    for number in range(count):
        left, top = box.left + box.width * number // count, box.top + round(box.height * stage.random.uniform(0, 0.8))
        stage.draw(Box(left, top, left + box.width * 2 // (3 * count), box.bottom), colour, period)


def _document(stage: Stage, area: Box, pen: Pen, period: Period, style: str, light: bool) -> None:
    random, (start, end) = stage.random, period
    leading, action = random.uniform(1, 1.5), random.choices(("rest", "scroll", "type"), (45, 30, 25))[0]
    pitch, room = pen.height * leading, area.width - 2 * pen.em
    count = max(2, min(24, int((area.height - pen.em) / pitch)))
    count = count + 6 if action == "scroll" else random.randint((count + 1) // 2, count)
    pens = [pen] * 2 + [replace(pen, fill=hue(random, (0.4, 0.9), (0.3, 0.6) if light else (0.85, 1))) for _ in "abc"]
    columns = random.randint(2, max(2, min(6, int(room / pen.em / 7)))) if style == "table" else 1
    blocks = []
    for column in range(columns):
        rows, indent = [], 0
        for number in range(count):
            if style == "table":
                figure = pen, f"{random.uniform(0, 10 ** (1 + column % 4)):.{column % 3}f}"
                rows.append(figure if column and number else stage.name(pen, 6, 0.8 * room / columns))
            elif style == "code":
                indent = max(0, min(3, indent + random.choice((-1, 0, 0, 1))))
                text = stage.words(pen, spread(random, 4, 34), room - 5 * pen.em).replace(" ", random.choice(" ._"), 2)
                rows.append((random.choice(pens), "\u00a0" * 4 * indent + text))
            else:
                rows.append((pen, stage.words(pen, 70 if stage.chance(0.75) else 14, room)))
        x = area.left + pen.em + room * column / columns
        blocks.append(Paragraph(rows, x, area.top + pen.em / 2, LEFT, TOP, leading))
    clip, events = rf"\clip({area.left},{area.top},{area.right},{area.bottom})", []
    moves_at, glide, distance = random.uniform(max(start, 0), end), spread(random, 0.3, 2), pitch * random.randint(2, 6)
    for block in blocks:
        if action == "scroll":
            events += block.events((start, moves_at), tags=clip)
            motion = Animation(come_from=(0, distance), settle=glide)
            events += replace(block, y=block.y - distance).events((moves_at, end), motion, clip)
        elif action == "type" and columns == 1:
            kept = max(1, count - max(1, round((end - start) / 3.5)))
            events += replace(block, rows=block.rows[:kept]).events(period)
            fresh = replace(block, rows=block.rows[kept:] or block.rows[:1], y=block.y + kept * pitch)
            writing = typed(stage, fresh, (start, end), end, by_letter=True, recentres=True)
            stage.showings.append(ScriptedOverlay("screen", "screen", fresh.text, writing))
            blocks = [replace(block, rows=block.rows[:kept])]
        else:
            events += block.events(period)
    stage.showings.append(ScriptedOverlay("screen", "screen", "\n".join(block.text for block in blocks), events))


def _chat(stage: Stage, area: Box, pen: Pen, period: Period) -> None:
    random, (time, end) = stage.random, period
    bubbles = plate_colour(random), accent(random)
    pens = [replace(pen.scaled(1.15), boxed=True, outline=0.45, edge=c, fill=colour_on(random, c)) for c in bubbles]
    y, already = area.top + pen.em, random.randint(2, 6)
    for number in range(30):
        side = random.randrange(2)
        rows = [(pens[side], stage.words(pens[side], spread(random, 4, 24), 0.62 * area.width))]
        block = Paragraph(rows, area.right - 1.5 * pen.em if side else area.left + 1.5 * pen.em, y, float(side), TOP)
        time += spread(random, 0.7, 4) * (number >= already)
        if block.box.bottom > area.bottom or time >= end:
            return
        stage.show("screen", "screen", block, (time, end))
        y = block.box.bottom + 0.5 * pen.em
