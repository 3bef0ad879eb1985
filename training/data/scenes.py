"""Short moving scenes with cues that come and go, before and after burning."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from random import Random

import cv2
import numpy as np

from unburn.kernels.picture import Picture

from .backdrops import busier, cartoon, flat_shapes, lattice, random_grade, random_shot, scribble, view
from .damage import grainy, sharpened, through_h264, to_yuv, uploaded
from .lettering import LetteredLine, random_setting
from .pack import PackedFootage
from .paint import Appearance, lay, overlap, paint, plain_appearance, random_appearance, social_appearance
from .studio import Studio

SCENE_ROWS, SCENE_COLUMNS = 160, 320
"""About the height of the pipeline's window around one large line or two small ones."""
TOUCHED = 0.05
"""The least opacity that shows."""
_Shares = tuple[float, float, float]


@dataclass(frozen=True)
class Showing:
    frames: range
    opaque: range
    """Between its fades."""
    opacity: np.ndarray
    """The most that each pixel has at any time."""
    em: float


@dataclass(frozen=True)
class Scene:
    clean: list[Picture]
    burned: list[Picture]
    showings: list[Showing]


def draw_scene(
    studio: Studio, random: Random, frames: int, pace: int = 1, busy_share: float = 0.1, kinds: _Shares = (55, 33, 12)
) -> Scene:
    """One shot, of which every `pace`-th frame is taken. `kinds` weighs plain, varied and social lettering."""
    clean = list(islice(_shot(random, studio.footage, frames, pace, random.random() < busy_share), frames))
    if random.random() < 0.1:
        edge = round(random.uniform(0.3, 0.75) * SCENE_ROWS)
        for picture in clean:
            picture[edge:] = 0
    scale = random.choices((1, random.uniform(0.55, 1), random.uniform(1, 1.6)), (60, 20, 20))[0]
    size = 2 * round(scale * SCENE_COLUMNS / 2), 2 * round(scale * SCENE_ROWS / 2)
    burned = [_resized(picture, *size) for picture in clean]
    if scale < 1:
        clean = [_resized(picture, SCENE_COLUMNS, SCENE_ROWS) for picture in burned]
    showings = list(_burn(studio, random, burned, pace, kinds))
    if random.random() < 0.15:  # As phone apps and upscalers do, which gives the text a halo that no matte is to cover.
        amount, sigma = random.uniform(0.3, 1.2), random.uniform(0.7, 2)
        burned = [sharpened(picture, amount, sigma * scale) for picture in burned]
        clean = [sharpened(picture, amount, sigma) for picture in clean]
    if scale == 1 and random.random() < 0.75:
        decoded = through_h264(burned, round(random.triangular(12, 38, 23)), random)
    else:
        decoded = uploaded(burned, SCENE_ROWS, SCENE_COLUMNS, random)
    return Scene(list(map(to_yuv, clean)), decoded, showings)


def _resized(picture: np.ndarray, columns: int, rows: int) -> np.ndarray:
    return cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_CUBIC)


def _shot(random: Random, footage: PackedFootage, frames: int, pace: int, busy: bool) -> Iterator[np.ndarray]:
    shot = random_shot(random, footage, 0.72)
    if random.random() < 0.13:
        shot = flat_shapes(random, 512)[None]
    elif random.random() < 0.07:  # A wall, a sky or a card, on which the faintest trace shows.
        side = random.choice((1, 2, 3, 6))
        tones = cv2.resize(shot[0], (side, side), interpolation=cv2.INTER_AREA)
        shot = _resized(tones, 512, 512)[None]
    elif len(shot) == 1 and random.random() < 0.2:
        shot = cartoon(shot[0], random.randint(3, 7), random.random())[None]
    if busy:
        shot = _cluttered(random, shot[0])[None]
    pictures = _filmed(random, shot, frames, pace, camera_moves=random.random() < (0.3 if len(shot) > 1 else 0.6))
    if random.random() < (0.12 if len(shot) > 1 else 0.4):
        surface = _filmed(random, random_shot(random, footage, 0.3), frames, pace, camera_moves=False)
        pictures = _crossed(random, pictures, surface, pace)
    grade, grain = random_grade(random), random.random() ** 6 * 4
    flicker, beat = random.uniform(0, 0.15) if random.random() < 0.12 else 0, random.uniform(0, 0.33)
    for time, picture in enumerate(pictures):
        picture = cv2.convertScaleAbs(grade(picture), alpha=1 + flicker * math.sin(time * beat))
        yield grainy(picture, grain, random) if grain > 0.5 else picture


def _cluttered(random: Random, still: np.ndarray) -> np.ndarray:
    """With detail that looks like strokes."""
    picture = np.array(still[:400, :500])
    if random.random() < 0.4:
        return busier(random, picture)
    for draw in random.choice(([lattice], [scribble] * 8)):
        draw(random, picture, random.uniform(0.7, 1.5))
    return picture


