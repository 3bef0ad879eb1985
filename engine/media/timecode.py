"""SMPTE timecode: the label of a file's first frame."""

from __future__ import annotations

import re
from fractions import Fraction

_TIMECODE = re.compile(r"(\d+):(\d\d):(\d\d)([:;.])(\d+)")


def later(timecode: str, frames: int, rate: Fraction) -> str | None:
    """The label `frames` further on, or `None` if `timecode` is not one. `;` marks drop-frame."""
    if not (match := _TIMECODE.fullmatch(timecode)):
        return None
    hours, minutes, seconds, frame = map(int, match.group(1, 2, 3, 5))
    base = max(1, round(rate))
    # Drop-frame skips the first labels of every minute but each tenth.
    skipped = base // 15 if match[4] != ":" and base % 30 == 0 else 0
    minutes += 60 * hours
    count = (minutes * 60 + seconds) * base + frame - skipped * (minutes - minutes // 10) + frames
    tens, rest = divmod(count, 600 * base - 9 * skipped)
    labels = tens * 600 * base + rest + skipped * (max(0, rest - skipped) // (60 * base - skipped))
    seconds, frame = divmod(labels, base)
    return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{';' if skipped else ':'}{frame:02}"
