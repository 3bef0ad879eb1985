"""The inpainter that goes with a backend's networks."""

from __future__ import annotations

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Picture
from unburn.networks.interface import Backend

from .interface import Inpainter
from .temporal import TemporalInpainter


def open_inpainter(backend: Backend, kernels: Kernels, picture: Picture) -> Inpainter:
    """For pictures of the same form as this one."""
    return TemporalInpainter(backend, kernels, picture)
