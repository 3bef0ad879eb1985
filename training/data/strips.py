"""The reader's samples: single lines, cropped as the pipeline crops them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from bidi.algorithm import get_display

from unburn.networks.interface import READER_ROWS
from unburn.text.crops import as_subtitle

from .backdrops import random_backdrop
from .damage import grainy, sharpened, softened, through_h264
from .display import sign_letterings
from .fonts import NON_JOINER
from .lettering import ABOVE_BASELINE, BELOW_BASELINE, LetteredLine, random_setting
from .pack import READ_AS
from .paint import EMOJI_ROOM, LUMA, Appearance, contrast, lay, paint, random_appearance, random_colour
from .phrases import WIDE
from .studio import Studio

STRIP_COLUMNS = 320
STRIPS_PER_ROUND = 10
_BOX_ROWS = 29
_STRETCH = 1.15
PADDING = 128
_LEAST_CONTRAST = 0.13
_SIGN_SHARE = 0.2
_ARABIC_STAND_IN = "\u06ff"


@dataclass(frozen=True)
class Strip:
    luma: np.ndarray
    text: str
    language: str
    readable: bool
    ink: tuple[int, int]
    """The columns that the text starts and ends at."""
    on_sign: bool

    @property
    def from_left(self) -> str:
        """The text as it stands. Three dots are one class, as they may be too close to have a step each."""
        # The bidirectional algorithm would drop non-joiners, which show in Persian's shapes.
        text = self.text.replace("...", "…").replace(NON_JOINER, _ARABIC_STAND_IN)
        return str(get_display(text)).replace(_ARABIC_STAND_IN, NON_JOINER)


class _Shown(NamedTuple):
    box: tuple[float, float, float, float]
    light: bool


def draw_strips(studio: Studio, random: Random, unread_share: float) -> list[Strip]:
    """Lines in one language, font and size: subtitles, or signs."""
    on_sign = random.random() < _SIGN_SHARE
    voice = studio.phrases.voice(random, unread_share, on_sign)
    smallest = (15 if voice.language in WIDE or voice.shaped else 10) - 2 * on_sign
    em = smallest * (52 / smallest) ** random.triangular(0, 1, 0.4 if on_sign else 0.6)
    size = em * (ABOVE_BASELINE + BELOW_BASELINE)
    room = (STRIP_COLUMNS - 36) * size / _BOX_ROWS / _STRETCH * (1.15 if voice.shaped else 1)
    widths = [room * min(1, random.uniform(0.1, 3 if on_sign else 9)) for _ in range(STRIPS_PER_ROUND)]
    if on_sign:
        letterings = sign_letterings(studio, random, voice, em, widths)
    else:
        letterings = studio.letterings(random, voice, [(random_setting(random, voice, em), w) for w in widths])
    if not letterings:
        return []
    rows = math.ceil(max(line.box[3] - line.box[1] for line in letterings) * (0.95 if on_sign else 0.75)) * 2
    columns = math.ceil(max(line.box[2] - line.box[0] for line in letterings) / 2 + 1.6 * size) * 2
    drawn = [_drawn(studio, random, line, letterings, (rows, columns), on_sign) for line in letterings]
    sheet = through_h264([np.vstack([picture for picture, _ in drawn])], round(random.triangular(14, 40, 24)), random)
    strips = []
    for line, luma, (_, shown) in zip(letterings, np.split(sheet[0].y, len(drawn)), drawn, strict=True):
        if shown is not None:
            crop, ink = _cropped(random, luma, shown, on_sign)
            text = line.text.translate(str.maketrans(READ_AS)).strip(NON_JOINER)
            strips.append(Strip(crop, text, voice.language, voice.readable, ink, on_sign))
    return strips


def _drawn(
    studio: Studio,
    random: Random,
    line: LetteredLine,
    neighbours: list[LetteredLine],
    shape: tuple[int, int],
    on_sign: bool,
) -> tuple[np.ndarray, _Shown | None]:
    """The line on a backdrop, and where it is if it can be seen."""
    em, (rows, columns) = line.setting.em, shape
    picture = random_backdrop(random, studio.footage, rows, columns, max(1, em / 30))
    if random.random() < 0.35:  # The mean of several frames has a blurred background.
        picture = cv2.blur(picture, (random.randint(2, 24), random.randint(1, 8)))
    appearance = random_appearance(random, box_share=0.1)
    emoji = None if on_sign else studio.emoji(random, 0.1)  # It has no class, and is to be passed over.
    left, top, right, bottom = line.box
    right += EMOJI_ROOM * em * (emoji is not None)
    x, y = round((columns - left - right) / 2), round((rows - top - bottom) / 2)
    box = left + x, top + y, right + x, bottom + y
    if on_sign and random.random() < 0.85:
        appearance = _on_board(random, picture, box, appearance)
    layers = paint(line, appearance, emoji).layers
    visible = contrast(picture, layers, x, y) > _LEAST_CONTRAST
    if random.random() < 0.2:
        pitch = (bottom - top + em * random.uniform(-0.1, 0.15)) * random.choice((-1, 1))
        lay(picture, paint(random.choice(neighbours), appearance).layers, x - random.randrange(20), y + round(pitch))
    light = bool(appearance.fill @ LUMA * 255 > np.median(picture[rows // 2] @ LUMA))
    lay(picture, layers, x, y)
    if on_sign:
        picture = _filmed(random, picture, em)
    if random.random() < (0.6 if on_sign else 0.3):
        picture = softened(picture, random.uniform(0.3, 0.3 + em / (35 if on_sign else 50)))
    if random.random() < 0.15:
        picture = sharpened(picture, random.uniform(0.2, 1.2))
    if random.random() < 0.1:
        picture = grainy(picture, random.uniform(1, 6), random)
    return picture, _Shown(box, light) if visible else None


def _on_board(
    random: Random, picture: np.ndarray, box: tuple[float, float, float, float], appearance: Appearance
) -> Appearance:
    """Paint a plain board around `box`, and give the appearance of lettering on it."""
    dark, light = random_colour(random) * 0.6, 1 - random_colour(random) * 0.35
    ground, ink = (light, dark) if random.random() < 0.5 else (dark, light)
    size = box[3] - box[1]
    x, y = size * random.uniform(0.15, 1.5), size * random.uniform(-0.03, 0.6)
    board = picture[max(0, round(box[1] - y)) : round(box[3] + y), max(0, round(box[0] - x)) : round(box[2] + x)]
    board[...] = cv2.addWeighted(board, 0.1, np.full_like(board, ground * 255), 0.9, 0)
    return replace(appearance, fill=ink, edge=ground * 0.5, second_fill=None, shadow_opacity=0, box_opacity=0)


def _filmed(random: Random, picture: np.ndarray, em: float) -> np.ndarray:
    """Sheared, not quite level, and perhaps passing by or behind something."""
    rows, columns = picture.shape[:2]
    shear, slope = random.gauss(0, 0.1), random.gauss(0, 0.12) * em / columns
    matrix = np.array(((1, shear, -shear * rows / 2), (slope, 1, -slope * columns / 2)))
    picture = cv2.warpAffine(picture, matrix, (columns, rows), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if random.random() < 0.12:
        x, lean, thickness = random.randrange(columns), random.randint(-rows, rows), em * random.uniform(0.06, 0.25)
        colour = (random_colour(random) * 255).tolist()
        cv2.line(picture, (x - lean // 2, 0), (x + lean // 2, rows), colour, math.ceil(thickness), cv2.LINE_AA)
    if random.random() < 0.2:
        picture = cv2.blur(picture, (1 + 2 * round(em * random.uniform(0.02, 0.09)), 1))
    return picture


def _cropped(random: Random, luma: np.ndarray, shown: _Shown, on_sign: bool) -> tuple[np.ndarray, tuple[int, int]]:
    """The crop around a box that is as far off as a detector's, padded with grey, and where its text lies."""
    left, top, right, bottom = shown.box
    slack = 1.5 if on_sign else 1
    size = (bottom - top) * (1 + slack * random.triangular(-0.14, 0.18, 0))
    middle = (top + bottom) / 2 + size * slack * random.triangular(-0.09, 0.09)
    start, end = (side + size * way * random.uniform(0.1, 0.55 * slack) for side, way in ((left, -1), (right, 1)))
    height, width = round(size * READER_ROWS / _BOX_ROWS), round(end - start)
    crop = cv2.getRectSubPix(luma, (width, height), ((start + end - 1) / 2, middle - 0.5))
    if on_sign and random.random() < 0.9:
        crop = as_subtitle(crop, crop, "light" if shown.light else "dark")
    columns = min(STRIP_COLUMNS, round(width * READER_ROWS / height * _STRETCH))
    method = cv2.INTER_AREA if height > READER_ROWS and random.random() < 0.5 else cv2.INTER_LINEAR
    strip = np.full((READER_ROWS, STRIP_COLUMNS), PADDING, np.uint8)
    strip[:, :columns] = cv2.resize(crop, (columns, READER_ROWS), interpolation=method)
    return strip, (round((left - start) * columns / width), round((right - start) * columns / width))
