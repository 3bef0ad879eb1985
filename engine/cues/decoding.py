"""A subtitle file's bytes as text."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

import chardet

from unburn.errors import UsageError

LARGEST_FILE = 64_000_000
_ERAS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
_RARE = ("iso8859-3", "iso8859-4", "iso8859-10", "iso8859-14")
"""Short files in common encodings would be taken for these."""
_TELLING = re.compile(r"\S{0,12}[^\x00-\x7f]\S{0,12}")
_WAY_OUT = "save it as UTF-8, or name its encoding with --encoding"


def text_of(path: Path, encoding: str | None, warn: Callable[[str], None]) -> str:
    data = _bytes_of(path)
    name = encoding or _detected(data)
    try:
        text = data.decode(name)
    except UnicodeError as error:
        raise UsageError(f"{path}: is not text in {encoding or 'a known encoding'}; {_WAY_OUT}") from error
    except (LookupError, ValueError) as error:
        raise UsageError(f"{path}: the encoding {name!r} is not known; write it like cp1250 or iso-8859-2") from error
    # Only Unicode proves itself; the rest is told by statistics, which a few words can mislead.
    if not encoding and not name.lower().startswith("utf") and (words := _TELLING.findall(text)):
        shown = " ".join(list(dict.fromkeys(words))[:5])
        warn(f"{path}: is not Unicode, and was read as {name}: {shown!r}; if that is garbled, {_WAY_OUT}")
    return text


def _detected(data: bytes) -> str:
    found = chardet.detect(
        data, encoding_era=_ERAS, exclude_encodings=_RARE, prefer_superset=True, max_bytes=LARGEST_FILE
    )
    return found["encoding"] or "utf-8"


def _bytes_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from error
    if len(data) > LARGEST_FILE:
        raise UsageError(f"{path}: is over {LARGEST_FILE // 10**6} MB, too large for a subtitle file")
    return data
