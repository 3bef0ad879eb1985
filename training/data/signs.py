"""Signs of one or more lines, as they look from straight ahead."""

from __future__ import annotations

from dataclasses import dataclass, replace
from random import Random

import cv2
import numpy as np

from .display import sign_letterings
from .lettering import LetteredLine
from .paint import LUMA, overlap, paint, random_appearance, random_colour
from .studio import Studio

EM = 32
"""Signs are drawn once at this size, and then seen from many places."""


@dataclass(frozen=True)
class Sign:
    layers: np.ndarray
    """The text alone, as `Sprite.layers`."""
    lines: np.ndarray
    """Corners, (lines, 4, 2)."""
    tone: float
    """The luma of its glyphs."""
    outlined: bool
    start: float
    """Its leftmost ink, which may be a logo's."""

    @property
    def extent(self) -> tuple[float, float, float, float]:
        (_, top), (right, bottom) = self.lines.min((0, 1)), self.lines.max((0, 1))
        return self.start, top, right, bottom


def draw_signs(studio: Studio, random: Random) -> list[Sign]:
    """A few signs in one font, of one to five lines."""
    voice = studio.phrases.voice(random, unread_share=0.08, on_sign=True)
    letterings = sign_letterings(studio, random, voice, EM, [EM * 1.5 * 9 ** random.random() for _ in range(5)])
    counts = (1, 1, random.choice((2, 2, 3, 5))) if letterings else ()
    return [_sign(random, random.choices(letterings, k=count)) for count in counts]


def _sign(random: Random, letterings: list[LetteredLine]) -> Sign:
    appearance = random_appearance(random, box_share=0)
    if not letterings[0].setting.outline:
        fill = random.choice((appearance.fill, random_colour(random), random_colour(random) * random.random() * 0.5))
        appearance = replace(appearance, fill=fill, shadow_opacity=appearance.shadow_opacity * (random.random() < 0.4))
    sprites = [paint(lettering, appearance) for lettering in letterings]
    pitch = max(sprite.box[3] - sprite.box[1] for sprite in sprites) + EM * random.triangular(-0.12, 0.6, 0.05)
    rows, columns = np.max([sprite.layers.shape[:2] for sprite in sprites], 0).tolist()
    layers = np.zeros((rows + round(pitch * (len(sprites) - 1)), columns, 4), np.float32)
    alignment, lines = random.choice((0, 0.5)), []
    for index, sprite in enumerate(sprites):
        x, y = round((columns - sprite.layers.shape[1]) * alignment), round(index * pitch)
        under, over = overlap(layers, sprite.layers, x, y)
        np.maximum(under, over, out=under)
        lines.append(corners_of(*sprite.box) + np.array((x, y)))
    corners = np.array(lines)
    sign = Sign(
        layers, corners, float(appearance.fill @ LUMA), letterings[0].setting.outline > 0.03, corners[..., 0].min()
    )
    return _with_logo(random, sign, appearance.fill) if random.random() < 0.2 else sign


def _with_logo(random: Random, sign: Sign, fill: np.ndarray) -> Sign:
    """A round or square badge before the text, which is no part of the line."""
    side, (left, top, _, bottom) = round(EM * random.uniform(0.9, 1.4)), sign.extent
    badge = np.full((side, side), 255 * (random.random() < 0.5), np.uint8)
    cv2.circle(badge, (side // 2, side // 2), side // 2, (255,), -1, cv2.LINE_AA)
    for _ in range(random.randint(1, 3)):
        size = side * random.uniform(0.2, 0.9), side * random.uniform(0.2, 0.9)
        shape = (side * random.uniform(0.4, 0.6), side * random.uniform(0.3, 0.7)), size, random.uniform(0, 180)
        cv2.ellipse(badge, shape, (0,), random.choice((-1, 2, 3)), cv2.LINE_AA)
    room = side + round(EM * random.uniform(0.15, 0.6))
    layers = np.pad(sign.layers, ((0, 0), (room, 0), (0, 0)))
    under, over = overlap(layers, badge, round(left), round((top + bottom - side) / 2))
    under[...] = over[..., None] / 255 * np.append(random.choice((fill, random_colour(random))), 1)
    return replace(sign, layers=layers, lines=sign.lines + np.array((room, 0)))


def corners_of(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array(((left, top), (right, top), (right, bottom), (left, bottom)), float)
