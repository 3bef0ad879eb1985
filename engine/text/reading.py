"""Reading a line at any angle with a reader that was taught on subtitles."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Picture
from unburn.networks.interface import Backend, ReaderForm
from unburn.pipeline.read.interface import Reading
from unburn.pipeline.read.reader import LineReader
from unburn.pipeline.read.transcription import transcribed
from unburn.pipeline.read.voting import consensus

from .crops import GROUND, as_subtitle, levelled, outside, tone_of
from .found import Tone
from .geometry import OrientedBox

GOOD_ENOUGH = 0.95
_MARGIN = 9
"""Around a levelled line, in its pixels."""
_WIDEST_CHARACTER = 1.5
"""In line heights. Fewer characters than that allows mean that the reader skipped some."""
_RETRIES = ((1.15, 0.6, 0, 1), (0.85, 0.2, 0, 1), (1, 0, 0.05, 0.8), (1, 0.3, 0, 1.3), (0.85, 0, -0.02, 1.25))
"""Height, added length, shift downwards and stretch: a box is seldom exact, logos are wide, and boards seen from the
side narrow."""
_HOPELESS = 0.6
_SURELY_UPSIDE_DOWN = 0.9
_MOST_GROWTH = 2
"""At each end of a line, in steps of its height."""


class SignReader:
    def __init__(self, backend: Backend, kernels: Kernels) -> None:
        self._kernels, self._form = kernels, backend.reader_form
        self._reader = LineReader(backend, kernels, end_margin=0.3)
        self._rows = round(self._form.rows * self._form.box_share)

    def read(self, picture: Picture, box: OrientedBox, thorough: bool) -> tuple[OrientedBox, str, float, Tone]:
        """The box turned the right way up, its text, the confidence and the tone. `thorough` retries a poor reading."""
        tone = tone_of(self._levelled(picture, box)[0, _MARGIN - 2 : 2 - _MARGIN, _MARGIN // 2 : -_MARGIN // 2])
        steep = abs(box.angle) > 60
        reading = self._reading(self._crop(picture, box, tone))
        if thorough and not steep:
            reading = self._retried(picture, box, tone, reading)
        best, score, stacked = box, reading.confidence, False
        for turned, pitch, handicap in _other_ways(box) if thorough or steep else ():
            if score < min(GOOD_ENOUGH, 1 - handicap):
                crop = self._crop(picture, turned, tone)
                other = self._reading(_unstacked(crop, pitch) if pitch else crop)
                if other.confidence - handicap > score and (steep or other.confidence > _SURELY_UPSIDE_DOWN):
                    best, score, stacked, reading = turned, other.confidence - handicap, bool(pitch), other
        if thorough and steep and not stacked:
            reading = self._retried(picture, best, tone, reading)
        if not stacked and not _is_hopeless([reading]):
            best, reading = self._grown(picture, best, tone, reading)
        return best, reading.text, reading.confidence, tone

    def _grown(self, picture: Picture, box: OrientedBox, tone: Tone, reading: Reading) -> tuple[OrientedBox, Reading]:
        """The spotter may stop short of a wide letter, or of one that is partly hidden."""
        for end in (1, -1):
            for _ in range(_MOST_GROWTH):
                step = box.axes[0] * end
                beyond = box._replace(width=box.height).moved(step * (box.width + box.height) / 2)
                if not _looks_alike(picture.y, box, beyond):
                    break
                longer = box._replace(width=box.width + box.height).moved(step * box.height / 2)
                other = self._reading(self._crop(picture, longer, tone))
                more = sum(map(str.isalnum, other.text)) > sum(map(str.isalnum, reading.text))
                if not more or other.confidence < max(ReaderForm.legible, reading.confidence - 0.08):
                    break
                box, reading = longer, other
        return box, reading

    def _retried(self, picture: Picture, box: OrientedBox, tone: Tone, first: Reading) -> Reading:
        readings = [first]
        for height, longer, shift, stretch in _RETRIES:
            if readings[-1].confidence > GOOD_ENOUGH or (len(readings) > 1 and _is_hopeless(readings)):
                break
            other = box._replace(width=box.width + longer * box.height, height=box.height * height)
            readings.append(
                self._reading(self._crop(picture, other.moved(box.axes[1] * box.height * shift), tone, stretch))
            )
        return consensus(readings)

    def _levelled(self, picture: Picture, box: OrientedBox, stretch: float = 1) -> np.ndarray:
        """The reader's channels, with a margin."""
        wider, columns, rows = self._with_margin(box, stretch)
        planes = picture.planes[: self._form.channels]
        return np.stack([levelled(plane, wider.scaled(len(plane) / len(picture.y)), columns, rows) for plane in planes])

    def _with_margin(self, box: OrientedBox, stretch: float) -> tuple[OrientedBox, int, int]:
        """And its columns and rows when levelled."""
        zoom = self._rows / box.height
        columns, rows = max(4, round(box.width * zoom * stretch)) + 2 * _MARGIN, self._rows + 2 * _MARGIN
        return box._replace(width=columns / zoom / stretch, height=rows / zoom), columns, rows

    def _crop(self, picture: Picture, box: OrientedBox, tone: Tone, stretch: float = 1) -> np.ndarray:
        planes = self._levelled(picture, box, stretch)
        planes[0] = as_subtitle(planes[0], planes[0, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN], tone)
        planes[0, outside(picture.box, *self._with_margin(box, stretch))] = GROUND
        return planes

    def _reading(self, planes: np.ndarray) -> Reading:
        on_device = self._kernels.zeros(planes.shape, np.uint8)
        self._kernels.upload(np.ascontiguousarray(planes), on_device)
        picture = Picture(*(on_device[index % len(planes)] for index in range(3)))
        line = picture.box.grown(-_MARGIN, -_MARGIN)
        crop = self._reader.new_crop(line)
        self._reader.add_to_crop(picture, line, crop, 0)
        reading = self._reader.read(crop, gap_weight=0.5)
        completeness = min(1, len(reading.text) * _WIDEST_CHARACTER * line.height / line.width)
        return Reading(transcribed(reading) or reading.text, reading.confidence * completeness)


