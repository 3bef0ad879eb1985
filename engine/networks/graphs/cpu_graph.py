"""The INT8 graph for ONNX Runtime on the CPU: unsigned activations, channels last from the first layer to the last.

Given Q/DQ nodes, ONNX Runtime would find the same convolutions itself, but leave those with few channels on a slow
kernel, and turn the layout back and forth around each enlargement.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper

from ..ranges import Limits
from .layers import GraphWriter, Layer, attributes, channel_key, layers_of, rounded_weights

_DOMAIN = "com.microsoft"
_INPUT_MULTIPLE, _OUTPUT_MULTIPLE = 4, 16
"""Of channels, for the fast kernel."""
_TOP_WEIGHT = 64
"""Without VNNI, x86 adds pairs of products in 16 bits, and 2 * 255 * 64 is the most that fits."""
_LARGEST_BIAS = 2**30
_MIDDLE = 128


class _Bytes(NamedTuple):
    """A tensor as (N, H, W, `stored`) bytes, of which the first `channels` count."""

    name: str
    channels: int
    stored: int
    scale: float
    zero: int


def to_cpu_int8(model: onnx.ModelProto, limits: Limits, float_layers: Collection[str] = ()) -> onnx.ModelProto:
    """`model` has plain FP32 weights."""
    layers = {layer.node.output[0]: layer for name, layer in layers_of(model.graph).items() if name not in float_layers}
    writer = _CpuWriter(model, limits)
    for node in model.graph.node:
        if node.output[0] in writer.computed:
            continue
        terms = [writer.computed[name] for name in node.input if name in writer.computed]
        if node.output[0] in layers:
            writer.layer(layers[node.output[0]])
        elif node.op_type == "Add" and len(terms) == 2 and terms[0].channels == terms[1].channels:
            writer.sum(terms[0], terms[1], node.output[0])
        else:
            writer.nodes.append(node)
    result = writer.finished()
    result.opset_import.append(helper.make_opsetid(_DOMAIN, 1))
    return result


def _filters_by_pixel(layer: Layer) -> np.ndarray:
    """A row of filter numbers for each pixel that one position gives: the four of a block, if the layer enlarges."""
    filters, follower = np.arange(len(layer.weights)), layer.follower.op_type if layer.follower else None
    if follower == "DepthToSpace":
        return filters.reshape(-1, 4).T
    return np.tile(filters, (4 if follower == "Resize" else 1, 1))


class _CpuWriter(GraphWriter):
    def __init__(self, model: onnx.ModelProto, limits: Limits) -> None:
        super().__init__(model)
        self._limits = limits
        self.computed: dict[str, _Bytes] = {}
        self._converted: dict[str, _Bytes] = {}

    def layer(self, layer: Layer) -> None:
        source = self._as_bytes(layer.source, layer.weights.shape[1])
        filters = _filters_by_pixel(layer)
        pixels, channels = filters.shape
        stored = channels + -channels % _OUTPUT_MULTIPLE
        order = np.pad(
            filters, ((0, 0), (0, stored - channels)), constant_values=-1
        ).ravel()  # -1 is a filter of zeros.
        weights = np.pad(layer.weights, ((0, 1), (0, source.stored - source.channels), (0, 0), (0, 0)))[order]
        bias = np.pad(layer.bias, (0, 1))[order] / source.scale
        scales = np.maximum(np.abs(weights).max((1, 2, 3)) / _TOP_WEIGHT, np.abs(bias) / _LARGEST_BIAS).clip(1e-12)
        grid, steps = self._grid(layer.result), np.ones(len(scales))  # A ReLU's starts at zero, which does its work.
        if layer.is_last:
            grid = 1.0, _MIDDLE
            steps[:channels] = [self._limits[channel_key(layer.result, k)][1] / 127 for k in range(channels)]
        result = self.add(
            "QLinearConv",
            *self._operand(source),
            self.constant(rounded_weights(weights, scales, _TOP_WEIGHT), np.int8),
            self.constant(scales / steps, np.float32),
            self.constant(np.zeros(len(scales)), np.int8),
            *self._parameters(*grid),
            self.constant(np.rint(bias / scales), np.int32),
            domain=_DOMAIN,
            channels_last=1,
            **attributes(layer.node),
        )
        if layer.is_last:
            steps_and_zeros = self._parameters(steps[:channels], np.full(channels, _MIDDLE))
            planes = self._planes(_Bytes(result, channels, stored, *grid))
            self.add("DequantizeLinear", planes, *steps_and_zeros, output=layer.result, axis=1)
        else:
            result = self._unfolded(result, stored) if pixels > 1 else result
            self._keep(layer.result, _Bytes(result, channels, stored, *grid))

    def sum(self, first: _Bytes, second: _Bytes, name: str) -> None:
        grid = self._grid(name)
        operands = *self._operand(first), *self._operand(second), *self._parameters(*grid)
        self._keep(name, _Bytes(self.add("QLinearAdd", *operands, domain=_DOMAIN), first.channels, first.stored, *grid))

    def _unfolded(self, blocks: str, channels: int) -> str:
        """(N, H, W, 4C) to (N, 2H, 2W, C)."""
        rows = self.add("Reshape", blocks, self.constant((0, 0, 0, 2, 2 * channels), np.int64))
        doubled = self.add("Mul", self.add("Shape", blocks, end=3), self.constant((1, 2, 2), np.int64))
        shape = self.add("Concat", doubled, self.constant((channels,), np.int64), axis=0)
        return self.add("Reshape", self.add("Transpose", rows, perm=(0, 1, 3, 2, 4)), shape)

    def _keep(self, name: str, tensor: _Bytes) -> None:
        """Also writes the way back to floating point, which is dropped if nothing takes it."""
        self.computed[name] = tensor
        self.add("DequantizeLinear", self._planes(tensor), *self._parameters(tensor.scale, tensor.zero), output=name)

    def _planes(self, tensor: _Bytes) -> str:
        planes = self.add("Transpose", tensor.name, perm=(0, 3, 1, 2))
        if tensor.stored > tensor.channels:
            planes = self.add("Slice", planes, *(self.constant((n,), np.int64) for n in (0, tensor.channels, 1)))
        return planes

    def _as_bytes(self, name: str, channels: int) -> _Bytes:
        if name not in self.computed and name not in self._converted:
            grid, spare = self._grid(name), -channels % _INPUT_MULTIPLE
            planes = self.add("QuantizeLinear", name, *self._parameters(*grid))
            if spare:
                planes = self.add("Pad", planes, self.constant((0, 0, 0, 0, 0, spare, 0, 0), np.int64))
            pixels = self.add("Transpose", planes, perm=(0, 2, 3, 1))
            self._converted[name] = _Bytes(pixels, channels, channels + spare, *grid)
        return self.computed.get(name) or self._converted[name]

    def _grid(self, name: str) -> tuple[float, int]:
        low, high = self._limits[name]
        scale = (high - low) / 255 or 1.0
        return scale, round(-low / scale)

    def _parameters(self, scale: float | np.ndarray, zero: int | np.ndarray) -> tuple[str, str]:
        return self.constant(scale, np.float32), self.constant(zero, np.uint8)

    def _operand(self, tensor: _Bytes) -> tuple[str, str, str]:
        return tensor.name, *self._parameters(tensor.scale, tensor.zero)
