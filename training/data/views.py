"""The spotter's samples: pictures with signs, boards and overlays at any angle, and where their lines are."""

from __future__ import annotations

import math
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from unburn.kernels.picture import Picture

from .backdrops import lattice, random_backdrop, scribble
from .damage import grainy, sharpened, softened, through_h264
from .paint import LUMA, lay, random_colour
from .signs import EM, Sign, corners_of, draw_signs
from .studio import Studio

VIEWS_PER_ROUND = 24
_CLEAR_CONTRAST = 0.12


@dataclass(frozen=True)
class Placed:
    corners: np.ndarray
    """Clockwise from the text's top left. They may pass the picture's edges."""
    overlay: bool
    clear: bool
    """If not, it is too faint or too small to insist on."""


@dataclass(frozen=True)
class View:
    picture: Picture
    lines: list[Placed]


def draw_views(studio: Studio, random: Random, rows: int, columns: int) -> list[View]:
    signs = [sign for _ in range(6) for sign in draw_signs(studio, random)]
    pictures, lines = zip(*(_view(studio, random, signs, rows, columns) for _ in range(VIEWS_PER_ROUND)), strict=True)
    return list(map(View, through_h264(pictures, round(random.triangular(16, 40, 26)), random), lines))


def _view(
    studio: Studio, random: Random, signs: list[Sign], rows: int, columns: int
) -> tuple[np.ndarray, list[Placed]]:
    picture = random_backdrop(random, studio.footage, rows, columns, random.choice((0.4, 0.6, 1, 1, 2)))
    if random.random() < 0.25:
        scribble(random, picture, 1)
    if random.random() < 0.08:
        lattice(random, picture, 1)
    taken, lines = np.zeros((rows, columns), np.uint8), []
    tilt = random.gauss(0, 0.05)
    if signs and random.random() < 0.4:
        lines += _place_row(random, picture, taken, signs, tilt)
    for _ in range(random.choice((0, 2, 4, 6, 9)) if signs else 0):
        lines += _place(random, picture, taken, random.choice(signs), tilt)
    for _ in range(random.choice((0, 0, 1, 2))):
        _add_emblem(random, picture, taken)
    if random.random() < 0.25:
        _add_pole(random, picture)
    if random.random() < 0.35:
        picture = (
            _motion_blurred(random, picture) if random.random() < 0.4 else softened(picture, random.uniform(0.4, 1))
        )
    if random.random() < 0.15:
        picture = sharpened(picture, random.uniform(0.2, 1.2))
    if random.random() < 0.15:
        picture = grainy(picture, random.uniform(1, 7), random)
    for _ in range(random.choice((0, 0, 1, 3)) if signs else 0):
        lines += _place(random, picture, taken, random.choice(signs), None)
    return picture, lines


def _place(random: Random, picture: np.ndarray, taken: np.ndarray, sign: Sign, tilt: float | None) -> list[Placed]:
    """Put a sign where nothing is yet: in a scene that leans by `tilt`, or without one as an overlay."""
    overlay = tilt is None
    zoom = 8 * (5 if overlay else 9) ** random.triangular(0, 1, 0.5) / EM
    matrix, (left, top, right, bottom) = _pose(random, sign, picture, zoom, tilt), sign.extent
    x, y = (EM * most * random.random() ** 2 for most in (2, 0.8))
    plate = _moved(corners_of(left - x - 2, top - y, right + x + 2, bottom + y), matrix)
    if not _claim(taken, plate):
        return []
    if random.random() < (0.35 if overlay or sign.outlined else 0.75):
        _add_plate(random, picture, plate, sign.tone)
    return _lay_sign(random, picture, sign, matrix, zoom, plate, overlay)


def _place_row(random: Random, picture: np.ndarray, taken: np.ndarray, signs: list[Sign], tilt: float) -> list[Placed]:
    """Boards end to end, as around a pitch or over shops: each is a line of its own."""
    signs = [sign for sign in signs if len(sign.lines) == 1]
    zoom, half = 9 * 7 ** random.random() / EM, EM * random.uniform(0.55, 1.1)
    pose = _shift(*(np.array(picture.shape[1::-1]) * (0.5, random.uniform(0.15, 0.85)))) @ _seen(random, zoom, tilt, 0)
    reach = 0.75 * picture.shape[1] / zoom
    if not _claim(taken, _moved(corners_of(-reach, -half, reach, half), pose)):
        return []
    if random.random() < 0.6:
        rim = half * random.uniform(1.1, 1.6)
        _add_plate(random, picture, _moved(corners_of(-reach, -rim, reach, rim), pose), random.random())
    x, lines = -reach * random.uniform(0.6, 1), []
    while x < reach * 0.7:
        sign, size, padding = random.choice(signs), random.uniform(0.75, 1.1), EM * random.uniform(0.25, 1.1)
        left, top, right, bottom = sign.extent
        matrix = pose @ _shift(x + padding, 0) @ np.diag((size, size, 1)) @ _shift(-left, -(top + bottom) / 2)
        plate = _moved(corners_of(x, -half, x := x + (right - left) * size + 2 * padding, half), pose)
        _add_plate(random, picture, plate, sign.tone, least_opacity=0.95)
        lines += _lay_sign(random, picture, sign, matrix, zoom * size, plate, overlay=False)
        x += EM * random.random() ** 3
    return lines


