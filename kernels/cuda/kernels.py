"""`Kernels` for an NVIDIA GPU."""

from __future__ import annotations

from functools import lru_cache

from ..interface import CELL, MATCH_SUMS, MESH_STEP
from ..picture import Box, Picture
from .array import DeviceArray, expect_shape
from .program import TILE
from .queue import Queue
from .restore import CudaRestoreStep

_MOST_PIXELS_PER_THREAD = 96


@lru_cache(256)
def _resizing(source: tuple[int, int], out: tuple[int, int]) -> tuple[str, tuple[int, int]]:
    """The kernel, and what it is launched over."""
    down, across = (old / new for old, new in zip(source, out, strict=True))
    if max(down, across) <= 2 or min(down, across) < 1:
        return "resize_bilinear", out
    if down * across <= _MOST_PIXELS_PER_THREAD:
        return "resize_area", out
    return "resize_by_blocks", (out[0] * TILE, out[1] * TILE)


@lru_cache(256)
def _cells(shape: tuple[int, ...]) -> tuple[int, ...]:
    if any(side % CELL for side in shape):
        raise ValueError(f"The sides of {shape} are not multiples of {CELL}")
    return tuple(side // CELL for side in shape)


class CudaKernels(Queue):
    def resize(self, source: DeviceArray, out: DeviceArray, gain: float = 1.0) -> None:
        if not source.size:
            raise ValueError("Cannot resize an empty array")
        self.launch(*_resizing(source.shape, out.shape), source, out, gain)

    def accumulate(self, source: DeviceArray, out: DeviceArray, gain: float, keep: float) -> None:
        self.launch_elementwise("accumulate", [source, out], gain, keep)

    def pack(self, picture: Picture, box: Box, out: DeviceArray) -> None:
        cells = box.height // 2, box.width // 2
        expect_shape(out, cells, planes=6)
        self.launch("pack", cells, *picture.planes, out, box.left, box.top, *picture.subsampling, picture.gain)

    def composite(self, packed: DeviceArray, hole: DeviceArray, picture: Picture, box: Box) -> None:
        hole = hole[: -(-box.height // 2), : -(-box.width // 2)]
        packed = packed[:, : hole.shape[0], : hole.shape[1]]
        expect_shape(packed, hole.shape, planes=6)
        place = box.left, box.top, *picture.subsampling
        self.launch("composite", hole.shape, packed, hole, *picture.planes, *place, picture.bits, picture.shift)

    def from_rgb(self, rgb: DeviceArray, out: Picture) -> None:
        for plane in out.planes:
            expect_shape(rgb, (*plane.shape, 3))
        self.launch("from_rgb", out.y.shape, rgb, *out.planes)

    def to_rgb(self, picture: Picture, before: Picture, out: DeviceArray) -> None:
        for plane in (*picture.planes, *before.planes):
            expect_shape(out, (*plane.shape, 3))
        self.launch("to_rgb", picture.y.shape, *picture.planes, *before.planes, out)

    def novelty(self, now: DeviceArray, before: DeviceArray, seen: DeviceArray, out: DeviceArray) -> None:
        expect_shape(before, now.shape)
        expect_shape(seen, now.shape)
        expect_shape(out, _cells(now.shape))
        self.launch("novelty", now.shape, now, before, seen, out)

    def difference(self, first: DeviceArray, second: DeviceArray, hole: DeviceArray, out: DeviceArray) -> None:
        expect_shape(first, hole.shape, planes=6)
        expect_shape(second, hole.shape, planes=6)
        expect_shape(out, _cells(hole.shape))
        self.launch("difference", hole.shape, first, second, hole, out)

    def threshold(self, source: DeviceArray, level: float, out: DeviceArray) -> None:
        self.launch_elementwise("threshold", [source, out], level)

    def widen(self, strokes: DeviceArray, radius: int, out: DeviceArray) -> None:
        self.launch("widen", out.shape, strokes, out, radius)

    def match(
        self,
        luma: DeviceArray,
        template: DeviceArray,
        strokes: DeviceArray,
        gain: float,
        ink: tuple[float, float],
        cell: int,
        out: DeviceArray,
    ) -> None:
        expect_shape(luma, strokes.shape)
        expect_shape(template, strokes.shape)
        expect_shape(out, (len(out), MATCH_SUMS))
        self.launch("match", (1, len(out) * TILE), luma, template, strokes, out, gain, *ink, cell)

    def unshade(self, plane: DeviceArray, slope: float, offset: float, peak: int, step: int) -> None:
        self.launch("unshade", plane.shape, plane, slope, offset, peak, step)

    def overlay(self, plane: DeviceArray, clearness: DeviceArray, paint: DeviceArray, peak: int, step: int) -> None:
        expect_shape(clearness, plane.shape)
        expect_shape(paint, plane.shape)
        self.launch("overlay", plane.shape, plane, clearness, paint, 1 / (256**plane.dtype.itemsize - 1), peak, step)

    def warp(
        self, source: DeviceArray, mesh: DeviceArray, out: DeviceArray, feather: float, peak: int, step: int
    ) -> None:
        expect_shape(mesh, tuple(-(-side // MESH_STEP) + 2 for side in out.shape), planes=2)
        self.launch("warp", out.shape, source, mesh, out, feather, peak, step)

    def restore_step(self, rows: int, columns: int) -> CudaRestoreStep:
        return CudaRestoreStep(self, rows, columns)
