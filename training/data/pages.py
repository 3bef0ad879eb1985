"""The detector's samples: pictures with subtitles, and where their strokes and lines are."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from random import Random

import cv2
import numpy as np

from unburn.kernels.picture import Picture

from .backdrops import busier, lattice, random_backdrop, scribble
from .damage import grainy, sharpened, through_h264, through_jpeg
from .lettering import LetteredLine, random_setting
from .paint import (
    Appearance,
    Sprite,
    contrast,
    lay,
    overlap,
    paint,
    random_appearance,
    random_colour,
    social_appearance,
)
from .phrases import UNSPACED
from .studio import Studio

PAGES_PER_ROUND = 12
STROKE_OPACITY = 0.07
_LEAST_CONTRAST = 0.06


@dataclass(frozen=True)
class Page:
    picture: Picture
    harm: np.ndarray
    """0 outside the strokes; inside, 1 more than the number of luma steps by which the subtitle changed the pixel."""
    boxes: np.ndarray
    """Left, top, right and bottom of each line, which may pass the page's edges."""


@dataclass
class _Canvas:
    clean: np.ndarray
    boxes: list[tuple[float, float, float, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.burned = self.clean.copy()
        self.opacity: np.ndarray = np.zeros(self.clean.shape[:2], np.float32)

    def burn(self, sprite: Sprite, left: float, top: float, fade: float) -> None:
        """Put the corner of the line's box at (left, top), unless nobody could see the line there."""
        x, y = round(left - sprite.box[0]), round(top - sprite.box[1])
        if contrast(self.burned, sprite.layers, x, y) * fade < _LEAST_CONTRAST:
            return
        lay(self.burned, sprite.layers, x, y, fade)
        total, own = overlap(self.opacity, sprite.layers[..., 3], x, y)
        np.maximum(total, own, out=total)
        left, top, right, bottom = sprite.box
        self.boxes.append((left + x, top + y, right + x, bottom + y))


def draw_pages(studio: Studio, random: Random, rows: int, columns: int) -> list[Page]:
    """Pages that were burned and encoded at one common size, then scaled as the pipeline scales a video."""
    scale = random.choices((1, 4 / 3, 2), (55, 33, 12))[0]
    height, width = (round(side * scale / 2) * 2 for side in (rows, columns))
    families = [family for _ in range(5) if (family := _family(studio, random, scale, width))]
    canvases = [_canvas(studio, random, families, height, width, scale) for _ in range(PAGES_PER_ROUND)]
    pictures, harms = zip(*(_spoiled(random, canvas, scale, rows, columns) for canvas in canvases), strict=True)
    decoded = through_h264(pictures, round(random.triangular(14, 40, 24)), random)
    return [
        Page(_resized(picture, rows, columns), harm, np.array(canvas.boxes, np.float32).reshape(-1, 4) / scale)
        for picture, harm, canvas in zip(decoded, harms, canvases, strict=True)
    ]


def _family(studio: Studio, random: Random, scale: float, width: int) -> list[LetteredLine]:
    """A few lines in one font and size."""
    voice = studio.phrases.voice(random, unread_share=0.2)
    tiny = random.random() < 0.17
    em = scale * (random.uniform(8, 15) if tiny else 10 * 7 ** random.triangular(0, 1, 0.45))
    setting = random_setting(random, voice, max(em, 11) if voice.language in UNSPACED else em)
    widths = [width * min(1.1, random.uniform(0.15, 1.5)) for _ in range(4)]
    widths[0] = random.choice((widths[0], em * random.uniform(0.7, 4)))  # "No.", or a line that is being typed.
    if voice.language in UNSPACED and random.random() < 0.12:
        widths = [0.0] * 6  # Single characters, which stack into vertical text.
    return studio.letterings(random, voice, [(setting, width) for width in widths])


def _canvas(
    studio: Studio, random: Random, families: list[list[LetteredLine]], rows: int, columns: int, scale: float
) -> _Canvas:
    picture = random_backdrop(random, studio.footage, rows, columns, scale)
    if random.random() < 0.2:
        picture = busier(random, picture)
    elif random.random() < 0.06:
        picture[...] = random.choice((0, 255, random.randrange(256), random_colour(random) * 255))
    if random.random() < 0.15:
        scribble(random, picture, scale)
    if random.random() < 0.1:
        lattice(random, picture, scale)
    if families and random.random() < 0.25:
        _add_sign(random, picture, random.choice(random.choice(families)))
    top = random.uniform(-0.05, 0.5) * rows
    if random.random() < 0.12:
        picture[max(0, round(top + random.uniform(-0.2, 0.2) * rows)) :] = random.choice((0, 0, random.randrange(30)))
    canvas = _Canvas(picture)
    while families and top < rows * 0.85 and random.random() < (0.6 if canvas.boxes else 0.9):
        top = _add_cue(studio, random, canvas, families, top) + random.uniform(0.05, 0.4) * rows
    return canvas


def _add_cue(studio: Studio, random: Random, canvas: _Canvas, families: list[list[LetteredLine]], top: float) -> float:
    rows, columns = canvas.opacity.shape
    family, appearance = (
        random.choice(families),
        (social_appearance if random.random() < 0.25 else random_appearance)(random),
    )
    fade = random.uniform(0.15, 0.9) if random.random() < 0.13 else 1.0
    centre = random.uniform(0.25, 0.75) * columns
    vertical = all(len(lettering.text) == 1 for lettering in family)
    for _ in range(6 if vertical else random.choices((1, 2, 3), (40, 48, 12))[0]):
        lettering = random.choice(family)
        sprite = paint(lettering, appearance, studio.emoji(random, 0.05))
        left, above, right, below = sprite.box
        if top + (below - above) * 0.6 > rows:
            break
        canvas.burn(sprite, centre - (right - left) / 2, top, fade)
        top += below - above + lettering.setting.em * random.triangular(-0.14, 0.4, 0.03)
        if not vertical and random.random() < 0.35:
            family, appearance = _second_language(random, families, lettering.setting.em, appearance)
    return top


def _second_language(
    random: Random, families: list[list[LetteredLine]], em: float, appearance: Appearance
) -> tuple[list[LetteredLine], Appearance]:
    family = random.choice([family for family in families if 0.45 < family[0].setting.em / em < 1.6])
    return family, random.choice((appearance, random_appearance(random, box_share=0)))


def _add_sign(random: Random, picture: np.ndarray, lettering: LetteredLine) -> None:
    """Text that belongs to the scene, and must be left alone: tilted, foreshortened, dimmed and out of focus."""
    rows, columns = picture.shape[:2]
    layers = paint(lettering, random_appearance(random, box_share=0.5)).layers
    angle = (0.07 + random.random() ** 3 * 1.5) * random.choice((-1, 1))
    zoom = random.uniform(0.7, 2)
    cos, sin = zoom * math.cos(angle), zoom * math.sin(angle)
    centred = np.array(((1, 0, -layers.shape[1] / 2), (0, 1, -layers.shape[0] / 2), (0, 0, 1)))
    turned = np.array(((cos, -sin, 0), (sin, cos, 0), (random.uniform(-0.7, 0.7) / layers.shape[1], 0, 1)))
    placed = np.array(((1, 0, random.uniform(0, columns)), (0, 1, random.uniform(0, rows)), (0, 0, 1)))
    layers = cv2.warpPerspective(layers, placed @ turned @ centred, (columns, rows))
    lay(picture, cv2.GaussianBlur(layers, (0, 0), random.uniform(0.3, 1.5)), 0, 0, random.uniform(0.4, 1))


def _spoiled(random: Random, canvas: _Canvas, scale: float, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """The picture for the encoder, perhaps as soft as an upscaled video or sharpened, and the page's `harm`."""
    burned, opacity = canvas.burned, canvas.opacity
    change = cv2.cvtColor(cv2.absdiff(burned, canvas.clean), cv2.COLOR_RGB2GRAY)
    if random.random() < 0.35:
        sigma = random.uniform(0.4, 1.1) * scale**0.5
        burned, opacity, change = (cv2.GaussianBlur(plane, (0, 0), sigma) for plane in (burned, opacity, change))
    if random.random() < 0.05:  # Sliding in.
        streak = random.choice(((random.randint(2, 7), 1), (1, random.randint(2, 4))))
        burned, opacity, change = (cv2.blur(plane, streak) for plane in (burned, opacity, change))
    if random.random() < 0.2:  # An upload of an upload.
        burned = through_jpeg(burned, random.randint(35, 90))
    if random.random() < 0.15:
        burned = sharpened(burned, random.uniform(0.2, 1.2))
    if random.random() < 0.15:
        burned = grainy(burned, random.uniform(1, 7), random)
    opacity, change = (cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_AREA) for plane in (opacity, change))
    return burned, (np.minimum(change, 254) + 1) * (opacity > STROKE_OPACITY)


def _resized(picture: Picture, rows: int, columns: int) -> Picture:
    u, v = (cv2.resize(plane, (columns // 2, rows // 2)) for plane in (picture.u, picture.v))
    return Picture(cv2.resize(picture.y, (columns, rows)), u, v)
