"""How text is coloured, set and brought in. Every kind draws on the same pens, so that none gives its kind away."""

from __future__ import annotations

import colorsys
import math
from dataclasses import dataclass, replace
from random import Random

from unburn.kernels.picture import Box
from unburn.training.data.fonts import ASCENT, DESCENT
from unburn.training.data.phrases import Voice

Colour = tuple[int, int, int]
BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)
LEADING = ASCENT + DESCENT


@dataclass(frozen=True)
class Pen:
    """`em` is in pixels and other lengths are in ems. If `boxed`, `edge` and `outline` are the box and its padding."""

    voice: Voice
    em: float
    fill: Colour = WHITE
    edge: Colour = BLACK
    outline: float = 0.0
    shadow: float = 0.0
    blur: float = 0.0
    boxed: bool = False
    opacity: float = 1.0
    edge_opacity: float = 1.0
    spacing: float = 0.0
    bold: bool = False
    italic: bool = False
    capitals: bool = False

    @property
    def tags(self) -> str:
        em, border = self.em, self.outline * self.em
        return (
            rf"\fs{em * LEADING:.1f}\1c{ass_colour(self.fill)}\3c{ass_colour(self.edge)}"
            + (rf"\xbord{border + 0.12 * em:.1f}\ybord{border / 2:.1f}" if self.boxed else rf"\bord{border:.2f}")
            + rf"\shad{self.shadow * em:.2f}\blur{self.blur * em:.2f}\fsp{self.spacing * em:.2f}"
            + rf"\b{self.bold:d}\i{self.italic:d}\1a{ass_alpha(self.opacity)}"
            + rf"\3a{ass_alpha(self.opacity * self.edge_opacity)}\4a{ass_alpha(self.opacity * 0.7)}"
        )

    @property
    def height(self) -> float:
        return self.em * (LEADING + self.outline * self.boxed)

    def width(self, text: str) -> float:
        return self.em * sum(self.voice.face.advances.get(letter, 0.6) + self.spacing for letter in text)

    def scaled(self, factor: float) -> Pen:
        return replace(self, em=max(8.0, self.em * factor))


@dataclass(frozen=True)
class Animation:
    """Times are in seconds and distances in pixels."""

    fade_in: float = 0.0
    fade_out: float = 0.0
    come_from: tuple[float, float] = (0.0, 0.0)
    speed: tuple[float, float] = (0.0, 0.0)
    first_scale: float = 1.0
    overshoot: float = 1.0
    settle: float = 0.2

    def tags(self, x: float, y: float, seconds: float) -> str:
        settle = round(self.settle * 1000)
        if any(self.speed):
            to_x, to_y = x + self.speed[0] * seconds, y + self.speed[1] * seconds
            tags = rf"\move({x:.1f},{y:.1f},{to_x:.1f},{to_y:.1f},0,{math.ceil(seconds * 1000)})"
        elif any(self.come_from):
            tags = rf"\move({x + self.come_from[0]:.1f},{y + self.come_from[1]:.1f},{x:.1f},{y:.1f},0,{settle})"
        else:
            tags = rf"\pos({x:.1f},{y:.1f})"
        if self.first_scale != 1:
            first, most = (rf"\fscx{100 * s:.0f}\fscy{100 * s:.0f}" for s in (self.first_scale, self.overshoot))
            tags += rf"{first}\t(0,{settle},{most})\t({settle},{settle * 8 // 5},\fscx100\fscy100)"
        if self.fade_in or self.fade_out:
            fade_in, fade_out = (round(min(fade, seconds / 2.5) * 1000) for fade in (self.fade_in, self.fade_out))
            tags += rf"\fad({fade_in},{fade_out})"
        return tags


STILL = Animation()


def ass_colour(colour: Colour) -> str:
    return "&H{2:02X}{1:02X}{0:02X}&".format(*colour)


def ass_alpha(opacity: float) -> str:
    return f"&H{round(255 * (1 - opacity)):02X}&"


def rectangle(box: Box) -> str:
    return f"m {box.left} {box.top} l {box.right} {box.top} {box.right} {box.bottom} {box.left} {box.bottom}"


def spread(random: Random, low: float, high: float) -> float:
    """Around the geometric mean, and rarer towards both ends."""
    return low * (high / low) ** random.triangular()


def is_light(colour: Colour) -> bool:
    return 0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2] > 125


