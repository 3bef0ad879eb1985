"""Pictures to draw on: views of the footage, regraded, and sometimes made to look drawn."""

from __future__ import annotations

import math
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from .pack import PackedFootage
from .paint import LUMA, random_colour


@dataclass(frozen=True)
class Grade:
    mix: np.ndarray
    curve: np.ndarray

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        return cv2.LUT(cv2.transform(picture, self.mix), self.curve)


def random_grade(random: Random) -> Grade:
    saturation = 0 if random.random() < 0.07 else random.uniform(0.4, 1.6)
    mix = np.eye(3) * saturation + LUMA * (1 - saturation)
    if random.random() < 0.25:
        mix = mix[random.sample(range(3), 3)]
    lift = random.uniform(0, 0.6) if random.random() < 0.12 else 0
    curve = np.linspace(0, 1, 256) ** random.uniform(0.55, 1.4) * (0.35 + random.random() ** 0.5 * 0.9)
    return Grade(mix, ((lift + (1 - lift) * curve).clip(0, 1) * 255).round().astype(np.uint8))


def random_shot(random: Random, footage: PackedFootage, clip_share: float) -> np.ndarray:
    moving = footage.clips and (not footage.stills or random.random() < clip_share)
    return random.choice(footage.clips if moving else footage.stills)


def view(
    frame: np.ndarray, rows: int, columns: int, centre: tuple[float, float], step: float, angle: float = 0.0
) -> np.ndarray:
    """A window on `frame`, mirrored beyond its edges, that moves `step` source pixels for each of its own."""
    cos, sin = step * math.cos(angle), step * math.sin(angle)
    x, y = columns // 2, rows // 2
    to_source = np.array(((cos, -sin, centre[0] - cos * x + sin * y), (sin, cos, centre[1] - sin * x - cos * y)))
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(frame, to_source, (columns, rows), flags=flags, borderMode=cv2.BORDER_REFLECT_101)


def random_backdrop(random: Random, footage: PackedFootage, rows: int, columns: int, scale: float = 1.0) -> np.ndarray:
    """One RGB picture, magnified `scale` times beyond its own random zoom."""
    shot = random_shot(random, footage, 0.35)
    frame = shot[random.randrange(len(shot))]
    step = random.choice((1, random.uniform(0.45, 1.5))) / scale
    height, width = (min(side, math.ceil(n * step)) for side, n in zip(frame.shape, (rows, columns), strict=False))
    top, left = random.randint(0, frame.shape[0] - height), random.randint(0, frame.shape[1] - width)
    picture = cv2.resize(frame[top : top + height, left : left + width], (columns, rows))
    if random.random() < 0.5:
        picture = cv2.flip(picture, 1)
    if random.random() < 0.12:
        picture = cartoon(picture, random.randint(3, 7), random.random())
    return random_grade(random)(picture)


