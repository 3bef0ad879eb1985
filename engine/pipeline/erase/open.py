"""The inpainter that goes with a backend's networks."""

from __future__ import annotations

from unburn.kernels.interface import Kernels
from unburn.networks.interface import Backend

from .edgeconnect import EdgeConnectInpainter
from .interface import Effort, Inpainter
from .restoring import RestoringInpainter


def open_inpainter(backend: Backend, kernels: Kernels, effort: Effort = "standard") -> Inpainter:
    if "restorer" in backend.from_paper:
        return EdgeConnectInpainter(backend, kernels)
    return RestoringInpainter(backend, kernels, effort)
