"""Pictures in GPU memory, and the pool that recycles them."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import av
import numpy as np

from unburn.kernels.cuda import CudaKernels, DeviceArray
from unburn.kernels.picture import Array, Picture

from ..pixels import layout

_Spare = tuple[DeviceArray, Picture, object]
"""A buffer, its views, and the mark of its last use."""


@dataclass(frozen=True)
class Layout:
    """Three planes one after the other in a flat buffer, with no padding."""

    width: int
    height: int
    subsampling: int
    """420, 422 or 444."""
    bits: int
    hardware: bool = False
    """As NVDEC and NVENC have it: deep samples in the high bits, and 4:2:0 chroma interleaved."""

    @classmethod
    def of(cls, width: int, height: int, pixel_format: str, hardware: bool = False) -> Layout:
        form = layout(pixel_format)
        if form is None:
            raise ValueError(f"{pixel_format} is not planar YUV")
        return cls(width, height, *form, hardware)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.uint8 if self.bits == 8 else np.uint16)

    @property
    def interleaved(self) -> bool:
        return self.hardware and self.subsampling == 420

    @property
    def chroma_shape(self) -> tuple[int, int]:
        rows = -(-self.height // 2) if self.subsampling == 420 else self.height
        return rows, self.width if self.subsampling == 444 else -(-self.width // 2)

    @property
    def samples(self) -> int:
        return self.width * self.height + 2 * self.chroma_shape[0] * self.chroma_shape[1]

    @property
    def pixel_format(self) -> str:
        """FFmpeg's name for its planar form."""
        return f"yuv{self.subsampling}p" + (f"{self.bits}le" if self.bits > 8 else "")

    def picture(self, buffer: Array) -> Picture:
        """Views of a flat buffer on either side of the bus."""
        area = self.width * self.height
        luma = buffer[:area].reshape(self.height, self.width)
        if self.interleaved:
            chroma = buffer[area:].reshape(*self.chroma_shape, 2)
            u, v = chroma[..., 0], chroma[..., 1]
        else:
            u, v = buffer[area:].reshape(2, *self.chroma_shape)
        return Picture(luma, u, v, self.bits, 16 - self.bits if self.hardware and self.bits > 8 else 0)


class DeviceSurface:
    """Its memory is its own, never a decoder's reference frame."""

    def __init__(self, form: Layout, buffer: DeviceArray, picture: Picture, spare: deque[_Spare]) -> None:
        self.layout, self.buffer, self.picture = form, buffer, picture
        self.pts: int | None = None
        self.duration = 0
        self.damaged = False
        self.packet: av.Packet | None = None
        self.ready: object | None = None
        self.origin: av.VideoFrame | None = None
        """The frame that an interlaced picture was uploaded from: an encoder takes the field order from its flags."""
        self._spare: deque[_Spare] | None = spare

    def writable(self) -> Picture:
        return self.picture

    def release(self) -> None:
        spare, self._spare = self._spare, None
        if spare is not None:
            spare.append((self.buffer, self.picture, self.ready))


class SurfacePool:
    """Grows to the number of surfaces that are out at once. They may come back from any thread."""

    def __init__(self, kernels: CudaKernels) -> None:
        self._kernels = kernels
        self._layout: Layout | None = None
        self._spare: deque[_Spare] = deque()

    def take(self, form: Layout) -> DeviceSurface:
        """A surface that work on the pool's queue may overwrite."""
        if form != self._layout:
            self._layout, self._spare = form, deque()
        if self._spare:
            buffer, picture, last_use = self._spare.popleft()  # The oldest, whose work is most likely done.
            self._kernels.wait(last_use)
        else:
            buffer = self._kernels.empty([form.samples], form.dtype)
            picture = form.picture(buffer)
        return DeviceSurface(form, buffer, picture, self._spare)
