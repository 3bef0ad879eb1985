"""The subtitles to put in, checked before any work starts."""

from __future__ import annotations

import hashlib
import heapq
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from unburn.cues.cue import Cue
from unburn.cues.formats import spoken
from unburn.cues.reading import read_cues
from unburn.errors import UsageError
from unburn.media.spans import clock

from .fonts import Fonts, needs_glyph, script_name, script_of
from .shaping import for_shaping

LONGEST_CUE = 1000
MOST_AT_ONCE = 20


@dataclass(frozen=True)
class Replacement:
    path: Path
    font: Path | None
    cues: tuple[Cue, ...] = field(repr=False)
    """In order of their start."""
    style: tuple[str, ...] = ()

    @classmethod
    def load(
        cls, path: Path, font: Path | None, encoding: str | None, warn: Callable[[str], None], style: Sequence[str] = ()
    ) -> Replacement:
        replacement = cls(path, font, tuple(spoken(read_cues(path, encoding, warn))), tuple(style))
        if not replacement.cues:
            raise UsageError(f"{path}: holds no cues; leave out --replace to only erase the subtitles")
        replacement._check_limits()
        replacement._check_glyphs()
        return replacement

    @property
    def fingerprint(self) -> str:
        """Changes with the cues, the font and the style, and not with where their files are."""
        digest = hashlib.sha256(repr((self.cues, self.style)).encode())
        digest.update(self.font.read_bytes() if self.font else b"")
        return digest.hexdigest()

    def fonts(self) -> Fonts:
        return Fonts(for_shaping("\n".join(cue.text for cue in self.cues)), self.font)

    def _check_limits(self) -> None:
        ends: list[float] = []
        for cue in self.cues:
            while ends and ends[0] <= cue.start:
                heapq.heappop(ends)
            heapq.heappush(ends, cue.end)
            if len(ends) > MOST_AT_ONCE:
                raise UsageError(f"{self.path}: over {MOST_AT_ONCE} cues show at once at {_start(cue)}; keep fewer")
            if len(cue.text) > LONGEST_CUE:
                raise UsageError(f"{self.path}: the cue at {_start(cue)} is over {LONGEST_CUE} characters; split it")

    def _check_glyphs(self) -> None:
        fonts = self.fonts()
        first_uses = {char: cue for cue in reversed(self.cues) for char in for_shaping(cue.text)}
        missing = [c for c in first_uses if needs_glyph(c) and not fonts.face_for(c, script_of(c), bold=False)]
        if missing:
            char = min(missing, key=lambda char: (not script_of(char), first_uses[char].start))
            lacking = f"neither {self.font} nor any installed font" if self.font else "no installed font"
            others = f", nor {len(missing) - 1} more" if len(missing) > 1 else ""
            raise UsageError(
                f"{self.path}: {lacking} has {char!r} (U+{ord(char):04X} {unicodedata.name(char, 'unnamed')}) of the "
                f"cue at {_start(first_uses[char])}{others}; install {_font_with(char)}, or name a font with --font"
            )


def _start(cue: Cue) -> str:
    return clock(max(0, cue.start))


def _font_with(char: str) -> str:
    script = script_of(char)
    if script in ("Latn", "Cyrl", "Grek") or (not script and ord(char) < 0x2190):
        return "Noto Sans (Debian: fonts-noto-core)"
    if script in (None, "Zzzz"):
        return "Noto Emoji or Symbola (Debian: fonts-symbola)"
    name = script_name(char)
    return f"Noto Sans {name} (Debian: fonts-noto-{'cjk' if name == 'CJK' else 'core'})"
