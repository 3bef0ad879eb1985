"""Where the networks' files are, and the names and shapes of their tensors."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from unburn.errors import UsageError
from unburn.kernels.cuda.array import is_contiguous
from unburn.kernels.interface import MATTE_LAYERS, RESTORE_ANSWERS, RESTORE_PLANES, Kernels
from unburn.kernels.picture import Array

from .interface import (
    MATTE_PLANES,
    MAX_DETECTOR_SIDE,
    MAX_WINDOW_COLUMNS,
    MAX_WINDOW_ROWS,
    PPOCR_FORM,
    RANKED_CLASSES,
    SPOTTER_PLANES,
    NetworkName,
    ReaderForm,
)
from .paper import proposals
from .paper.published import published_edgeconnect
from .ppocr import BUILT_IN, ppocr_model

Shape = tuple[int, ...]
SHIPPED = Path(__file__).parent.parent / "weights"
_RETIRED_STEM = "filler"
"""The network that the matte and the restorer replaced, which users' folders may still hold."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Signature:
    source: str
    outputs: tuple[str, ...]
    output_types: tuple[type[np.generic], ...]
    output_shapes: Callable[..., tuple[Shape, ...]]
    """From the source's four dimensions."""
    smallest: Shape
    usual: Shape
    """What TensorRT tunes for: 1080p with one subtitle."""
    largest: Shape
    """TensorRT sets memory aside for it, so its engines take one item at a time; the other runners take any batch."""

    @property
    def is_ranked(self) -> bool:
        """Whether it is a reader's as that is run; see `graphs.ranking`."""
        return len(self.output_shapes(*self.smallest)[0]) == 3

    @property
    def as_stored(self) -> Signature:
        """In a file, a reader gives only each step's best class."""
        if not self.is_ranked:
            return self
        return replace(self, output_shapes=lambda *sides: tuple(shape[:2] for shape in self.output_shapes(*sides)))

    @property
    def dynamic_axes(self) -> dict[str, dict[int, str]]:
        sides = {2: "rows", 3: "columns"}
        axes = {self.source: {axis: name for axis, name in sides.items() if self.smallest[axis] < self.largest[axis]}}
        for output, small, large in zip(
            self.outputs, self.output_shapes(*self.smallest), self.output_shapes(*self.largest), strict=True
        ):
            axes[output] = {axis: f"{output}_{axis}" for axis in range(1, len(small)) if small[axis] < large[axis]}
        return {tensor: {0: "batch", **names} for tensor, names in axes.items()}

    def new_outputs(self, kernels: Kernels, source: Array) -> list[Array]:
        return list(map(kernels.zeros, self.output_shapes(*source.shape), self.output_types))

    def check_names(self, names: Sequence[str], model: Path) -> None:
        expected = [self.source, *self.outputs]
        if sorted(names) != sorted(expected):
            raise UsageError(f"{model}: its tensors are {', '.join(names)}; expected {', '.join(expected)}")

    def check_buffers(self, source: Array, outputs: Sequence[Array]) -> None:
        """Runners take bare addresses, so a wrong buffer would corrupt memory."""
        if len(source.shape) != 4 or not all(map(_within, self.smallest[1:], source.shape[1:], self.largest[1:])):
            raise ValueError(f"`{self.source}` must be from {self.smallest} to {self.largest}, not {source.shape}")
        shapes = (source.shape, *self.output_shapes(*source.shape))
        types = [np.dtype(np.float32), *map(np.dtype, self.output_types)]
        for name, array, shape, dtype in zip(
            (self.source, *self.outputs), (source, *outputs), shapes, types, strict=True
        ):
            if array.shape != shape or array.dtype != dtype or not is_contiguous(array):
                raise ValueError(f"`{name}` must be contiguous {dtype} of shape {shape}")


def _within(low: int, size: int, high: int) -> bool:
    return low <= size <= high


