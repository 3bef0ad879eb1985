"""A plan as versioned JSON, which a person may edit."""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

from unburn.cues.cue import Line
from unburn.errors import UsageError
from unburn.kernels.picture import Box
from unburn.media.source import LARGEST_SIDE, fingerprint
from unburn.media.spans import ALL_TIME, ROUNDING, Span

from ..areas import Region
from .mask import Mask
from .overlays import KINDS, Look, Overlay, OverlayLine, Paint, Plan, Verdict

VERSION = 1
_LARGEST_FILE = 1 << 30
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")


class Subject(NamedTuple):
    """The video that a plan is for."""

    name: str
    fingerprint: str
    width: int
    height: int
    """As it is stored, at its largest."""

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height


def as_json(plan: Plan, subject: Subject) -> str:
    """What a person would change stands first in each overlay, and each look takes one line."""
    head = {
        "version": VERSION,
        "video": subject._asdict(),
        **_span(plan.span),
        "shots": [round(time, 6) for time in plan.shots],
        "keep": [region.text for region in plan.keep],
    }
    overlays = [_overlay(number, overlay) for number, overlay in enumerate(plan.overlays, 1)]
    return _laid_out({**head, "overlays": overlays}, "") + "\n"


def _laid_out(value: Any, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _laid_out(entry, inner) for entry in value) + f"\n{indent}]"
    if isinstance(value, dict) and value.keys() & {"overlays", "lines", "looks"}:
        return (
            "{\n" + ",\n".join(f'{inner}"{key}": {_laid_out(v, inner)}' for key, v in value.items()) + f"\n{indent}}}"
        )
    # A file name may hold bytes that are no UTF-8.
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()


def _span(span: Span) -> dict[str, float | None]:
    return {name: round(time, 6) if math.isfinite(time) else None for name, time in span._asdict().items()}


def _box(box: Box) -> dict[str, int]:
    return {"x": int(box.left), "y": int(box.top), "width": int(box.width), "height": int(box.height)}


def _overlay(number: int, overlay: Overlay) -> dict[str, Any]:
    return {
        "id": number,
        "verdict": overlay.verdict,
        "kind": overlay.kind,
        **_span(overlay.span),
        "reason": overlay.reason,
        "doubtful": overlay.doubtful,
        "picture": dict(zip(("width", "height"), overlay.picture_size, strict=True)),
        "lines": [
            {
                "text": line.text or None,
                "box": _box(line.box),
                "confidence": round(line.confidence, 4),
                "colour": "#{:02x}{:02x}{:02x}".format(*line.colour),
                "italic": line.italic,
                "light": entry.light,
                "paint": entry.paint and entry.paint._asdict(),
                "looks": [_look(look, overlay.span) for look in entry.looks],
            }
            for entry, line in ((entry, entry.line) for entry in overlay.lines)
        ],
    }


def _look(look: Look, whole: Span) -> dict[str, Any]:
    """Where it begins or ends with its overlay, it gives only how far it reaches beyond, so as to follow an edit."""
    (start, end), png = look.span, look.mask.png
    first = {"lead": round(whole.start - start, 6)} if start <= whole.start else {"start": round(start, 6)}
    last = {"trail": round(end - whole.end, 6)} if end >= whole.end else {"end": round(end, 6)}
    mask = {**_box(look.mask.area), "png": png and base64.b64encode(png).decode()}
    return {**first, **last, "opaque": _span(look.opaque), "box": _box(look.box), "mask": mask}


class SavedPlan(NamedTuple):
    path: Path
    plan: Plan
    subject: Subject

    def check(self, video: Path, span: Span) -> None:
        """Refuse a video, or a part of it, that the plan knows nothing of."""
        if not video.is_file() or fingerprint(video) != self.subject.fingerprint:
            raise UsageError(
                f"{self.path}: was made for another video, {self.subject.name}, or that has changed since; "
                f"make a plan for {video} with `unburn scan`"
            )
        start, end = self.plan.span
        if span.start < start - ROUNDING or span.end > end + ROUNDING:
            options = f"--start {max(0, start):g}" + f" --end {end:g}" * math.isfinite(end)
            raise UsageError(f"{self.path}: covers only a part of {video}; pass {options}, or scan all of it")


def read_plan(path: Path) -> SavedPlan:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise UsageError(f"{path}: is over 1 GiB, so it is no plan; make one with `unburn scan`")
        return parse_plan(path.read_bytes(), path)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; make a plan with `unburn scan`") from error


