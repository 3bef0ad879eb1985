"""The styles and events of an ASS or SSA script."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import pysubs2

from .faults import Fault, faults_at, timed
from .formats import ASS_NOTICE, ass_style
from .overrides import Canvas, Overrides, alignment, colour, number
from .styled import Format, Length, Placement, Run, StyledCue

_PIECES = re.compile(r"(\\[{}Nnh]|\{[^{}]*\})")
_ESCAPES = {r"\{": "{", r"\}": "}", r"\N": "\n", r"\n": " ", r"\h": "\u00a0"}
_DRAWING = re.compile(r"\{[^{}]*\\p[1-9]")
_OWN_LOOK = re.compile(r"\\fs\d+\\c&H[0-9A-F]{6}&")
_OWN_EVENT = re.compile(r",Default,.*,\{\\an8\\pos\(\d+,\d+\)\}\{" + _OWN_LOOK.pattern + r"\}")
_DEFAULTS = {
    "name": "Default",
    "fontname": "Arial",
    "fontsize": "20",
    "primarycolour": "&HFFFFFF",
    "secondarycolour": "0",
    "outlinecolour": "0",
    "backcolour": "0",
    **dict.fromkeys(("bold", "italic", "underline", "strikeout"), "0"),
    **dict.fromkeys(("scalex", "scaley"), "100"),
    **dict.fromkeys(("spacing", "angle"), "0"),
    "borderstyle": "1",
    "outline": "2",
    "shadow": "0",
    "alignment": "2",
    **dict.fromkeys(("marginl", "marginr", "marginv"), "10"),
}
"""In the order of a Style line."""
_BOX_FOR_OUTLINE, _BOX_FOR_SHADOW = 3, 4


class _Style:
    def __init__(self, written: dict[str, str], canvas: Canvas, is_legacy: bool = False) -> None:
        fields = _DEFAULTS | {name: value for name, value in written.items() if value}
        amounts = {name: number(fields[name]) for name in _DEFAULTS if not name.endswith(("name", "colour"))}
        names = "primarycolour", "backcolour" if is_legacy else "outlinecolour", "backcolour"
        fill, outline, shadow = (colour(_packed(fields[name])) for name in names)
        if amounts["fontsize"] <= 0:
            raise ValueError(f"the font size is {fields['fontsize']}; it must be over 0")
        self.border_style, self.is_turned = amounts["borderstyle"], bool(amounts["angle"])
        self.format = Format(
            **{mark: bool(amounts[mark]) for mark in ("italic", "bold", "underline")},  # type: ignore[arg-type]
            strike=bool(amounts["strikeout"]),
            family=fields["fontname"],
            line_height=canvas.length(amounts["fontsize"]),
            scale_x=max(0, amounts["scalex"]) / 100,
            scale_y=max(0, amounts["scaley"]) / 100,
            spacing=canvas.length(amounts["spacing"]),
            colour=fill[0],
            opacity=fill[1],
            outline=canvas.border(amounts["outline"]),
            outline_colour=outline[0],
            outline_opacity=outline[1],
            shadow=canvas.border(amounts["shadow"]),
            shadow_colour=shadow[0],
            shadow_opacity=shadow[1],
            box_opacity=0,
        )
        margins = _margins(amounts["marginl"], amounts["marginr"], amounts["marginv"], canvas)
        self.placement = alignment(fields["alignment"], is_legacy) | margins

    def boxed(self, form: Format) -> Format:
        """A box takes the colour and the place of the outline, or of the shadow."""
        if self.border_style == _BOX_FOR_OUTLINE:
            opacity = 1 if form.outline_opacity is None else form.outline_opacity
            return replace(form, box_colour=form.outline_colour, box_opacity=opacity, outline=Length(), shadow=None)
        if self.border_style == _BOX_FOR_SHADOW:
            return replace(form, box_colour=form.shadow_colour, box_opacity=form.shadow_opacity, shadow=None)
        return form


class Script:
    def __init__(self, lines: list[str]) -> None:
        self._events = [(number, line) for number, line in enumerate(lines, 1) if line.startswith("Dialogue:")]
        self._canvas = _canvas(lines)
        self._styles = dict(_styles(lines, self._canvas))
        self.left_out: set[str] = set()
        """The tags whose effect is not drawn."""
        # An editor puts its own notice in place of ours.
        as_written = sum(bool(_OWN_EVENT.search(line[:200])) for _, line in self._events)
        self._is_own = f"; {ASS_NOTICE}" in lines or 2 * as_written > len(self._events)
        if self._is_own and (style := self._styles.get("default")):
            # It only stood in for the old text's look, so no more counts than what was changed.
            own = ass_style(round(self._canvas.height))
            written = _Style({"fontsize": str(own.fontsize), "outline": str(own.outline)}, self._canvas)
            style.format = style.format.without(written.format)
            style.placement = style.placement.without(written.placement)

    def cues(self) -> list[StyledCue]:
        layers: dict[tuple[float, float, str], list[tuple[int, StyledCue]]] = {}
        for line_number, line in self._events:
            place = f"line {line_number}"
            if line.count(",") < 9:
                raise Fault(place, "a Dialogue line needs ten fields, the last of them its text")
            with faults_at(place):  # One at a time, since pysubs2 does not say where it fails.
                (event,) = pysubs2.SSAFile.from_string(line.replace("Marked=", "", 1), "ass")
            if _DRAWING.search(event.text):
                self.left_out.add(r"\p")
            else:
                cue = self._cue(place, event)
                layers.setdefault((cue.start, cue.end, cue.text), []).append((event.layer, cue))
        return [_flattened([cue for _, cue in sorted(pile, key=lambda pair: pair[0])]) for pile in layers.values()]

    def _cue(self, place: str, event: pysubs2.SSAEvent) -> StyledCue:
        style = self._styles.get(_key(event.style)) or self._styles.get("default")

        def format_of(name: str) -> Format:
            return named.format if (named := self._styles.get(_key(name)) or style) else Format()

        overrides, runs = Overrides(format_of, self._canvas), []
        for index, piece in enumerate(_PIECES.split(_OWN_LOOK.sub("", event.text) if self._is_own else event.text)):
            if index % 2 and piece[0] == "{":
                overrides.read(piece[1:-1])
            elif piece:
                runs.append(
                    Run(_ESCAPES.get(piece, piece), style.boxed(overrides.format) if style else overrides.format)
                )
        self.left_out |= overrides.left_out | ({r"\frz"} if style and style.is_turned else set())
        unset = _margins(0, 0, 0, self._canvas)
        margins = _margins(event.marginl, event.marginr, event.marginv, self._canvas).without(unset)
        placement = (style.placement if style else Placement()) | margins | overrides.placement
        if self._is_own and r"\an8\pos" in event.text:
            placement = replace(placement, recorded=True)
        return timed(place, event.start / 1000, event.end / 1000, runs, placement)


def _flattened(layers: list[StyledCue]) -> StyledCue:
    """Typesetters repeat a line in layers, for its borders and glow. The top one gets the widest outline."""
    *below, top = layers
    if not below or not top.rows:
        return top
    edge = max((cue.rows[0][0].format for cue in reversed(layers)), key=lambda form: form.outline or Length())
    lent = Format(outline=edge.outline, outline_colour=edge.outline_colour, outline_opacity=edge.outline_opacity)
    return replace(top, rows=tuple(tuple(Run(text, form | lent) for text, form in row) for row in top.rows))


def _key(style: str) -> str:
    return style.strip().lstrip("*").lower()


def _packed(text: str) -> int:
    if not (match := re.fullmatch(r"&?h([\da-f]{1,8})&?|(-?\d{1,10})", text.lower())):
        raise ValueError(f"{text!r} is not a colour like &H00FFFFFF")
    return int(match[1], 16) if match[1] else int(match[2])


def _margins(left: float, right: float, vertical: float, canvas: Canvas) -> Placement:
    before, after = (Length(share=side / canvas.width) for side in (left, right))
    return Placement(left=before, right=after, margin=canvas.length(vertical))


def _canvas(lines: list[str]) -> Canvas:
    """A script that gives no size is 384 by 288, and one that gives one side is 4:3."""
    pairs = (line.lower().partition(":") for line in lines if line[:4].lower() in ("play", "scal"))
    info = {name.strip(): value.strip() for name, _, value in pairs}
    sides = (re.match(r"\d{1,6}", info.get(name, "")) for name in ("playresx", "playresy"))
    width, height = (int(side[0]) if side else 0 for side in sides)
    height = height or width * 3 // 4 or 288
    return Canvas(width or height * 4 / 3, height, info.get("scaledborderandshadow") in ("yes", "1"))


def _styles(lines: list[str], canvas: Canvas) -> Iterator[tuple[str, _Style]]:
    names, is_legacy = list(_DEFAULTS), False
    for line_number, line in enumerate(lines, 1):
        kind, _, rest = line.partition(":")
        if kind.lower() in ("[v4 styles]", "[v4+ styles]"):
            is_legacy = "+" not in kind
        elif kind == "Format" and "fontname" in rest.lower():
            names = [name.strip().replace("color", "colour") for name in rest.lower().split(",")]
        elif kind == "Style":
            fields = dict(zip(names, map(str.strip, rest.split(",")), strict=False))
            with faults_at(f"line {line_number}"):
                style = _Style(fields, canvas, is_legacy)
            yield _key(fields.get("name") or "default"), style
