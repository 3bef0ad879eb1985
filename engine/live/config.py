"""The file that lists many streams."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from unburn.errors import UsageError
from unburn.networks.batching import check_wait

from .options import LiveOptions

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_TEXT, _SWITCH, _NUMBER = ((str,), "text in quotes"), ((bool,), "true or false"), ((int, float), "a number")
_WHOLE = (int,), "a whole number"
_AREAS = (list, str), "text in quotes, or a list of such"
_OWN_KEYS = dict.fromkeys(("name", "source", "sink", "subtitles"), _TEXT)
_OPTION_KEYS: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(("listen", "reconnect", "read", "split_languages", "overwrite"), _SWITCH),
    **dict.fromkeys(("timeout", "max_latency", "quality", "keyframe_interval"), _NUMBER),
    **dict.fromkeys(("effort", "codec", "preset"), _TEXT),
    **dict.fromkeys(("remove", "regions", "keep", "erase", "languages"), _AREAS),
    "delay": _WHOLE,
    "stabilize": ((bool, int, float), "true, false or a number"),
    "bitrate": ((int, str), 'a whole number, or text such as "6M"'),
    "source_options": ((dict,), "a table"),
}
_SHARED_KEYS = {"batch_wait_ms": _NUMBER, "processes": _WHOLE}
_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True, repr=False)
class Entry:
    name: str | None
    source: str
    sink: str
    subtitles: str | None
    options: LiveOptions


class Streams(NamedTuple):
    entries: list[Entry]
    batch_wait_ms: float | None = None
    processes: int | None = None


def read_streams(path: Path, defaults: LiveOptions) -> Streams:
    """Keys before the first `[[stream]]` apply to all, and take the place of `defaults`."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        tables = document.pop("stream", None)
        if not (tables and isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
            raise UsageError("lists no streams; begin each with a line [[stream]]")
        values = _checked(document, _OPTION_KEYS | _SHARED_KEYS)
        check_wait(batch_wait_ms := values.pop("batch_wait_ms", None))
        if (processes := values.pop("processes", None)) is not None and processes < 1:
            raise UsageError(f"processes must be 1 or more, not {processes}")
        shared = _options(defaults, values)
        entries = [_entry(table, number, shared) for number, table in enumerate(tables, 1)]
        names = [entry.name for entry in entries]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise UsageError(f"two streams are named {twice!r}")
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: is not UTF-8, as TOML must be; save it in that encoding") from None
    except (tomllib.TOMLDecodeError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from None
    return Streams(entries, batch_wait_ms, processes)


def _entry(table: dict[str, Any], number: int, shared: LiveOptions) -> Entry:
    try:
        values = _checked(table, _OWN_KEYS | _OPTION_KEYS)
        name, source, sink, subtitles = (_expanded(values.pop(key, "")) for key in _OWN_KEYS)
        if not (source and sink):
            raise UsageError("needs a source and a sink")
        return Entry(name or f"stream-{number}", source, sink, subtitles or None, _options(shared, values))
    except UsageError as error:
        raise UsageError(f"stream {number}: {error}") from None


def _checked(table: dict[str, Any], keys: dict[str, tuple[tuple[type, ...], str]]) -> dict[str, Any]:
    values = {key.replace("-", "_"): value for key, value in table.items()}
    for key, value in values.items():
        if key in _SHARED_KEYS and key not in keys:
            raise UsageError(f"{key} is for all the streams: put it before the first [[stream]]")
        if key not in keys:
            raise UsageError(f"unknown key {key!r}: choose from {', '.join(keys)}")
        kinds, wanted = keys[key]
        if type(value) not in kinds or (isinstance(value, list) and not all(isinstance(item, str) for item in value)):
            raise UsageError(f"{key} must be {wanted}")
    return values


def _options(base: LiveOptions, values: dict[str, Any]) -> LiveOptions:
    if "source_options" in values:
        values["source_options"] = {key: _expanded(str(value)) for key, value in values["source_options"].items()}
    if "bitrate" in values or "quality" in values:  # Either takes the place of the other.
        values = {"bitrate": None, "quality": None} | values
    return replace(base, **values)


def _expanded(text: str) -> str:
    try:
        return _VARIABLE.sub(lambda match: os.environ[match[1]], text).strip()
    except KeyError as missing:
        raise UsageError(f"the environment variable {missing} is not set") from None
