"""What the pipeline asks of a reader."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from unburn.kernels.picture import Array, Box, Picture
from unburn.networks.interface import ReaderForm

from .lattice import Lattice

LEGIBLE = ReaderForm.legible
"""Below this confidence a reading is nonsense, as it is for a script that the reader does not know."""


class Reading(NamedTuple):
    text: str
    confidence: float
    """On the built-in reader's scale, so that one threshold tells what is legible."""
    lattice: Lattice | None = None
    lean: float = 0.0
    """See `slant`."""


class Reader(Protocol):
    """Crops may be made on one queue and read on another, with a reader for each."""

    def new_crop(self, line: Box, characters: int = 0) -> Array:
        """An empty crop, in a form of the reader's own. A vertical line has so many `characters`."""

    def add_to_crop(self, picture: Picture, line: Box, crop: Array, count: int, characters: int = 0) -> None:
        """Make `crop`, the mean of `count` frames, the mean of one more."""

    def read(self, crop: Array) -> Reading: ...

    def read_clean(self, crop: Array) -> Reading:
        """A second opinion, on the ink as its colour sets it off from the scenery."""