def _lay_sign(
    random: Random, picture: np.ndarray, sign: Sign, matrix: np.ndarray, zoom: float, plate: np.ndarray, overlay: bool
) -> list[Placed]:
    left, top, width, height = cv2.boundingRect(plate.clip(0, picture.shape[1::-1]).astype(np.float32))
    area = picture[top : top + height, left : left + width]
    if min(area.shape[:2]) < 3:
        return []
    layers = cv2.warpPerspective(
        softened(sign.layers, 0.4 / zoom - 0.2), _shift(-left, -top) @ matrix, area.shape[1::-1]
    )
    before = cv2.cvtColor(area, cv2.COLOR_RGB2GRAY)
    lay(area, layers, 0, 0, min(1, random.uniform(0.5, 3) if overlay else random.uniform(0.3, 2)))
    change = cv2.absdiff(before, cv2.cvtColor(area, cv2.COLOR_RGB2GRAY))[layers[..., 3] > 0.4]
    if not overlay:
        area[...] = softened(area, random.uniform(0.2, 0.6) + zoom * EM * 0.04 * random.random() ** 3)
    clear = bool(change.size and change.mean() > 255 * _CLEAR_CONTRAST)
    return [Placed(_moved(corners, matrix), overlay, clear) for corners in sign.lines]


def _pose(random: Random, sign: Sign, picture: np.ndarray, zoom: float, tilt: float | None) -> np.ndarray:
    """The homography from the sign into the picture."""
    rows, columns = sign.layers.shape[:2]
    seen = np.diag((zoom, zoom, 1))
    if tilt is not None:
        angles = tilt, random.gauss(0, 0.25), random.uniform(0, math.tau), random.choice((-1, 1)) * math.pi / 2 + tilt
        depth = random.choice((0, 1)) * random.uniform(-0.4, 0.4) / columns
        seen = _seen(random, zoom, random.choices(angles, (52, 23, 17, 8))[0], depth)
    x, y = (random.uniform(0.05, 0.95) * side for side in picture.shape[1::-1])
    return _shift(x, y) @ seen @ _shift(-columns / 2, -rows / 2)


def _seen(random: Random, zoom: float, angle: float, depth: float) -> np.ndarray:
    """Turned, and narrowed, sheared and foreshortened as if seen from the side."""
    cos, sin = zoom * math.cos(angle), zoom * math.sin(angle)
    slanted = np.array(((1.5 ** random.triangular(-1, 0.6, 0), random.gauss(0, 0.11), 0), (0, 1, 0), (depth, 0, 1)))
    return np.array(((cos, -sin, 0), (sin, cos, 0), (0, 0, 1))) @ slanted


def _claim(taken: np.ndarray, corners: np.ndarray) -> bool:
    wanted = cv2.fillConvexPoly(np.zeros_like(taken), corners.round().astype(np.int32), (1,))
    if cv2.countNonZero(wanted) < 40 or cv2.countNonZero(wanted & taken):
        return False
    taken |= wanted
    return True


def _add_plate(
    random: Random, picture: np.ndarray, corners: np.ndarray, tone: float, least_opacity: float = 0.6
) -> None:
    """A board, sometimes framed, in a colour that stands apart from `tone`."""
    colours = [random_colour(random) ** random.choice((0.05, 0.3, 1, 3, 12)) for _ in range(3)]
    colour = max(colours, key=lambda colour: abs(colour @ LUMA - tone)) * 255
    board, outline = picture.copy(), [(corners * 16).astype(np.int32)]
    cv2.fillPoly(board, outline, colour.tolist(), cv2.LINE_AA, shift=4)
    if random.random() < 0.25:
        cv2.polylines(
            board, outline, True, (random_colour(random) * 255).tolist(), random.randint(1, 3), cv2.LINE_AA, 4
        )
    opacity = min(1, random.uniform(least_opacity, 1.3))
    cv2.addWeighted(board, opacity, picture, 1 - opacity, 0, picture)


def _add_emblem(random: Random, picture: np.ndarray, taken: np.ndarray) -> None:
    """A board with shapes or nothing on it, so that a board alone does not pass for text."""
    centre = random.uniform(0, picture.shape[1]), random.uniform(0, picture.shape[0])
    height, count, angle = 10 * 7 ** random.random(), random.choice((1, 1, 2, 4, 7)), random.gauss(0, 15)
    corners = cv2.boxPoints((centre, (height * count, height), angle))
    if not _claim(taken, corners):
        return
    colour, thickness = random_colour(random), random.choice((-1, -1, 1 + round(height / 15)))
    _add_plate(random, picture, corners, float(colour @ LUMA))
    size, rounded = (height * random.uniform(0.3, 0.8), height * random.uniform(0.3, 0.8)), random.random() < 0.4
    along = np.array((math.cos(math.radians(angle)), math.sin(math.radians(angle)))) * height
    for index in range(count * (random.random() < 0.7)):
        shape = tuple((centre + along * (index - (count - 1) / 2)).tolist()), size, angle
        if rounded:
            cv2.ellipse(picture, shape, (colour * 255).tolist(), thickness, cv2.LINE_AA)
        else:
            cv2.drawContours(picture, [cv2.boxPoints(shape).astype(np.int32)], 0, (colour * 255).tolist(), thickness)


def _add_pole(random: Random, picture: np.ndarray) -> None:
    """Something narrow in front of the signs."""
    rows, columns = picture.shape[:2]
    ends = (random.randrange(columns), 0), (random.randrange(columns), rows)
    cv2.line(picture, *ends, (random_colour(random) * 255).tolist(), random.randint(2, 16), cv2.LINE_AA)


def _motion_blurred(random: Random, picture: np.ndarray) -> np.ndarray:
    return cv2.blur(picture, (random.choice((3, 3, 5, 7)), 1))


def _shift(x: float, y: float) -> np.ndarray:
    return np.array(((1, 0, x), (0, 1, y), (0, 0, 1)), float)


def _moved(corners: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """OpenCV counts from pixel centres, and corners count from pixel edges."""
    return cv2.perspectiveTransform(corners[None] - 0.5, matrix)[0] + 0.5
