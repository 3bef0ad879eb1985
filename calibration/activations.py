"""The range of values that each tensor needs, from its histogram over real inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import onnx

from unburn.errors import UnburnError
from unburn.networks.graphs.layers import channel_key, layers_of, quantised_tensors
from unburn.networks.onnxruntime_runner import open_session
from unburn.networks.ranges import Limits

_BINS = 2048
"""On each side of zero."""
_LEVELS = 128
_PERCENTILE = 99.999
_NARROWEST_OUTPUT = 1 / 3
"""Of a channel's range, beside the widest one's: a video without colour must not shut colour out."""


def _entropy(counts: np.ndarray) -> int:
    """The cut that loses least information: the Kullback-Leibler divergence of the histogram from its INT8 form."""

    def divergence(cut: int) -> float:
        kept = counts[:cut].reshape(_LEVELS, -1)
        filled = kept > 0
        coarse = (filled * kept.sum(1, keepdims=True) / filled.sum(1, keepdims=True).clip(1)).ravel()
        clipped = counts[:cut].copy()
        clipped[-1] += counts[cut:].sum()
        seen = clipped > 0
        return float((clipped[seen] * np.log(clipped[seen] / coarse[seen].clip(0.5))).sum())

    return min(range(_BINS, _LEVELS, -_LEVELS), key=divergence)


def _percentile(counts: np.ndarray) -> int:
    return int(np.searchsorted(counts.cumsum(), counts.sum() * _PERCENTILE / 100)) + 1


METHODS: dict[str, Callable[[np.ndarray], int]] = {"entropy": _entropy, "percentile": _percentile, "minmax": len}
"""From a histogram of magnitudes to the number of its bins to keep."""


def measure_limits(model: onnx.ModelProto, inputs: Sequence[np.ndarray], method: str) -> Limits:
    """`model` has plain FP32 weights. The channels of its outputs mean different things, so each gets a range too."""
    names = quantised_tensors(model.graph)
    tensors = probe(model, names)
    extremes = [[(values.min((0, 2, 3)), values.max((0, 2, 3))) for values in tensors(source)] for source in inputs]
    by_channel = dict(zip(names, map(np.array, zip(*extremes, strict=True)), strict=True))
    reaches = np.array([np.abs(values).max() for values in by_channel.values()], float).clip(1e-6)
    if not np.isfinite(reaches).all():
        raise UnburnError("The network computes values that are not finite, so it cannot be calibrated")
    counts = np.zeros((len(names), _BINS))
    for source in inputs:
        counts += list(map(_histogram, tensors(source), reaches))
    limits = {}
    for (name, values), reach, histogram in zip(by_channel.items(), reaches, list(counts), strict=True):
        cut = reach * METHODS[method](histogram) / _BINS
        limits[name] = np.clip(values.min(), -cut, 0), np.clip(values.max(), 0, cut)
    for name in (layer.result for layer in layers_of(model.graph).values() if layer.is_last):
        peaks = np.abs(by_channel[name]).max((0, 1))
        for channel, peak in enumerate(peaks.clip(_NARROWEST_OUTPUT * peaks.max() + 1e-6)):
            limits[channel_key(name, channel)] = -peak, peak
    return {name: (float(f"{low:.5g}"), float(f"{high:.5g}")) for name, (low, high) in limits.items()}


def _histogram(values: np.ndarray, reach: float) -> np.ndarray:
    """Of magnitudes, without zeros: a ReLU's are exact at any range, and would outweigh all else."""
    magnitudes = np.abs(values).reshape(-1, values.shape[-1])
    return cv2.calcHist([magnitudes], [0], None, [_BINS], [reach * 1e-6, reach * 1.0001]).ravel()


def probe(model: onnx.ModelProto, names: list[str]) -> Callable[[np.ndarray], list[np.ndarray]]:
    """A call that gives these inner tensors for an input."""
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    del probed.graph.output[:]
    probed.graph.output.extend(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names)
    session = open_session(probed.SerializeToString())
    return lambda source: session.run(names, {model.graph.input[0].name: source})
