"""The subtitles to put in, checked before any work starts."""

from __future__ import annotations

import hashlib
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from unburn.cues.formats import UNREAD
from unburn.cues.reading import read_styled
from unburn.cues.styled import StyledCue, text_in
from unburn.errors import UsageError
from unburn.media.spans import clock

from .fonts import Cut, Fonts, needs_glyph, script_name, script_of
from .restyle import Restyle
from .shaping import for_shaping

LONGEST_CUE = 1000
MOST_AT_ONCE = 20


@dataclass(frozen=True)
class Replacement:
    path: Path
    font: Path | None
    cues: tuple[StyledCue, ...] = field(repr=False)
    """In order of their start."""
    style: Restyle = field(default_factory=Restyle)

    @classmethod
    def load(
        cls, path: Path, font: Path | None, encoding: str | None, warn: Callable[[str], None], style: Sequence[str] = ()
    ) -> Replacement:
        return cls.of(path, read_styled(path, encoding, warn), font, warn, style)

    @classmethod
    def of(
        cls, path: Path, read: Sequence[StyledCue], font: Path | None, warn: Callable[[str], None], style: Sequence[str]
    ) -> Replacement:
        restyle = Restyle.parse(style)
        cues = (replace(cue, rows=tuple(row for row in cue.rows if text_in(row) != UNREAD)) for cue in read)
        replacement = cls(path, font, tuple(cue for cue in cues if cue.rows), restyle)
        if not replacement.cues:
            raise UsageError(f"{path}: holds no cues; leave out --replace to only erase the subtitles")
        replacement._check_limits()
        replacement._check_glyphs(fonts := replacement.fonts())
        families = {form.family for cue in replacement.cues for row in cue.rows for _, form in row if form.family}
        if not restyle.from_video and (lacking := sorted(name for name in families if not fonts.knows(name))):
            warn(f"{path}: another font stands in for {', '.join(lacking[:8])}; install it, or name one with --font")
        return replacement

    @property
    def fingerprint(self) -> str:
        """Changes with the cues, the font and the style, and not with where their files are."""
        digest = hashlib.sha256(repr((self.cues, self.style)).encode())
        digest.update(self.font.read_bytes() if self.font else b"")
        return digest.hexdigest()

    def fonts(self) -> Fonts:
        return Fonts(for_shaping("\n".join(cue.text for cue in self.cues)), self.font)

    def showing_at_starts(self) -> Iterator[list[int]]:
        """For each cue, the numbers of the earlier ones that still show as it starts."""
        showing: list[int] = []
        for number, cue in enumerate(self.cues):
            yield (showing := [other for other in showing if self.cues[other].end > cue.start])
            showing = [*showing, number]

    def _check_limits(self) -> None:
        for cue, others in zip(self.cues, self.showing_at_starts(), strict=True):
            if len(others) >= MOST_AT_ONCE:
                raise UsageError(f"{self.path}: over {MOST_AT_ONCE} cues show at once at {_start(cue)}; keep fewer")
            if len(cue.text) > LONGEST_CUE:
                raise UsageError(f"{self.path}: the cue at {_start(cue)} is over {LONGEST_CUE} characters; split it")

    def _check_glyphs(self, fonts: Fonts) -> None:
        first_uses = {char: cue for cue in reversed(self.cues) for char in for_shaping(cue.text)}
        missing = [c for c in first_uses if needs_glyph(c) and not fonts.face_for(c, script_of(c), Cut())]
        if missing:
            char = min(missing, key=lambda char: (not script_of(char), first_uses[char].start))
            lacking = f"neither {self.font} nor any installed font" if self.font else "no installed font"
            others = f", nor {len(missing) - 1} more" if len(missing) > 1 else ""
            raise UsageError(
                f"{self.path}: {lacking} has {char!r} (U+{ord(char):04X} {unicodedata.name(char, 'unnamed')}) of the "
                f"cue at {_start(first_uses[char])}{others}; install {_font_with(char)}, or name a font with --font"
            )


def _start(cue: StyledCue) -> str:
    return clock(max(0, cue.start))


def _font_with(char: str) -> str:
    script = script_of(char)
    if script in ("Latn", "Cyrl", "Grek") or (not script and ord(char) < 0x2190):
        return "Noto Sans (Debian: fonts-noto-core)"
    if script in (None, "Zzzz"):
        return "Noto Emoji or Symbola (Debian: fonts-symbola)"
    name = script_name(char)
    return f"Noto Sans {name} (Debian: fonts-noto-{'cjk' if name == 'CJK' else 'core'})"