def _reader_signature(form: ReaderForm) -> Signature:
    return Signature(
        "line",
        ("classes", "confidence"),
        (np.int32, np.float32),
        lambda batch, _, __, columns: ((batch, columns // form.stride, RANKED_CLASSES),) * 2,
        smallest=(1, form.channels, form.rows, form.stride),
        usual=(1, form.channels, form.rows, 20 * form.rows),
        largest=(1, form.channels, form.rows, form.most_columns),
    )


def _window_signature(planes: int, answers: int) -> Signature:
    return Signature(
        "planes",
        ("answer",),
        (np.float32,),
        lambda batch, _, rows, columns: ((batch, answers, rows, columns),),
        smallest=(1, planes, 16, 16),
        usual=(1, planes, 96, 640),
        largest=(1, planes, MAX_WINDOW_ROWS, MAX_WINDOW_COLUMNS),
    )


SIGNATURES: dict[NetworkName, Signature] = {
    "detector": Signature(
        "packed",
        ("strokes", "lines"),
        (np.float32, np.float32),
        lambda batch, _, rows, columns: ((batch, 1, 2 * rows, 2 * columns), (batch, 3, rows // 2, columns // 2)),
        smallest=(1, 6, 8, 8),
        usual=(1, 6, 272, 480),
        largest=(1, 6, MAX_DETECTOR_SIDE, MAX_DETECTOR_SIDE),
    ),
    "reader": _reader_signature(ReaderForm()),
    "matte": _window_signature(MATTE_PLANES, MATTE_LAYERS),
    "restorer": _window_signature(RESTORE_PLANES, RESTORE_ANSWERS),
}

PAPER_STEMS: dict[NetworkName, str] = {"detector": "ctpn", "reader": "crnn", "restorer": "edgeconnect"}
"""The file names of the paper's networks."""
_OWN_SIGNATURES = {
    "ctpn": Signature(
        "rgb",
        ("proposals",),
        (np.float32,),
        lambda batch, _, *sides: (
            (batch, proposals.FIELDS * len(proposals.ANCHOR_HEIGHTS), *(side // proposals.STRIDE for side in sides)),
        ),
        smallest=(1, 3, 16, 16),
        usual=(1, 3, 544, 960),
        largest=(1, 3, 2 * MAX_DETECTOR_SIDE, 2 * MAX_DETECTOR_SIDE),
    ),
    "edgeconnect": Signature(
        "rgb_edges_hole",
        ("filled",),
        (np.float32,),
        lambda batch, _, rows, columns: ((batch, 3, rows, columns),),
        smallest=(1, 5, 32, 32),
        usual=(1, 5, 192, 1280),
        largest=(1, 5, 1088, 2 * MAX_WINDOW_COLUMNS),  # A whole 1080p frame, as the paper fills it.
    ),
    "ppocr": _reader_signature(PPOCR_FORM),
}
_SPOTTER = replace(
    SIGNATURES["detector"],
    outputs=("text",),
    output_types=(np.float32,),
    output_shapes=lambda batch, _, rows, columns: ((batch, SPOTTER_PLANES, rows // 2, columns // 2),),
)
ALL_SIGNATURES: dict[NetworkName, Signature] = {**SIGNATURES, "spotter": _SPOTTER}


def signature_of(name: NetworkName, model: Path) -> Signature:
    """The tensors of the graph in `model`, which its file's name tells."""
    return _OWN_SIGNATURES.get(model.stem, ALL_SIGNATURES[name])


def paper_signature(name: NetworkName) -> Signature:
    return _OWN_SIGNATURES.get(PAPER_STEMS[name], SIGNATURES[name])


@cache  # One command opens a folder several times.
def _warn_of_retired(model: Path) -> None:
    log.warning("%s is no longer used: the matte and the restorer do its work", model)


@dataclass(frozen=True)
class Models:
    """A folder of `NAME.onnx` files, or of the paper's networks, with `alphabet.txt` beside the reader's."""

    folder: Path
    converted: Mapping[NetworkName, Path] = field(default_factory=dict)
    """Files in the cache, which go before the folder's."""

    @classmethod
    def open(cls, folder: str | Path | None = None, reader: str | Path | None = None) -> Models:
        """`reader` names a PP-OCR recogniser, or its folder."""
        converted: dict[NetworkName, Path] = {}
        models = cls(SHIPPED if folder is None else Path(folder), converted)
        if edgeconnect := published_edgeconnect(models.folder):
            converted["restorer"] = edgeconnect
        held = {name: models._held(name) for name in ALL_SIGNATURES}
        if (retired := models.path(_RETIRED_STEM)).is_file():
            _warn_of_retired(retired)
        elif not any(held.values()):
            files = ", ".join(models.path(name).name for name in SIGNATURES)
            raise UsageError(f"{folder}: holds none of {files}, nor one of the paper's networks")
        for name, paths in held.items():
            if len(paths) > 1:
                raise UsageError(f"{folder}: holds more than one {name}; keep each in a folder of its own")
        if held["reader"] and not models.alphabet_path.is_file():
            raise UsageError(f"{folder}: {held['reader'][0].name} needs its alphabet.txt beside it")
        if reader is not None and reader != BUILT_IN:
            converted["reader"] = ppocr_model(reader)
        return models

    def path(self, stem: str) -> Path:
        return self.folder / f"{stem}.onnx"

    @property
    def alphabet_path(self) -> Path:
        return self.folder / "alphabet.txt"

    def file(self, name: NetworkName) -> Path:
        """The file to run: this folder's, or else the shipped one."""
        return next(iter(self._held(name)), Models(SHIPPED).path(name))

    @property
    def alphabet(self) -> str:
        """Of a reader of our own training."""
        return self.file("reader").with_name(self.alphabet_path.name).read_bytes().decode()

    @property
    def from_paper(self) -> frozenset[NetworkName]:
        return frozenset(name for name, stem in PAPER_STEMS.items() if self.file(name).stem == stem)

    def is_ppocr(self, name: NetworkName) -> bool:
        return self.file(name).stem == "ppocr"

    @property
    def reading(self) -> tuple[Sequence[str], ReaderForm]:
        """The reader's classes and form. A class of PP-OCR's may be several code points."""
        if self.is_ppocr("reader"):
            return json.loads(self.file("reader").with_suffix(".json").read_bytes()), PPOCR_FORM
        return self.alphabet, ReaderForm()

    def _held(self, name: NetworkName) -> list[Path]:
        paths = [self.converted.get(name), *(self.path(stem) for stem in (name, PAPER_STEMS.get(name)) if stem)]
        return [path for path in paths if path and path.is_file()]
