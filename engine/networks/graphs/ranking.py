"""A reader's graph as it is run: with each step's likeliest classes, where its file gives only the best."""

from __future__ import annotations

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnx.shape_inference import infer_shapes

from ..interface import RANKED_CLASSES
from .layers import GraphWriter

_OUTPUTS = {"confidence": TensorProto.FLOAT, "classes": TensorProto.INT32}


def ranked(stored: onnx.ModelProto) -> onnx.ModelProto:
    model = onnx.ModelProto()
    model.CopyFrom(stored)
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = [f"best.{name}" if name in _OUTPUTS else name for name in names]
    writer = GraphWriter(model, "ranked")
    writer.nodes += model.graph.node
    makers = {name: node for node in model.graph.node for name in node.output}
    best = makers["best.confidence"]
    best = makers[best.input[0]] if best.op_type == "Cast" else best  # As in an FP16 graph.
    if best.op_type == "ReduceMax":
        ranks, results = min(RANKED_CLASSES, _count_classes(stored, best.input[0])), ["ranked.best", "ranked.places"]
        writer.nodes.append(
            helper.make_node("TopK", [best.input[0], writer.constant((ranks,), np.int64)], results, axis=2)
        )
    else:  # A graph from elsewhere may keep its other classes to itself.
        ranks, shape = 1, writer.constant((0, 0, 1), np.int64)
        results = [writer.add("Reshape", f"best.{name}", shape) for name in _OUTPUTS]
    spare = writer.constant((0, 0, 0, 0, 0, RANKED_CLASSES - ranks), np.int64)
    for result, (name, kind) in zip(results, _OUTPUTS.items(), strict=True):
        writer.add(
            "Cast", result if ranks == RANKED_CLASSES else writer.add("Pad", result, spare), output=name, to=kind
        )
    for output in model.graph.output:
        output.CopyFrom(helper.make_tensor_value_info(output.name, _OUTPUTS[output.name], [None, None, RANKED_CLASSES]))
    return writer.finished()


def _count_classes(model: onnx.ModelProto, chances: str) -> int:
    """`RANKED_CLASSES` if the graph does not tell."""
    shapes = {value.name: value.type.tensor_type.shape.dim for value in infer_shapes(model).graph.value_info}
    return (shapes[chances][-1].dim_value if shapes.get(chances) else 0) or RANKED_CLASSES
