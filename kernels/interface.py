"""What a device must do with pixels. Everything above this interface is written once, for every device.

Operations write into buffers that the caller owns, take views with any strides, and may return before the work is
done: they are ordered with each other, and `download` waits. Work may not even begin before a `download` or a `mark`.
Masks are uint8, 0 or 1.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from .picture import Array, Box, Picture

MATTE_LAYERS = 8
RESTORE_PLANES = 64
RESTORE_ANSWERS = 14
THROUGH = slice(4, 8)
"""The planes of the answer that let the burned picture through."""
MATCH_SUMS = 5
BLOCK = 8
"""Side of the squares that move as one."""
MESH_STEP = 16
"""Between the nodes of a mesh, in pixels."""
CELL = 8
"""Side of the cells that `novelty` and `difference` report on."""


class Memory(NamedTuple):
    """The background of a window as other frames showed it, in float32. All zeros means none."""

    luma: Array
    """(2, rows, columns): 8-bit levels, and their precision, which is one over their variance."""
    chroma: Array
    """(2, rows / 2, columns / 2)."""
    travel: Array
    """(2, rows / BLOCK, columns / BLOCK): the sum of the motion that it has been moved along, across and down."""

    @classmethod
    def empty(cls, kernels: Kernels, rows: int, columns: int) -> Memory:
        return cls(*(kernels.zeros((2, rows // step, columns // step), np.float32) for step in (1, 2, BLOCK)))

    def copy_to(self, kernels: Kernels, out: Memory) -> None:
        for source, target in zip(self, out, strict=True):
            kernels.copy(source, target)

    def copied(self, kernels: Kernels) -> Memory:
        copy = Memory.empty(kernels, *self.luma.shape[1:])
        self.copy_to(kernels, copy)
        return copy

    def crop(self, box: Box) -> tuple[Array, Array]:
        """Views of the luma and the chroma in `box`, whose coordinates are even."""
        return self.luma[(slice(None), *box.slices)], self.chroma[(slice(None), *box.coarse(2, 2).slices)]

    def clear(self, kernels: Kernels) -> None:
        for planes in self:
            kernels.assign(0, planes)


class RestoreStep(Protocol):
    """The restorer's work around its network, on float32 buffers for a window of one size."""

    now: Array
    """In: the picture, as six packed planes."""
    matte: Array
    """In, at full size: the chance that an overlay reaches each pixel, and its opacity there."""
    planes: Array
    """The network's input, from `prepare`: (1, RESTORE_PLANES, rows / 2, columns / 2)."""
    answer: Array
    """The network's output, for `blend`: (1, RESTORE_ANSWERS, rows / 2, columns / 2)."""
    result: Array
    """Out: the restored picture, packed."""

    def observe(self) -> None:
        """Take in `now` and `matte`. The other calls work on what it last saw."""

    def measure(self, memory: Memory, flow: Array) -> None:
        """Replace `flow`, which has the shape of a `travel` and holds a guess, by the motion from here to `memory`."""

    def measure_from(self, shown: Memory) -> None:
        """Until the next `observe`, let `measure` see this whole picture in place of the frame with its holes."""

    def move(self, memory: Memory, flow: Array, out: Memory) -> None:
        """To this frame. Its precision is lowered where it does not fit."""

    def remember(self, recalled: Memory, out: Memory) -> None:
        """`recalled`, with what this frame shows."""

    def prepare(self, recalled: Sequence[Memory]) -> None:
        """Lay out the network's input, with four recalled memories."""

    def blend(self) -> None:
        """Mix the memories, the burned picture and a smooth guess by the network's answer, and add its correction."""

    def steady(self, moved: Memory, out: Memory) -> None:
        """Draw `result` towards what was shown a frame ago, as far as that fits. `out` gets what is shown now."""


