"""Text that is part of the scene: painted before the camera sees it, and lit as the scene is."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from unburn.kernels.picture import Box
from unburn.training.data.lettering import Setting, draw_lines

from .burning import INK_OPACITY
from .labels import InkStamp, Label
from .pens import Colour, bare_pen, colour_on, plate_colour, spread
from .stage import Stage, overlap


@dataclass(frozen=True)
class SceneSign:
    text: str
    frames: range
    views: list[np.ndarray]
    corner: tuple[int, int]
    """Of `glyphs` and `board`, which are coverage in 0..1, in the scene."""
    glyphs: np.ndarray
    board: np.ndarray
    colours: tuple[Colour, Colour] | None
    """Of the board and its glyphs; on a wall or a shirt, they stand out from whatever is there."""
    strength: float

    def paint(self, scene: np.ndarray) -> None:
        left, top = self.corner
        part = scene[top : top + self.glyphs.shape[0], left : left + self.glyphs.shape[1]]
        glyphs, board = (layer[: part.shape[0], : part.shape[1], None] for layer in (self.glyphs, self.board))
        under = part.astype(np.float32)
        light = 0.55 + cv2.blur(under, (25, 25)) / 600
        if self.colours:
            ground, ink = (np.array(colour, np.float32) * 0.85 + 25 for colour in self.colours)
            under += (ground * light - under) * board * 0.93
        else:
            ink = np.full(3, 30 if under.mean() > 115 else 300, np.float32)
        part[...] = (under + (ink * light - under) * glyphs * self.strength).clip(0, 255)

    def label(self, picture: Box) -> Label | None:
        stamps: list[InkStamp | None] = []
        for number, view in enumerate(self.views):
            same = number and view is self.views[number - 1]
            stamps.append(stamps[-1] if same else self._stamp(view, picture))
        frames = self.frames
        return Label("sign", "sign", self.text, frames.start, frames.stop, tuple(stamps)) if any(stamps) else None

    def _stamp(self, view: np.ndarray, picture: Box) -> InkStamp | None:
        seen = _seen(view, self.corner, self.glyphs.shape) & picture.relative_to(picture)
        if seen.width <= 0 or seen.height <= 0:
            return None
        matrix = np.column_stack((view[:, :2], view @ (*self.corner, 1) - seen[:2]))
        cover = cv2.warpAffine(self.glyphs, matrix, (seen.width, seen.height))
        return InkStamp.of(cover >= INK_OPACITY, picture.left + seen.left, picture.top + seen.top)


def random_sign(stage: Stage, frames: range, views: list[np.ndarray]) -> SceneSign | None:
    """None if there is no room for it."""
    random, picture = stage.random, stage.picture
    pen = bare_pen(random, stage.voice(), stage.em(0.03, 0.15), (0, 0, 0), capitals=0.45)
    pens = [pen, *(pen.scaled(random.uniform(0.5, 1)) for _ in range(random.choice((0, 0, 0, 1, 1, 2, 3))))]
    rows = [stage.name(each, spread(random, 2.5, 14), 0.6 * picture.width) for each in pens]
    lines = draw_lines(pen.voice, [(text, Setting(p.em, spacing=p.spacing, bold=p.bold)) for p, text in rows])
    if not lines:
        return None
    crops = [line.fill[max(0, int(line.box[1])) : int(line.box[3]) + 2, int(line.box[0]) :] for line in lines]
    crops = [crop[:, : int(line.box[2] - line.box[0]) + 1] for crop, line in zip(crops, lines, strict=True)]
    width = max(crop.shape[1] for crop in crops)
    spare = [width - crop.shape[1] for crop in crops]
    flat = np.vstack([np.pad(crop, ((0, 0), (n // 2, n - n // 2))) for crop, n in zip(crops, spare, strict=True)])
    flat = np.pad(flat, [(round(pen.em * random.uniform(0.2, 1.1)),) * 2 for _ in "yx"])
    glyphs, board = _in_perspective(stage, flat)
    period = frames.start / stage.rate, frames.stop / stage.rate
    if any(overlap(panel.period, period) for panel in stage.panels):
        return None
    middle = views[len(views) // 2]
    for _ in range(8):
        x, y = (random.uniform(0, max(0, a - b)) for a, b in ((picture.width, width), (picture.height, len(glyphs))))
        left, top = (max(0, round(value)) for value in ((x, y) - middle[:, 2]) / middle[0, 0])
        box = _seen(middle, (left, top), glyphs.shape).relative_to(Box(-picture.left, -picture.top, 0, 0))
        # Nobody moves a subtitle to spare the scenery.
        if stage.is_free(box, period) or stage.chance(0.02):
            stage.take(box, period)
            ground = plate_colour(random)
            colours = (ground, colour_on(random, ground)) if stage.chance(0.6) else None
            text = "\n".join(line.text for line in lines)
            return SceneSign(text, frames, views, (left, top), glyphs, board, colours, random.uniform(0.55, 0.95))
    return None


def _in_perspective(stage: Stage, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    random, (height, width) = stage.random, flat.shape
    corners = np.array(((0, 0), (width, 0), (width, height), (0, height)), np.float32)
    x, y = (corners - (width / 2, height / 2)).T
    tilt, turn = random.gauss(0, random.choice((0.015, 0.05, 0.12))), random.gauss(0, 0.12)
    moved = np.column_stack(
        (x * random.uniform(0.75, 1) - y * tilt * random.random(), y * (1 + 2 * turn * x / width) + x * tilt)
    )
    moved = (moved - moved.min(0) + 3).astype(np.float32)
    matrix, size = cv2.getPerspectiveTransform(corners, moved), tuple(int(side) + 4 for side in moved.max(0))
    blur = random.uniform(0.45, 1.1)
    glyphs, board = (
        cv2.GaussianBlur(cv2.warpPerspective(layer, matrix, size), (0, 0), blur) for layer in (flat, np.ones_like(flat))
    )
    return glyphs, board


def _seen(view: np.ndarray, corner: tuple[int, int], shape: tuple[int, ...]) -> Box:
    left, top = view @ (*corner, 1)
    return Box(int(left), int(top), int(left + view[0, 0] * shape[1]) + 1, int(top + view[0, 0] * shape[0]) + 1)
