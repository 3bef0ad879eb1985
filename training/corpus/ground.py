"""What lies under the text: shots of footage seen through a moving camera, bars, and flat panels."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from unburn.kernels.picture import Box
from unburn.training.data.backdrops import cartoon, random_grade, random_shot

from .labels import Label
from .pens import BLACK, WHITE, Colour, plate_colour, spread
from .signs import SceneSign, random_sign
from .stage import Stage

_FOOTAGE_RATE = 25
_MARGIN = 1.25
"""How much more of the scene there is than a moving camera shows."""


class Shot:
    """A scene cut from the footage, a little larger than the picture if the camera moves."""

    def __init__(self, stage: Stage, frames: range, with_signs: bool) -> None:
        random = stage.random
        self.frames, self._rate, self._size = frames, stage.rate, (stage.picture.width, stage.picture.height)
        self._footage = random_shot(random, stage.studio.footage, 0.68)
        self._phase = random.randrange(len(self._footage))
        drawn = stage.chance(0.06)
        # A sign could not follow the footage's own camera.
        if drawn or (with_signs and not _has_still_camera(self._footage)):
            self._footage = self._footage[self._phase][None]
        moves = stage.chance(0.72 if len(self._footage) == 1 else 0.12)
        self._scene_size = tuple(2 * math.ceil(side * (_MARGIN if moves else 1) / 2) for side in self._size)
        rows, columns = self._footage.shape[1:3]
        step = min(columns / self._scene_size[0], rows / self._scene_size[1]) * random.uniform(0.75, 1)
        width, height = (max(2, int(side * step)) for side in self._scene_size)
        left, top = random.randint(0, columns - width), random.randint(0, rows - height)
        self._window = Box(left, top, left + width, top + height)
        self._mirrored, self._levels = stage.chance(0.5), random.randint(4, 8) * drawn
        self._curve = random_grade(random).curve if stage.chance(0.5) else None
        self.views = self._camera(stage) if moves else [np.eye(2, 3)] * len(frames)
        """For each frame, from the scene to the picture."""
        self._moves = moves
        self._scenes: dict[int, list[np.ndarray]] = {}
        signs = (random_sign(stage, frames, self.views) for _ in range(random.choice((1, 1, 2, 3)) * with_signs))
        self.signs: list[SceneSign] = [sign for sign in signs if sign]

    def pictures(self) -> Iterator[list[np.ndarray]]:
        turn = max(1, len(self._footage) - 1)
        for number, view in enumerate(self.views):
            position = (self._phase + round(number * _FOOTAGE_RATE / self._rate)) % (2 * turn)
            index = min(position, 2 * turn - position, len(self._footage) - 1)
            if index not in self._scenes:
                self._scenes[index] = self._scene(index)
            planes = self._scenes[index]
            if self._moves:
                views = view, *[view * (1, 1, 0.5)] * 2
                sizes = self._size, *[(self._size[0] // 2, self._size[1] // 2)] * 2
                planes = [
                    cv2.warpAffine(plane, matrix, size, borderMode=cv2.BORDER_REPLICATE)
                    for plane, matrix, size in zip(planes, views, sizes, strict=True)
                ]
            yield planes
        self._scenes.clear()

    def _scene(self, index: int) -> list[np.ndarray]:
        scene = cv2.resize(self._footage[index][self._window.slices], self._scene_size)
        if self._mirrored:
            scene = cv2.flip(scene, 1)
        if self._levels:
            scene = cartoon(scene, self._levels, 0.7)
        if self._curve is not None:
            scene = cv2.LUT(scene, self._curve)
        for sign in self.signs:
            sign.paint(scene)
        return _planes(cv2.cvtColor(scene, cv2.COLOR_RGB2YUV_I420))

    def _camera(self, stage: Stage) -> list[np.ndarray]:
        random, size, scene = stage.random, np.array(self._size), np.array(self._scene_size)
        style = random.choice(("pan", "pan", "zoom", "shake", "all"))
        seconds = len(self.frames) / self._rate
        heading = random.choice((0, math.pi, random.uniform(0, math.tau)))
        travel = spread(random, 2, 60) * seconds * np.array((math.cos(heading), math.sin(heading)))
        travel = travel.clip(0.8 * (size - scene), 0.8 * (scene - size)) * (style in ("pan", "all"))
        zoom = min(0.35, spread(random, 0.006, 0.08) * seconds) * (style in ("zoom", "all"))
        zooms_in, shake = stage.chance(0.6), spread(random, 0.5, 6) * (style in ("shake", "all"))
        pace, phase = np.array([[(spread(random, 1, 12), random.uniform(0, 7)) for _ in "xy"] for _ in range(3)]).T
        views = []
        for number in range(len(self.frames)):
            progress = number / len(self.frames)
            scale = 1 + zoom * (progress if zooms_in else 1 - progress)
            tremor = shake * np.sin(pace * number / self._rate + phase).mean(1)
            x, y = size / 2 - scale * (scene / 2 + travel * (progress - 0.5) + tremor)
            views.append(np.array(((scale, 0, x), (0, scale, y))))
        return views


class Scenery:
    def __init__(self, stage: Stage, sign_share: float) -> None:
        self._stage, random = stage, stage.random
        edges = pairwise([0, *(math.ceil(cut * stage.rate) for cut in stage.cuts), stage.frames])
        self._shots = [Shot(stage, range(*edge), stage.chance(sign_share)) for edge in edges if edge[0] < edge[1]]
        self._bars = plate_colour(random) if stage.is_portrait and stage.chance(0.3) else BLACK
        # Stills have no noise of their own, and without it they would be easier than any camera's picture.
        self._grain: np.ndarray | None = None
        if stage.chance(0.25):
            shape = stage.picture.height + 64, stage.picture.width
            noise = np.random.default_rng(random.getrandbits(32)).normal(0, random.uniform(0.8, 2.5), shape)
            self._grain = noise.round().astype(np.int8)

    def labels(self) -> list[Label]:
        return [label for shot in self._shots for sign in shot.signs if (label := sign.label(self._stage.picture))]

    def pictures(self) -> Iterator[np.ndarray]:
        """I420 frames."""
        stage = self._stage
        blank = np.empty((stage.height * 3 // 2, stage.width), np.uint8)
        _fill(blank, stage.whole, self._bars)
        for shot in self._shots:
            for frame, (luma, *chroma) in zip(shot.frames, shot.pictures(), strict=True):
                picture = blank.copy()
                if self._grain is not None:
                    luma = cv2.add(luma, self._grain[frame * 37 % 64 :][: len(luma)], dtype=cv2.CV_8U)
                for part, samples in zip(_parts(picture, stage.picture), (luma, *chroma), strict=True):
                    part[...] = samples
                for panel in stage.panels:
                    if panel.period[0] <= frame / stage.rate < panel.period[1]:
                        _fill(picture, panel.box, panel.colour)
                yield picture


def flat_colour(stage: Stage) -> Colour:
    return stage.random.choices((BLACK, WHITE, plate_colour(stage.random)), (60, 10, 30))[0]


def _has_still_camera(footage: np.ndarray) -> bool:
    first, last = (np.ascontiguousarray(footage[index, ::8, ::8, 1]) for index in (0, -1))
    return bool(np.median(cv2.absdiff(first, last)) < 3)


def _planes(picture: np.ndarray) -> list[np.ndarray]:
    rows, columns = len(picture) * 2 // 3, picture.shape[1]
    return [picture[:rows], *picture[rows:].reshape(2, rows // 2, columns // 2)]


def _parts(picture: np.ndarray, box: Box) -> list[np.ndarray]:
    luma, *chroma = _planes(picture)
    return [luma[box.slices], *(plane[box.coarse(2, 2).slices] for plane in chroma)]


def _fill(picture: np.ndarray, box: Box, colour: Colour) -> None:
    samples = cv2.cvtColor(np.full((2, 2, 3), colour, np.uint8), cv2.COLOR_RGB2YUV_I420).ravel()[3:]
    for part, sample in zip(_parts(picture, box), samples, strict=True):
        part[...] = sample
