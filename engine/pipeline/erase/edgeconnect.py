"""The paper's inpainter: EdgeConnect fills each frame on its own."""

from __future__ import annotations

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Picture
from unburn.networks.hosted import paper_graph
from unburn.networks.interface import Backend
from unburn.networks.paper.edgeconnect import filled

from .holes import Holes
from .interface import Surroundings


class EdgeConnectInpainter:
    def __init__(self, backend: Backend, kernels: Kernels) -> None:
        self._kernels, self._edgeconnect = kernels, paper_graph(backend, "restorer", kernels)

    def expect(self, picture: Picture) -> None:
        pass

    def fill(self, picture: Picture, holes: Holes, surroundings: Surroundings) -> None:
        kernels = self._kernels
        for window in holes.windows:
            surroundings.on_stage("fill")
            hole = holes.mask[window.coarse(2, 2).slices]
            packed = kernels.zeros((6, *hole.shape), np.float32)
            kernels.pack(picture, window, packed)
            kernels.upload(filled(self._edgeconnect, kernels.download(packed), kernels.download(hole)), packed)
            surroundings.on_stage("composite")
            kernels.composite(packed, hole, picture, window)
