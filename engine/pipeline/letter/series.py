"""The old subtitles' lines sorted into series, each with one style that rests on all of its members."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unburn.kernels.picture import Box

from ..plan.overlays import BOX_HEIGHT, OverlayLine, Paint
from .palette import Palette
from .pen import NONE, Tone
from .style import OUTLINE, Style

_BOLD_STEM = 0.112
_SIZE, _TINTS = 0, slice(1, 5)
_NOISE = np.array([0.22, 20, 20, 30, 30, 60, 0.5])
"""How far a measurement may stray within a series: in the logarithm of its size, and in 8-bit levels."""
_MOST_SEEDS = 64
_FEWEST_MEMBERS = 4
_UNMEASURED = 0.01
"""The weight of a line of which only the box and the colour are known."""


class Specimen(NamedTuple):
    box: Box
    paint: Paint
    weight: float

    @classmethod
    def of(cls, entry: OverlayLine, seconds: float, palette: Palette) -> Specimen:
        box, weight = entry.line.box, entry.line.box.area * seconds
        if entry.paint:
            return cls(box, entry.paint, weight)
        y, u, v = (round(255 * level) for level in palette.of(entry.line.colour))
        edge = 16 if palette.lightness(palette.of(entry.line.colour)) > 0.3 else 235
        return cls(box, Paint(box.height / BOX_HEIGHT, 0, (y, u, v), (edge, 128, 128), None), _UNMEASURED * weight)


class Series(NamedTuple):
    style: Style
    members: list[int]


def series_among(specimens: Sequence[Specimen], palette: Palette) -> list[Series]:
    """The weightiest first. A few lines that differ a little from the others in their place were measured badly."""
    traits = np.array([_traits(specimen.paint) for specimen in specimens])
    weights = np.array([specimen.weight for specimen in specimens])
    levels = np.array([specimen.box.centre_y for specimen in specimens])
    is_measured = np.array([bool(specimen.paint.stem) for specimen in specimens])
    found: list[tuple[np.ndarray, Series]] = []
    for group in sorted(_groups(traits, weights), key=lambda group: -weights[group].sum()):
        centre = np.median(traits[group], 0)
        for other, (style, members) in found:
            gaps = np.abs(levels[members] - np.median(levels[group]))
            is_guess = is_measured[members].any() > is_measured[group].any()
            if gaps.min() < 2 * style.em and (is_guess or not _stands_out(np.abs(centre - other), len(group))):
                members += group.tolist()
                break
        else:
            style = _style([specimens[number] for number in group], palette)
            # Another speaker's colour comes in the same type.
            if kin := next((each.style for other, each in found if abs(centre - other)[_SIZE] < 0.5), None):
                outline = kin.outline if kin.outline and style.outline else style.outline
                style = replace(style, em=kin.em, outline=outline)
            found.append((centre, Series(style, group.tolist())))
    return [series for _, series in found]


def are_alike(first: Style, second: Style) -> bool:
    def traits(style: Style) -> np.ndarray:
        (y, *tint), (_, *rim_tint) = 255 * np.array((style.fill, style.rim))
        return np.array([np.log(style.em), *tint, *rim_tint, y, style.box.opacity > 0]) / _NOISE

    return bool(np.abs(traits(first) - traits(second)).max() < 1)


def _traits(paint: Paint) -> np.ndarray:
    """In units of their noise."""
    rim_tint = paint.edge[1:] if paint.outline or paint.box else (128, 128)
    return np.array([np.log(paint.size), *paint.fill[1:], *rim_tint, paint.fill[0], paint.box > 0]) / _NOISE


def _groups(traits: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """Each around the weightiest of what is left."""
    left, groups = np.arange(len(traits)), []
    while left.size:
        seeds = traits[left[:: -(-left.size // _MOST_SEEDS)]]
        near = np.abs(seeds[:, None] - traits[left]).max(2) < 1
        best = near[(near @ weights[left]).argmax()]
        taken = best | (np.abs(traits[left] - np.median(traits[left[best]], 0)).max(1) < 1)
        groups.append(left[taken])
        left = left[~taken]
    return groups


def _stands_out(gaps: np.ndarray, count: int) -> bool:
    """From another series in its place. Lightness and a box are what the scenery falsifies, for a whole scene."""
    tint = gaps[_TINTS].max()
    return bool(tint > 1.7 or (count >= _FEWEST_MEMBERS and (tint > 1 or gaps[_SIZE] > 1.5)))


def _style(specimens: Sequence[Specimen], palette: Palette) -> Style:
    def median(chosen: Sequence[Specimen], name: str) -> np.ndarray:
        """Each line has the same say, or a long one on a bright ground would outvote the rest."""
        return np.median([getattr(specimen.paint, name) for specimen in chosen], 0)

    def colour(chosen: Sequence[Specimen], name: str) -> tuple[float, float, float]:
        return palette.legal(tuple(median(chosen, name).tolist()))

    measured = [specimen for specimen in specimens if specimen.paint.stem] or specimens
    em, bold = float(median(measured, "size")), bool(median(measured, "stem") > _BOLD_STEM)
    fill = colour(measured, "fill")
    opposite = palette.black if colour(measured, "edge")[0] < fill[0] else palette.white
    boxed = [specimen for specimen in measured if specimen.paint.box]
    if 2 * len(boxed) > len(measured):
        return Style(em, fill, opposite, 0, Tone(colour(boxed, "edge"), float(median(boxed, "box"))), bold)
    seen = [specimen for specimen in measured if specimen.paint.outline is not None and not specimen.paint.box]
    outlined = [specimen for specimen in seen if specimen.paint.outline]
    if outlined and 2 * len(outlined) >= len(seen):
        return Style(em, fill, colour(outlined, "edge"), float(median(outlined, "outline")), NONE, bold)
    return Style(em, fill, opposite, 0 if seen else OUTLINE, NONE, bold)
