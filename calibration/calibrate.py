"""From recordings to ranges that are within the budget, with as few layers left in floating point as that takes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx

from unburn.errors import UsageError
from unburn.kernels.cpu.restore.planes import OPACITY, REACH
from unburn.networks.graphs.cpu_graph import to_cpu_int8
from unburn.networks.graphs.layers import layers_of
from unburn.networks.graphs.precision import to_fp32
from unburn.networks.graphs.qdq import to_qdq
from unburn.networks.interface import HostRun, NetworkName
from unburn.networks.matte_planes import matte_of
from unburn.networks.models import signature_of
from unburn.networks.onnxruntime_runner import open_session
from unburn.networks.ranges import Limits, Ranges, weights_digest

from .accuracy import MEASURES, measure_of
from .activations import measure_limits, probe
from .recording import RUN_FRAMES, Recording

Form = Callable[[onnx.ModelProto, Limits, Collection[str]], onnx.ModelProto]

LEAST_SHARE = 0.5
"""Of the convolutions' arithmetic. With less in INT8, the conversions would eat the gain."""
_FLOAT_LAYER_COUNTS = (1, 2, 3, 5, 8, 12, 18, 27)
_RANKING_INPUTS = 6


@dataclass(frozen=True)
class Verdict:
    loss: float
    within_budget: bool
    float_layers: list[str]
    share: float
    """Of the convolutions' arithmetic that is INT8."""


@dataclass(frozen=True)
class Calibration:
    ranges: Ranges
    cpu: Verdict
    gpu: Verdict

    @property
    def within_budget(self) -> bool:
        return self.cpu.within_budget and self.gpu.within_budget


def calibrate(name: NetworkName, model: Path, recordings: Sequence[Recording], method: str) -> Calibration:
    """Every other recording gives the ranges, and the rest check them."""
    search = _Search(name, model, recordings, method)
    cpu, gpu = search.verdict(to_cpu_int8), search.verdict(to_qdq)
    ranges = Ranges(weights_digest(model), method, search.limits, cpu.float_layers, gpu.float_layers)
    return Calibration(ranges, cpu, gpu)


class _Search:
    def __init__(self, name: NetworkName, path: Path, recordings: Sequence[Recording], method: str) -> None:
        self._name, self._path, self._model = name, path, to_fp32(onnx.load(path))
        self._inputs = [source for recording in recordings[::2] for source in recording.inputs[name]]
        self._reference = self._runner(self._model)
        loss = measure_of(name, path).against(self._reference, recordings[1::2])
        if loss is None or not self._inputs:
            raise UsageError(
                f"Too few subtitles were found to calibrate the {name} and then check it: that takes at least two "
                f"stretches of {RUN_FRAMES} frames with subtitles. Give more or longer videos, or raise --runs."
            )
        self._loss = loss
        self.limits = measure_limits(self._model, self._inputs, method)

    def verdict(self, form: Form) -> Verdict:
        """The first within the budget, or else the closest."""
        verdicts = [self._tried(form, [])]
        ranked = [] if verdicts[0].within_budget else self._most_sensitive_first(form)
        for count in _FLOAT_LAYER_COUNTS:
            if verdicts[-1].within_budget or self._share(ranked[:count]) < LEAST_SHARE:
                break
            verdicts.append(self._tried(form, ranked[:count]))
        return min(verdicts, key=lambda verdict: verdict.loss)

    def _tried(self, form: Form, float_layers: list[str]) -> Verdict:
        loss = self._loss(self._runner(form(self._model, self.limits, float_layers)))
        return Verdict(loss, loss <= MEASURES[self._name].budget, float_layers, self._share(float_layers))

    def _most_sensitive_first(self, form: Form) -> list[str]:
        """By the error that a layer causes when it alone is INT8, on inputs that the check does not use."""
        inputs = self._inputs[:: -(-len(self._inputs) // _RANKING_INPUTS)]

        def outputs(run: HostRun) -> np.ndarray:
            return np.concatenate(
                [_what_counts(self._name, self._path, source, run(source)).ravel() for source in inputs]
            )

        def error(layer: str) -> float:
            graph = form(self._model, self.limits, self._work.keys() - {layer})
            return float(np.mean((outputs(self._runner(graph)) - expected) ** 2))

        expected = outputs(self._reference)
        return sorted(self._work, key=error, reverse=True)

    @cached_property
    def _work(self) -> dict[str, int]:
        """Each layer's multiplications."""
        layers = layers_of(self._model.graph)
        results = probe(self._model, [layer.node.output[0] for layer in layers.values()])(self._inputs[0])
        return {name: layers[name].weights.size * out[0, 0].size for name, out in zip(layers, results, strict=True)}

    def _share(self, float_layers: list[str]) -> float:
        return 1 - sum(self._work[layer] for layer in float_layers) / sum(self._work.values())

    def _runner(self, model: onnx.ModelProto) -> HostRun:
        session, signature = open_session(model.SerializeToString()), signature_of(self._name, self._path)
        return lambda source: session.run(list(signature.outputs), {signature.source: source})


def _what_counts(name: NetworkName, model: Path, source: np.ndarray, outputs: Sequence[np.ndarray]) -> np.ndarray:
    if model.stem == "ctpn":
        return outputs[0]
    if model.stem == "edgeconnect":
        return outputs[0] * source[:, 4:]  # The picture, in the hole.
    if name == "reader":
        return outputs[1]
    if name == "matte":
        return matte_of(outputs[0])
    if name == "restorer":
        return outputs[0] * source[:, REACH:OPACITY].max(1)  # The answer, where the overlay reaches.
    return np.concatenate([np.tanh(output[:, 0] / 2).ravel() for output in outputs])
