"""The inpainter that goes with a backend's networks."""

from __future__ import annotations

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Picture
from unburn.networks.interface import Backend

from .edgeconnect import EdgeConnectInpainter
from .interface import Inpainter
from .temporal import TemporalInpainter


def open_inpainter(backend: Backend, kernels: Kernels, picture: Picture) -> Inpainter:
    """For pictures of the same form as this one."""
    if "filler" in backend.from_paper:
        return EdgeConnectInpainter(backend, kernels)
    return TemporalInpainter(backend, kernels, picture)
