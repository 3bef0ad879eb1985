"""Subtitles: one style and one anchor for a video, in one of the ways that people show speech."""

from __future__ import annotations

import math
from dataclasses import replace

from unburn.training.data.phrases import UNSPACED

from . import wordwise
from .burning import ScriptedOverlay
from .kinetic import add_kinetic
from .pacing import Utterance, utterances, with_flashes, with_long_cue
from .pens import (
    BLACK,
    STILL,
    WHITE,
    Animation,
    Pen,
    accent,
    ass_colour,
    boxed_pen,
    colour_on,
    is_light,
    random_pen,
    spread,
)
from .stage import BOTTOM, CENTRE, LEFT, RIGHT, TOP, Paragraph, Period, Row, Stage

_VARIETIES = {  # How often, in landscape and in portrait.
    "plain": (50, 36),
    "boxed": (11, 11),
    "bilingual": (9, 6),
    "lyrics": (7, 5),
    "verses": (6, 5),
    "vertical": (3, 2),
    "drifting": (3.5, 3),
    "popping": (3, 13),
    "highlighted": (3, 11),
    "typed": (4, 4),
    "rolled": (5, 2),
    "caption": (3, 12),
    "kinetic": (2, 8),
}


def random_variety(stage: Stage) -> str:
    if stage.is_strip:
        return stage.random.choices(("plain", "boxed"), (9, 1))[0]
    shares = {name: both[stage.is_portrait] for name, both in _VARIETIES.items()}
    shares["caption"] *= 1.5 * (stage.seconds < 15)
    return stage.random.choices(list(shares), list(shares.values()))[0]


