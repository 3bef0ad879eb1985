"""ASS's override tags, such as `{\\i1}`, which SRT has borrowed."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .styled import Format, Length, Placement, Rgb

_TAG = re.compile(
    r"\\\s*(fsc[xy]|fsp|fs|fn|fr[xyz]?|fa[xy]|fade?|fe|[xy]?(?:bord|shad)|be|blur|alpha|an|[1-4][ca]|i?clip|pos|move"
    r"|org|pbo|k[fo]?|[Kabcipqrstu])([^\\]*)"
)
_ANIMATION = re.compile(r"\\t\((?:[^()]|\([^()]*\))*\)?")
_NUMBER = re.compile(r"[-+]?(?:\d{1,9}\.?\d*|\.\d+)")
_LEFT_OUT = re.compile(r"fr[xyz]?|fa[xy]|fade?|be|blur|i?clip|move|k[fo]?|K|t|p")
_LEGACY_KEYS = {1: 1, 2: 2, 3: 3, 5: 7, 6: 8, 7: 9, 9: 4, 10: 5, 11: 6}
_FIELDS = {
    "i": ("italic",),
    "b": ("bold",),
    "u": ("underline",),
    "s": ("strike",),
    "fn": ("family",),
    "fs": ("line_height",),
    "fscx": ("scale_x",),
    "fscy": ("scale_y",),
    "fsp": ("spacing",),
    "bord": ("outline",),
    "shad": ("shadow",),
    "c": ("colour",),
    "1c": ("colour",),
    "3c": ("outline_colour",),
    "4c": ("shadow_colour",),
    "1a": ("opacity",),
    "3a": ("outline_opacity",),
    "4a": ("shadow_opacity",),
    "alpha": ("opacity", "outline_opacity", "shadow_opacity"),
}
_SIZED = ("fn", "fs", "fsp", "bord", "shad", "pos", "move")


@dataclass(frozen=True)
class Canvas:
    """What a script's lengths count in."""

    width: float
    height: float
    scales_borders: bool = True

    def length(self, units: float) -> Length:
        return Length(share=units / self.height)

    def border(self, units: float) -> Length:
        return self.length(max(0, units)) if self.scales_borders else Length(max(0, units))


class Overrides:
    """The tags of one cue, as they come. Without a `canvas`, as in SRT, lengths and fonts mean nothing."""

    def __init__(self, style: Callable[[str], Format], canvas: Canvas | None) -> None:
        """`style` gives a style by its name, and the cue's own for an empty one."""
        self._style, self._canvas = style, canvas
        self._base = self.format = style("")
        self.placement = Placement()
        self.left_out: set[str] = set()
        """The tags whose effect is not drawn."""

    def read(self, block: str) -> None:
        for name, written in _TAG.findall(_ANIMATION.sub(r"\\t", block)):
            value = written.strip()
            if _LEFT_OUT.fullmatch(name) and not re.fullmatch(r"[0.]+", value):
                self.left_out.add("\\" + name)
            if self._canvas or name not in _SIZED:
                with suppress(ValueError):  # Players pass over a tag that they cannot read.
                    self._take(name, value)

    def _take(self, name: str, value: str) -> None:
        if name == "r":
            self._base = self.format = self._style(value)
        elif name in _FIELDS:
            fields = _FIELDS[name]
            changes = {field: self._value(name, value) if value else getattr(self._base, field) for field in fields}
            self.format = replace(self.format, **changes)
        elif name in ("an", "a"):  # Of these and of positions, the first counts.
            self.placement = alignment(value, is_legacy=name == "a") | self.placement
        elif name in ("pos", "move") and self._canvas:
            x, y, *_ = map(float, _NUMBER.findall(value))
            self.placement = Placement(x=x / self._canvas.width, y=y / self._canvas.height) | self.placement

    def _value(self, name: str, value: str) -> Any:
        if name == "fn":
            return value
        if name.endswith("c"):
            return colour(int(value.strip("&Hh()"), 16))[0]
        if name.endswith("a"):
            return 1 - int(value.strip("&Hh()"), 16) % 256 / 255
        amount = number(value)
        if name in ("i", "b", "u", "s"):
            return amount == 1 or amount > 550
        if name.startswith("fsc"):
            return max(0, amount) / 100
        assert self._canvas
        if name == "fs" and (amount <= 0 or value[0] == "+"):
            before = self.format.line_height if amount else self._base.line_height
            return before and Length(share=before.share * max(0.1, 1 + amount / 10))
        return self._canvas.length(amount) if name.startswith("fs") else self._canvas.border(amount)


def number(text: str) -> float:
    if not (match := _NUMBER.match(text.strip("( "))):
        raise ValueError(f"{text!r} is not a number")
    return float(match[0])


def colour(packed: int) -> tuple[Rgb, float]:
    """With its opacity."""
    clearness, blue, green, red = (packed % 2**32).to_bytes(4, "big")
    return (red, green, blue), 1 - clearness / 255


def alignment(text: str, is_legacy: bool) -> Placement:
    key = _LEGACY_KEYS.get(int(number(text)), 0) if is_legacy else int(number(text))
    if not 1 <= key <= 9:
        raise ValueError(f"{text!r} is not an alignment")
    return Placement.by_keypad(key)
