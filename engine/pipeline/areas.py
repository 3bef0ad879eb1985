"""Parts of the picture that a user names, for all of the video or a part: where to look, erase, or leave alone."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from unburn.errors import UsageError
from unburn.kernels.picture import Box
from unburn.media.spans import ALL_TIME, Span, seconds

_NUMBER = r"\s*(\d+(?:\.\d+)?)\s*(%?)\s*"
_RECTANGLE = re.compile(",".join([_NUMBER] * 4))
_TIMED = re.compile(r"(.*)@([\d:.\s]*)-([\d:.\s]*)", re.DOTALL)
_PRINTED_SECONDS = 0.001
"""Times are printed, and so passed back, to the millisecond."""


def _split(text: str) -> tuple[str, Span]:
    """`AREA@START-END`, where either time may be left out."""
    if not (match := _TIMED.fullmatch(text)):
        return text, ALL_TIME
    start, end = (
        seconds(time) if time.strip() else limit for time, limit in zip(match.groups()[1:], ALL_TIME, strict=True)
    )
    if not start < end:
        raise UsageError(f"{text!r} ends before it starts: write AREA@START-END, as in 0,0,200,80@1:30-2:00")
    return match[1], Span(start, end)


@dataclass(frozen=True)
class Region:
    """`X,Y,W,H` in the upright picture, each in pixels or percent; then perhaps `@START-END`."""

    text: str
    span: Span = field(init=False)

    def __post_init__(self) -> None:
        rectangle, span = _split(self.text)
        object.__setattr__(self, "span", span)
        if not _RECTANGLE.fullmatch(rectangle):
            raise UsageError(
                f"{self.text!r} is not a rectangle: write X,Y,W,H, as in 0,900,1920,180 or 0,80%,100%,20%, "
                "and for a part of the video add @START-END"
            )

    def box(self, picture: Box) -> Box:
        found = re.findall(_NUMBER, _split(self.text)[0])
        x, y, width, height = (
            float(number) * (side / 100 if percent else 1)
            for (number, percent), side in zip(found, (picture.width, picture.height) * 2, strict=True)
        )
        box = Box(round(x), round(y), round(x + width), round(y + height)) & picture
        if not box.area:
            raise UsageError(f"the rectangle {self.text} covers none of the {picture.width}x{picture.height} picture")
        return box

    def lasts_through(self, span: Span) -> bool:
        return self.span.start <= span.start + _PRINTED_SECONDS and span.end <= self.span.end + _PRINTED_SECONDS

    def mask(self, picture: Box) -> np.ndarray:
        mask = np.zeros((picture.height, picture.width), np.uint8)
        mask[self.box(picture).slices] = 1
        return mask


class MaskImage:
    """An image that is white where the picture is to be erased; it is stretched to the picture's size."""

    def __init__(self, path: Path, span: Span = ALL_TIME) -> None:
        self.span = span
        try:
            data = np.fromfile(path, np.uint8)
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}; --erase takes X,Y,W,H or a mask image") from error
        image = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if data.size else None
        if image is None:
            raise UsageError(f"{path}: not an image; save the mask as a PNG, white where to erase")
        bright = np.atleast_3d(image) > (32767 if image.dtype == np.uint16 else 127)
        self._mask = bright[..., :3].any(2)
        if bright.shape[2] == 4 and not bright[..., 3].all():
            self._mask = bright[..., 3]  # Painted on a transparent layer, in whatever colour.
        if not self._mask.any() or self._mask.all():
            raise UsageError(f"{path}: the mask is all one tone; paint it white where to erase and black elsewhere")

    def __repr__(self) -> str:
        """Equal for equal masks, wherever their files are."""
        return f"MaskImage({self._mask.shape}, {hashlib.sha256(self._mask.tobytes()).hexdigest()}, {self.span})"

    def mask(self, picture: Box) -> np.ndarray:
        size = picture.width, picture.height
        return (cv2.resize(np.asarray(self._mask, np.float32), size, interpolation=cv2.INTER_AREA) > 0).astype(np.uint8)


Area = Region | MaskImage
AreaT = TypeVar("AreaT", bound=Area)


def area_to_erase(text: str | Path) -> Area:
    if isinstance(text, Path):
        return MaskImage(text)
    place, span = _split(text)
    return Region(text) if _RECTANGLE.fullmatch(place) else MaskImage(Path(place), span)


def in_force(areas: Iterable[AreaT], time: float) -> list[AreaT]:
    return [area for area in areas if area.span.holds(time)]
