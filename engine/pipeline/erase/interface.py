"""What the eraser asks of an inpainter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from unburn.kernels.picture import Picture

from ..plan.overlays import Look
from .holes import Holes


class ComingFrame(NamedTuple):
    picture: Picture
    erased: Sequence[Look]
    """All that hides its background, whether it is to be erased there or not."""


@dataclass(frozen=True)
class Surroundings:
    """A frame's place in its video."""

    has_past: bool
    """Whether the frame before is of the same shot, and fit to fill from."""
    coming: Callable[[], list[ComingFrame]]
    """The shot's next frames, as they are still burned."""
    next_has_holes: bool
    hurried: bool
    on_stage: Callable[[str], None]


class Inpainter(Protocol):
    def fill(self, picture: Picture, holes: Holes, surroundings: Surroundings) -> None:
        """In place, under `holes.mask` only. Called for every frame in order, also for those without holes."""