def parse_plan(content: bytes, path: Path) -> SavedPlan:
    try:
        record = json.loads(content)
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: is not text in UTF-8; save it so, or make a plan with `unburn scan`") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: is not valid JSON ({error}); mend it, or make another with `unburn scan`") from error
    if not isinstance(record, dict) or "overlays" not in record:
        raise UsageError(f"{path}: is not a plan; make one with `unburn scan`")
    if record.get("version") not in (VERSION, str(VERSION)):
        raise UsageError(f"{path}: is of version {record.get('version')!r}, and this unburn reads version {VERSION}")
    place = "its head"
    try:
        video = record["video"]
        subject = Subject(str(video["name"]), str(video["fingerprint"]), *_size(video))
        shots, keep = sorted(map(_number, record["shots"])), tuple(map(Region, record.get("keep", ())))
        span, overlays = _read_span(record), []
        for number, entry in enumerate(record["overlays"], 1):
            place = f"overlay {entry.get('id', number)}"
            overlays.append(_read_overlay(entry))
    except KeyError as error:
        raise UsageError(f"{path}: {place} lacks {error}") from error
    except (TypeError, ValueError, AttributeError, OverflowError, UsageError) as error:
        raise UsageError(f"{path}: in {place}, {error}") from error
    overlays.sort(key=lambda overlay: overlay.span.start)
    return SavedPlan(path, Plan(tuple(overlays), tuple(shots), span, keep), subject)


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"{value!r} is not a number")
    return float(value)


def _one_of(entry: dict[str, Any], key: str, choices: Sequence[str]) -> Any:
    if (value := str(entry[key]).strip().lower()) not in choices:
        raise ValueError(f"the {key} is {entry[key]!r}; write one of {', '.join(choices)}")
    return value


def _size(entry: dict[str, Any]) -> tuple[int, int]:
    width, height = (round(_number(entry[side])) for side in ("width", "height"))
    if not 0 < min(width, height) <= max(width, height) <= LARGEST_SIDE:
        raise ValueError(f"{width}x{height} is not a size from 1 to {LARGEST_SIDE} pixels a side")
    return width, height


def _read_span(entry: dict[str, Any], default: Span = ALL_TIME) -> Span:
    return Span(
        *(limit if entry.get(name) is None else _number(entry[name]) for name, limit in default._asdict().items())
    )


def _read_area(entry: dict[str, Any], picture: Box) -> Box:
    """It may overhang the picture."""
    x, y, (width, height) = round(_number(entry["x"])), round(_number(entry["y"])), _size(entry)
    if not ((area := Box(x, y, x + width, y + height)) & picture).area:
        raise ValueError(f"a box lies outside the {picture.width}x{picture.height} picture")
    return area


def _read_box(entry: dict[str, Any], picture: Box) -> Box:
    return _read_area(entry, picture) & picture


def _read_overlay(entry: dict[str, Any]) -> Overlay:
    span, size = Span(_number(entry["start"]), _number(entry["end"])), _size(entry["picture"])
    if span.end <= span.start:
        raise ValueError(f"the end, {span.end:g}, is not after the start, {span.start:g}")
    if not (lines := tuple(_read_line(line, span, Box(0, 0, *size)) for line in entry["lines"])):
        raise ValueError("there is no line")
    kind, verdict = _one_of(entry, "kind", KINDS), _one_of(entry, "verdict", get_args(Verdict))
    return Overlay(span, lines, size, kind, verdict, str(entry.get("reason", "")), bool(entry.get("doubtful")))


def _read_line(entry: dict[str, Any], whole: Span, picture: Box) -> OverlayLine:
    """Without looks, all of its box is erased."""
    box, colour, text = _read_box(entry["box"], picture), entry.get("colour", "#ffffff"), entry.get("text") or ""
    if not _COLOUR.fullmatch(colour):
        raise ValueError(f"the colour {colour!r} is not like #ffffff")
    red, green, blue = bytes.fromhex(colour[1:])
    text, confidence = str(text).encode(errors="replace").decode(), _number(entry.get("confidence", 1))
    line = Line(text, box, confidence, (red, green, blue), bool(entry.get("italic")))
    looks = [_read_look(look, whole, picture) for look in entry.get("looks", ())] or [Look(whole, box, Mask(box))]
    shown = tuple(look for look in looks if look.span.end > look.span.start)
    paint = _read_paint(entry["paint"]) if entry.get("paint") else None
    return OverlayLine(line, shown, bool(entry.get("light", True)), paint)


def _read_paint(entry: dict[str, Any]) -> Paint:
    def within(key: str, least: float, most: float) -> float:
        if not least <= (value := _number(entry[key])) <= most:
            raise ValueError(f"a paint's {key} is {value:g}; it must be from {least} to {most}")
        return value

    def samples(key: str) -> tuple[int, int, int]:
        y, u, v = (min(max(round(_number(level)), 0), 255) for level in entry[key])
        return y, u, v

    outline = None if entry["outline"] is None else within("outline", 0, 1)
    size, stem, box = within("size", 1, LARGEST_SIDE), within("stem", 0, 1), within("box", 0, 1)
    return Paint(size, stem, samples("fill"), samples("edge"), outline, box)


def _read_look(entry: dict[str, Any], whole: Span, picture: Box) -> Look:
    widest = Span(whole.start - _number(entry.get("lead", 0)), whole.end + _number(entry.get("trail", 0)))
    span = _read_span(entry, widest) & widest
    mask = Mask(_read_area(entry["mask"], picture))
    if png := entry["mask"].get("png"):
        mask = replace(mask, png=base64.b64decode(png))
        mask.check()
    return Look(span, _read_box(entry["box"], picture), mask, _read_span(entry.get("opaque", {})))
