"""Rectangles, and pictures as views of YUV planes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from .interface import Kernels

Array: TypeAlias = Any
"""A NumPy array or a device array: `shape`, `dtype`, `T`, and slices that are views, with any strides."""


class Box(NamedTuple):
    """A rectangle of pixels; `right` and `bottom` are just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return max(0, self.width) * max(0, self.height)

    @property
    def centre_x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def centre_y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def __and__(self, other: Box) -> Box:
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def __or__(self, other: Box) -> Box:
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def grown(self, x: float, y: float) -> Box:
        x, y = round(x), round(y)
        return Box(self.left - x, self.top - y, self.right + x, self.bottom + y)

    def relative_to(self, other: Box) -> Box:
        return Box(self.left - other.left, self.top - other.top, self.right - other.left, self.bottom - other.top)

    def scaled(self, x: float, y: float) -> Box:
        return Box(round(self.left * x), round(self.top * y), round(self.right * x), round(self.bottom * y))

    def coarse(self, x: int, y: int) -> Box:
        """The cells of an `x` by `y` grid that this box touches."""
        return Box(self.left // x, self.top // y, -(-self.right // x), -(-self.bottom // y))

    def aligned(self, step: int) -> Box:
        return self.coarse(step, step).scaled(step, step)


@dataclass(frozen=True)
class Picture:
    """Borrowed views of three planes, uint8 or uint16. In NV12, `u` and `v` interleave in one buffer."""

    y: Array
    u: Array
    v: Array
    bits: int = 8
    shift: int = 0
    """Unused low bits in each sample: 6 in P010."""

    @property
    def planes(self) -> tuple[Array, Array, Array]:
        return self.y, self.u, self.v

    @property
    def box(self) -> Box:
        return Box(0, 0, self.y.shape[1], self.y.shape[0])

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(math.prod(plane.shape) * plane.dtype.itemsize for plane in self.planes)

    @property
    def gain(self) -> float:
        """What brings a sample to 0..1."""
        return 1 / (255 << (self.bits - 8 + self.shift))

    @property
    def peak(self) -> int:
        """The largest sample, as stored."""
        return ((1 << self.bits) - 1) << self.shift

    @property
    def subsampling(self) -> tuple[int, int]:
        """Luma pixels per chroma sample, across and down: 1 or 2."""
        return 1 + (self.u.shape[1] < self.y.shape[1]), 1 + (self.u.shape[0] < self.y.shape[0])

    def crop(self, box: Box) -> Picture:
        """A view of `box`, which lies inside the picture and starts on even coordinates."""
        chroma = box.coarse(*self.subsampling).slices
        return replace(self, y=self.y[box.slices], u=self.u[chroma], v=self.v[chroma])

    def copy_to(self, kernels: Kernels, out: Picture) -> None:
        for source, target in zip(self.planes, out.planes, strict=True):
            kernels.copy(source, target)

    def copied(self, kernels: Kernels) -> Picture:
        y, u, v = (kernels.zeros(plane.shape, plane.dtype) for plane in self.planes)
        copy = replace(self, y=y, u=u, v=v)
        self.copy_to(kernels, copy)
        return copy

    def turned(self, quarter_turns: int) -> Picture:
        """A view turned anticlockwise."""
        picture = self
        for _ in range(quarter_turns % 4):
            y, u, v = (plane.T[::-1] for plane in picture.planes)
            picture = replace(picture, y=y, u=u, v=v)
        return picture
