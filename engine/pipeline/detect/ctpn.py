"""The paper's detector: CTPN's proposals link into lines, and the contours in each line are its strokes."""

from __future__ import annotations

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture
from unburn.networks.hosted import paper_graph
from unburn.networks.interface import Backend
from unburn.networks.paper.ctpn import ctpn_input, find_text
from unburn.networks.paper.proposals import STRIDE

from ..masks import moved
from .interface import DetectedLine, Detection

_CONTEXT_ROWS = 32
_CERTAIN = np.float32(8)
"""A contour mask has no shades of doubt."""


class CtpnDetector:
    def __init__(self, backend: Backend, kernels: Kernels) -> None:
        self._kernels, self._ctpn = kernels, paper_graph(backend, "detector", kernels)

    def detect(self, picture: Picture, rows: Box) -> Detection:
        whole = picture.box.aligned(STRIDE)
        band = Box(0, rows.top, whole.width, rows.bottom).grown(0, _CONTEXT_ROWS).aligned(STRIDE) & whole
        found = self._detect_in(band, picture, rows)
        reaches = (line.box.grown(0, 0.4 * line.box.height) & whole for line in found.lines)
        may_be_cut = any(reach | band != band for reach in reaches)
        return self._detect_in(whole, picture, rows) if may_be_cut else found

    def _detect_in(self, band: Box, picture: Picture, rows: Box) -> Detection:
        packed = self._kernels.zeros((6, band.height // 2, band.width // 2), np.float32)
        self._kernels.pack(picture, band, packed)
        found, strokes = find_text(self._ctpn, ctpn_input(self._kernels.download(packed)))
        boxes = [box._replace(top=box.top + band.top, bottom=box.bottom + band.top) & picture.box for box in found]
        return Detection(
            # Each of a line's proposals has passed CTPN's own threshold.
            [DetectedLine(box, 1.0) for box in boxes if (box & rows).area],
            band & picture.box,
            lambda box: np.where(moved(strokes, band, box), _CERTAIN, -_CERTAIN),
        )
