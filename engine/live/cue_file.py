"""A subtitle file that grows by a cue at a time, and is valid after every write."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from unburn.cues.cue import Cue
from unburn.cues.formats import FORMATS, JSON_VERSION, as_ass, json_entry, written
from unburn.cues.languages import is_language_clear, languages_of, parted
from unburn.errors import UnburnError

_JSON_HEAD, _JSON_TAIL = f'{{"version": {JSON_VERSION}, "cues": [', "\n]}\n"
_ASS_EVENT = "Dialogue:"
_CONTEXT_CUES, _MOST_WAITING = 50, 8


class CueFile:
    def __init__(self, path: Path) -> None:
        self._path, self._format = path, path.suffix.lower()
        self._count = self._length = 0
        self._picture_size: tuple[int, int] | None = None
        self._tail = _JSON_TAIL if self._format == ".json" else ""
        self._write(_JSON_HEAD if self._tail else FORMATS[self._format]([]), afresh=True)

    def add(self, cue: Cue) -> None:
        if self._format == ".json":
            self._write(("," if self._count else "") + "\n" + json.dumps(json_entry(cue), ensure_ascii=False))
        elif not written([cue]):
            return
        elif self._format == ".ass":  # Its header holds the picture's size, which the first cue tells.
            self._picture_size = self._picture_size or cue.picture_size
            script = as_ass([cue], self._picture_size)
            self._write(script[script.index(_ASS_EVENT) :] if self._count else script, afresh=not self._count)
        else:
            block = FORMATS[self._format]([cue]).removeprefix(FORMATS[self._format]([]))
            if self._format == ".srt":
                block = str(self._count + 1) + block.removeprefix("1")
            self._write(("\n" if self._format == ".txt" and self._count else "") + block)
        self._count += 1

    def _write(self, text: str, afresh: bool = False) -> None:
        data, tail, start = text.encode(), self._tail.encode(), 0 if afresh else self._length
        try:
            with self._path.open("wb" if afresh else "r+b") as file:
                file.seek(start)
                file.write(data + tail)
        except OSError as error:
            with suppress(OSError), self._path.open("r+b") as file:  # Take back what a full disk cut short.
                file.truncate(start)
                file.seek(start)
                file.write(tail)
            raise UnburnError(f"{self._path}: cannot be written: {error.strerror}") from error
        self._length = start + len(data)


class LanguageFiles:
    """A file for each language, made when its first cue comes. Cues wait until their language is clear."""

    def __init__(self, path: Path, among: Collection[str] = ()) -> None:
        self._path, self._among = path, among
        self._files: dict[str, CueFile] = {}
        self._recent: deque[Cue] = deque(maxlen=_CONTEXT_CUES)
        self._waiting = 0

    def add(self, cue: Cue) -> None:
        self._recent.append(cue)
        self._waiting += 1
        if self._waiting >= _MOST_WAITING or is_language_clear(self._recent, self._among):
            self.flush()

    def flush(self) -> None:
        first, self._waiting = len(self._recent) - self._waiting, 0
        for cue, languages in list(zip(self._recent, languages_of(self._recent, self._among), strict=True))[first:]:
            for language, part in parted(cue, languages).items():
                if language not in self._files:
                    self._files[language] = CueFile(in_language(self._path, language))
                self._files[language].add(part)


def in_language(path: Path, language: str) -> Path:
    return path.with_suffix(f".{language}{path.suffix}")