def _filmed(random: Random, shot: np.ndarray, frames: int, pace: int, camera_moves: bool) -> Iterator[np.ndarray]:
    """A window on a shot that plays to and fro, through a camera that may pan, shake, zoom and roll."""
    uniform = random.uniform
    height, width = shot.shape[1:3]
    start = np.array((uniform(0.2, 0.8) * width, uniform(0.15, 0.9) * height)).round()
    step = random.choice((1, uniform(0.45, 1.15), uniform(0.6, 1.3)))
    pan = np.array((uniform(-1, 1), uniform(-0.5, 0.5))) * (0.15 + random.random() ** 3 * 14) * camera_moves
    shake, zoom, roll = (uniform(0, most) * (camera_moves and random.random() < 0.35) for most in (4, 0.15, 0.06))
    beats = np.array((random.random(), random.random()))
    speed, last = random.choices((1, 2, 0.5), (84, 6, 10))[0], len(shot) - 1
    # As seldom as can be does it turn round, which shows the same picture twice.
    first = random.randint(0, max(0, round(last - frames * pace * speed))) + random.choice((0, last))
    for time in count(0, pace):
        frame = shot[last - abs(int(first + time * speed) % max(1, 2 * last) - last)]
        x, y = start + pan * time + shake * np.sin(time * beats)
        wave = math.sin(time / 12)
        yield view(frame, SCENE_ROWS, SCENE_COLUMNS, (x, y), step * (1 + zoom * wave), roll * wave)


def _crossed(
    random: Random, behind: Iterator[np.ndarray], surface: Iterator[np.ndarray], pace: int
) -> Iterator[np.ndarray]:
    """With something like a leg or a hand swinging through, which the memory must neither smear nor keep."""
    uniform = random.uniform
    shape: np.ndarray = np.zeros((SCENE_ROWS, SCENE_COLUMNS), np.float32)
    centre = np.array((SCENE_COLUMNS / 2, SCENE_ROWS / 2))
    for _ in range(random.randint(1, 3)):
        x, y = centre + np.array((uniform(-60, 60), uniform(-30, 30)))
        cv2.ellipse(shape, ((x, y), (uniform(12, 70), uniform(40, 200)), uniform(-70, 70)), (1,), -1)
    shape = cv2.GaussianBlur(shape, (0, 0), uniform(0.5, 2.5))
    reach, beat, phase = np.array((uniform(20, 160), uniform(0, 50))), uniform(0.02, 0.2) * pace, uniform(0, 6.3)
    swing = uniform(0, 25)
    for time, (back, front) in enumerate(zip(behind, surface, strict=True)):
        move = cv2.getRotationMatrix2D((centre[0], 0), swing * math.cos(time * beat + phase), 1)
        move[:, 2] += reach * math.sin(time * beat + phase)
        front, cover = (cv2.warpAffine(layer, move, (SCENE_COLUMNS, SCENE_ROWS)) for layer in (front, shape))
        yield cv2.blendLinear(front, back, cover, 1 - cover)


def _burn(studio: Studio, random: Random, pictures: list[np.ndarray], pace: int, kinds: _Shares) -> Iterator[Showing]:
    """Lay cues of one style over the pictures. Half of the scenes start with text."""
    rows, columns = pictures[0].shape[:2]
    voice, em = studio.phrases.voice(random, unread_share=0.08), 14 * 7.5 ** random.triangular(0, 1, 0.55)
    setting = random_setting(random, voice, em * rows / SCENE_ROWS)
    plain = partial(plain_appearance, outlined=setting.outline > 0)
    appearance = random.choices((plain, partial(random_appearance, box_share=0.1), social_appearance), kinds)[0](random)
    middle, fade = random.uniform(0.42, 0.58) * rows, random.randint(2, 8) // pace * (random.random() < 0.12)
    start, lines = random.choice((0, 0, 1, 2)), list[LetteredLine]()
    while start < len(pictures):
        end = start + max(2 * fade + 1, round(random.triangular(3, 60, 22) / pace))
        frames, opaque = (range(start + edge, min(end - edge, len(pictures))) for edge in (0, fade))
        count = 2 if em < 66 and random.random() < 0.4 else 1
        widths = [(setting, columns * random.uniform(0.6, 1.4)) for _ in range(count)]
        if not lines or random.random() < 0.88:  # Or the same text goes on, as when a highlight has moved.
            lines, emoji = studio.letterings(random, voice, widths), studio.emoji(random, 0.05)
        word = appearance.highlight
        places = sorted(random.random() for _ in range(random.randint(1, 5))) if word else [0.0]
        looks = [replace(appearance, highlight=word and replace(word, place=place)) for place in places]
        cues = [_cue(lines, look, emoji, rows, columns, middle) for look in looks[: len(opaque) or 1]]
        for time in frames:
            strength = min(time - start + 1, end - time, fade + 1) / (fade + 1)
            lay(pictures[time], cues[(time - start) * len(cues) // len(frames)], 0, 0, strength)
        opacity = cv2.resize(np.max([cue[..., 3] for cue in cues], 0), (SCENE_COLUMNS, SCENE_ROWS))
        yield Showing(frames, opaque or frames, opacity, em)
        start = end + random.choice((0, 0, 1, 2))


def _cue(
    lines: list[LetteredLine], appearance: Appearance, emoji: np.ndarray | None, rows: int, columns: int, middle: float
) -> np.ndarray:
    cue = np.zeros((rows, columns, 4), np.float32)
    for row, line in enumerate(lines):
        sprite = paint(line, appearance, emoji)
        left, top, right, _ = sprite.box
        y = middle + (row - len(lines) / 2) * line.setting.em * 1.2 - top
        under, over = overlap(cue, sprite.layers, round((columns - left - right) / 2), round(y))
        under[...] = over + under * (1 - over[..., 3:])
    return cue
