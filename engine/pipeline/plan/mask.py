"""The pixels that a line covers, small enough to keep for every line of a film."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from unburn.kernels.picture import Box
from unburn.media.source import LARGEST_SIDE

from ..masks import extent


@dataclass(frozen=True)
class Mask:
    area: Box
    png: bytes | None = None
    """Black and white, of any size, and stretched over `area`. `None` covers all of it."""

    @classmethod
    def of(cls, pixels: np.ndarray, area: Box) -> Mask:
        return cls(area, cv2.imencode(".png", pixels.astype(np.uint8), (cv2.IMWRITE_PNG_BILEVEL, 1))[1].tobytes())

    @property
    def extent(self) -> Box:
        inked = extent(self._stretched(), self.area)
        return inked if inked.area else self.area

    def check(self) -> None:
        """Raises `ValueError` unless its picture can be used."""
        png = self.png or b""
        sides = int.from_bytes(png[16:20], "big"), int.from_bytes(png[20:24], "big")
        if not png.startswith(b"\x89PNG") or max(sides) > LARGEST_SIDE or self._decoded() is None:
            raise ValueError("a mask is not a PNG picture, or is damaged")

    def over(self, box: Box) -> np.ndarray:
        """As booleans, for any box of the picture."""
        out = np.zeros((box.height, box.width), bool)
        if (shared := self.area & box).area:
            out[shared.relative_to(box).slices] = self._stretched()[shared.relative_to(self.area).slices]
        return out

    def _stretched(self) -> np.ndarray:
        if self.png is None:
            return np.ones((self.area.height, self.area.width), bool)
        return cv2.resize(np.asarray(self._decoded()), (self.area.width, self.area.height)) > 127

    def _decoded(self) -> np.ndarray | None:
        return cv2.imdecode(np.frombuffer(self.png or b"", np.uint8), cv2.IMREAD_GRAYSCALE)