def _is_hopeless(readings: Sequence[Reading]) -> bool:
    return max(reading.confidence for reading in readings) < _HOPELESS


def _looks_alike(luma: np.ndarray, line: OrientedBox, beyond: OrientedBox) -> bool:
    """Whether `beyond` is in the picture and has the line's dark and light tones."""
    ours, theirs = (np.percentile(levelled(luma, box, size, 16), (15, 85)) for box, size in ((line, 96), (beyond, 16)))
    inside = 0 < beyond.x < luma.shape[1] and 0 < beyond.y < luma.shape[0]
    return inside and bool(np.abs(ours - theirs).max() < 0.3 * np.ptp(ours))


def _other_ways(box: OrientedBox) -> Iterator[tuple[OrientedBox, float, float]]:
    """A box, the pitch of stacked characters or 0, and the confidence by which that way must beat the plain one. Short
    words read as something either way up, and "NO" is not to turn into "ON"."""
    yield box.turned(180), 0, 0 if abs(box.angle) > 60 else 0.05 + 0.25 * min(1, 3.5 * box.height / box.width) ** 3
    for pitch in (0.9, 1.0, 1.12) if abs(box.angle) > 75 else ():
        yield box if box.angle > 0 else box.turned(180), pitch, 0.01


def _unstacked(planes: np.ndarray, pitch: float) -> np.ndarray:
    """A column of upright characters, as Chinese and Japanese are written, set in a row. `pitch` is in line heights."""
    line = planes[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    cells = np.array_split(line, max(1, round(line.shape[2] / line.shape[1] / pitch)), axis=2)
    height = min(cell.shape[2] for cell in cells)
    row = np.concatenate([np.rot90(cell[:, :, :height], -1, (1, 2)) for cell in cells], axis=2)
    return np.pad(row, ((0, 0), (_MARGIN + 2,) * 2, (_MARGIN,) * 2), "median")
