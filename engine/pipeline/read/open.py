"""The reader that goes with a backend's networks."""

from __future__ import annotations

from unburn.kernels.interface import Kernels
from unburn.networks.interface import Backend

from .interface import Reader
from .reader import LineReader


def open_reader(backend: Backend, kernels: Kernels) -> Reader:
    """The built-in network, CRNN and PP-OCR differ only in their `ReaderForm`."""
    return LineReader(backend, kernels)
