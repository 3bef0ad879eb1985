"""What the eraser asks of an inpainter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, get_args

from unburn.kernels.picture import Picture

from ..plan.overlays import Look
from .holes import Holes
from .matte import Matte

Effort = Literal["fast", "standard", "best"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)


class ComingFrame(NamedTuple):
    picture: Picture
    hidden: Sequence[Look]
    """All that hides its background, whether it is to be erased there or not."""
    is_unchanged: bool
    """Whether it has the same looks to erase as the present frame."""


@dataclass(frozen=True)
class Surroundings:
    """A frame's place in its video."""

    past: Picture | None
    """The frame before, cleaned, if it is of the same shot and fit to fill from."""
    coming: Callable[[], list[ComingFrame]]
    """The shot's next frames, as they are still burned."""
    matte_of: Callable[[Look], Matte]
    hurried: bool
    on_stage: Callable[[str], None]
    is_expected: bool = False
    """Whether the picture is still as `Inpainter.expect` was shown it."""


class Inpainter(Protocol):
    def expect(self, picture: Picture) -> None:
        """Queue what `fill` will read of the next frame, so that the wait for something else brings it too."""

    def fill(self, picture: Picture, holes: Holes, surroundings: Surroundings) -> None:
        """In place, under `holes.mask` only. Called for every frame in order, also for those without holes."""
