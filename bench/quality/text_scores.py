"""Scores of found cues against the true ones."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein

from unburn.cues.cue import Cue
from unburn.kernels.picture import Box
from unburn.media.spans import Span

_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_LEAST_SHARED = 0.5
"""Of the longer of two cues that match."""


@dataclass(frozen=True)
class TextScores:
    """A figure is `None` where there was nothing to measure it on."""

    cer: float
    """`errors` over `characters`."""
    errors: int
    """The edit distance between the whole texts, in NFKC, with line breaks as spaces."""
    characters: int
    wer: float
    word_errors: int
    words: int
    """Punctuation aside. In Chinese, Japanese, Thai and Lao each character is a word."""
    words_right: float
    """The share of the true words that were read exactly, in order."""
    cues: int
    true_cues: int
    cue_precision: float | None
    """Cues match one to one, where they share half of the longer one's time."""
    cue_recall: float | None
    wrong_breaks: int
    """True cues whose counterpart has another number of lines."""
    timing_mean: float | None
    """Seconds between true and found starts and ends."""
    timing_p95: float | None
    offset: float | None
    """The median of those with their signs: positive when the found cues are late."""
    box_iou: float | None
    """The mean over the true lines, a missed one counting as 0."""


def score_text(truth: Sequence[Cue], found: Sequence[Cue]) -> TextScores:
    """A true cue's counterpart is the found one that fits its time best. Unread lines count only as boxes."""
    truth, read = ([cue for cue in cues if cue.text] for cues in (truth, found))
    wanted, given = (flat(cue.text for cue in cues) for cues in (truth, read))
    true_words, words = _words(wanted), _words(given)
    errors, word_errors = edit_distance(wanted, given), edit_distance(true_words, words)
    fits = sorted(((_fit(truth[t], read[r]), t, r) for t, r in _overlapping(truth, read)), key=lambda fit: -fit[0])
    counterparts: dict[int, Cue] = {}
    matches, taken = set(), set()
    for shared, t, r in fits:
        counterparts.setdefault(t, read[r])
        if shared >= _LEAST_SHARED and t not in matches and r not in taken:
            counterparts[t] = read[r]
            matches.add(t)
            taken.add(r)
    pairs = [(truth[t], other) for t, other in counterparts.items()]
    gaps = [gap for cue, other in pairs for gap in (other.start - cue.start, other.end - cue.end)]
    return TextScores(
        cer=errors / max(1, len(wanted)),
        errors=errors,
        characters=len(wanted),
        wer=word_errors / max(1, len(true_words)),
        word_errors=word_errors,
        words=len(true_words),
        words_right=LCSseq.similarity(true_words, words) / len(true_words) if true_words else 1.0,
        cues=len(read),
        true_cues=len(truth),
        cue_precision=share(len(matches), len(read)),
        cue_recall=share(len(matches), len(truth)),
        wrong_breaks=sum(cue.text.count("\n") != other.text.count("\n") for cue, other in pairs),
        timing_mean=fmean(map(abs, gaps)) if gaps else None,
        timing_p95=float(np.percentile(np.abs(gaps), 95)) if gaps else None,
        offset=median(gaps) if gaps else None,
        box_iou=_box_iou(truth, found),
    )


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def flat(texts: Iterable[str]) -> str:
    return " ".join(unicodedata.normalize("NFKC", " ".join(texts)).split())


def edit_distance(wanted: Sequence[Hashable], given: Sequence[Hashable]) -> int:
    """The hint makes it search near the diagonal first, so that long texts that are alike take little time."""
    return Levenshtein.distance(wanted, given, score_hint=64)


def iou(first: Box, second: Box) -> float:
    shared = (first & second).area
    return shared / max(1, first.area + second.area - shared)


def _box_iou(truth: Sequence[Cue], found: Sequence[Cue]) -> float | None:
    if not all(line.box.area for cue in (*truth, *found) for line in cue.lines):
        return None
    boxes: list[list[Box]] = [[] for _ in truth]
    for t, r in _overlapping(truth, found):
        boxes[t] += [line.box for line in found[r].lines]
    best = [
        max((iou(line.box, box) for box in near), default=0.0)
        for cue, near in zip(truth, boxes, strict=True)
        for line in cue.lines
    ]
    return share(sum(best), len(best))


def _words(text: str) -> list[str]:
    return _WORD.findall("".join(char for char in text if not unicodedata.category(char).startswith("P")))


def _fit(first: Cue, second: Cue) -> float:
    longer = max(first.end - first.start, second.end - second.start)
    return Span(first.start, first.end).overlap(Span(second.start, second.end)) / longer if longer else 1.0


def _overlapping(truth: Sequence[Cue], found: Sequence[Cue]) -> Iterator[tuple[int, int]]:
    """The indices of each true and found cue that share time, or start together."""
    sides = truth, found
    showing: list[list[int]] = [[], []]
    for start, side, index in sorted((cue.start, k, i) for k in (0, 1) for i, cue in enumerate(sides[k])):
        others = sides[1 - side]
        showing[1 - side] = [i for i in showing[1 - side] if others[i].end > start or others[i].start == start]
        yield from ((other, index) if side else (index, other) for other in showing[1 - side])
        showing[side].append(index)
