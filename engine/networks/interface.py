"""The networks, as the pipeline sees them on any runner."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from unburn.kernels.interface import RESTORE_PLANES, Kernels
from unburn.kernels.picture import Array

NetworkName = Literal["detector", "reader", "matte", "restorer", "spotter"]
"""The spotter finds scene text too. Only `unburn text` needs it, so nothing else loads it."""
BatchCounts = Mapping[NetworkName, Mapping[int, int]]
HostRun = Callable[[np.ndarray], Sequence[np.ndarray]]
"""A graph, from its input to its outputs, all in host memory."""

MAX_DETECTOR_SIDE = 1024
"""Packed, so half the scaled picture's side."""
MAX_WINDOW_ROWS = 512
MAX_WINDOW_COLUMNS = 1024
MAX_READER_COLUMNS = 2560
READER_ROWS = 32
RANKED_CLASSES = 8
SPOTTER_PLANES = 7
MATTE_PLANES = 33
MOST_IN_BATCH = 8
LARGEST_BATCHES: dict[NetworkName, tuple[int, ...]] = {
    "detector": (MOST_IN_BATCH, 6, 512, 512),
    "restorer": (MOST_IN_BATCH, RESTORE_PLANES, 128, MAX_WINDOW_COLUMNS),
}
"""Of the networks that streams may run together. Memory is set aside for these shapes, so larger calls run singly."""


@dataclass(frozen=True)
class ReaderForm:
    """How a reader wants its lines, and how far its confidence can be trusted."""

    rows: int = READER_ROWS
    channels: int = 1
    """Luma alone, or Y, U and V."""
    stride: int = 4
    """Columns for each step of the output."""
    most_columns: int = MAX_READER_COLUMNS
    box_share: float = 29 / 32
    """Of the rows, for the line's own box."""
    stretch: float = 1.15
    legible: float = 0.72
    """Below this confidence a reading is nonsense, as it is for a script that the reader does not know."""
    widest_character: float = math.inf
    """In line heights. A reader that skips what it does not know, sure of the rest, shows it by too few characters."""


PPOCR_FORM = ReaderForm(
    rows=48, channels=3, stride=8, most_columns=3840, box_share=0.8, stretch=1.0, legible=0.8, widest_character=2
)


class Network(Protocol):
    """Tensors are contiguous and float32 at every precision, but for the reader's int32 `classes`.

    detector: `packed` (N, 6, H, W), sides multiples of 8 -> `strokes` (N, 1, 2H, 2W), `lines` (N, 3, H/2, W/2)
    reader: `line` (N, 1, 32, W), W a multiple of 4 -> `classes` and their `confidence`, (N, W/4, 8), the likeliest
        first; class 0 is the blank (or the channels, rows and stride of another `ReaderForm`)
    matte: `planes` (N, 33, H, W), sides multiples of 16 -> `answer` (N, 8, H, W); see `matte_planes`
    restorer: `planes` (N, 64, H, W), sides multiples of 16 -> `answer` (N, 14, H, W); see `RestoreStep`
    spotter: `packed` as for the detector -> `text` (N, 7, H/2, W/2), which `unburn.text.outlines` describes

    CTPN and EdgeConnect have tensors of their own, which `models.signature_of` gives.
    """

    def bind(self, kernels: Kernels, source: Array, outputs: Sequence[Array]) -> Callable[[], None]:
        """A call that queues the network on `kernels`, over the caller's buffers; fit for `Kernels.replayable`."""


@dataclass(frozen=True)
class Backend:
    """A device with a runner for its networks."""

    device: str
    """`cpu` or `cuda:N`."""
    runner: str
    precision: str
    reason: str
    """One line on what was chosen and why."""
    kernels: Kernels
    """Each stream works on a fork of this queue."""
    network: Callable[[NetworkName], Network]
    """Loads on first use; safe from any thread."""
    alphabet: Sequence[str]
    """The reader's class k is `alphabet[k - 1]`."""
    reader_form: ReaderForm = field(default_factory=ReaderForm)
    from_paper: frozenset[NetworkName] = frozenset()
    """The networks for which the paper's stand in: CTPN, CRNN or EdgeConnect."""
    batches: BatchCounts = field(default_factory=dict)
    """For each network whose calls are gathered across streams, how many batches of each size have run. Such a call
    meets other threads, so it cannot be part of a stream's `Kernels.replayable`."""
    weights: tuple[Path, ...] = ()
    """The networks' files, and those named after them, such as their INT8 ranges."""