def cartoon(picture: np.ndarray, levels: int, ink: float) -> np.ndarray:
    """Flat colours with dark contours."""
    band = 256 // levels
    flat = cv2.LUT(cv2.GaussianBlur(picture, (0, 0), 3), (np.arange(256) // band * band).astype(np.uint8))
    green = cv2.extractChannel(flat, 1)
    contours = cv2.compare(cv2.dilate(green, np.ones((3, 3), np.uint8)), green, cv2.CMP_GT)
    flat = cv2.convertScaleAbs(flat, beta=band / 2)
    shade = cv2.cvtColor(cv2.convertScaleAbs(255 - contours * np.float32(ink)), cv2.COLOR_GRAY2RGB)
    return cv2.GaussianBlur(cv2.multiply(flat, shade, scale=1 / 255), (0, 0), 0.6)


def busier(random: Random, picture: np.ndarray) -> np.ndarray:
    """With as much fine contrast as text has: the picture's own detail raised, or drawn over in ink."""
    sigma = random.uniform(1, 4)
    detail = cv2.subtract(picture, cv2.GaussianBlur(picture, (0, 0), sigma), dtype=cv2.CV_32F)
    if random.random() < 0.6:
        return cv2.add(picture, detail * random.uniform(1, 4), dtype=cv2.CV_8U)
    strokes = cv2.GaussianBlur(cv2.cvtColor(detail, cv2.COLOR_RGB2GRAY), (0, 0), 0.3 * sigma)
    cover = (-strokes / (strokes.std() + 0.5) * 3 - random.uniform(0.5, 3)).clip(0, 1)
    ink, paper = random.choice(((0, 255), (0, 255), (255, 0)))
    washed = cv2.addWeighted(picture, wash := random.uniform(0.3, 1), picture, 0, paper * (1 - wash))
    return cv2.blendLinear(np.full_like(picture, ink), washed, cover, 1 - cover)


def flat_shapes(random: Random, side: int) -> np.ndarray:
    """A square of overlapping polygons and ellipses in a few flat colours, often inked, as in a cartoon."""
    uniform = random.uniform
    palette = [(random_colour(random) * 0.5 + uniform(0, 0.5)) * 255 for _ in range(random.randint(3, 8))]
    picture = np.full((side, side, 3), palette[0], np.uint8)
    ink = random.choice((0, 0, 1, 2, 3, 4))
    for size in sorted((side * 0.1 * 9 ** random.random() for _ in range(random.randint(20, 60))), reverse=True):
        centre, extent = (uniform(0, side), uniform(0, side)), (size, size * uniform(0.08, 1))
        angle = random.choice((0, 90, uniform(0, 180), uniform(0, 180)))
        if random.random() < 0.65:
            corners = cv2.boxPoints((centre, extent, angle))[: random.choice((3, 4, 4, 4))]
        else:
            turn = np.linspace(0, 2 * np.pi, 90)[:, None]
            along, across = (np.array((math.cos(a), math.sin(a))) for a in np.radians((angle, angle + 90)))
            corners = centre + (np.cos(turn) * along * extent[0] + np.sin(turn) * across * extent[1]) / 2
        outline = [(corners * 16).astype(np.int32)]
        cv2.fillPoly(picture, outline, random.choice(palette).tolist(), cv2.LINE_AA, shift=4)
        if ink:
            cv2.polylines(picture, outline, True, (20, 20, 20), ink, cv2.LINE_AA, shift=4)
    return cv2.GaussianBlur(picture, (0, 0), uniform(0.4, 1))


def scribble(random: Random, picture: np.ndarray, scale: float) -> None:
    """Add what looks like strokes but is no text: bright and dark lines, rows of bars, and outlined blobs."""
    rows, columns = picture.shape[:2]
    for _ in range(random.randint(1, 6)):
        colour = random.choice(((255,) * 3, (240,) * 3, (10,) * 3, (random_colour(random) * 255).tolist()))
        x, y = random.randrange(columns), random.randrange(rows)
        size, thickness = round(random.uniform(4, 40) * scale), round(random.uniform(1, 3) * scale)
        kind = random.random()
        if kind < 0.4:
            end = (random.randrange(columns), random.choice((y, random.randrange(rows))))
            cv2.line(picture, (x, y), end, colour, thickness, cv2.LINE_AA)
        elif kind < 0.6:
            gap, lean = thickness + round(random.uniform(3, 14) * scale), random.choice((0, random.randint(-9, 9)))
            for bar in range(x, x + gap * random.randint(6, 30), gap):
                cv2.line(picture, (bar, y), (bar + lean, y + size), colour, thickness, cv2.LINE_AA)
        else:
            ellipse = ((x, y), (size, size * random.uniform(1.3, 4)), random.uniform(0, 180))
            cv2.ellipse(picture, ellipse, colour, -1, cv2.LINE_AA)
            cv2.ellipse(picture, ellipse, (15, 15, 15), thickness, cv2.LINE_AA)


def lattice(random: Random, picture: np.ndarray, scale: float) -> None:
    """Lay tiles, bricks, railings or a fence over the picture: crossing strokes at about the pitch of characters."""
    rows, columns = picture.shape[:2]
    uniform = random.uniform
    y, x = np.mgrid[:rows, :columns].astype(np.float32)
    tilt = random.choice((0, uniform(-0.06, 0.06), uniform(-0.8, 0.8)))
    depth = 1 + y * (random.choice((0, uniform(-0.25, 0.25))) / rows)
    across, down = (x - columns * random.random() + tilt * y) / depth, (y - tilt * x) / depth
    width = uniform(8, 45) * scale
    height = width * random.choice((1, 1, uniform(0.4, 3)))
    if random.random() < 0.25:
        across += down // height * (width / 2)
    distance = np.minimum(np.abs(across % width - width / 2), np.abs((down + height / 2) % height - height / 2))
    cover = (uniform(0.9, 2.2) * scale - distance).clip(0, 1) * np.float32(uniform(0.35, 1))
    if random.random() < 0.4:
        top = random.randrange(rows)
        cover[:top] = cover[top + round(uniform(1, 3) * height) :] = 0
    colour = random.choice((np.ones(3), np.ones(3), np.zeros(3), random_colour(random))) * 255
    picture[...] = cv2.blendLinear(np.full_like(picture, colour), picture, cover, 1 - cover)
