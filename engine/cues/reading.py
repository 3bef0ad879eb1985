"""Subtitle files as editors and translators save them, read as plain text with times."""

from __future__ import annotations

import html
import json
import logging
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pysubs2

from unburn.errors import UsageError
from unburn.kernels.picture import Box

from .cue import Cue, Line
from .decoding import text_of
from .escapes import JOINER, plain
from .formats import JSON_VERSION

_log = logging.getLogger(__name__)
_TIME = r"(?:(\d{1,4}) ?: ?)?(\d{1,2}) ?: ?(\d{1,2})(?: ?[,.:] ?(\d{1,6}))?"
_TIMING = re.compile(rf"(?:\d+\s+)?{_TIME}\s*(?:[-–—]+ ?>|→)\s*{_TIME}(?:\s.*)?")
_MEANT_AS_TIMING = re.compile(r"-?\d+:\d+:\d+[,.]\d{3}|-?\d+:\d+[:.][\d,.]+ *-+>|.*--> ?\d+:\d\d[:.]\d")
_TAGS = re.compile(r"</?(?:[ibus]|font|span|c|v|lang|ruby)(?:[ .][^<>]*)?>|<\d+:[\d:.]+>", re.IGNORECASE)
_RUBY_TEXT = re.compile(r"<rt>[^<]*(?:</rt>)?")
_BREAK = re.compile(r"<br ?/?>")
_OVERRIDE = re.compile(r"\{\\[^{}]*\}")
_VTT_REMARK = re.compile(r"\s*(NOTE|STYLE|REGION)\b")
_ENTITY = re.compile(r"&#?\w{1,32};")
_ASS_MARKUP = re.compile(r"\\[{}Nnh]|\{[^{}]*\}")
_ASS_ESCAPES = {r"\{": "{", r"\}": "}", r"\N": "\n", r"\n": " ", r"\h": "\u00a0"}


class _Fault(Exception):
    """Its arguments are where the file is wrong, and how."""


def read_cues(path: Path, encoding: str | None = None, warn: Callable[[str], None] = _log.warning) -> list[Cue]:
    """The cues of an SRT, WebVTT, ASS or JSON file, in order of their start and without markup.

    Only JSON tells where a line is: from the other formats, boxes have no area and `picture_size` is (0, 0).
    `warn` is told if the encoding had to be guessed.
    """
    text = text_of(path, encoding, warn)
    lines = [line.strip().strip("\ufeff") for line in re.split(r"\r*\n|\r", text)] if text.strip() else []
    first = next(filter(None, lines), "")
    try:
        if {"[script info]", "[events]"} & {line.lower() for line in lines}:
            cues = list(_from_ass(lines))
        elif first.startswith("{") or (first and path.suffix.lower() == ".json"):
            cues = list(_from_json(text.lstrip("\ufeff")))
        else:
            cues = list(_from_blocks(lines, first.startswith("WEBVTT")))
    except _Fault as fault:
        raise UsageError("{}: {}: {}".format(path, *fault.args)) from fault
    return sorted((cue for cue in cues if cue.lines), key=lambda cue: cue.start)


def _cue(place: str, start: float, end: float, text: str) -> Cue:
    if not math.isfinite(start + end):
        raise _Fault(place, f"{start:g} and {end:g} are not both times in seconds")
    if end < start:
        raise _Fault(place, f"the cue ends at {end:g} s, before it starts at {start:g} s")
    rows = plain(text.replace(JOINER, "")).splitlines()
    return Cue(start, end, tuple(Line(row, Box(0, 0, 0, 0), 1.0, (255, 255, 255)) for row in rows), (0, 0))


def _from_blocks(lines: list[str], is_vtt: bool) -> Iterator[Cue]:
    """SRT and WebVTT. The libraries take a mistyped time line for text, or pass over its cue without a word."""
    starts = [index for index, line in enumerate(lines) if _MEANT_AS_TIMING.match(line) or _is_timing(line)]
    if lines and not starts and not is_vtt:
        raise _Fault("line 1", "no cue times follow; expected SRT, WebVTT, ASS or unburn's JSON")
    for at, following in zip(starts, [*starts[1:], None], strict=False):
        place = f"line {at + 1}"
        if not (match := _TIMING.fullmatch(lines[at])):
            raise _Fault(place, f"{lines[at][:60]!r} is not a pair of times like 00:01:02,500 --> 00:01:04,000")
        start, end = _seconds(place, *match.groups()[:4]), _seconds(place, *match.groups()[4:])
        body = _body(lines[at + 1 : following], is_vtt, following is not None)
        if not is_vtt:  # SRT has borrowed these from ASS.
            body = _OVERRIDE.sub("", body).replace(r"\N", "\n")
        text = _TAGS.sub("", _RUBY_TEXT.sub("", _BREAK.sub("\n", body)))
        yield _cue(place, start, end, _ENTITY.sub(lambda entity: html.unescape(entity[0]), text))


