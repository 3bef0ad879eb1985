"""Lines of text shaped and drawn by libass, as coverage that can be painted in any colours."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import av.filter
import cv2
import numpy as np

from unburn.errors import UsageError

from .fonts import ASCENT, DESCENT, FAMILY
from .phrases import UNSPACED, Voice

ABOVE_BASELINE, BELOW_BASELINE = 0.9, 0.22
"""A line's box, in ems. The detector learns to find it and the reader to read it."""
_MARGIN = 0.75
_SCRIPT = f"""[Script Info]
ScriptType: v4.00+
PlayResX: {{columns}}
PlayResY: {{rows}}
WrapStyle: 2
Kerning: yes
ScaledBorderAndShadow: yes
[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, OutlineColour, ScaleX, ScaleY, BorderStyle, Alignment, Encoding
Style: Default,{FAMILY},20,&H000000FF,&H0000FF00,100,100,1,7,-1
[Events]
Format: Start, End, Style, Text
"""


@dataclass(frozen=True)
class Setting:
    """How a line is set. `em` is in pixels; `outline`, `spacing` and `extra_space` are in ems."""

    em: float
    outline: float = 0.0
    spacing: float = 0.0
    extra_space: float = 0.0
    stretch: float = 1.0
    bold: bool = False
    italic: bool = False
    capitals: bool = False


@dataclass(frozen=True)
class LetteredLine:
    """Coverage in 0..1 of a line's glyphs, and of glyphs and outline together, with a margin for shadows and boxes."""

    text: str
    setting: Setting
    fill: np.ndarray
    body: np.ndarray
    box: tuple[float, float, float, float]
    """Left, top, right and bottom."""


def random_setting(random: Random, voice: Voice, em: float) -> Setting:
    spaced = random.random() < 0.17
    spacing = random.uniform(0.04, 0.36) if spaced else random.choice((0, random.uniform(-0.02, 0.04)))
    unspaced = voice.language in UNSPACED
    wider = random.uniform(0, 0.12)
    outlined = random.random() < (0.35 if spaced else 0.62)
    return Setting(
        em,
        outline=(random.uniform(0.015, 0.1) + random.random() ** 6 * 0.12) * outlined,
        spacing=0 if voice.shaped else spacing,  # libass drops ligatures from spaced text.
        extra_space=random.uniform(0.1, 0.8) if unspaced else random.choice((0, 0, 0 if voice.shaped else wider)),
        stretch=random.choice((1, 1, random.uniform(0.8, 1.2))),
        bold=random.random() < 0.12,
        italic=random.random() < 0.06,
        capitals=random.random() < (0.55 if spaced else 0.11),
    )


def draw_lines(voice: Voice, lines: list[tuple[str, Setting]]) -> list[LetteredLine]:
    """Draw all the lines in one pass of libass. A line that leaves no ink is left out."""
    em = max(setting.em for _, setting in lines)
    margin = math.ceil(_MARGIN * em) + 2
    pitch = math.ceil((ABOVE_BASELINE + BELOW_BASELINE) * em) + 2 * margin
    columns = math.ceil(max(_width(voice, *line) for line in lines)) + 2 * margin
    baseline = margin + ABOVE_BASELINE * em
    script = _SCRIPT.format(columns=columns, rows=pitch * len(lines))
    for row, (text, setting) in enumerate(lines):
        script += _event(text, setting, margin, row * pitch + baseline - ASCENT * setting.em)
    sheet = _render(script, voice.face.folder, pitch * len(lines), columns)
    drawn = []
    for (text, setting), strip in zip(lines, np.split(sheet, len(lines)), strict=True):
        fill, outline, _ = cv2.split(strip)
        left, top, width, height = cv2.boundingRect(cv2.compare(fill, np.array(24.0), cv2.CMP_GT))
        if not width:
            continue
        box_top, box_bottom = baseline - ABOVE_BASELINE * setting.em, baseline + BELOW_BASELINE * setting.em
        if voice.shaped:
            box_top, box_bottom = min(box_top, top), max(box_bottom, top + height)
        fill, body = (layer[:, : left + width + margin] / np.float32(255) for layer in (fill, cv2.add(fill, outline)))
        drawn.append(LetteredLine(text, setting, fill, body, (left, box_top, left + width, box_bottom)))
    return drawn


def with_room(lettering: LetteredLine, columns: int) -> LetteredLine:
    """The same line with its box `columns` longer."""
    left, top, right, bottom = lettering.box
    fill, body = (np.pad(layer, ((0, 0), (0, columns))) for layer in (lettering.fill, lettering.body))
    return replace(lettering, fill=fill, body=body, box=(left, top, right + columns, bottom))


def _width(voice: Voice, text: str, setting: Setting) -> float:
    ems = sum(voice.face.advances[letter] + setting.spacing for letter in text) + text.count(" ") * setting.extra_space
    return ems * setting.em * setting.stretch * (1.3 if voice.shaped else 1.05)


def _event(text: str, setting: Setting, x: float, y: float) -> str:
    em, spacing = setting.em, setting.spacing * setting.em
    tags = (
        rf"\pos({x},{y:.2f})\fs{em * (ASCENT + DESCENT):.2f}\bord{setting.outline * em:.2f}\fsp{spacing:.2f}"
        rf"\fscx{setting.stretch * 100:.0f}\b{setting.bold:d}\i{setting.italic:d}"
    )
    text = text.replace("{", r"\{").replace("}", r"\}")
    if setting.extra_space:
        text = text.replace(" ", rf"{{\fsp{spacing + setting.extra_space * em:.2f}}} {{\fsp{spacing:.2f}}}")
    return f"Dialogue: 0:00:00.00,0:00:01.00,Default,{{{tags}}}{text}\n"


def _render(script: str, fonts: Path, rows: int, columns: int) -> np.ndarray:
    """Glyphs in the red channel and what shows of their outline in the green."""
    if "ass" not in av.filter.filters_available:
        raise UsageError("This PyAV has no libass, which training needs; install av 19.1 or later")
    frame = av.VideoFrame.from_ndarray(np.zeros((rows, columns, 3), np.uint8), "rgb24")
    frame.pts, frame.time_base = 0, Fraction(1)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "lines.ass"
        path.write_text(script, "utf-8")
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_buffer(width=columns, height=rows, format=frame.format, time_base=frame.time_base),
            graph.add("ass", filename=str(path), fontsdir=str(fonts), shaping="complex"),
            graph.add("buffersink"),
        ).configure()
    graph.vpush(frame)
    return graph.vpull().to_ndarray()
