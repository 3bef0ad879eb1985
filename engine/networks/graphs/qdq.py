"""The explicit Q/DQ graph that TensorRT takes: signed, symmetric, with biases left in floating point."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import onnx
from onnx import version_converter

from ..ranges import Limits
from .layers import GraphWriter, attributes, layers_of, rounded_weights

_OPSET = 19
"""The first with FP16 scales."""
_TOP = 127


def to_qdq(model: onnx.ModelProto, limits: Limits, float_layers: Collection[str] = ()) -> onnx.ModelProto:
    """`model` has plain FP32 weights. The scales are exact in FP16, so the result may be converted to that."""
    if model.opset_import[0].version < _OPSET:
        model = version_converter.convert_version(model, _OPSET)
    layers = {layer.node.output[0]: layer for name, layer in layers_of(model.graph).items() if name not in float_layers}
    writer, rounded = GraphWriter(model), dict[str, str]()

    def parameters(scales: np.ndarray) -> tuple[str, str]:
        return writer.constant(scales, np.float32), writer.constant(np.zeros_like(scales), np.int8)

    for node in model.graph.node:
        if layer := layers.get(node.output[0]):
            if layer.source not in rounded:
                grid = parameters(_scales(np.abs(limits[layer.source]).max()))
                integers = writer.add("QuantizeLinear", layer.source, *grid)
                rounded[layer.source] = writer.add("DequantizeLinear", integers, *grid)
            scales = _scales(np.abs(layer.weights).max((1, 2, 3)))
            integers = writer.constant(rounded_weights(layer.weights, scales, _TOP), np.int8)
            weights = writer.add("DequantizeLinear", integers, *parameters(scales), axis=0)
            bias = writer.constant(layer.bias, np.float32)
            writer.add("Conv", rounded[layer.source], weights, bias, output=node.output[0], **attributes(node))
        elif node.op_type == "Add":  # With its shortcut in INT8 too, TensorRT makes a sum part of the convolution.
            writer.add("Add", *(rounded.get(name, name) for name in node.input), output=node.output[0])
        else:
            writer.nodes.append(node)
    return writer.finished()


def _scales(reach: np.ndarray) -> np.ndarray:
    return np.maximum(reach / _TOP, np.finfo(np.float16).tiny).astype(np.float16).astype(np.float32)
