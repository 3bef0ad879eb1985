"""A block of text as layers of flat colour."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import NamedTuple

import cv2
import numpy as np
import uharfbuzz as hb

from unburn.kernels.picture import Box

from .pen import Halo, Pen, Tone
from .typesetting import BOX_PADDING, HALO, RULE, STRIKE, UNDERLINE, Block

_LARGEST_DISC = 12


class Cover(NamedTuple):
    box: Box
    pixels: np.ndarray
    """How much of each is covered, from 0 to 255."""

    def over(self, area: Box) -> np.ndarray:
        out = np.zeros((area.height, area.width), np.uint8)
        if (shared := self.box & area).area:
            out[shared.relative_to(area).slices] = self.pixels[shared.relative_to(self.box).slices]
        return out


@dataclass(frozen=True)
class Lettering:
    box: Box
    layers: tuple[tuple[Cover, Tone], ...]
    """From the back to the front."""
    halos: tuple[tuple[Cover, Halo], ...]


def drawn(block: Block, x: int, y: int) -> Lettering:
    """With the block's origin at that pixel."""
    shades, rims, fills = [], [], []
    halos: dict[Halo, list[Cover]] = {}
    for pen in dict.fromkeys(stretch.pen for line in block.lines for stretch in line.shaped.stretches):
        if not (parts := [*_glyphs(block, pen, x, y), *_rules(block, pen, x, y)]):
            continue
        fill, em = _joined(parts), pen.em * block.scale
        body = _outlined(fill, pen.outline * em, block.aspect)
        fills.append((fill, pen.fill))
        if pen.outline:
            shows_through = pen.fill.opacity < 1
            rims.append((Cover(body.box, body.pixels - fill.over(body.box)) if shows_through else body, pen.rim))
        if pen.shadow and pen.fill.opacity:
            offset = pen.shadow * em
            shades.append((Cover(moved(body.box, round(offset / block.aspect), round(offset)), body.pixels), pen.shade))
        if pen.halo:
            halos.setdefault(pen.halo, []).append(_outlined(fill, (pen.outline + HALO) * em, block.aspect))
    layers = tuple(layer for layer in (*_boxes(block, x, y), *shades, *rims, *fills) if layer[1].opacity)
    return Lettering(moved(block.box, x, y), layers, tuple((_joined(covers), halo) for halo, covers in halos.items()))


def moved(box: Box, x: int, y: int) -> Box:
    return Box(box.left + x, box.top + y, box.right + x, box.bottom + y)


def _glyphs(block: Block, pen: Pen, x: int, y: int) -> Iterator[Cover]:
    raster = hb.RasterDraw()
    for line in block.lines:
        for glyph in (glyph for glyph in line.shaped.glyphs if glyph.pen is pen):
            across, slant, up = glyph.matrix
            origin = line.left + glyph.x * block.across, line.baseline - glyph.y * block.scale
            raster.transform = across * block.across, 0, slant * block.across, -up * block.scale, *origin
            raster.draw_glyph(glyph.face.font, glyph.number)
    image = raster.render()
    left, top, width, height, stride = image.extents
    if width and height:
        pixels = np.frombuffer(image.buffer, np.uint8).reshape(-1, stride)[:, :width]
        yield Cover(moved(Box(left, top, left + width, top + height), x, y), pixels)


def _rules(block: Block, pen: Pen, x: int, y: int) -> Iterator[Cover]:
    em = pen.em * block.scale
    for line in block.lines:
        for stretch in (stretch for stretch in line.shaped.stretches if stretch.pen is pen):
            left, right = (x + round(line.left + end * block.across) for end in stretch[1:])
            for height in (UNDERLINE,) * pen.underline + (STRIKE,) * pen.strike:
                top = y + line.baseline - round(height * em)
                yield _solid(Box(left, top, right, top + max(1, round(RULE * em))))


def _boxes(block: Block, x: int, y: int) -> list[tuple[Cover, Tone]]:
    """One for each tone, or it would be denser where two meet."""
    boxes: dict[Tone, list[Cover]] = {}
    for line in block.lines:
        for pen, start, end in (stretch for stretch in line.shaped.stretches if stretch.pen.box.opacity):
            ends = start - BOX_PADDING * pen.em, end + BOX_PADDING * pen.em
            left, right = (round(line.left + side * block.across) for side in ends)
            boxes.setdefault(pen.box, []).append(_solid(moved(Box(left, line.top, right, line.bottom), x, y)))
    return [(_joined(covers), tone) for tone, covers in boxes.items()]


def _solid(box: Box) -> Cover:
    box = box._replace(right=max(box.right, box.left + 1), bottom=max(box.bottom, box.top + 1))
    return Cover(box, np.full((box.height, box.width), 255, np.uint8))


def _joined(covers: Sequence[Cover]) -> Cover:
    box = reduce(or_, (cover.box for cover in covers))
    pixels = np.zeros((box.height, box.width), np.uint8)
    for cover in covers:
        own = pixels[cover.box.relative_to(box).slices]
        np.maximum(own, cover.pixels, out=own)
    return Cover(box, pixels)


def _outlined(fill: Cover, radius: float, aspect: float) -> Cover:
    box = fill.box.grown(math.ceil(radius / aspect), math.ceil(radius))
    return Cover(box, _dilated(fill.over(box), radius, aspect)) if radius else fill


def _dilated(fill: np.ndarray, radius: float, aspect: float) -> np.ndarray:
    """By a disc with a soft edge, as a few discs of falling strength."""
    if radius > _LARGEST_DISC:
        half = cv2.resize(fill, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return cv2.max(fill, cv2.resize(_dilated(half, radius / 2, aspect), fill.shape[::-1]))
    reach = math.ceil(radius / min(1, aspect))
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    disc, body = radius + 1 - np.hypot(down, across * aspect), fill
    solid = cv2.convertScaleAbs(fill, alpha=1.25)  # A hairline covers no pixel whole, but its outline does.
    for strength in (1, 0.67, 0.33):
        grown = cv2.dilate(solid, (disc > strength - 0.17).astype(np.uint8))
        body = cv2.max(body, cv2.convertScaleAbs(grown, alpha=strength))
    return body
