"""A floating-point graph seen as layers that can be quantised, and the writing of a new graph from it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Layer:
    """A convolution, with the ReLU or the doubling of size that alone takes its result."""

    node: onnx.NodeProto
    weights: np.ndarray
    bias: np.ndarray
    follower: onnx.NodeProto | None
    is_last: bool
    """Whether the convolution's result leaves the graph, and goes nowhere else."""

    @property
    def source(self) -> str:
        return self.node.input[0]

    @property
    def result(self) -> str:
        return (self.follower or self.node).output[0]


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def layers_of(graph: onnx.GraphProto) -> dict[str, Layer]:
    """By name, in the order they run."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    users: defaultdict[str, list[onnx.NodeProto | None]] = defaultdict(list, {out.name: [None] for out in graph.output})
    for node in graph.node:
        if node.op_type == "Constant" and "value" in attributes(node):
            constants[node.output[0]] = numpy_helper.to_array(attributes(node)["value"])
        elif node.op_type == "Identity" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]
        for name in node.input:
            users[name].append(node)
    layers = {}
    for node in graph.node:
        if node.op_type != "Conv" or not all(name in constants for name in node.input[1:]):
            continue
        weights, *bias = (constants[name] for name in node.input[1:])
        if weights.ndim != 4 or attributes(node).get("group", 1) != 1:
            continue
        user, *others = users[node.output[0]] or [None]
        follower = user if user and not others and _can_follow(user, len(weights), constants) else None
        name = node.name.removeprefix("/network/").removesuffix("/Conv") or node.output[0]
        offsets = bias[0] if bias else np.zeros(len(weights), np.float32)
        layers[name] = Layer(node, weights, offsets, follower, not user and not others)
    return layers


def _can_follow(node: onnx.NodeProto, channels: int, constants: dict[str, np.ndarray]) -> bool:
    settings = attributes(node)
    if node.op_type == "DepthToSpace":
        return settings == {"blocksize": 2, "mode": b"CRD"} and channels > 4  # A single plane is quicker as floats.
    if node.op_type == "Resize":
        rule = [settings.get(key) for key in ("mode", "coordinate_transformation_mode", "nearest_mode")]
        doubles = len(node.input) == 3 and np.array_equal(constants.get(node.input[2], ()), (1, 1, 2, 2))
        return rule == [b"nearest", b"asymmetric", b"floor"] and doubles
    return node.op_type == "Relu"


def quantised_tensors(graph: onnx.GraphProto) -> list[str]:
    """Those that need a range: what goes into and out of each layer, and the sums of such tensors."""
    names = dict.fromkeys(name for layer in layers_of(graph).values() for name in (layer.source, layer.result))
    for node in graph.node:
        if node.op_type == "Add" and all(name in names for name in node.input):
            names[node.output[0]] = None
    return list(names)


def channel_key(tensor: str, channel: int) -> str:
    return f"{tensor}[{channel}]"


def rounded_weights(weights: np.ndarray, scales: np.ndarray, top: int) -> np.ndarray:
    """Signed integers of at most `top`, with one of `scales` to each output channel."""
    return np.rint(weights / scales[:, None, None, None]).clip(-top, top).astype(np.int8)


class GraphWriter:
    """Collects the nodes of a graph that takes the place of `model`'s."""

    def __init__(self, model: onnx.ModelProto, prefix: str = "int8") -> None:
        self._model, self._prefix = model, prefix
        self.nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def constant(self, values: object, dtype: type[np.generic]) -> str:
        name = f"{self._prefix}.c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def add(self, operator: str, *inputs: str, output: str = "", **settings: Any) -> str:
        output = output or f"{self._prefix}.{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], output, **settings))
        return output

    def finished(self) -> onnx.ModelProto:
        """Without the nodes and weights that nothing uses any more."""
        old, nodes = self._model.graph, []
        used = {output.name for output in old.output}
        for node in reversed(self.nodes):
            if used.intersection(node.output):
                nodes.append(node)
                used.update(node.input)
        constants = [tensor for tensor in (*old.initializer, *self._constants) if tensor.name in used]
        graph = helper.make_graph(nodes[::-1], old.name, old.input, old.output, constants)
        return helper.make_model(graph, opset_imports=self._model.opset_import, ir_version=self._model.ir_version)
