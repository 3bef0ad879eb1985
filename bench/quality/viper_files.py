"""The text objects of a ViPER XML file, whatever its author called their attributes."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from unburn.errors import UsageError
from unburn.text.found import Kind, Stay
from unburn.text.geometry import OrientedBox
from unburn.text.viper import box_from_obox

LARGEST_FILE = 200_000_000
_FARTHEST = 32768
_BOXES = ("obox", "bbox")
_CONTENTS = ("contents", "content", "text", "transcription")
_KINDS: dict[str, Kind] = {"graphic": "overlay", "overlay": "overlay", "0": "overlay", "scene": "scene", "1": "scene"}
_RANGE = re.compile(r"(\d{1,12})(?::(\d{1,12}))?")


class Annotation(NamedTuple):
    stay: Stay
    kind: Kind | None
    readability: float | None
    dont_care: bool


@dataclass(frozen=True)
class TextObject:
    contents: str
    """Those that it has for longest."""
    appearances: list[Annotation]


class _Timeline:
    """The values of one attribute. Frame ranges are half open here."""

    def __init__(self, attribute: Element | None, default: Element | None = None) -> None:
        self._default, values = default, []
        for value in () if attribute is None else attribute:
            if _name(value) == "null":
                continue
            if value.get("framespan", "null") == "null":
                self._default = value
            else:
                values += [(*frames, value) for frames in _ranges(value.attrib["framespan"])]
        self._values = sorted(values, key=lambda entry: entry[0])
        self.changes = {frame for start, end, _ in values for frame in (start, end)}

    def at(self, frame: int) -> Element | None:
        index = bisect_right(self._values, frame, key=lambda entry: entry[0]) - 1
        return self._values[index][2] if index >= 0 and frame < self._values[index][1] else self._default

    def word_at(self, frame: int) -> str:
        value = self.at(frame)
        word = "" if value is None else value.get("value", "").strip()
        return "" if word == "NULL" else word


def read_viper(path: Path) -> dict[str, list[TextObject]]:
    """By the name of the source file, with forward slashes."""
    root = _parse(path)
    descriptors = _text_descriptors(path, root)
    sources: dict[str, list[TextObject]] = {}
    for source in root.iterfind("{*}data/{*}sourcefile"):
        objects = sources.setdefault(unquote(source.get("filename", "")).replace("\\", "/"), [])
        for element in source.iterfind("{*}object"):
            if (descriptor := descriptors.get(_key(element))) is not None:
                try:
                    objects.append(_text_object(element, descriptor))
                except ValueError as error:
                    raise UsageError(f"{path}: {element.get('name')} object {element.get('id')}: {error}") from error
    return sources


def _parse(path: Path) -> Element:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise UsageError(f"{path}: is over {LARGEST_FILE // 10**6} MB; split it by source file")
        root = ElementTree.fromstring(data.lstrip(), forbid_dtd=True)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from error
    except DefusedXmlException as error:
        raise UsageError(f"{path}: entities and external references are refused; remove its DOCTYPE") from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UsageError(f"{path}: is not well-formed XML: {error}") from error
    if _name(root) != "viper":
        raise UsageError(f"{path}: is not ViPER XML: its root element is <{_name(root)}>")
    return root


def _text_descriptors(path: Path, root: Element) -> dict[str, Element]:
    """Those with a box that are named after text; failing that, those with a box and contents; then a lone one."""
    boxed = {_key(d): d for d in root.iterfind("{*}config/{*}descriptor") if _box_attribute(d) is not None}
    named = {name: descriptor for name, descriptor in boxed.items() if "text" in name}
    worded = {name: d for name, d in boxed.items() if any(_key(attribute) in _CONTENTS for attribute in d)}
    if not (descriptors := named or worded or (boxed if len(boxed) == 1 else {})):
        raise UsageError(f"{path}: its <config> describes no text objects: none named Text has an obox or a bbox")
    return descriptors


def _box_attribute(descriptor: Element) -> str | None:
    return next((_key(attribute) for attribute in descriptor if attribute.get("type", "").endswith(_BOXES)), None)


def _text_object(element: Element, descriptor: Element) -> TextObject:
    given = {_key(attribute): attribute for attribute in element}
    defaults = {_key(attribute): attribute.find("{*}default/*") for attribute in descriptor}

    def timeline(*names: str | None) -> _Timeline:
        name = next((name for name in names if name in given or name in defaults), None) or ""
        return _Timeline(given.get(name), defaults.get(name))

    names = (_box_attribute(descriptor),), _CONTENTS, ("type",), ("readability",), ("dcr",)
    boxes, contents, kinds, readability, dont_care = timelines = [timeline(*choices) for choices in names]
    ranges = _merged(_ranges(element.get("framespan", "")))
    changes = sorted({frame for frames in ranges for frame in frames}.union(*(each.changes for each in timelines)))
    appearances: list[Annotation] = []
    words: Counter[str] = Counter()
    for start, end in pairwise(changes):
        index = bisect_right(ranges, (start, math.inf)) - 1
        if index < 0 or start >= ranges[index][1] or (box := boxes.at(start)) is None:
            continue
        level = readability.word_at(start)
        appearances.append(
            Annotation(
                Stay(start - 1, end - 2, _box(box)),
                _KINDS.get(kinds.word_at(start).lower()),
                _number("readability", level) if level else None,
                dont_care.word_at(start).lower() == "true",
            )
        )
        words[contents.word_at(start)] += end - start
    del words[""]
    return TextObject(max(words, key=words.__getitem__, default=""), appearances)


def _box(value: Element) -> OrientedBox:
    x, y, width, height = (_number(name, value.get(name, "")) for name in ("x", "y", "width", "height"))
    return box_from_obox(x, y, width, height, _number("rotation", value.get("rotation", "0")))


def _number(name: str, word: str) -> float:
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", word.strip()) or abs(float(word)) > _FARTHEST:
        raise ValueError(f"its {name} is {word[:40]!r}; it must be a number within {_FARTHEST} of 0")
    return float(word)


def _ranges(framespan: str) -> Iterator[tuple[int, int]]:
    for part in ":".join(side.strip() for side in framespan.split(":")).replace(",", " ").split() or [""]:
        match = _RANGE.fullmatch(part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise ValueError(f"the framespan {part[:40]!r} is not FIRST:LAST")
        yield int(match[1]), int(match[2] or match[1]) + 1


def _merged(ranges: Iterator[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _key(element: Element) -> str:
    return element.get("name", "").strip().lower()
