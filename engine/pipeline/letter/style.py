"""The look of the old text, and the pen that comes of it under a file's and a user's wishes."""

from __future__ import annotations

from dataclasses import dataclass

from unburn.cues.styled import Format, Length, Rgb
from unburn.kernels.picture import Box

from .fonts import Cut, Fonts
from .palette import Palette
from .pen import NONE, Halo, Pen, Tone, Yuv

OUTLINE, _PITCH = 0.06, 1.25
"""In ems, where there is nothing to measure."""
_DESCENT = 0.24
"""Of the pitch."""
_WIDEST_EDGE, _FAINTEST_OUTLINE = 0.5, 0.03
"""In ems."""
_LEAST_CONTRAST, _HALO_CONTRAST = 0.2, 0.62
_THINNEST_BOX = 0.35
_USUAL_BOX, _USUAL_SHADOW = 0.75, 0.6


@dataclass(frozen=True)
class Style:
    em: float
    """In pixels; the other lengths are in ems."""
    fill: Yuv
    rim: Yuv
    """Of the outline, or of one that would set the fill off."""
    outline: float = OUTLINE
    box: Tone = NONE
    bold: bool = False
    pitch: float | None = None
    """From baseline to baseline."""

    @classmethod
    def usual(cls, picture: Box, palette: Palette) -> Style:
        return cls(0.052 * min(picture.width, picture.height), palette.white, palette.black)


def pen_for(style: Style, form: Format, fonts: Fonts, palette: Palette, height: int) -> Pen:
    """`height` is the picture's."""

    def tone(colour: Rgb | None, otherwise: Yuv, opacity: float | None, usual: float = 1) -> Tone:
        return Tone(palette.of(colour) if colour else otherwise, usual if opacity is None else opacity)

    def ems(length: Length | None, otherwise: float, least: float = 0) -> float:
        return min(max(length.of(height, otherwise * em) / em, least), _WIDEST_EDGE) if length else otherwise

    cut = Cut(style.bold if form.bold is None else form.bold, bool(form.italic), form.family)
    pitch, em = style.pitch or _PITCH, style.em
    cell = (1 - _DESCENT) * pitch, _DESCENT * pitch
    if form.line_height:
        cell = fonts.cell(cut)
        em = form.line_height.of(height) / sum(cell)
    scale_x, scale_y = (1 if scale is None else min(max(scale, 0.05), 20) for scale in (form.scale_x, form.scale_y))
    em = min(max(form.size.of(height, em * scale_y) if form.size else em * scale_y, 1), height)

    fill = tone(form.colour, style.fill, form.opacity)
    lightness = palette.lightness(fill.colour)
    opposite = palette.black if lightness > _LEAST_CONTRAST else palette.white

    def sets_off(ground: Yuv) -> bool:
        is_as_found = not (form.colour or form.box_colour)
        return is_as_found or abs(palette.lightness(ground) - lightness) > _LEAST_CONTRAST

    behind = style.box.colour if style.box.opacity and sets_off(style.box.colour) else opposite
    box = tone(form.box_colour, behind, form.box_opacity, _USUAL_BOX if form.box_colour else style.box.opacity)
    rim = tone(form.outline_colour, style.rim if sets_off(style.rim) else opposite, form.outline_opacity)
    is_backed = box.opacity > _THINNEST_BOX and sets_off(box.colour)
    if form.outline_colour or (not is_backed and (style.box.opacity or box.opacity)):
        outline = ems(form.outline, style.outline or OUTLINE)
    else:
        outline = ems(form.outline, 0 if is_backed else style.outline)
    edge = palette.lightness(rim.colour)
    is_edged = outline >= _FAINTEST_OUTLINE and abs(edge - lightness) > 2 * _LEAST_CONTRAST
    far = palette.black if edge < lightness else palette.white
    halo = Halo(fill.colour[0] + _HALO_CONTRAST * (far[0] - fill.colour[0]), edge < lightness)
    return Pen(
        em,
        fill,
        cut,
        bool(form.underline),
        bool(form.strike),
        scale_x / scale_y,
        ems(form.spacing, 0, -0.2),
        *cell,
        outline,
        rim,
        ems(form.shadow, 0),
        tone(form.shadow_colour, opposite, form.shadow_opacity, _USUAL_SHADOW),
        box,
        None if is_backed or is_edged or form.outline else halo,
    )
