"""What `--style` asks for."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from unburn.cues.styled import Format, Length, Placement, Rgb, Row, Run, StyledCue, css_colour
from unburn.errors import UsageError

_ValueT = TypeVar("_ValueT")
_BETWEEN_SETTINGS = re.compile(r"[,;](?![^(]*\))|\s+(?=[\w-]+\s*=)")
_LENGTH = re.compile(r"(\d{1,6}\.?\d*|\.\d+)\s*(px|%|x|)")
_ALIGNMENTS = {
    **{name: Placement(down=share) for name, share in (("top", 0.0), ("middle", 0.5), ("bottom", 1.0))},
    **{name: Placement(across=share) for name, share in (("left", 0.0), ("centre", 0.5), ("right", 1.0))},
}


@dataclass(frozen=True)
class Restyle:
    format: Format = field(default_factory=Format)
    placement: Placement = field(default_factory=Placement)
    from_video: bool = False
    """Whether the old text's look and place win over the file's."""

    @classmethod
    def parse(cls, options: Sequence[str]) -> Restyle:
        restyle = cls()
        settings = (part.strip() for option in options for part in _BETWEEN_SETTINGS.split(option))
        for setting in filter(None, settings):
            key, _, value = (part.strip() for part in setting.lower().partition("="))
            key = key.replace("color", "colour").replace("_", "-")
            if key not in _SETTINGS or not value:
                raise UsageError(f"--style {setting}: write KEY=VALUE, with one of the keys {', '.join(_SETTINGS)}")
            try:
                change = _SETTINGS[key](value)
            except ValueError as error:
                raise UsageError(f"--style {setting}: {error}") from error
            if isinstance(change, Format):
                restyle = replace(restyle, format=restyle.format | change)
            elif isinstance(change, Placement):
                restyle = replace(restyle, placement=restyle.placement | change)
            else:
                restyle = replace(restyle, from_video=change)
        return restyle

    def applied(self, cue: StyledCue) -> StyledCue:
        """Its alignment is for the cues that stand where dialogue does: a sign stays at the top."""
        own, wanted = cue.placement, self.placement
        if self.from_video and not own.recorded:
            own = Placement(own.across, own.down).without(Placement(0.5, 1.0))
        if own.y is not None or own.down not in (None, 1.0):
            wanted = replace(wanted, down=None, across=None)
        return replace(cue, rows=tuple(map(self._row, cue.rows)), placement=own | wanted)

    def _row(self, row: Row) -> Row:
        return tuple(Run(text, (form.emphasis if self.from_video else form) | self.format) for text, form in row)


def _colour(value: str, usual: float = 1) -> tuple[Rgb, float]:
    try:
        colour, opacity = css_colour(value)
    except ValueError as error:
        raise ValueError("write a colour as a name, as #rrggbb, or with its opacity as #rrggbbaa") from error
    return colour, usual if opacity is None else opacity


def _length(value: str, most: float, factor: bool = False) -> Length:
    """`most` is in percent of the picture."""
    match = _LENGTH.fullmatch("0" if value == "none" else value)
    if not match or (match[2] == "x" and not factor):
        raise ValueError("write pixels, as in 12, or a share of the picture, as in 1.5%" + ", or 1.2x" * factor)
    amount, unit = float(match[1]), match[2]
    if unit == "%" and amount > most:
        raise ValueError(
            f"that is a share of the picture, and may be {most:g}% at most" + "; to scale, write 1.2x" * factor
        )
    return Length(share=amount / 100) if unit == "%" else Length(times=amount) if unit == "x" else Length(amount)


def _one_of(value: str, choices: dict[str, _ValueT]) -> _ValueT:
    if value not in choices:
        raise ValueError(f"write one of {', '.join(choices)}")
    return choices[value]


def _size(value: str) -> Format:
    size = _length(value, 30, factor=True)
    if not (size.pixels >= 4 or size.share >= 0.005 or size.times >= 0.1):
        raise ValueError("nobody could read that; write pixels, as in 48, or 4.5% of the picture, or 1.2x")
    return Format(size=size)


def _fill(value: str) -> Format:
    colour, opacity = _colour(value)
    return Format(colour=colour, opacity=opacity)


def _outline_colour(value: str) -> Format:
    colour, opacity = _colour(value)
    return Format(outline_colour=colour, outline_opacity=opacity)


def _outline(value: str) -> Format:
    is_width = value == "none" or (value[0] in "-.0123456789" and not re.fullmatch(r"[\da-f]{6}", value))
    return Format(outline=_length(value, 5)) if is_width else _outline_colour(value)


def _box(value: str) -> Format:
    if value == "none":
        return Format(box_opacity=0)
    colour, opacity = _colour(value)
    return Format(box_colour=colour, box_opacity=opacity)


def _align(value: str) -> Placement:
    placement = Placement()
    for word in re.split("[- ]", value.replace("center", "centre")):
        placement |= _one_of(word, _ALIGNMENTS)
    return placement


_SETTINGS: dict[str, Callable[[str], Format | Placement | bool]] = {
    "colour": _fill,
    "outline": _outline,
    "outline-colour": _outline_colour,
    "shadow": lambda value: Format(shadow=_length(value, 5)),
    "box": _box,
    "size": _size,
    "bold": lambda value: Format(bold=_one_of(value, {"yes": True, "no": False})),
    "align": _align,
    "margin": lambda value: Placement(margin=_length(value, 90)),
    "side-margin": lambda value: Placement(left=(side := _length(value, 45)), right=side),
    "from": lambda value: _one_of(value, {"video": True, "file": False}),
}
