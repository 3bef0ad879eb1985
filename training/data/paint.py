"""Lettering in colour, with shadows, boxes and emoji, laid over a picture."""

from __future__ import annotations

import colorsys
from dataclasses import dataclass, replace
from random import Random

import cv2
import numpy as np

from .lettering import LetteredLine, with_room

LUMA = np.array((0.299, 0.587, 0.114), np.float32)
EMOJI_ROOM = 1.35
"""In ems, after the line."""


@dataclass(frozen=True)
class Highlight:
    """The word being spoken: its own colour, and perhaps a rounded block behind it."""

    place: float
    """Along the line, in 0..1."""
    ems: float
    fill: np.ndarray | None
    block: np.ndarray | None
    padding: float
    rounding: float


@dataclass(frozen=True)
class Appearance:
    """Colours are RGB in 0..1 and lengths are in ems."""

    fill: np.ndarray
    second_fill: np.ndarray | None
    karaoke: float | None
    """The share of the line that has the second colour. Without it, the two colours blend from top to bottom."""
    edge: np.ndarray
    edge_opacity: float
    edge_blur: float
    shadow_opacity: float
    shadow_offset: tuple[float, float]
    shadow_blur: float
    box_opacity: float
    box_padding: tuple[float, float]
    box_colour: np.ndarray | None = None
    """By default, the edge's."""
    highlight: Highlight | None = None


@dataclass(frozen=True)
class Sprite:
    layers: np.ndarray
    """RGBA in 0..1, the colour multiplied by the opacity."""
    box: tuple[float, float, float, float]


def random_colour(random: Random) -> np.ndarray:
    return np.array([random.random() for _ in range(3)], np.float32)


def random_appearance(random: Random, box_share: float = 0.08) -> Appearance:
    uniform, white = random.uniform, np.ones(3, np.float32)
    fills = (
        white * min(1, uniform(0.78, 1.25)),
        (np.array((1, 0.93, 0.1), np.float32) + (random_colour(random) - 0.5) * 0.3).clip(0, 1),
        white * uniform(0, 0.2),
        random_colour(random) ** 0.5,
        1 - random_colour(random) * 0.45,
    )
    fill = random.choices(fills, (60, 11, 6, 15, 8))[0]
    dark = fill @ LUMA < 0.36
    edge = white * random.random() ** 3 * 0.3 if random.random() < 0.82 else random_colour(random) * 0.7
    offset = uniform(0.02, 0.1) if random.random() < 0.8 else 0
    return Appearance(
        fill,
        second_fill=random_colour(random) ** 0.5 if random.random() < 0.08 else None,
        karaoke=random.random() if random.random() < 0.6 else None,
        edge=1 - edge if dark else edge,
        edge_opacity=min(1, uniform(0.45, 2.5)),
        edge_blur=uniform(0, 0.09) if random.random() < 0.22 else 0,
        shadow_opacity=uniform(0.35, 1) if random.random() < 0.33 and not dark else 0,
        shadow_offset=(offset * random.choice((1, 1, uniform(0, 1.2))), offset),
        shadow_blur=uniform(0.02, 0.12) if not offset or random.random() < 0.45 else 0,
        box_opacity=min(1, uniform(0.35, 1.2)) if random.random() < box_share else 0,
        box_padding=(uniform(0.05, 0.6), uniform(0, 0.3)),
    )


def plain_appearance(random: Random, outlined: bool) -> Appearance:
    """As most films are subtitled: light letters with a sharp black outline, a sharp shadow, or both."""
    appearance, offset = random_appearance(random, box_share=0), random.uniform(0.02, 0.07)
    return replace(
        appearance,
        fill=appearance.fill if appearance.fill @ LUMA > 0.6 else np.ones(3, np.float32),
        edge=np.zeros(3, np.float32),
        edge_opacity=1,
        edge_blur=0,
        shadow_opacity=random.uniform(0.4, 1) * (random.random() < (0.4 if outlined else 0.7)),
        shadow_offset=(offset, offset),
        shadow_blur=0,
    )


def social_appearance(random: Random) -> Appearance:
    """As captions and titles are set by phone apps and broadcasters: vivid, on plates, glowing, or word by word."""
    appearance, white, uniform = random_appearance(random, box_share=0), np.ones(3, np.float32), random.uniform
    vivid = np.array(colorsys.hsv_to_rgb(random.random(), uniform(0.6, 1), uniform(0.6, 1)), np.float32)
    kind = random.choices(("highlight", "plate", "vivid", "glow"), (50, 20, 18, 12))[0]
    if kind == "highlight":
        block = vivid if random.random() < 0.7 else None
        fill = vivid if block is None else random.choice((None, None, white * uniform(0, 0.15)))
        word = Highlight(random.random(), uniform(1, 6), fill, block, uniform(0.05, 0.35), uniform(0, 0.3))
        return replace(appearance, highlight=word)
    if kind == "plate":
        plate = random.choice((vivid, white * uniform(0.85, 1), white * uniform(0, 0.2)))
        fill = white * (uniform(0, 0.2) if plate @ LUMA > uniform(0.45, 0.7) else uniform(0.85, 1))
        opacity = min(1, uniform(0.6, 1.8))
        return replace(appearance, fill=fill, edge=plate, shadow_opacity=0, box_opacity=opacity, box_colour=plate)
    if kind == "glow":
        return replace(appearance, edge=vivid, edge_blur=uniform(0.04, 0.16))
    return replace(appearance, fill=vivid, second_fill=None)


