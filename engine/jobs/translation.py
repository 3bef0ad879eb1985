"""The file of `--replace`, in the encoding that the user names."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from unburn.cues.formats import spoken
from unburn.cues.reading import read_cues
from unburn.errors import UsageError
from unburn.pipeline.letter.replacement import Replacement


class Translation(Replacement):
    @classmethod
    def read(cls, path: Path, font: Path | None, encoding: str | None, warn: Callable[[str], None]) -> Translation:
        translation = cls(path, font, tuple(spoken(read_cues(path, encoding, warn))))
        if not translation.cues:
            raise UsageError(f"{path}: holds no cues; leave out --replace to only erase the subtitles")
        translation._check_limits()
        translation._check_glyphs()
        return translation
