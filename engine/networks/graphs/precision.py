"""FP32, FP16 and INT8 graphs from a network's shipped form. Needs `onnx`, never PyTorch."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..ranges import Ranges
from .qdq import to_qdq

STORED_SUFFIX = ".fp16"


def to_fp32(shipped: onnx.ModelProto) -> onnx.ModelProto:
    """The same graph with plain FP32 weights."""
    model = onnx.ModelProto()
    model.CopyFrom(shipped)
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer if tensor.name.endswith(STORED_SUFFIX)}
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if node.op_type == "Cast" and node.input[0] in stored:
            _retype(stored[node.input[0]], np.float32)
            stored[node.input[0]].name = node.output[0]
            del graph.node[index]
    return model


def to_fp16(shipped: onnx.ModelProto) -> onnx.ModelProto:
    """A graph that computes in FP16 between FP32 inputs and outputs."""
    model = to_fp32(shipped)
    graph = model.graph
    # ONNX fixes the type of a Resize's scales.
    scales = {node.input[2] for node in graph.node if node.op_type == "Resize"}
    constants = [tensor for tensor in graph.initializer if tensor.name not in scales]
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("t") and node.output[0] not in scales:
                constants.append(attribute.t)
            elif node.op_type == "Cast" and attribute.name == "to" and attribute.i == TensorProto.FLOAT:
                attribute.i = TensorProto.FLOAT16
    for tensor in constants:
        if tensor.data_type == TensorProto.FLOAT:
            _retype(tensor, np.float16)

    edges = [
        value.name for value in (*graph.input, *graph.output) if value.type.tensor_type.elem_type == TensorProto.FLOAT
    ]
    inner = {name: f"{name}.half" for name in edges}
    for node in graph.node:
        node.input[:] = [inner.get(name, name) for name in node.input]
        node.output[:] = [inner.get(name, name) for name in node.output]
    for value in graph.input:
        graph.node.insert(0, helper.make_node("Cast", [value.name], [inner[value.name]], to=TensorProto.FLOAT16))
    for value in graph.output:
        if value.name in inner:
            graph.node.append(helper.make_node("Cast", [inner[value.name]], [value.name], to=TensorProto.FLOAT))
    del graph.value_info[:]
    return model


CONVERSIONS = {"fp32": to_fp32, "fp16": to_fp16}


def converted(model: Path, precision: str) -> onnx.ModelProto:
    """The graph to export or to build an engine from. INT8 is Q/DQ amid FP16, by the ranges beside `model`."""
    if precision != "int8":
        return CONVERSIONS[precision](onnx.load(model))
    ranges = Ranges.of(model)
    return to_fp16(to_qdq(to_fp32(onnx.load(model)), ranges.limits, ranges.float_on_gpu))


def _retype(tensor: TensorProto, dtype: type[np.floating]) -> None:
    tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(dtype), tensor.name))
