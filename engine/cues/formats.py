"""Cues as the text of a subtitle file. A line that was erased but not read is a marker, or null in JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

import pysubs2
import srt

from .cue import Cue, Line
from .escapes import for_ass, for_srt, for_vtt, plain

JSON_VERSION = 1
UNREAD = "[unread]"
ASS_NOTICE = "Written by unburn"


def milliseconds(cue: Cue, step: int = 1) -> tuple[int, int]:
    """Rounded down to `step`, so that the cue shows on its first frame and is gone on the first without it."""
    start, end = (max(0, math.floor(time * 1000 / step + 1e-3)) * step for time in (cue.start, cue.end))
    return start, max(end, start + step)


def written(cues: Sequence[Cue]) -> list[Cue]:
    """With a marker for each unread line, and without the cues that are blank."""
    marked = (replace(cue, lines=tuple(replace(line, text=line.text or UNREAD) for line in cue.lines)) for cue in cues)
    return [cue for cue in marked if plain(cue.text)]


def tagged(cue: Cue, escaped: Callable[[str], str]) -> str:
    """With the tags for italics that SRT and WebVTT share."""
    rows = ((row, line.italic) for line in cue.lines for row in escaped(line.text).splitlines())
    return "\n".join(f"<i>{row}</i>" if italic else row for row, italic in rows)


def _times(cue: Cue) -> list[timedelta]:
    return [timedelta(milliseconds=time) for time in milliseconds(cue)]


def as_srt(cues: Sequence[Cue]) -> str:
    return srt.compose(srt.Subtitle(None, *_times(cue), tagged(cue, for_srt)) for cue in written(cues))


def as_vtt(cues: Sequence[Cue]) -> str:
    # Not through pysubs2, whose WebVTT writer reads the text as ASS markup.
    blocks = ["WEBVTT\n"]
    for cue in written(cues):
        start, end = (srt.timedelta_to_srt_timestamp(time).replace(",", ".") for time in _times(cue))
        blocks.append(f"{start} --> {end}\n{tagged(cue, for_vtt)}\n")
    return "\n".join(blocks)


def as_text(cues: Sequence[Cue]) -> str:
    return "\n".join(plain(cue.text) + "\n" for cue in written(cues))


def as_json(cues: Sequence[Cue]) -> str:
    entries = [json_entry(cue) for cue in cues]
    return json.dumps({"version": JSON_VERSION, "cues": entries}, ensure_ascii=False, indent=2) + "\n"


def json_entry(cue: Cue) -> dict[str, object]:
    return {
        "start": round(cue.start, 6),
        "end": round(cue.end, 6),
        "text": cue.text,
        "picture": {"width": int(cue.picture_size[0]), "height": int(cue.picture_size[1])},
        "lines": [_line_entry(line) for line in cue.lines],
    }


def _line_entry(line: Line) -> dict[str, object]:
    box = line.box
    return {
        "text": line.text or None,
        "box": {"x": int(box.left), "y": int(box.top), "width": int(box.width), "height": int(box.height)},
        "confidence": round(float(line.confidence), 4),
        "colour": "#{:02x}{:02x}{:02x}".format(*line.colour),
        "italic": line.italic,
    }


def as_ass(cues: Sequence[Cue], size: tuple[int, int] | None = None) -> str:
    cues = written(cues)
    width, height = size or max((cue.picture_size for cue in cues), default=(1920, 1080))
    script = pysubs2.SSAFile()
    script.info.update(PlayResX=str(width), PlayResY=str(height), WrapStyle="2")
    script.styles["Default"] = ass_style(height)
    for cue in cues:
        across, down = width / cue.picture_size[0], height / cue.picture_size[1]
        for block in _blocks(cue):
            top = block[0].box
            place = rf"{{\an8\pos({top.centre_x * across:.0f},{top.top * down:.0f})}}"
            text = r"\N".join(_styled(line, down) for line in block)
            script.append(pysubs2.SSAEvent(*milliseconds(cue, step=10), text=place + text))
    return script.to_string("ass", header_notice=ASS_NOTICE)


def ass_style(height: int) -> pysubs2.SSAStyle:
    return pysubs2.SSAStyle(fontsize=round(height / 20), outline=round(height / 360, 1), shadow=0)


def _styled(line: Line, scale: float) -> str:
    red, green, blue = line.colour
    text = rf"{{\i1}}{for_ass(line.text)}{{\i0}}" if line.italic else for_ass(line.text)
    # An ASS font size is the height of the line, not of the em.
    return rf"{{\fs{line.box.height * scale:.0f}\c&H{blue:02X}{green:02X}{red:02X}&}}{text}"


def _blocks(cue: Cue) -> list[list[Line]]:
    """Lines centred one under another make one event; any other needs a position of its own."""
    blocks: list[list[Line]] = []
    for line in (line for line in cue.lines if plain(line.text)):
        above, box = blocks[-1][-1].box if blocks else None, line.box
        if above and max(abs(box.centre_x - above.centre_x), abs(box.top - above.bottom)) <= box.height / 2:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


FORMATS: dict[str, Callable[[Sequence[Cue]], str]] = {
    ".srt": as_srt,
    ".vtt": as_vtt,
    ".ass": as_ass,
    ".json": as_json,
    ".txt": as_text,
}
