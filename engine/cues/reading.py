"""Subtitle files as editors and translators save them."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from unburn.errors import UsageError
from unburn.kernels.picture import Box

from .ass import Script
from .cue import Cue, Line
from .decoding import text_of
from .escapes import plain
from .faults import Fault, timed
from .formats import JSON_VERSION
from .markup import Markup
from .styled import Format, Placement, Run, StyledCue, text_in

_log = logging.getLogger(__name__)
_TIME = r"(?:(\d{1,4}) ?: ?)?(\d{1,2}) ?: ?(\d{1,2})(?: ?[,.:] ?(\d{1,6}))?"
_TIMING = re.compile(rf"(?:\d+\s+)?{_TIME}\s*(?:[-–—]+ ?>|→)\s*{_TIME}(\s.*)?")
_MEANT_AS_TIMING = re.compile(r"-?\d+:\d+:\d+[,.]\d{3}|-?\d+:\d+[:.][\d,.]+ *-+>|.*--> ?\d+:\d\d[:.]\d")
_VTT_REMARK = re.compile(r"\s*(NOTE|STYLE|REGION)\b")


def read_cues(path: Path, encoding: str | None = None, warn: Callable[[str], None] = _log.warning) -> list[Cue]:
    """The cues of an SRT, WebVTT, ASS or JSON file, in order of their start and without markup.

    Only JSON tells where a line is: from the other formats, boxes have no area and `picture_size` is (0, 0).
    `warn` is told if the encoding had to be guessed.
    """
    return [found or _unstyled(cue) for cue, found in _read(path, text_of(path, encoding, warn), lambda _: None)]


def read_styled(path: Path, encoding: str | None, warn: Callable[[str], None]) -> list[StyledCue]:
    """As `read_cues`, with the file's styling. `warn` is also told of the styling that is left out."""
    return [cue for cue, _ in _read(path, text_of(path, encoding, warn), warn) if cue.rows]


def _read(path: Path, text: str, warn: Callable[[str], None]) -> list[tuple[StyledCue, Cue | None]]:
    """Each cue with what was found in the picture, where JSON still tells that."""
    lines = [line.strip().strip("\ufeff") for line in re.split(r"\r*\n|\r", text)] if text.strip() else []
    first = next(filter(None, lines), "")
    cues: list[tuple[StyledCue, Cue | None]]
    try:
        if {"[script info]", "[events]"} & {line.lower() for line in lines}:
            script = Script(lines)
            cues = [(cue, None) for cue in script.cues()]
            if script.left_out:
                warn(f"{path}: its text is set without the effects of {' '.join(sorted(script.left_out))}")
        elif first.startswith("{") or (first and path.suffix.lower() == ".json"):
            cues = list(_from_json(text.lstrip("\ufeff")))
        else:
            cues = [(cue, None) for cue in _from_blocks(lines, first.startswith("WEBVTT"))]
    except Fault as fault:
        raise UsageError("{}: {}: {}".format(path, *fault.args)) from fault
    return sorted(((cue, found) for cue, found in cues if cue.rows or found), key=lambda pair: pair[0].start)


def _unstyled(cue: StyledCue) -> Cue:
    lines = (Line(text_in(row), Box(0, 0, 0, 0), 1.0, (255, 255, 255)) for row in cue.rows)
    return Cue(cue.start, cue.end, tuple(lines), (0, 0))


def _from_blocks(lines: list[str], is_vtt: bool) -> Iterator[StyledCue]:
    """SRT and WebVTT. The libraries take a mistyped time line for text, or pass over its cue without a word."""
    starts = [index for index, line in enumerate(lines) if _MEANT_AS_TIMING.match(line) or _is_timing(line)]
    if lines and not starts and not is_vtt:
        raise Fault("line 1", "no cue times follow; expected SRT, WebVTT, ASS or unburn's JSON")
    markup = Markup(is_vtt, "\n".join(lines[: starts[0]] if is_vtt and starts else ()))
    for at, following in zip(starts, [*starts[1:], None], strict=False):
        place = f"line {at + 1}"
        if not (match := _TIMING.fullmatch(lines[at])):
            raise Fault(place, f"{lines[at][:60]!r} is not a pair of times like 00:01:02,500 --> 00:01:04,000")
        start, end = _seconds(place, *match.groups()[:4]), _seconds(place, *match.groups()[4:8])
        body = _body(lines[at + 1 : following], is_vtt, following is not None)
        yield timed(place, start, end, *markup.read(body, match[9] or ""))


def _is_timing(line: str) -> bool:
    return bool(_TIMING.fullmatch(line)) and ("-->" in line or line.count(":") > 2)


def _seconds(place: str, hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    if int(seconds) > 59 or (hours and int(minutes) > 59):
        raise Fault(place, f"{minutes}:{seconds} is not a time: minutes and seconds go up to 59")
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


def _from_json(text: str) -> Iterator[tuple[StyledCue, Cue | None]]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Fault(f"line {getattr(error, 'lineno', 1)}", f"not JSON: {getattr(error, 'msg', error)}") from error
    if not isinstance(document, dict) or not isinstance(document.get("cues"), list):
        raise Fault("line 1", 'expected {"version": 1, "cues": [...]}, as unburn writes it')
    if (version := document.get("version", JSON_VERSION)) != JSON_VERSION:
        raise Fault("line 1", f"version {version!r} is not known; this unburn reads version {JSON_VERSION}")
    for number, entry in enumerate(document["cues"], 1):
        try:
            yield _json_cue(f"cue {number}", entry)
        except KeyError as error:
            raise Fault(f"cue {number}", f"{error} is missing") from error
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise Fault(f"cue {number}", f"a value is of the wrong kind: {error}") from error


def _json_cue(place: str, entry: dict[str, Any]) -> tuple[StyledCue, Cue | None]:
    """The cue's `text` is what people edit, so its `lines` count only while they agree with it."""
    lines = entry.get("lines") or []
    by_line = "\n".join(line["text"] for line in lines if line.get("text"))
    text = entry.get("text", by_line) if lines else entry["text"]
    rows = [(line["text"], line.get("italic")) for line in lines if line.get("text")]
    if text != by_line:
        rows = [(text or "", rows and all(italic for _, italic in rows))]
    runs = [Run(row + "\n", Format(italic=True if italic else None)) for row, italic in rows]
    cue = timed(place, float(entry["start"]), float(entry["end"]), runs, Placement())
    if not lines or text != by_line or "picture" not in entry or not all("box" in line for line in lines):
        return cue, None
    size = int(entry["picture"]["width"]), int(entry["picture"]["height"])
    return cue, Cue(cue.start, cue.end, tuple(map(_json_line, lines)), size)


def _json_line(entry: dict[str, Any]) -> Line:
    x, y, width, height = (int(entry["box"][key]) for key in ("x", "y", "width", "height"))
    red, green, blue = bytes.fromhex(entry.get("colour", "#ffffff").lstrip("#"))
    box = Box(x, y, x + width, y + height)
    text, confidence = plain(entry.get("text") or ""), float(entry.get("confidence", 1))
    return Line(text, box, confidence, (red, green, blue), bool(entry.get("italic")))