def hue(random: Random, saturation: tuple[float, float], value: tuple[float, float], angle: float = -1) -> Colour:
    angle = random.random() if angle < 0 else angle
    red, green, blue = colorsys.hsv_to_rgb(angle, random.uniform(*saturation), random.uniform(*value))
    return round(red * 255), round(green * 255), round(blue * 255)


def accent(random: Random) -> Colour:
    yellow = random.random() < 0.4
    return hue(random, (0.5, 1), (0.85, 1), random.uniform(0.11, 0.17) if yellow else -1)


def plate_colour(random: Random) -> Colour:
    dark, pale = hue(random, (0, 0.6), (0.05, 0.25)), hue(random, (0, 0.15), (0.88, 1))
    deep = hue(random, (0.7, 1), (0.35, 0.85), random.choice((0.0, 0.61, -1)))
    return random.choices((BLACK, dark, WHITE, pale, deep, accent(random)), (18, 17, 15, 10, 28, 12))[0]


def colour_on(random: Random, ground: Colour) -> Colour:
    if is_light(ground):
        return random.choice((BLACK, hue(random, (0, 0.4), (0.05, 0.28)), hue(random, (0.7, 1), (0.2, 0.55))))
    return random.choice((WHITE, WHITE, hue(random, (0, 0.2), (0.85, 1)), hue(random, (0.2, 0.8), (0.95, 1), 0.14)))


def bare_pen(random: Random, voice: Voice, em: float, fill: Colour, capitals: float = 0.12) -> Pen:
    spaced = not voice.shaped and random.random() < 0.13  # libass drops ligatures from spaced text.
    return Pen(
        voice,
        max(em, 8.0),
        fill,
        spacing=random.uniform(0.02, 0.22) * spaced,
        bold=random.random() < 0.18,
        italic=random.random() < 0.04,
        capitals=random.random() < capitals,
    )


def random_pen(random: Random, voice: Voice, em: float, outlined: float = 0.45, capitals: float = 0.2) -> Pen:
    """A pen that can be read over footage."""
    fills = WHITE, hue(random, (0, 0.25), (0.85, 1)), accent(random), hue(random, (0, 1), (0, 0.25))
    fill = random.choices(fills, (56, 15, 24, 5))[0]
    pen = bare_pen(random, voice, em, fill, capitals)
    dark = max(fill) < 100
    shadow = random.uniform(0.03, 0.09) * (random.random() < 0.35 and not dark)
    if random.random() > outlined and not (dark and random.random() < 0.8):
        return replace(pen, shadow=shadow, blur=random.choice((0, 0, 0.02)))
    edge = WHITE if dark else random.choice((BLACK, BLACK, BLACK, hue(random, (0, 1), (0.1, 0.6))))
    if not dark and not is_light(fill) and random.random() < 0.5:
        edge = WHITE
    glow = random.random() < 0.15
    if glow and random.random() < 0.3:
        edge = hue(random, (0.5, 1), (0.6, 1))
    return replace(
        pen,
        edge=edge,
        outline=spread(random, 0.025, 0.19),
        shadow=shadow,
        blur=random.uniform(0.05, 0.14) if glow else random.choice((0, 0, 0.025)),
        edge_opacity=random.choice((1, 1, 1, random.uniform(0.5, 1))),
    )


def boxed_pen(random: Random, voice: Voice, em: float, black_share: float = 0.2, capitals: float = 0.15) -> Pen:
    box = BLACK if random.random() < black_share else plate_colour(random)
    opacity = random.choice((1, random.uniform(0.4 if box == BLACK else 0.7, 0.9)))
    pen = bare_pen(random, voice, em, colour_on(random, box), capitals)
    return replace(pen, boxed=True, edge=box, edge_opacity=opacity, outline=random.uniform(0.04, 0.35))


def any_pen(random: Random, voice: Voice, em: float, boxed: float = 0.2) -> Pen:
    return boxed_pen(random, voice, em) if random.random() < boxed else random_pen(random, voice, em)


def random_entrance(random: Random, em: float) -> Animation:
    fade, settle = spread(random, 0.12, 1), random.uniform(0.15, 0.5)
    offset = random.choice(((-4 * em, 0), (4 * em, 0), (0, em), (0, -em)))
    motions = (
        STILL,
        Animation(fade, fade),
        Animation(settle, fade / 2, come_from=offset, settle=settle),
        Animation(0, random.choice((0, fade)), first_scale=random.choice((0.3, 0.7, 1.5)), settle=settle),
        Animation(fade, fade, speed=(random.uniform(-0.25, 0.25) * em, 0)),
    )
    return random.choices(motions, (33, 40, 14, 8, 5))[0]
