"""Readers side by side: each gets the same burned-in lines, at their true boxes."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from unicodedata import normalize

from fontTools.ttLib import TTFont
from rapidfuzz.distance import Levenshtein

from unburn.cues.cue import Line
from unburn.errors import UsageError
from unburn.kernels.picture import Picture
from unburn.networks.interface import Backend
from unburn.pipeline.read.reader import LineReader
from unburn.pipeline.read.transcription import transcribed
from unburn.sample import FPS

from .dialogue import DIALOGUE
from .quality.captions import open_font
from .quality.cases import Footage, as_pictures, burn, decoded

SIZES = (426, 240), (640, 360), (960, 540)
_FRAMES_PER_CUE = 3
"""At one frame a second, with the gap before it."""

Sample = tuple[str, Picture, Line]
"""With the name of its script."""


@dataclass
class ErrorCounts:
    """By script."""

    characters: Counter[str] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)
    """A line that a job would leave out as illegible counts as all wrong."""
    lines: int = 0
    cpu_seconds: float = 0.0


def compare(backends: Sequence[Backend], samples: Iterator[Sample]) -> list[ErrorCounts]:
    """The backends are the CPU's."""
    readers, tallies = [LineReader(backend, backend.kernels) for backend in backends], [ErrorCounts() for _ in backends]
    for backend in backends:
        backend.network("reader")  # Loading is not to be timed.
    for script, picture, line in samples:
        for reader, tally in zip(readers, tallies, strict=True):
            crop = reader.new_crop(line.box)
            reader.add_to_crop(picture, line.box, crop, 0)
            began = time.process_time()
            reading = reader.read(crop)
            tally.cpu_seconds += time.process_time() - began
            text = transcribed(reading)
            truth = normalize("NFKC", line.text)
            tally.errors[script] += Levenshtein.distance(truth, normalize("NFKC", text))
            tally.characters[script] += len(truth)
            tally.lines += 1
    return tallies


def draw_samples(fonts: Sequence[Path], folder: Path) -> Iterator[Sample]:
    """Every script, in every font that covers it, at every size."""
    for number, path in enumerate(fonts):
        letters = _letters(path)
        scripts = {
            text: script for script, texts in DIALOGUE.items() if letters >= set("".join(texts)) for text in texts
        }
        if not scripts:
            raise UsageError(f"{path}: covers none of the scripts: {'; '.join(DIALOGUE)}")
        font = open_font(path, list(scripts), folder / str(number))
        for size in SIZES:
            footage = replace(Footage.drawn(*size, _FRAMES_PER_CUE * len(scripts) / FPS), rate=Fraction(1))
            case = burn(footage, list(scripts), font, folder / "burned.mp4")
            shown = {round(cue.start): cue.lines[0] for cue in case.truth}
            for index, picture in enumerate(as_pictures(decoded(case.burned))):
                if line := shown.get(index):
                    yield scripts[line.text], picture, line


def _letters(font: Path) -> set[str]:
    try:
        with TTFont(font, fontNumber=0, lazy=True) as face:
            return set(map(chr, face.getBestCmap()))
    except Exception as error:  # A damaged font can raise nearly anything.
        raise UsageError(f"{font}: not a usable font file: {error}") from error
