"""A picture on its way through a stream."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from unburn.kernels.picture import Picture

from .plan.overlays import Look
from .plan.timeline import Shown


class Frame(Protocol):
    """A stream holds a frame from `push` until it gives it back; its owner leaves it alone meanwhile."""

    @property
    def time(self) -> float:
        """Seconds, rising from frame to frame."""

    @property
    def picture(self) -> Picture:
        """Upright, on the stream's device, to read."""

    def writable(self) -> Picture:
        """The picture, to change. Called only when there is something to erase, so a decoder's reference frame is
        copied no more often than it must be."""


@dataclass
class OwnFrame:
    """A frame whose picture nothing else refers to."""

    time: float
    picture: Picture

    def writable(self) -> Picture:
        return self.picture


@dataclass
class Slot:
    """A frame that waits to be rendered, and what the plan says of it."""

    frame: Frame
    shown: list[Shown]
    shot: float
    """When its shot started."""

    @property
    def erased(self) -> list[Look]:
        return [look for overlay, _, look in self.shown if overlay.verdict == "erase"]

    @property
    def kept(self) -> list[Look]:
        return [look for overlay, _, look in self.shown if overlay.verdict == "keep"]
