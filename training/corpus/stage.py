"""One video in the making: its shape, its cuts, its words, and which parts of it already hold text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from unburn.kernels.picture import Box
from unburn.training.data.phrases import UNSPACED, WIDE, Voice
from unburn.training.data.studio import Studio

from .burning import PLATES, Event, ScriptedOverlay
from .pens import STILL, Animation, Colour, Pen, ass_alpha, ass_colour, rectangle, spread

LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0
TOP, BOTTOM = 0.0, 1.0
Row = tuple[Pen, str]
Period = tuple[float, float]
_SIZES = {(640, 360): 55, (360, 640): 25, (432, 432): 5, (480, 360): 7, (720, 302): 5, (720, 0): 3}
"""How often each is drawn. The one without a height is a strip cropped around the subtitles."""
_RATES = {10: 34, 12: 26, 15: 22, 20: 2, 24: 6, 25: 5, 30: 5}
_MOST_FRAMES = 450


@dataclass(frozen=True)
class Panel:
    """A flat colour that takes the place of footage."""

    period: Period
    box: Box
    colour: Colour


@dataclass(frozen=True)
class Paragraph:
    """Rows one under another. The point `x, y` lies `align` of the way across it and `hang` of the way down."""

    rows: Sequence[Row]
    x: float
    y: float
    align: float = CENTRE
    hang: float = CENTRE
    leading: float = 1.0

    @property
    def text(self) -> str:
        return "\n".join(text for _, text in self.rows)

    @property
    def box(self) -> Box:
        width = max(pen.width(text) for pen, text in self.rows)
        height = self.leading * sum(pen.height for pen, _ in self.rows)
        left, top = self.x - self.align * width, self.y - self.hang * height
        return Box(round(left), round(top), round(left + width), round(top + height))

    def events(
        self, period: Period, motion: Animation = STILL, tags: str = "", texts: Sequence[str] = ()
    ) -> list[Event]:
        """`texts`, which may hold ASS tags, stand in for those of the rows."""
        events, y = [], self.y - self.hang * self.leading * sum(pen.height for pen, _ in self.rows)
        for number, (pen, text) in enumerate(self.rows):
            place = motion.tags(self.x, y + self.leading * pen.height / 2, period[1] - period[0])
            head = rf"{{\an{4 + round(2 * self.align)}{pen.tags}{place}{tags}}}"
            events.append(Event(*period, head + (texts[number] if texts else text), pen.voice.face, pen.boxed))
            y += self.leading * pen.height
        return events


class Stage:
    def __init__(self, studio: Studio, random: Random) -> None:
        self.studio, self.random = studio, random
        self.width, height = random.choices(list(_SIZES), list(_SIZES.values()))[0]
        self.is_strip, self.is_portrait = not height, height > self.width
        self.height = height or 2 * random.randint(22, 50)
        self.unit = 360 if self.is_strip else min(self.width, height)
        """The length that sizes of text are shares of."""
        self.rate = random.choices(list(_RATES), list(_RATES.values()))[0]
        seconds = min(60, max(2, random.lognormvariate(math.log(11.5 if self.rate < 20 else 7), 0.68)))
        if seconds > 25 or seconds * self.rate > _MOST_FRAMES:
            self.rate = 10
        self.frames = round(seconds * self.rate)
        self.seconds = self.frames / self.rate
        self.always: Period = (-20.0, self.seconds + 20)
        self.whole = Box(0, 0, self.width, self.height)
        self.picture = self._inside_bars()
        self.floor: float = self.height
        """Subtitles stay above this."""
        self.cuts = self._cuts()
        self.panels: list[Panel] = []
        self.interludes: list[Period] = []
        """While cards or credits take the place of the programme."""
        self.drawings: list[Event] = []
        self.showings: list[ScriptedOverlay] = []
        self._taken: list[tuple[Box, Period]] = []
        self.main_voice = studio.phrases.voice(random, 0.1)
        self.foreign_voice = self.voice_in("en" if self.main_voice.language != "en" else "zh")
        self.latin_voice = self.foreign_voice if self.main_voice.language != "en" else self.voice_in("en")
        self._voices = self.main_voice, self.voice_in(self.main_voice.language), self.latin_voice

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def em(self, low: float, high: float) -> float:
        return self.unit * spread(self.random, low, high)

    def voice(self) -> Voice:
        return self.random.choices(self._voices, (38, 47, 15))[0]

    def voice_in(self, *languages: str) -> Voice:
        """The main voice, if the pack has none of these."""
        unread_share = float(not Voice(languages[0], self.main_voice.face).readable)
        drawn = (self.studio.phrases.voice(self.random, unread_share) for _ in range(300))
        return next((voice for voice in drawn if voice.language in languages), self.main_voice)

    def words(self, pen: Pen, ems: float, room: float = 0.0) -> str:
        """About `ems` long in Latin letters, and as much said in others, but within `room` pixels."""
        ems = min(ems * (0.75 if pen.voice.language in WIDE else 1), (room or 0.9 * self.width) / pen.em)
        text = self.studio.phrases.line(self.random, pen.voice, max(ems, 1.2), pen.spacing, pen.capitals)
        text = text.translate(dict.fromkeys(map(ord, "{}\\"))).strip()
        whole_words = text.rpartition(" ")[0]
        return whole_words if len(whole_words) > 0.7 * len(text) else text or "0"

    def name(self, pen: Pen, ems: float, room: float = 0.0) -> Row:
        """Words without the punctuation of a sentence."""
        text = self.words(pen, ems, room)
        if not pen.voice.shaped:
            text = " ".join("".join(letter for letter in text if letter.isalnum() or letter == " ").split()) or text
        return pen, text[:1].upper() + text[1:]

    def pieces(self, pen: Pen, text: str) -> list[str]:
        """The words of `text`, which join to make it again."""
        if pen.voice.language in UNSPACED:
            step = self.random.choice((1, 2, 2, 3))
            return [text[start : start + step] for start in range(0, len(text), step)]
        first, *rest = text.split(" ")
        return [first, *(" " + word for word in rest)]

    def moment(self, shortest: float, longest: float) -> Period:
        """A while that may run over either end of the clip, and that often begins with a shot."""
        length = spread(self.random, shortest, longest)
        start = self.random.uniform(-0.4 * length, max(0.0, self.seconds - 0.5 * length))
        if self.chance(0.4):
            start = self.random.choice([0.0, *self.cuts]) + self.random.choice((0, self.random.uniform(0.2, 1)))
        return start, start + length

    def is_free(self, box: Box, period: Period) -> bool:
        return not any((box & taken).area and overlap(period, during) for taken, during in self._taken)

    def take(self, box: Box, period: Period) -> None:
        self._taken.append((box, period))

    def claim(self, box: Box, period: Period) -> bool:
        """Take a place if it is inside the frame and free; rarely, as in real videos, one that is not free."""
        fits = box & self.whole == box and (self.is_free(box.grown(4, 2), period) or self.chance(0.004))
        if fits:
            self.take(box, period)
        return fits

    def show(self, kind: str, variety: str, block: Paragraph, period: Period, motion: Animation = STILL) -> None:
        self.showings.append(ScriptedOverlay(kind, variety, block.text, block.events(period, motion)))

    def draw(self, shape: str | Box, colour: Colour, period: Period, opacity: float = 1.0, fade: float = 0.0) -> None:
        path = rectangle(shape) if isinstance(shape, Box) else shape
        place = Animation(fade, fade).tags(0, 0, period[1] - period[0])
        tags = rf"\an7{place}\1c{ass_colour(colour)}\1a{ass_alpha(opacity)}\p1"
        self.drawings.append(Event(*period, f"{{{tags}}}{path}", layer=PLATES))

    def between_frames(self, time: float) -> float:
        """Just before the nearest frame, so that whatever changes then changes in the same frame."""
        return (round(time * self.rate) - 0.4) / self.rate

    def _inside_bars(self) -> Box:
        random, width, height = self.random, self.width, self.height
        if self.is_portrait and self.chance(0.35):
            rows = width * random.choice((9 / 16, 9 / 16, 3 / 4, 1, 1.25))
            top = (height - rows) * random.choice((0.5, random.uniform(0.4, 0.6)))
            return Box(0, round(top), width, round(top + rows)).aligned(2)
        if self.is_strip or self.is_portrait or self.chance(0.82):
            return self.whole
        if width < 1.5 * height or self.chance(0.7):
            return self.whole.grown(0, -height * random.uniform(0.06, 0.15)).aligned(2)
        return self.whole.grown(-(width - height * random.choice((4 / 3, 4 / 3, 1))) / 2, 0).aligned(2)

    def _cuts(self) -> list[float]:
        if self.chance(0.25):
            return []
        usual, cuts = spread(self.random, 1.3, 8), []
        time = usual * self.random.uniform(0.2, 1)
        while time < self.seconds - 0.2:
            cuts.append(self.between_frames(time))
            time += min(8.0, max(0.8, usual * spread(self.random, 0.4, 2.2)))
        return cuts


def overlap(one: Period, other: Period) -> bool:
    return one[0] < other[1] and other[0] < one[1]