def _is_timing(line: str) -> bool:
    return bool(_TIMING.fullmatch(line)) and ("-->" in line or line.count(":") > 2)


def _seconds(place: str, hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    if int(seconds) > 59 or (hours and int(minutes) > 59):
        raise _Fault(place, f"{minutes}:{seconds} is not a time: minutes and seconds go up to 59")
    return float(f"{int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction or 0}")


def _body(lines: list[str], is_vtt: bool, followed: bool) -> str:
    """The text between two time lines, without the next cue's number or name."""
    filled = [index for index, line in enumerate(lines) if line]
    if followed and filled:
        last = filled[-1]
        apart, adjoins = last > 0 and not lines[last - 1], last == len(lines) - 1
        is_number = lines[last].strip("#.").isdigit() and len(filled) > 1 and (apart or adjoins)
        if is_number or (apart and adjoins and (is_vtt or lines[last].isdigit())):
            lines = lines[:last]
    first, *rest = "\n".join(lines).split("\n\n")
    return "\n".join([first, *(block for block in rest if not (is_vtt and _VTT_REMARK.match(block)))])


def _from_ass(lines: list[str]) -> Iterator[Cue]:
    seen = set()
    for number, line in enumerate(lines, 1):
        if not line.startswith("Dialogue:"):
            continue
        place = f"line {number}"
        if line.count(",") < 9:
            raise _Fault(place, "a Dialogue line needs ten fields, the last of them its text")
        try:  # One at a time, since pysubs2 does not say where it fails.
            (event,) = pysubs2.SSAFile.from_string(line.replace("Marked=", "", 1), "ass")
        except ValueError as error:
            raise _Fault(place, str(error)) from error
        text = _ASS_MARKUP.sub(lambda markup: _ASS_ESCAPES.get(markup[0], ""), event.text)
        # Typesetters repeat a line in layers, for its borders and glow.
        if not re.search(r"\{[^{}]*\\p[1-9]", event.text) and (key := (event.start, event.end, text)) not in seen:
            seen.add(key)
            yield _cue(place, event.start / 1000, event.end / 1000, text)


def _from_json(text: str) -> Iterator[Cue]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _Fault(f"line {getattr(error, 'lineno', 1)}", f"not JSON: {getattr(error, 'msg', error)}") from error
    if not isinstance(document, dict) or not isinstance(document.get("cues"), list):
        raise _Fault("line 1", 'expected {"version": 1, "cues": [...]}, as unburn writes it')
    if (version := document.get("version", JSON_VERSION)) != JSON_VERSION:
        raise _Fault("line 1", f"version {version!r} is not known; this unburn reads version {JSON_VERSION}")
    for number, entry in enumerate(document["cues"], 1):
        try:
            yield _json_cue(f"cue {number}", entry)
        except KeyError as error:
            raise _Fault(f"cue {number}", f"{error} is missing") from error
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise _Fault(f"cue {number}", f"a value is of the wrong kind: {error}") from error


def _json_cue(place: str, entry: dict[str, Any]) -> Cue:
    """The cue's `text` is what people edit, so its `lines` count only while they agree with it."""
    lines = entry.get("lines") or []
    by_line = "\n".join(line["text"] for line in lines if line.get("text"))
    text = entry.get("text", by_line) if lines else entry["text"]
    cue = _cue(place, float(entry["start"]), float(entry["end"]), text or "")
    if text != by_line or "picture" not in entry or not all("box" in line for line in lines):
        return cue
    size = int(entry["picture"]["width"]), int(entry["picture"]["height"])
    return replace(cue, lines=tuple(map(_json_line, lines)), picture_size=size)


def _json_line(entry: dict[str, Any]) -> Line:
    x, y, width, height = (int(entry["box"][key]) for key in ("x", "y", "width", "height"))
    red, green, blue = bytes.fromhex(entry.get("colour", "#ffffff").lstrip("#"))
    box = Box(x, y, x + width, y + height)
    text, confidence = plain(entry.get("text") or ""), float(entry.get("confidence", 1))
    return Line(text, box, confidence, (red, green, blue), bool(entry.get("italic")))
