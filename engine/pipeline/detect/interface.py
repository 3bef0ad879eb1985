"""What the pipeline asks of a detector."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from unburn.kernels.picture import Box, Picture

SURE = 0.8
"""From here on a line is believed without any other sign of it."""


class DetectedLine(NamedTuple):
    box: Box
    confidence: float
    characters: int = 0
    """In a vertical line, how many stand one below the other."""


@dataclass(frozen=True)
class Detection:
    lines: list[DetectedLine]
    band: Box
    """The rows that were looked at."""
    logits: Callable[[Box], np.ndarray]
    """On the host, for a box of the picture: above 0 where text has touched a pixel, and below 0 outside `band`.
    Valid until the detector's next run."""


class Detector(Protocol):
    def detect(self, picture: Picture, rows: Box) -> Detection:
        """The whole lines that touch `rows`. The picture is 8-bit 4:2:0, of a `WorkingSize`."""
