"""Scripts that must be erased though the reader has no classes for them, and made-up words in them."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Script:
    share: float
    letters: str
    marks: str = ""
    mark_rate: float = 0.55
    joiner: str = ""
    """The virama, which stacks or fuses two consonants."""
    tones: str = ""

    @property
    def characters(self) -> str:
        return self.letters + self.marks + self.joiner + self.tones

    def word(self, random: Random) -> str:
        return "".join(self._syllable(random) for _ in range(random.randint(2, 6)))

    def _syllable(self, random: Random) -> str:
        text = random.choice(self.letters)
        if self.joiner and random.random() < 0.2:
            text += self.joiner + random.choice(self.letters)
        if self.marks and random.random() < self.mark_rate:
            text += random.choice(self.marks)
        if self.tones and random.random() < 0.25:
            text += random.choice(self.tones)
        return text


def _span(first: int, last: int) -> str:
    return "".join(chr(code) for code in range(first, last + 1) if unicodedata.category(chr(code))[0] in "LM")


def _indic(share: float, block: int) -> Script:
    """The Indic blocks of Unicode share one layout."""
    vowels = _span(block + 0x3E, block + 0x42) + _span(block + 0x46, block + 0x4C) + _span(block + 2, block + 2)
    return Script(share, _span(block + 0x15, block + 0x39), vowels, joiner=chr(block + 0x4D))


UNREAD_SCRIPTS = {
    "lao": Script(0.3, "ກຂຄງຈຊຍດຕຖທນບປຜພມລວສຫອາເແໂ", _span(0xEB4, 0xEB9), 0.3, tones="\u0ec8\u0ec9"),
    "bengali": _indic(1.5, 0x980),
    "gurmukhi": _indic(0.4, 0xA00),
    "gujarati": _indic(0.5, 0xA80),
    "tamil": _indic(1.5, 0xB80),
    "telugu": _indic(1.5, 0xC00),
    "kannada": _indic(1, 0xC80),
    "malayalam": _indic(1, 0xD00),
    "sinhala": Script(0.4, _span(0xD9A, 0xDC6), _span(0xDCF, 0xDDD), joiner="\u0dca"),
    "myanmar": Script(0.6, _span(0x1000, 0x1021), _span(0x102B, 0x1032) + _span(0x103A, 0x103E), joiner="\u1039"),
    "khmer": Script(0.6, _span(0x1780, 0x17A2), _span(0x17B6, 0x17C6), joiner="\u17d2"),
    "georgian": Script(0.3, _span(0x10D0, 0x10F0)),
    "ethiopic": Script(0.3, _span(0x1200, 0x1357)),
}
