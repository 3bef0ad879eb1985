"""The figures as an SVG: for each trial, where the mean frame's time went, and the p99 beside it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from xml.sax.saxutils import escape

from .figures import STAGES, TO_PACKET, Run, streams_in_words
from .sweep import LatencyCase

_PARTS = (*STAGES, "waiting")
_COLOURS = ("#0072b2", "#e69f00", "#cc79a7", "#009e73", "#d55e00", "#56b4e9", "#c8c8c8")
_LEFT, _WIDTH, _RIGHT, _TOP, _ROW = 110, 600, 190, 70, 24


def plot(cases: Sequence[LatencyCase], machine: str, budget_ms: float) -> str:
    slowest = max((run.ms[TO_PACKET].p99 for case in cases for run in case.runs if run.ms), default=budget_ms)
    step = _round_step(min(slowest, budget_ms) / 5)  # An overloaded trial runs off the end, and squashes no other.
    ticks = math.ceil(min(slowest, budget_ms) / step)
    scale, bottom = _WIDTH / (ticks * step), _TOP + _ROW * sum(1 + len(case.runs) for case in cases)
    shapes = [_text(10, 20, f"Packet in to packet out: mean by stage, and p99 (\N{BLACK DIAMOND}). {machine}")]
    for index, (name, colour) in enumerate(zip(_PARTS, _COLOURS, strict=True)):
        shapes += [_box(_LEFT + 95 * index, 38, 12, 12, colour), _text(_LEFT + 95 * index + 16, 49, name)]
    for tick in range(ticks + 1):
        x = _LEFT + tick * step * scale
        shapes += [_box(x, _TOP, 1, bottom - _TOP, "#e4e4e4"), _text(x, bottom + 16, f"{tick * step:g} ms", "middle")]
    y = _TOP
    for case in cases:
        shapes.append(_text(10, y + 16, case.title))
        for run in case.runs:
            y += _ROW
            shapes += _bar(run, y, scale)
        y += _ROW
    size = f'width="{_LEFT + _WIDTH + _RIGHT}" height="{bottom + 30}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


def _bar(run: Run, y: int, scale: float) -> list[str]:
    shapes = [_text(_LEFT - 8, y + 16, streams_in_words(run.streams), "end")]
    if not run.ms:
        return [*shapes, _text(_LEFT + 8, y + 16, "no frame came through")]
    means, total, x = [run.ms[stage].mean for stage in STAGES], run.ms[TO_PACKET], 0.0
    for ms, colour in zip([*means, max(0, total.mean - sum(means))], _COLOURS, strict=True):
        width = min(ms * scale, _WIDTH - x)
        shapes.append(_box(_LEFT + x, y + 4, width, _ROW - 8, colour))
        x += width
    if total.p99 * scale <= _WIDTH:
        shapes.append(_text(_LEFT + total.p99 * scale, y + 16, "\N{BLACK DIAMOND}", "middle"))
    return [*shapes, _text(_LEFT + _WIDTH + 14, y + 16, f"p99 {total.p99:.1f} ms" + ", too slow" * (not run.real_time))]


def _round_step(least: float) -> float:
    unit = 10 ** math.floor(math.log10(least))
    return next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{max(width, 0):.1f}" height="{height}" fill="{colour}"/>'


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'
