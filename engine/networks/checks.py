"""Whether a runner computes what it should."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from unburn.errors import UnburnError
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.interface import Kernels, Memory
from unburn.kernels.picture import Picture

from .hosted import run_from_host
from .interface import READER_ROWS, Network, NetworkName
from .matte_planes import Appearances, Neighbour
from .models import ALL_SIGNATURES, Signature, signature_of
from .paper.ctpn import ctpn_input
from .paper.edgeconnect import edgeconnect_input

TOLERANCES = {"fp32": 0.01, "fp16": 0.05, "int8": 0.1}
"""For `disagreement`. A GPU's FP32 convolutions round their inputs to 10 bits (TF32). INT8's only catches a broken
graph: calibration is what measures its accuracy."""
_CLEAR_WINNER = 0.6


def outputs_of(
    network: Network, name: NetworkName, kernels: Kernels, source: np.ndarray, model: Path | None = None
) -> list[np.ndarray]:
    """One run, from host memory to host memory. Name the `model` of a graph that may have tensors of its own."""
    return run_from_host(network, signature_of(name, model) if model else ALL_SIGNATURES[name], kernels, source)


def disagreement(
    name: NetworkName, expected: Sequence[np.ndarray], actual: Sequence[np.ndarray], precision: str = "fp32"
) -> float:
    """The largest difference, as a share of its plane's largest value. For the reader, the largest in confidence, or 1
    where a clear winner among the classes differs. INT8 strays far in a few places, so it is judged by the mean."""
    summary: Any = np.mean if precision == "int8" else np.max
    if not all(np.isfinite(output).all() for output in actual):
        return math.inf
    if name == "reader":
        expected, actual = ([np.atleast_3d(output)[..., 0] for output in outputs] for outputs in (expected, actual))
        misread = (expected[0] != actual[0]) & (expected[1] > _CLEAR_WINNER)
        return float(summary(np.where(misread, 1, np.abs(expected[1] - actual[1]))))
    return max(
        float((summary(np.abs(wanted - given), (2, 3)) / np.abs(wanted).max((2, 3)).clip(1)).max())
        for wanted, given in zip(expected, actual, strict=True)
    )


def self_check(
    network: Network, reference: Network, name: NetworkName, kernels: Kernels, precision: str, model: Path
) -> None:
    """Compare `network` with the CPU's `reference` on a drawn subtitle: run plainly, and then replayed."""
    signature = signature_of(name, model)
    source = _drawn_input(name, model.stem, signature, kernels)
    expected = outputs_of(reference, name, CpuKernels(), source, model)
    given = kernels.zeros(source.shape, np.float32)
    kernels.upload(source, given)
    outputs = signature.new_outputs(kernels, given)
    run = network.bind(kernels, given, outputs)
    if name != "reader":
        run = kernels.replayable(run)
    for _ in range(2):
        for output in outputs:
            kernels.assign(0, output)
        run()
        gap = disagreement(name, expected, [kernels.download(output) for output in outputs], precision)
        if gap > TOLERANCES[precision]:
            raise UnburnError(f"its {name} fails the self-check, differing from the CPU's by {gap:.0%}")


def _drawn_input(name: NetworkName, stem: str, signature: Signature, kernels: Kernels) -> np.ndarray:
    rows, columns = READER_ROWS, 128
    luma = np.tile(np.linspace(40, 160, columns).astype(np.uint8), (rows, 1))
    clean = luma.copy()
    cv2.putText(luma, "Check 42", (4, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.75, (255,), 2, cv2.LINE_AA)
    if name == "reader":
        _, channels, height, _ = signature.smallest
        line = np.full((1, channels, height, columns * height // rows), 0.5, np.float32)
        line[0, 0] = cv2.resize(luma, line.shape[:1:-1]) / 255
        return line
    burned = _packed(luma)
    if name in ("detector", "spotter"):
        return ctpn_input(burned) if stem == "ctpn" else burned[None]
    strokes = luma != clean
    if stem == "edgeconnect":
        hole = np.zeros(burned.shape[1:], np.uint8)
        CpuKernels().widen(strokes.view(np.uint8), 1, hole)
        return edgeconnect_input(burned, hole)
    if name == "matte":
        return Appearances(burned, Neighbour(_packed(clean), np.zeros_like(strokes))).planes(strokes)[None]
    return _restorer_input(kernels, burned, _packed(clean), strokes)


def _restorer_input(kernels: Kernels, burned: np.ndarray, clean: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    """Laid out on the device, which spares a GPU's host from compiling the CPU's step."""
    step, memory = kernels.restore_step(*strokes.shape), Memory.empty(kernels, *strokes.shape)
    kernels.upload(clean, step.now)
    step.observe()
    step.remember(Memory.empty(kernels, *strokes.shape), memory)
    kernels.upload(burned, step.now)
    kernels.upload(np.stack((strokes, strokes), dtype=np.float32), step.matte)
    step.observe()
    step.prepare([memory] * 4)
    return kernels.download(step.planes)


def _packed(luma: np.ndarray) -> np.ndarray:
    grey = np.full_like(luma[::2, ::2], 128)
    picture, packed = Picture(luma, grey, grey), np.zeros((6, *grey.shape), np.float32)
    CpuKernels().pack(picture, picture.box, packed)
    return packed
