"""The tags of SRT and WebVTT, and WebVTT's style sheets and cue settings."""

from __future__ import annotations

import html
import re
from contextlib import suppress
from functools import lru_cache, reduce
from operator import or_

from .overrides import Overrides
from .styled import Format, Placement, Run, css_colour

_TAGS = r"(?i:</?(?:[ibus]|em|strong|font|span|c|v|lang|ruby)(?:[ .][^<>]*)?>)|<\d+:[\d:.]+>"
_VTT_PIECES = re.compile(f"({_TAGS})")
_SRT_PIECES = re.compile(rf"({_TAGS}|\{{\\[^{{}}]*\}})")
_TAG = re.compile(r"<(/?)(\w+)([^ >]*) ?([^>]*)>")
_RUBY_TEXT = re.compile(r"<rt>[^<]*(?:</rt>)?")
_BREAK = re.compile(r"<br ?/?>")
_ENTITY = re.compile(r"&#?\w{1,32};")
_ATTRIBUTE = re.compile(r"""\b(color|style)\s*=\s*(?:["'“”‘’]([^"'“”‘’]*)|(\S+))""", re.IGNORECASE)
_STYLE_BLOCK = re.compile(r"^STYLE\n((?:.+\n)+)", re.MULTILINE)
_RULE = re.compile(r"(?:^|(?<=\}))([^{}]*)\{([^{}]*)\}")
_SELECTOR = re.compile(r"""::cue(?:\(\s*(?:v\[voice=["']?([^]"']*)["']?\]|c?(\.[\w-]+)|(\w+))\s*\))?""")
_SETTING = re.compile(r"\b(line|position|align):(-?\d{1,4}(?:\.\d+)?|[a-z]+)(%?)(?:,([a-z-]+))?")
_SIDES = {"start": 0.0, "left": 0.0, "line-left": 0.0, "end": 1.0, "right": 1.0, "line-right": 1.0}
_CLASS_COLOURS = ("white", "lime", "cyan", "red", "yellow", "magenta", "blue", "black")
_MARKS = {
    **dict.fromkeys(("i", "em"), Format(italic=True)),
    **dict.fromkeys(("b", "strong"), Format(bold=True)),
    "u": Format(underline=True),
    "s": Format(strike=True),
}
_DEEPEST = 16
_LINES = 18
"""Of text, in a picture's height."""


class Markup:
    def __init__(self, is_vtt: bool, header: str) -> None:
        """`header` is what stands before the first cue."""
        self._is_vtt = is_vtt
        self._rules = {f".{name}": _declared(f"color:{name}") for name in _CLASS_COLOURS}
        self._rules |= {f".bg_{name}": _declared(f"background:{name}") for name in _CLASS_COLOURS} | _MARKS
        sheet = re.sub(r"/\*[^*]*\*/", "", "".join(_STYLE_BLOCK.findall(header + "\n")))
        for selectors, declarations in _RULE.findall(sheet):
            for match in filter(None, map(_SELECTOR.fullmatch, map(str.strip, selectors.split(",")))):
                key = f"v {match[1]}" if match[1] else match[2] or match[3] or ""
                self._rules[key] = self._rules.get(key, Format()) | _declared(declarations)

    def read(self, body: str, settings: str) -> tuple[list[Run], Placement]:
        """`settings` is what follows the cue's times."""
        body = _RUBY_TEXT.sub("", _BREAK.sub("\n", body))
        pieces = _VTT_PIECES.split(body) if self._is_vtt else _SRT_PIECES.split(body.replace(r"\N", "\n"))
        overrides, runs = Overrides(lambda _: Format(), None), []
        opened = [("", self._rules.get("", Format()))]
        for index, piece in enumerate(pieces):
            if not index % 2:
                form = reduce(or_, (form for _, form in opened))
                text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), piece)
                runs.append(Run(text, form | overrides.format if index else form))
            elif tag := _TAG.fullmatch(piece):
                name = tag[2].lower()
                if tag[1] and (inner := [depth for depth, (other, _) in enumerate(opened) if other == name]):
                    del opened[inner[-1]]
                elif not tag[1] and not name.isdigit() and len(opened) < _DEEPEST:
                    opened.append((name, self._format(name, tag[3], tag[4])))
            else:
                overrides.read(piece[1:-1])
        return runs, _placement(settings) | overrides.placement

    def _format(self, name: str, classes: str, rest: str) -> Format:
        keys = name, f"{name} {rest.strip()}", *(f".{each}" for each in classes.split(".")[1:])
        forms = [self._rules[key] for key in keys if key in self._rules]
        for attribute, quoted, bare in _ATTRIBUTE.findall(rest):
            forms.append(_declared(quoted if attribute.lower() == "style" else f"color:{quoted or bare}"))
        return reduce(or_, forms, Format())


@lru_cache(256)
def _declared(css: str) -> Format:
    form = Format()
    for declaration in css.lower().replace("!important", "").split(";"):
        name, _, value = map(str.strip, declaration.partition(":"))
        with suppress(ValueError):  # As in a browser, what cannot be read is passed over.
            form |= _property(name, value)
    return form


def _property(name: str, value: str) -> Format:
    if name == "color":
        colour, opacity = css_colour(value)
        return Format(colour=colour, opacity=opacity)
    if name in ("background", "background-color"):
        colour, opacity = css_colour(value)
        return Format(box_colour=colour, box_opacity=1 if opacity is None else opacity)
    if name == "font-style":
        return Format(italic=value != "normal")
    if name == "font-weight":
        return Format(bold=int(value) > 550 if value.isdigit() else value.startswith("bold"))
    if name.startswith("text-decoration"):
        return Format(underline="underline" in value, strike="line-through" in value)
    return Format()


def _placement(settings: str) -> Placement:
    """A line only tells the top, the middle or the bottom, where the old text's place is better than a player's."""
    found = {name: rest for name, *rest in _SETTING.findall(settings)}
    across = _SIDES.get(found["align"][0]) if "align" in found else None
    down = x = None
    with suppress(KeyError, ValueError):
        line, is_share = float(found["line"][0]), found["line"][1]
        share = line / 100 if is_share else line / _LINES + (line < 0)
        down = 0.0 if share < 1 / 3 else 0.5 if share < 2 / 3 else 1.0
    with suppress(KeyError, ValueError):
        if 0 <= (position := float(found["position"][0])) <= 100 and (position != 50 or across is not None):
            x, across = position / 100, _SIDES.get(found["position"][2], 0.5 if across is None else across)
    return Placement(across, down, x)
