"""The lines of one picture: found, turned the right way up, and read."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from unburn.kernels.picture import Picture
from unburn.networks.interface import Backend, ReaderForm

from .crops import levelled
from .found import Tone
from .geometry import OrientedBox
from .outlines import Outline
from .reading import GOOD_ENOUGH, SignReader

_WORTH_TRYING = 0.78
OVERLAY_ODDS = 0.4
_OTHER_SIZE = 2.5
_THUMBNAIL, _SAME_THUMBNAIL = (32, 8), 12
_SURE_UNREAD = 0.86
"""The spotter's sureness above which a line counts though it cannot be read."""


@dataclass(frozen=True)
class RecognisedLine:
    box: OrientedBox
    text: str
    """The best guess, however poor."""
    confidence: float
    tone: Tone
    sureness: float
    overlay: float

    @property
    def legible(self) -> bool:
        return self.confidence >= ReaderForm.legible and any(map(str.isalnum, self.text))

    @property
    def convincing(self) -> bool:
        """Almost any shape can be read as a character or two, so those need a surer spotter."""
        letters = sum(map(str.isalnum, self.text))
        if not self.legible:
            return self.sureness > _SURE_UNREAD and self.box.width > 2 * self.box.height
        return self.sureness + self.confidence > (1.85 if letters == 1 else 1.65 if letters == 2 else 1.45)

    @property
    def merit(self) -> float:
        return self.sureness + self.confidence + 0.15 * math.log(self.box.width)


class _Refusal(NamedTuple):
    box: OrientedBox
    thumbnail: np.ndarray

    def holds_in(self, luma: np.ndarray) -> bool:
        return bool(cv2.absdiff(levelled(luma, self.box, *_THUMBNAIL), self.thumbnail).max() < _SAME_THUMBNAIL)


class Recogniser:
    """For one thread, and for the pictures of one input."""

    def __init__(self, backend: Backend) -> None:
        self._reader = SignReader(backend, backend.kernels.fork())
        self._refusals: list[_Refusal] = []

    def recognise(
        self, picture: Picture, outlines: Sequence[Outline], settled: Sequence[RecognisedLine] = ()
    ) -> list[RecognisedLine]:
        """`picture` is on the host, in 8 bits. Where lines found at several sizes overlap, the best read stays.

        Lines that are `settled` are known to be there unchanged, and are not read again; nor is what has not changed
        since it proved to be no text."""
        read, refused = list(settled), [refusal for refusal in self._refusals if refusal.holds_in(picture.y)]
        self._refusals = []
        for box, sureness, _ in sorted(outlines, key=lambda outline: -outline.sureness):
            if refusal := next((refusal for refusal in refused if refusal.box.iou(box) > 0.8), None):
                self._refusals.append(refusal)
            elif not any((line.confidence > GOOD_ENOUGH or line in settled) and _holds(line.box, box) for line in read):
                # Real overlays are softer than drawn ones, and look most like those at the smaller sizes.
                overlay = max(other.overlay for other in outlines if overlap(other.box, box) > 0.7)
                read.append(
                    RecognisedLine(
                        *self._reader.read(picture, box, thorough=sureness > _WORTH_TRYING), sureness, overlay
                    )
                )
                if not read[-1].convincing:
                    self._refusals.append(_Refusal(box, levelled(picture.y, box, *_THUMBNAIL)))
        kept: list[RecognisedLine] = []
        for line in sorted(read, key=lambda line: -line.merit):
            if line.convincing and not any(_clash(line, other) for other in kept):
                kept.append(line)
        return kept


def overlap(first: OrientedBox, second: OrientedBox) -> float:
    """The share of the smaller box that lies in the other; 0 if their heights are too unlike for one line."""
    alike = 1 / _OTHER_SIZE < first.height / second.height < _OTHER_SIZE
    return first.shared_area(second) / min(first.area, second.area) if alike else 0.0


def _clash(first: RecognisedLine, second: RecognisedLine) -> bool:
    """Small words may lie over a large sign, but small scraps there are parts of its letters."""
    small, large = sorted((first, second), key=lambda line: line.box.area)
    scrap = len(small.text) < 5 and large.box.shared_area(small.box) > 0.4 * small.box.area
    return scrap or overlap(small.box, large.box) > 0.4


def _holds(outer: OrientedBox, inner: OrientedBox) -> bool:
    return inner.width < outer.width + 0.5 * outer.height and overlap(outer, inner) > 0.7
