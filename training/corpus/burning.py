"""ASS events, burned into frames by libass, and the same events traced as masks."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av.filter
import numpy as np

from unburn.errors import UsageError
from unburn.training.data.fonts import FAMILY
from unburn.training.data.pack import Face

from .labels import InkStamp, Label

PLATES, BLOCKS, GLYPHS = range(3)
"""ASS layers. Only the last is ink."""
INK_OPACITY = 0.3
_ERA = 1000
"""Seconds. Time 0 is one era into a script, so that events can start before the clip does."""
_TICK = Fraction(1, 2000)
_HEAD = f"""[Script Info]
ScriptType: v4.00+
PlayResX: {{0}}
PlayResY: {{1}}
WrapStyle: 2
Kerning: yes
ScaledBorderAndShadow: yes
YCbCr Matrix: None
[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, ScaleX, ScaleY, \
BorderStyle, Outline, Shadow, Alignment, Encoding
Style: Plain,{FAMILY},20,&H00FFFFFF,&H00FFFFFF,&H00FFFFFF,&H00000000,100,100,1,0,0,7,-1
Style: Boxed,{FAMILY},20,&H00FFFFFF,&H00FFFFFF,&H00FFFFFF,&H00000000,100,100,3,0,0,7,-1
[Events]
Format: Layer, Start, End, Style, Text
"""
_NOT_INK = re.compile(r"\\[1-4]c&H\w+&|\\shad[\d.]+")
_BORDER = re.compile(r"\\[xy]?bord[\d.]+")
_FADE = re.compile(r"\\fad\((\d+),(\d+)\)")
_CHANGE = re.compile(r"\\(?:t\(|move\((?:[^,]+,){4})\d+,(\d+)")


@dataclass(frozen=True)
class Event:
    """Times are in seconds. A drawing has no face."""

    start: float
    end: float
    text: str
    face: Face | None = None
    boxed: bool = False
    layer: int = GLYPHS


@dataclass(frozen=True)
class ScriptedOverlay:
    """The events that make one label."""

    kind: str
    variety: str
    text: str
    events: Sequence[Event]


class Burner:
    """One libass filter for each font, since all of a pack's fonts have the same name. Drawings go under them all."""

    def __init__(self, events: Sequence[Event], size: tuple[int, int], pixels: str = "yuv420p") -> None:
        if "ass" not in av.filter.filters_available:
            raise UsageError("This PyAV has no libass, which training needs; install av 19.1 or later")
        faces = list(dict.fromkeys(event.face for event in events if event.face))
        self._graph = graph = av.filter.Graph()
        graph.threads = 1
        nodes = [graph.add_buffer(width=size[0], height=size[1], format=av.VideoFormat(pixels), time_base=_TICK)]
        with TemporaryDirectory() as folder:
            for number, face in enumerate(faces):
                path = Path(folder) / f"{number}.ass"
                rows = (_dialogue(event) for event in events if (event.face or faces[0]) is face)
                path.write_text(_HEAD.format(*size) + "".join(rows), "utf-8")
                nodes.append(graph.add("ass", filename=str(path), fontsdir=str(face.folder), shaping="complex"))
            graph.link_nodes(*nodes, graph.add("buffersink")).configure()

    def __call__(self, frame: av.VideoFrame, milliseconds: int) -> av.VideoFrame:
        # Half a millisecond on, since the filter truncates a floating-point time.
        frame.pts, frame.time_base = 2 * (milliseconds + 1000 * _ERA) + 1, _TICK
        self._graph.vpush(frame)
        return self._graph.vpull()


def trace(showings: Sequence[ScriptedOverlay], size: tuple[int, int], times: Sequence[int]) -> list[Label]:
    """Labels for frames at these milliseconds. Each showing is drawn in white, alone in an era of its own."""
    inked = [[event for event in showing.events if event.layer == GLYPHS] for showing in showings]
    white = [_in_white(event, number * _ERA) for number, events in enumerate(inked) for event in events]
    burner, labels, clock = Burner(white, size, "gray"), [], np.array(times)
    for number, (showing, events) in enumerate(zip(showings, inked, strict=True)):
        bounds = np.array([(_milliseconds(event.start), _milliseconds(event.end)) for event in events])
        showing_at = (bounds[:, :1] <= clock) & (clock < bounds[:, 1:])
        frames = np.flatnonzero(showing_at.any(0))
        if not len(frames):
            continue
        changing = np.any([_changing(event, clock) for event in events] & showing_at, 0)
        first, end = int(frames[0]), int(frames[-1]) + 1
        stamps, drawn = [], {}
        for frame in range(first, end):
            state = frame if changing[frame] else showing_at[:, frame].tobytes()
            if state not in drawn:
                blank = av.VideoFrame.from_ndarray(np.zeros(size[::-1], np.uint8), "gray")
                cover = burner(blank, times[frame] + 1000 * number * _ERA).to_ndarray()
                drawn[state] = InkStamp.of(cover >= round(INK_OPACITY * 255))
            stamps.append(drawn[state])
        if any(stamps):
            labels.append(Label(showing.kind, showing.variety, showing.text, first, end, tuple(stamps)))
    return labels


def _in_white(event: Event, delay: int) -> Event:
    text = _NOT_INK.sub("", _BORDER.sub("", event.text) if event.boxed else event.text)
    start, end = (_milliseconds(time) / 1000 + delay for time in (event.start, event.end))
    return replace(event, start=start, end=end, text=text, boxed=False)


def _changing(event: Event, clock: np.ndarray) -> np.ndarray:
    start, end = _milliseconds(event.start), _milliseconds(event.end)
    changing = np.zeros(len(clock), bool)
    for fade_in, fade_out in _FADE.findall(event.text):
        changing |= (clock < start + int(fade_in)) | (clock > end - int(fade_out))
    for finish in _CHANGE.findall(event.text):
        changing |= clock < start + int(finish)
    return changing


def _milliseconds(seconds: float) -> int:
    """ASS counts in hundredths."""
    return 10 * math.floor(seconds * 100 + 0.5)


def _dialogue(event: Event) -> str:
    hundredths = (_milliseconds(time) // 10 + 100 * _ERA for time in (event.start, event.end))
    start, end = (f"{t // 360000}:{t // 6000 % 60:02}:{t // 100 % 60:02}.{t % 100:02}" for t in hundredths)
    return f"Dialogue: {event.layer},{start},{end},{'Boxed' if event.boxed else 'Plain'},{event.text}\n"
