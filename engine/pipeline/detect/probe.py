"""The detector for an occasional look at a picture of full size."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import or_

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture
from unburn.networks.interface import Backend

from .interface import Detection, Detector
from .open import open_detector
from .working_size import WorkingSize


class Probe:
    def __init__(self, backend: Backend, kernels: Kernels, picture: Box) -> None:
        self._backend, self._kernels, self._size = backend, kernels, WorkingSize(picture)

    @cached_property
    def _tools(self) -> tuple[Detector, Picture]:
        return open_detector(self._backend, self._kernels), self._size.new_picture(self._kernels)[0]

    def look(self, picture: Picture, places: Sequence[Box]) -> Detection:
        """As `Detector.detect`, in the picture's own pixels."""
        (detector, small), size = self._tools, self._size
        found = detector.detect(size.shrink(self._kernels, picture, small), size.reduced(reduce(or_, places)))

        def logits(box: Box) -> np.ndarray:
            source = size.reduced(box).grown(1, 1)
            target = source.scaled(size.full.width / size.small.width, size.full.height / size.small.height) | box
            return cv2.resize(found.logits(source), (target.width, target.height))[box.relative_to(target).slices]

        lines = [line._replace(box=size.enlarged(line.box)) for line in found.lines]
        return Detection(lines, size.enlarged(found.band), logits)
