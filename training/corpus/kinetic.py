"""Speech set as moving type: each phrase builds up row by row, in a size, colour and place of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .burning import ScriptedOverlay
from .pacing import Utterance
from .pens import STILL, Animation, Pen, accent, spread
from .stage import CENTRE, TOP, Paragraph, Stage


def add_kinetic(stage: Stage, usual: Pen, said: Sequence[Utterance]) -> None:
    random = stage.random
    middle, scatter = stage.height * random.uniform(0.4, 0.7), random.choice((0, 0.06, 0.15))
    others = [replace(usual, fill=accent(random)), replace(usual, voice=stage.voice(), capitals=not usual.capitals)]
    for each in said:
        (start, end), count = each.period, min(4, 1 + int(each.ems / 6))
        pens = [random.choice([usual] * 4 + others).scaled(spread(random, 0.75, 1.7)) for _ in range(count)]
        y = middle + stage.height * random.gauss(0, scatter / 2) - sum(pen.height for pen in pens) / 2
        y = max(0.0, min(y, stage.floor - sum(pen.height for pen in pens)))
        events, texts = [], []
        for number, pen in enumerate(pens):
            texts.append(stage.words(pen, each.ems / count * spread(random, 0.6, 1.5), 0.8 * stage.width))
            room = max(0.0, 0.9 * stage.width - pen.width(texts[-1])) / 2
            x = stage.width / 2 + max(-room, min(room, stage.width * random.gauss(0, scatter)))
            row = Paragraph([(pen, texts[-1])], x, y, CENTRE, TOP)
            period = start + (end - start) * 0.85 * number / count, end
            events += row.events(period, _entrance(stage, pen.em))
            stage.take(row.box, period)
            y += 0.9 * pen.height
        stage.showings.append(ScriptedOverlay("subtitle", "kinetic", "\n".join(texts), events))


def _entrance(stage: Stage, em: float) -> Animation:
    random, settle = stage.random, stage.random.uniform(0.08, 0.3)
    motions = (
        STILL,
        Animation(settle, come_from=random.choice(((0, em), (2 * em, 0), (-2 * em, 0))), settle=settle),
        Animation(first_scale=random.uniform(0.5, 0.9), overshoot=random.uniform(1, 1.15), settle=settle),
        Animation(speed=(em * random.uniform(-0.6, 0.6), em * random.uniform(-0.3, 0.3))),
    )
    return random.choices(motions, (3, 3, 2, 2))[0]
