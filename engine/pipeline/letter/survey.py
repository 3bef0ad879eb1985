"""What a plan says of the style and place of a new cue, and of what it must keep clear of. It needs no picture."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from unburn.kernels.picture import Box
from unburn.media.spans import Span

from ..geometry import is_vertical
from ..plan.overlays import Overlay
from .palette import Palette
from .series import Specimen, series_among
from .spots import Spot, pitch_of, spots_of, zone_of
from .style import Style

_LONGEST_SPEECH, _NEAR_SECONDS, _BRIEFEST_OBSTACLE = 8.0, 60.0, 0.3
_LEAST_AGREEMENT = 0.25
_IN_THE_WAY = ("logo", "title", "subtitle")
"""Subtitles that dodged the signs in a scene, or the lines of a slide, would jump about."""


class Model(NamedTuple):
    """What a new cue is to be like."""

    style: Style
    spot: Spot
    original: int | None = None
    """The number of the old subtitle whose place it takes."""


class Survey:
    def __init__(self, overlays: Sequence[Overlay], picture: Box, palette: Palette) -> None:
        self._picture, self._palette = picture, palette
        own = [overlay for overlay in overlays if overlay.picture_size == picture[2:]]
        self._kept = [overlay for overlay in own if overlay.verdict == "keep" and overlay.kind in _IN_THE_WAY]
        self._kept_spans = _spans(self._kept)
        self._old = [overlay for overlay in own if overlay.is_cue and not is_vertical(overlay.lines[0].line.box)]
        self._spans = _spans(self._old)
        self._seconds = np.diff(self._spans, axis=0)[0].clip(0.01, _LONGEST_SPEECH)
        self._models = self._measured() if self._old else []
        numbers: dict[Model, int] = {}
        self._kinds = np.array([numbers.setdefault(model, len(numbers)) for model in self._models], int)
        self._distinct = list(numbers)

    def model_for(self, span: Span, zone: float | None, used: Collection[int | None]) -> Model:
        """That of the old subtitle whose time agrees best, if possible in the `zone` and not `used`."""
        starts, ends = self._spans[0], np.where(self._spans[1] == math.inf, span.end, self._spans[1])
        shared = np.minimum(ends, span.end) - np.maximum(starts, span.start)
        agreement = shared / (np.maximum(ends, span.end) - np.minimum(starts, span.start)).clip(1e-3)
        holds = (2 * shared > span.end - span.start) & (ends - starts < _LONGEST_SPEECH)

        def merit(number: int) -> tuple[bool, bool, float, float]:
            spot = self._models[number].spot
            return self._is_in(spot, zone), number not in used, round(float(agreement[number]), 1), spot.y

        best = max(np.flatnonzero((agreement > _LEAST_AGREEMENT) | holds).tolist(), key=merit, default=None)
        model = self._usual(span) if best is None else self._models[best]._replace(original=best)
        if self._is_in(model.spot, zone):
            return model
        there = [other.style == model.style and self._is_in(other.spot, zone) for other in self._distinct]
        return Model(model.style, self._usual(span, there).spot if any(there) else model.spot)

    def has_text_at(self, x: float, y: float) -> bool:
        """Whether that is the middle of the upper edge of an old subtitle's line."""
        boxes = (line.line.box for overlay in self._old for line in overlay.lines)
        return any(max(abs(box.centre_x - x), abs(box.top - y)) < box.height / 2 for box in boxes)

    def obstacles(self, span: Span) -> list[Box]:
        starts, ends = self._kept_spans
        shared, boxes = np.minimum(ends, span.end) - np.maximum(starts, span.start), []
        for number in np.flatnonzero(shared > min(_BRIEFEST_OBSTACLE, (span.end - span.start) / 2)):
            for line in self._kept[number].lines:
                places = [look.box for look in line.looks if look.span.overlap(span) > 0]
                boxes += [reduce(or_, places)] if places else []
        return boxes

    def _is_in(self, spot: Spot, zone: float | None) -> bool:
        return zone is None or zone_of(spot.y, self._picture) == zone

    def _usual(self, span: Span, allowed: Sequence[bool] | bool = True) -> Model:
        """The commonest style and place around that time."""
        if not self._models:
            return Model(Style.usual(self._picture, self._palette), Spot.usual(self._picture))
        nearness = 1 / (1 + ((self._spans[0] - span.start) / _NEAR_SECONDS) ** 2)
        return self._distinct[(np.bincount(self._kinds, self._seconds * nearness) * allowed).argmax()]

    def _measured(self) -> list[Model]:
        """An overlay with lines of several series, as in two languages, goes with the weightiest."""
        owners = [number for number, overlay in enumerate(self._old) for _ in overlay.lines]
        timed = zip(self._old, self._seconds.tolist(), strict=True)
        specimens = [Specimen.of(line, seconds, self._palette) for overlay, seconds in timed for line in overlay.lines]
        styles: dict[int, Style] = {}
        for style, members in series_among(specimens, self._palette):
            for member in members:
                styles.setdefault(owners[member], style)
        models: dict[int, Model] = {}
        for em in {style.em for style in styles.values()}:
            numbers = sorted(number for number, style in styles.items() if style.em == em)
            blocks = [[line.line.box for line in self._old[number].lines] for number in numbers]
            pitch, spots = pitch_of(blocks, em), spots_of(blocks, em, self._picture)
            for number, spot in zip(numbers, spots, strict=True):
                models[number] = Model(replace(styles[number], pitch=pitch), spot)
        return [models[number] for number in range(len(self._old))]


def _spans(overlays: Sequence[Overlay]) -> np.ndarray:
    """Starts and ends, as exact as a saved plan has them."""
    return np.array([[round(time, 6) for time in overlay.span] for overlay in overlays]).reshape(-1, 2).T