class Speech:
    def __init__(self, stage: Stage, variety: str) -> None:
        self.stage, self.variety, random = stage, variety, stage.random
        self.pen = self._pen()
        self.anchor = self._anchor()
        margin = min(self.anchor.x, stage.width - self.anchor.x)
        self.room = (2 * margin if self.anchor.align == CENTRE else stage.width - margin) * random.uniform(0.7, 0.94)
        self.row_ems = min(self.room / self.pen.em, random.uniform(17, 27))
        self.most_rows = random.choices((1, 2, 3, 4), (60 if self.pen.voice.language in UNSPACED else 28, 60, 6, 2))[0]
        if stage.is_strip:
            self.most_rows = max(1, min(2, int(stage.height / self.pen.height / self.anchor.leading)))
        self._last: list[Row] = []
        self.cues: list[tuple[Paragraph, Period]] = []

    def add(self) -> None:
        stage, random, variety = self.stage, self.stage.random, self.variety
        pace, most = spread(random, 5.5, 11.5), self.row_ems * self.most_rows
        usual = min(spread(random, 7, 26), 0.75 * most)
        if variety == "caption":
            self._cue(self._block(self.row_ems * random.uniform(0.6, 2.8)), Utterance(stage.always, 0))
        elif variety == "popping":
            self._popping(utterances(stage, spread(random, 2.5, 8), 11, pace, 0.65))
        elif variety == "kinetic":
            add_kinetic(stage, self.pen, utterances(stage, spread(random, 7, 16), 24, pace, 0.65))
        elif variety == "lyrics":
            self._lyrics(utterances(stage, usual, min(most, 2 * self.row_ems), pace / 2.1, 0.5))
        elif variety == "verses":
            self._verses(utterances(stage, usual, 1.5 * self.row_ems, pace / 2.6, 0.7))
        elif variety == "vertical":
            self._vertical(utterances(stage, 11, 20, pace / random.uniform(1, 2)))
        elif variety == "rolled":
            said = utterances(stage, 1.15 * self.row_ems, self.row_ems, pace, 0.65)
            wordwise.roll(stage, self.anchor, [(self._row(each.ems), each.period) for each in said])
        elif variety in ("highlighted", "typed"):
            said = utterances(stage, min(usual, 14) if variety == "highlighted" else usual, most, pace, 0.55)
            cues = [(self._block(each.ems), each.period) for each in said]
            (wordwise.highlight if variety == "highlighted" else wordwise.type_on)(stage, cues)
        elif variety == "bilingual":
            self._bilingual(utterances(stage, min(usual, 0.7 * self.row_ems), self.row_ems, pace))
        else:
            self._plain(utterances(stage, usual, most, pace))

    def _pen(self) -> Pen:
        stage, random, variety = self.stage, self.stage.random, self.variety
        voice = stage.main_voice
        if variety == "vertical" and voice.language not in UNSPACED:
            voice = stage.voice_in(*UNSPACED)
        sizes = {"popping": (0.06, 0.15), "highlighted": (0.045, 0.1), "caption": (0.045, 0.085)}
        sizes["kinetic"] = sizes["highlighted"]
        em = stage.em(*sizes.get(variety, (0.032, 0.095)))
        if stage.is_strip:
            em = min(42.0, stage.height / 1.25 / random.uniform(1.3, 3))
        boxed = {"boxed": 1, "rolled": 0.7, "caption": 0.4, "typed": 0.2, "popping": 0.1, "bilingual": 0.1}
        capitals = 0.55 if variety in ("popping", "highlighted", "kinetic") else 0.3 if variety == "rolled" else 0.06
        if stage.chance(boxed.get(variety, 0)):
            return boxed_pen(random, voice, em, 0.3 if stage.is_portrait else 0.7, capitals)
        pen = random_pen(random, voice, em, 0.35 if variety in ("lyrics", "verses") else 0.76, capitals)
        flat = next((panel for panel in stage.panels if panel.period not in stage.interludes), None)
        if not flat or pen.outline or is_light(flat.colour) != is_light(pen.fill):
            return pen
        # It could not be read on the panel.
        if (flat.period, flat.box) == (stage.always, stage.whole):
            return replace(pen, fill=colour_on(random, flat.colour), shadow=0)
        return replace(pen, outline=spread(random, 0.04, 0.14), edge=BLACK if is_light(pen.fill) else WHITE)

    def _anchor(self) -> Paragraph:
        stage, random, variety = self.stage, self.stage.random, self.variety
        height, picture, leading = stage.height, stage.picture, random.choice((1, 1, random.uniform(0.92, 1.2)))
        leading = max(leading, 1) if self.pen.boxed else leading
        if stage.is_strip:
            return Paragraph((), stage.width / 2 + random.gauss(0, 8), height * random.uniform(0.47, 0.53))
        edge = picture.bottom if picture.bottom < height and stage.chance(0.5) else height
        crowded = stage.floor < height or any(showing.kind == "screen" for showing in stage.showings)
        places = (
            (min(edge, stage.floor) - stage.unit * spread(random, 0.015, 0.1 if crowded else 0.2), BOTTOM),
            (height * random.uniform(0.6, 0.8), random.choice((TOP, CENTRE, BOTTOM))),
            (height * random.uniform(0.42, 0.58), CENTRE),
            (height * spread(random, 0.03, 0.2), TOP),
        )
        shares = [24, 60, 11, 5] if stage.is_portrait else [87, 5, 2, 6]
        if variety in ("lyrics", "popping", "highlighted"):
            shares = [15, 50, 33, 2] if stage.is_portrait else [42, 22, 33, 3]
        elif variety == "verses":
            shares = [15, 20, 65, 0]
        elif variety == "caption":
            shares = [15, 40, 22, 23] if stage.is_portrait else [65, 22, 8, 5]
        if stage.interludes:  # Else nobody could tell the speech from the cards.
            shares[2] = 0
        if crowded:
            shares = [1, 0, 0, 0]
        y, hang = random.choices(places, shares)[0]
        left = {"rolled": 400, "typed": 70, "caption": 0, "lyrics": 14}.get(variety, 7)
        align = random.choices((CENTRE, LEFT, RIGHT), (90, left, min(left, 8) / 3))[0]
        inset = stage.width * spread(random, 0.025, 0.2)
        x = {CENTRE: stage.width / 2, LEFT: inset, RIGHT: stage.width - inset}[align]
        if align == CENTRE and variety != "caption" and stage.chance(0.06):  # The video was cropped afterwards.
            x += stage.width * random.uniform(-0.1, 0.1)
        return Paragraph((), x, y, align, hang, leading)

    def _row(self, ems: float, pen: Pen | None = None) -> Row:
        return pen or self.pen, self.stage.words(pen or self.pen, ems, self.room)

    def _block(self, ems: float, pen: Pen | None = None) -> Paragraph:
        stage, count = self.stage, math.ceil(ems / self.row_ems - 1e-6)
        if self._last and stage.chance(0.035):
            (pen, text), *rest = self._last
            at = stage.random.randrange(len(text))
            others = [letter for letter in stage.words(pen, 12) if letter.isalnum() and letter != text[at]]
            rows = [(pen, text[:at] + stage.random.choice(others or ["1"]) + text[at + 1 :]), *rest]
        else:
            rows = [self._row(ems / count * spread(stage.random, 0.7, 1.4) ** (count > 1), pen) for _ in range(count)]
        self._last = rows
        return replace(self.anchor, rows=rows)

    def _cue(
        self, block: Paragraph, said: Utterance, motion: Animation = STILL, texts: list[str] | None = None
    ) -> None:
        events = block.events(said.period, motion, texts=texts or ())
        self.stage.showings.append(ScriptedOverlay("subtitle", said.variety or self.variety, block.text, events))
        self.stage.take(block.box, said.period)
        self.cues.append((block, said.period))

    def _plain(self, said: list[Utterance]) -> None:
        stage, random, pen = self.stage, self.stage.random, self.pen
        if stage.chance(0.35):
            said = with_long_cue(stage, said)
        if stage.chance(0.1):
            said = with_flashes(stage, said)
        speakers = [pen] * 3
        if stage.chance(0.1) and is_light(pen.fill):
            speakers += [replace(pen, fill=accent(random)) for _ in range(random.randint(1, 2))]
        if stage.chance(0.15):
            speakers.append(replace(pen, italic=True))
        fade = spread(random, 0.06, 0.35) * stage.chance(0.13)
        raised_share = 0.15 * (stage.chance(0.14) and self.anchor.hang == BOTTOM and not stage.is_portrait)
        stress, stress_share = ass_colour(accent(random)), 0.4 * stage.chance(0.2 if stage.is_portrait else 0.04)
        speed = random.choice(((0, -1), (0, -1), (0, 1), (1, 0), (-1, 0)))
        drift = pen.em * spread(random, 0.15, 1.3) * (self.variety == "drifting")
        for each in said:
            block = self._block(each.ems, random.choice(speakers))
            raised = replace(block, y=stage.height * 0.05, hang=TOP)
            if stage.chance(raised_share) and stage.is_free(raised.box, each.period):
                block = raised
            texts = [text for _, text in block.rows]
            if stage.chance(stress_share):
                texts[-1] = wordwise.marked(stage.pieces(pen, texts[-1]), -1, rf"\1c{stress}", "")
            seconds = each.period[1] - each.period[0]
            travel = min(drift * seconds, 2.5 * pen.em)
            block = replace(block, y=block.y - travel * (speed[1] > 0))
            motion = Animation(fade, fade, speed=(speed[0] * travel / seconds, speed[1] * travel / seconds))
            self._cue(block, each, STILL if each.variety == "flash" else motion, texts)

    def _bilingual(self, said: list[Utterance]) -> None:
        stage, random = self.stage, self.stage.random
        second = replace(self.pen, voice=stage.foreign_voice)
        if stage.chance(0.4) and not second.boxed:
            second = random_pen(random, stage.foreign_voice, second.em, 0.8, 0.03)
        second, order = second.scaled(random.uniform(0.58, 1)), random.choice((1, 1, 1, -1))
        apart, top = stage.chance(0.2) and self.anchor.hang == BOTTOM, stage.height * random.uniform(0.03, 0.08)
        for each in said:
            rows = [self._row(each.ems), self._row(each.ems * random.uniform(0.85, 1.4), second)][::order]
            above = replace(self.anchor, rows=rows[1:], y=top, hang=TOP)
            if apart and stage.is_free(above.box, each.period):
                self._cue(above, each)
                rows = rows[:1]
            self._cue(replace(self.anchor, rows=rows), each)

    def _lyrics(self, said: list[Utterance]) -> None:
        stage, random = self.stage, self.stage.random
        fade, wiped = spread(random, 0.15, 0.9) * stage.chance(0.75), stage.chance(0.35)
        linger, sung = fade * (stage.chance(0.3) and not wiped), ass_colour(accent(random))
        for each in said:
            block, (start, end) = self._block(each.ems), each.period
            share, texts = round(90 * (end - start) / len(block.rows)), []
            for number, (pen, text) in enumerate(block.rows):
                colours = rf"\2c{ass_colour(pen.fill)}\1c{sung}"
                texts.append(rf"{{{colours}\k{number * share}}}{{\kf{share}}}{text}" if wiped else text)
            self._cue(block, Utterance((start, end + linger), each.ems), Animation(fade, fade), texts)

    def _verses(self, said: list[Utterance]) -> None:
        """Sung or recited lines, each over its translation."""
        stage, random = self.stage, self.stage.random
        second = replace(self.pen, voice=stage.foreign_voice).scaled(random.uniform(0.55, 1))
        fade, gap = spread(random, 0.15, 0.7) * stage.chance(0.8), self.pen.em * random.uniform(0, 1.5)
        linger = fade * stage.chance(0.4)
        for each in said:
            below = replace(self._block(each.ems * random.uniform(1, 1.6), second), hang=TOP)
            if self.anchor.hang == BOTTOM:
                below = replace(below, y=below.y - 2 * second.height)
            above = replace(below, rows=[self._row(each.ems * 0.7)], y=below.y - gap, hang=BOTTOM)
            for block in (above, below):
                self._cue(block, Utterance((each.period[0], each.period[1] + linger), each.ems), Animation(fade, fade))

    def _vertical(self, said: list[Utterance]) -> None:
        stage, random = self.stage, self.stage.random
        inset, hang = self.pen.em + stage.width * spread(random, 0.015, 0.15), random.choice((TOP, TOP, CENTRE))
        x = random.choice((inset, stage.width - inset, stage.width - inset))
        y = stage.height * (random.uniform(0.05, 0.18) if hang == TOP else 0.5)
        leading, fade = random.uniform(0.82, 1), random.choice((0, spread(random, 0.1, 0.6)))
        most = int((min(stage.floor, stage.height) - 0.22 * stage.height) / (self.pen.height * leading))
        for each in said:
            letters = stage.name(self.pen, each.ems)[1].replace(" ", "")[: max(most, 2)]
            block = Paragraph([(self.pen, letter) for letter in letters], x, y, CENTRE, hang, leading)
            stage.showings.append(
                ScriptedOverlay("subtitle", "vertical", letters, block.events(each.period, Animation(fade, fade)))
            )
            stage.take(block.box, each.period)

    def _popping(self, said: list[Utterance]) -> None:
        random, settle = self.stage.random, self.stage.random.uniform(0.06, 0.2)
        motions = (
            Animation(first_scale=random.uniform(0.3, 0.85), overshoot=random.uniform(1, 1.22), settle=settle),
            Animation(first_scale=random.uniform(1.1, 1.4), settle=settle),
            Animation(settle, come_from=(0, self.pen.em * random.uniform(0.3, 1.2)), settle=settle),
            STILL,
        )
        motion = random.choices(motions, (50, 10, 20, 20))[0]
        pens = [self.pen] * 3 + [replace(self.pen, fill=accent(random)) for _ in range(random.choice((0, 0, 1, 2)))]
        for each in said:
            self._cue(self._block(each.ems, self.pen if self.pen.boxed else random.choice(pens)), each, motion)
