"""The detector that goes with a backend's networks."""

from __future__ import annotations

from unburn.kernels.interface import Kernels
from unburn.networks.interface import Backend

from .ctpn import CtpnDetector
from .interface import Detector
from .unet import UnetDetector


def open_detector(backend: Backend, kernels: Kernels) -> Detector:
    if "detector" in backend.from_paper:
        return CtpnDetector(backend, kernels)
    return UnetDetector(backend, kernels)