class Kernels(Protocol):
    """One queue of work on one device, for one thread at a time."""

    def zeros(self, shape: Sequence[int], dtype: DTypeLike) -> Array: ...

    def readout(self, shape: Sequence[int]) -> Array:
        """Float32 zeros, for a small result of this queue's that the host reads. One wait serves all the readouts whose
        work has been queued by then, so queue first and `download` afterwards."""

    def upload(self, source: np.ndarray, out: Array) -> None: ...

    def download(self, source: Array) -> np.ndarray:
        """Wait for the queue and give the values on the host. They may change with the next write to `source`."""

    def copy(self, source: Array, out: Array) -> None: ...

    def assign(self, value: float, out: Array) -> None: ...

    def replayable(self, work: Callable[[], None]) -> Callable[[], None]:
        """A quick way to repeat `work`, which queues the same operations on the same buffers and never waits."""

    def fork(self) -> Kernels:
        """Another queue on this device, for another thread."""

    def mark(self) -> object:
        """A token for all that has been queued so far."""

    def wait(self, mark: object) -> None:
        """Hold later work back until another queue's `mark` is reached."""

    def resize(self, source: Array, out: Array, gain: float = 1.0) -> None:
        """`out` = `source` * `gain`, resampled: by area where a side shrinks more than twice and none grows, else
        bilinearly. A uint8 `out`, for unsigned sources only, is rounded and clamped."""

    def accumulate(self, source: Array, out: Array, gain: float, keep: float) -> None:
        """`out` = `out` * `keep` + `source` * `gain`, in float32."""

    def pack(self, picture: Picture, box: Box, out: Array) -> None:
        """`box` as six half-size float32 planes in 0..1: four luma phases, U and V. The box has even coordinates;
        where it passes the picture's edge, the edge repeats."""

    def composite(self, packed: Array, hole: Array, picture: Picture, box: Box) -> None:
        """The reverse of `pack`, in place, for the pixels under the half-size mask `hole` only."""

    def from_rgb(self, rgb: Array, out: Picture) -> None:
        """uint8 (rows, columns, 3) to an 8-bit 4:4:4 picture, in BT.709 with limited range."""

    def to_rgb(self, picture: Picture, before: Picture, out: Array) -> None:
        """The reverse of `from_rgb`, for the pixels in which `picture` differs from `before` only."""

    def novelty(self, now: Array, before: Array, seen: Array, out: Array) -> None:
        """Count per cell, in float32, the sharp edges of uint8 `now` that differ from `seen` but not from `before`."""

    def difference(self, first: Array, second: Array, hole: Array, out: Array) -> None:
        """Mean absolute difference per cell of two packed pictures; pixels under `hole` count as equal."""

    def threshold(self, source: Array, level: float, out: Array) -> None:
        """Add to the mask `out` the pixels where `source` exceeds `level`; what is set stays set."""

    def widen(self, strokes: Array, radius: int, out: Array) -> None:
        """Add to the half-size mask `out` each 2x2 cell with a pixel within `radius` + 0.5 of the mask `strokes`."""

    def match(
        self, luma: Array, template: Array, strokes: Array, gain: float, ink: tuple[float, float], cell: int, out: Array
    ) -> None:
        """Compare `luma` with `template` under `strokes`, per run of `cell` columns: (runs, MATCH_SUMS) float32.

        With t and g the steps to the right and downwards in `template` and `luma`, between pixels that are both
        strokes: the sums of t*g, t*t and g*g. Then the number of stroke pixels whose template value lies in the range
        `ink`, and of those among them whose value in `luma` is still close to it."""

    def unshade(self, plane: Array, slope: float, offset: float, peak: int, step: int) -> None:
        """In place, `plane` * `slope` + `offset`, clamped to 0..`peak` and rounded to a multiple of `step`."""

    def overlay(self, plane: Array, clearness: Array, paint: Array, peak: int, step: int) -> None:
        """In place, `plane` * `clearness` + `paint`, at most `peak` and rounded down to a multiple of `step`. All are
        of one unsigned type, whose largest value is a clearness of 1."""

    def warp(self, source: Array, mesh: Array, out: Array, feather: float, peak: int, step: int) -> None:
        """Resample `source` bicubically into `out`, at most `peak` and rounded down to a multiple of `step`.

        `mesh` is (2, rows, columns) float32: where in `source`, across and down, to take the centre of each square of
        `MESH_STEP` in `out`, with one more square on every side. Beyond its edge `source` repeats or, with a `feather`,
        gives way over so many pixels to what `out` holds."""

    def restore_step(self, rows: int, columns: int) -> RestoreStep:
        """For a window whose sides are multiples of 32."""
