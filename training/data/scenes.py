"""The filler's samples: short moving scenes with cues that come and go, before and after burning."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from random import Random

import cv2
import numpy as np

from unburn.kernels.picture import Picture

from .backdrops import cartoon, flat_shapes, random_grade, random_shot, view
from .damage import grainy, through_h264, to_yuv
from .lettering import random_setting
from .pack import Footage
from .pages import STROKE_OPACITY
from .paint import lay, overlap, paint, random_appearance
from .studio import Studio

SCENE_ROWS, SCENE_COLUMNS = 96, 320
"""About the pipeline's window around one large line or two small ones."""


@dataclass(frozen=True)
class Moment:
    clean: Picture
    burned: Picture
    strokes: np.ndarray


def draw_scene(studio: Studio, random: Random, frames: int) -> list[Moment]:
    cut = random.randrange(frames) if random.random() < 0.15 else frames
    clean = [*islice(_shot(random, studio.footage), cut), *islice(_shot(random, studio.footage), frames - cut)]
    if random.random() < 0.12:
        edge = round(random.uniform(0.3, 0.7) * SCENE_ROWS)
        for picture in clean:
            picture[edge:] = 0
    burned, masks = [picture.copy() for picture in clean], []
    for picture, cue in zip(burned, _cues(studio, random), strict=False):
        lay(picture, cue, 0, 0)
        masks.append((cue[..., 3] > STROKE_OPACITY).view(np.uint8))
    decoded = through_h264(burned, round(random.triangular(10, 32, 17)), random)
    return [Moment(*moment) for moment in zip(map(to_yuv, clean), decoded, masks, strict=True)]


def _shot(random: Random, footage: Footage) -> Iterator[np.ndarray]:
    shot = random_shot(random, footage, 0.75)
    if random.random() < 0.22:
        shot = flat_shapes(random, 512)[None]
    elif len(shot) == 1 and random.random() < 0.2:
        shot = cartoon(shot[0], random.randint(3, 7), random.random())[None]
    pictures = _filmed(random, shot, camera_moves=random.random() < (0.3 if len(shot) > 1 else 0.5))
    if random.random() < 0.3:
        pictures = _crossed(random, pictures, _filmed(random, random_shot(random, footage, 0.3), camera_moves=False))
    grade, grain = random_grade(random), random.random() ** 6 * 4
    flicker, pace = random.uniform(0, 0.15) if random.random() < 0.12 else 0, random.uniform(0, 0.33)
    for time, picture in enumerate(pictures):
        picture = cv2.convertScaleAbs(grade(picture), alpha=1 + flicker * math.sin(time * pace))
        yield grainy(picture, grain, random) if grain > 0.5 else picture


def _filmed(random: Random, shot: np.ndarray, camera_moves: bool) -> Iterator[np.ndarray]:
    """A window on a shot that plays to and fro, through a camera that may pan, shake, zoom and roll."""
    uniform = random.uniform
    height, width = shot.shape[1:3]
    start = np.array((uniform(0.2, 0.8) * width, uniform(0.15, 0.9) * height)).round()
    step = random.choice((1, uniform(0.45, 1.15)))
    pan = np.array((uniform(-1, 1), uniform(-0.5, 0.5))) * (0.15 + random.random() ** 3 * 14) * camera_moves
    shake, zoom, roll = (uniform(0, most) * (camera_moves and random.random() < 0.35) for most in (4, 0.15, 0.06))
    beats = np.array((random.random(), random.random()))
    first, pace = random.randrange(len(shot)), random.choices((1, 2, 0.5), (80, 12, 8))[0]
    last = len(shot) - 1
    for time in count():
        frame = shot[last - abs(int(first + time * pace) % max(1, 2 * last) - last)]
        x, y = start + pan * time + shake * np.sin(time * beats)
        wave = math.sin(time / 12)
        yield view(frame, SCENE_ROWS, SCENE_COLUMNS, (x, y), step * (1 + zoom * wave), roll * wave)


def _crossed(random: Random, behind: Iterator[np.ndarray], surface: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """With something like a leg or a hand swinging through, which the memory must neither smear nor keep."""
    uniform = random.uniform
    shape: np.ndarray = np.zeros((SCENE_ROWS, SCENE_COLUMNS), np.float32)
    centre = np.array((SCENE_COLUMNS / 2, SCENE_ROWS / 2))
    for _ in range(random.randint(1, 3)):
        x, y = centre + np.array((uniform(-60, 60), uniform(-30, 30)))
        cv2.ellipse(shape, ((x, y), (uniform(12, 70), uniform(40, 200)), uniform(-70, 70)), (1,), -1)
    shape = cv2.GaussianBlur(shape, (0, 0), uniform(0.5, 2.5))
    reach, pace, phase = np.array((uniform(20, 160), uniform(0, 50))), uniform(0.02, 0.2), uniform(0, 6.3)
    swing = uniform(0, 25)
    for time, (back, front) in enumerate(zip(behind, surface, strict=True)):
        move = cv2.getRotationMatrix2D((centre[0], 0), swing * math.cos(time * pace + phase), 1)
        move[:, 2] += reach * math.sin(time * pace + phase)
        front, cover = (cv2.warpAffine(layer, move, (SCENE_COLUMNS, SCENE_ROWS)) for layer in (front, shape))
        yield cv2.blendLinear(front, back, cover, 1 - cover)


def _cues(studio: Studio, random: Random) -> Iterator[np.ndarray]:
    """Each frame's overlay. Most scenes start with text, so that nothing behind it was ever seen."""
    voice = studio.phrases.voice(random, unread_share=0.08)
    setting, appearance = (
        random_setting(random, voice, 17 * 3.6 ** random.random()),
        random_appearance(random, box_share=0.04),
    )
    middle = random.uniform(0.44, 0.56) * SCENE_ROWS
    nothing = np.zeros((SCENE_ROWS, SCENE_COLUMNS, 4), np.float32)
    while True:
        if random.random() < 0.4:
            yield nothing
        lines = 2 if setting.em < 32 and random.random() < 0.6 else 1
        widths = [SCENE_COLUMNS * random.uniform(0.6, 1.4) for _ in range(lines)]
        cue = nothing.copy()
        for row, line in enumerate(studio.letterings(random, voice, [(setting, width) for width in widths])):
            sprite = paint(line, appearance)
            left, top, right, _ = sprite.box
            y = middle + (row - lines / 2) * setting.em * 1.2 - top
            under, over = overlap(cue, sprite.layers, round((SCENE_COLUMNS - left - right) / 2), round(y))
            under[...] = over + under * (1 - over[..., 3:])
        for _ in range(random.randint(6, 50)):
            yield cue