def paint(lettering: LetteredLine, appearance: Appearance, emoji: np.ndarray | None = None) -> Sprite:
    em = lettering.setting.em
    if emoji is not None:
        lettering = with_room(lettering, round(em * EMOJI_ROOM))
    left, top, right, bottom = lettering.box
    rows, columns = lettering.fill.shape
    layers = np.zeros((rows, columns, 4), np.float32)
    if appearance.box_opacity:
        x, y = (padding * em for padding in appearance.box_padding)
        box = slice(max(0, round(top - y)), round(bottom + y)), slice(max(0, round(left - x)), round(right + x))
        layers[box] = (
            np.append(appearance.edge if appearance.box_colour is None else appearance.box_colour, 1)
            * appearance.box_opacity
        )
    if (word := appearance.highlight) and word.block is not None:
        layers = _covered(layers, _flat(word.block, rows, columns), _block(word, lettering))
    if appearance.shadow_opacity:
        shift = np.array(((1, 0, appearance.shadow_offset[0] * em), (0, 1, appearance.shadow_offset[1] * em)), float)
        shadow = _blurred(cv2.warpAffine(lettering.body, shift, (columns, rows)), appearance.shadow_blur * em)
        layers = _covered(layers, _flat(appearance.edge * 0.3, rows, columns), shadow * appearance.shadow_opacity)
    if lettering.setting.outline:
        outline = _blurred(lettering.body, appearance.edge_blur * em) * appearance.edge_opacity
        layers = _covered(layers, _flat(appearance.edge, rows, columns), outline)
    layers = _covered(layers, _fill_colours(appearance, lettering), lettering.fill)
    if emoji is not None:
        side = round(em * 1.15)
        sticker = cv2.resize(emoji, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)
        place = layers[round(top) : round(top) + side, round(right) - side : round(right)]
        place[...] = _covered(place, cv2.cvtColor(sticker[..., :3], cv2.COLOR_RGB2RGBA), sticker[..., 3].copy())
    return Sprite(layers, lettering.box)


def lay(picture: np.ndarray, layers: np.ndarray, x: int, y: int, opacity: float = 1.0) -> None:
    """Blend `layers` into the uint8 RGB `picture`, in place, with their corner at (x, y)."""
    target, source = overlap(picture, layers, x, y)
    if target.size:
        clear = cv2.cvtColor(1 - source[..., 3] * opacity, cv2.COLOR_GRAY2RGB)
        colour = cv2.cvtColor(source, cv2.COLOR_RGBA2RGB)
        target[...] = cv2.convertScaleAbs(target * clear + colour * (255 * opacity))


def overlap(large: np.ndarray, small: np.ndarray, x: int, y: int) -> tuple[np.ndarray, np.ndarray]:
    """Views of what two arrays share when the corner of `small` is at (x, y)."""
    small = small[max(0, -y) :, max(0, -x) :]
    large = large[max(0, y) :, max(0, x) :][: small.shape[0], : small.shape[1]]
    return large, small[: large.shape[0], : large.shape[1]]


def contrast(picture: np.ndarray, layers: np.ndarray, x: int, y: int) -> float:
    """How far the sprite's brightest or darkest solid part stands out in luma, in 0..1."""
    under, over = overlap(picture, layers, x, y)
    solid = over[..., 3] > 0.5 * over[..., 3].max(initial=0)
    if not solid.any():
        return 0.0
    over = over[solid]
    change = over[:, :3] @ LUMA - under[solid] @ LUMA * over[:, 3] / 255
    return float(np.percentile(np.abs(change), 80))


def _fill_colours(appearance: Appearance, lettering: LetteredLine) -> np.ndarray:
    rows, columns = lettering.fill.shape
    colours = _flat(appearance.fill, rows, columns)
    if (word := appearance.highlight) and word.fill is not None:
        colours[:, slice(*_word_columns(word, lettering)), :3] = word.fill
    if appearance.second_fill is None:
        return colours
    left, top, right, bottom = lettering.box
    y, x = np.mgrid[:rows, :columns]
    share = (y - top) / (bottom - top) if appearance.karaoke is None else left + appearance.karaoke * (right - left) - x
    return _covered(colours, _flat(appearance.second_fill, rows, columns), share.clip(0, 1).astype(np.float32))


def _word_columns(word: Highlight, lettering: LetteredLine) -> tuple[int, int]:
    left, _, right, _ = lettering.box
    width = min(right - left, word.ems * lettering.setting.em)
    start = left + word.place * (right - left - width)
    return round(start), round(start + width)


def _block(word: Highlight, lettering: LetteredLine) -> np.ndarray:
    em, (left, right), (_, top, _, bottom) = lettering.setting.em, _word_columns(word, lettering), lettering.box
    y, x = np.ogrid[: lettering.fill.shape[0], : lettering.fill.shape[1]]
    radius, grown = word.rounding * em, (word.padding - word.rounding) * em
    beside, above = np.maximum(left - x, x - right) - grown, np.maximum(top - y, y - bottom) - grown + 0.1 * em
    return (radius + 1 - np.hypot(beside.clip(0), above.clip(0))).clip(0, 1).astype(np.float32)


def _flat(colour: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return cv2.repeat(np.append(colour, 1).astype(np.float32)[None, None], rows, columns)


def _covered(under: np.ndarray, over: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    return under + (over - under) * cv2.merge([coverage] * 4)


def _blurred(plane: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (0, 0), sigma) if sigma > 0.2 else plane
