"""A PP-OCR recogniser's graph, wrapped so that it has the reader's tensors. Needs `onnx`, never PyTorch."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import onnx
import yaml
from onnx import TensorProto, helper, numpy_helper

from unburn.errors import UsageError
from unburn.kernels.cache import write_whole

from ..interface import PPOCR_FORM
from ..onnxruntime_runner import open_session
from ..rgb import BLACK, YUV_TO_RGB

_TRIAL_STEPS = 8
_AXES_AS_INPUT = 18
"""The opset from which reductions take their axes as a tensor."""


def adapt(graph: Path, settings: Path, target: Path) -> None:
    """Write the wrapped graph to `target`, and its classes beside it as JSON."""
    symbols = [*_dictionary(settings), " "]
    if (count := _count_classes(graph) - 1) not in (len(symbols), len(symbols) - 1):
        raise UsageError(f"{settings}: lists {len(symbols) - 1} characters, but {graph.name} has {count} classes")
    write_whole(target.with_suffix(".json"), json.dumps(symbols[:count]).encode())
    write_whole(target, _wrapped(onnx.load(graph, load_external_data=False)).SerializeToString())


def _dictionary(settings: Path) -> list[str]:
    try:
        # This loader leaves every scalar a string, where others would make `1` a number and `~` nothing.
        symbols = yaml.load(settings.read_bytes(), yaml.BaseLoader)["PostProcess"]["character_dict"]
    except (yaml.YAMLError, KeyError, TypeError):
        symbols = None
    if not isinstance(symbols, list) or not all(isinstance(symbol, str) for symbol in symbols):
        raise UsageError(f"{settings}: has no list at PostProcess.character_dict, so it is no recogniser's")
    return symbols


def _count_classes(graph: Path) -> int:
    trial = np.zeros((1, PPOCR_FORM.channels, PPOCR_FORM.rows, _TRIAL_STEPS * PPOCR_FORM.stride), np.float32)
    refusal = f"{graph}: not a PP-OCR recogniser for lines {PPOCR_FORM.rows} pixels high"
    try:
        session = open_session(graph.read_bytes())
        (scores,) = session.run(None, {session.get_inputs()[0].name: trial})
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise UsageError(f"{refusal}: {str(error).splitlines()[0]}") from error
    if scores.shape[:-1] != (1, _TRIAL_STEPS):
        raise UsageError(f"{refusal}: it gives {scores.shape} for {trial.shape}")
    return scores.shape[-1]


def _wrapped(model: onnx.ModelProto) -> onnx.ModelProto:
    """Y, U and V become BGR in -1..1, and only each step's best class and its probability leave the device."""
    graph, node = model.graph, helper.make_node
    weights = {tensor.name for tensor in graph.initializer}
    (source,), scores = (value for value in graph.input if value.name not in weights), graph.output[0].name
    to_bgr = YUV_TO_RGB[::-1]
    before = [
        _constant("line.matrix", to_bgr[..., None, None]),
        _constant("line.offset", -to_bgr @ BLACK),
        _constant("line.half", np.array(0.5, np.float32)),
        node("Conv", ["line", "line.matrix", "line.offset"], ["line.bgr"], kernel_shape=[1, 1]),
        node("HardSigmoid", ["line.bgr"], ["line.clipped"], alpha=1.0, beta=0.0),  # Clip changes with the opset.
        node("Sub", ["line.clipped", "line.half"], ["line.centred"]),
        node("Div", ["line.centred", "line.half"], [source.name]),
    ]
    after = [
        node("ArgMax", [scores], ["classes.wide"], axis=2, keepdims=0),
        node("Cast", ["classes.wide"], ["classes"], to=TensorProto.INT32),
    ]
    if max(opset.version for opset in model.opset_import if not opset.domain) < _AXES_AS_INPUT:
        after.append(node("ReduceMax", [scores], ["confidence"], axes=[2], keepdims=0))
    else:
        after.append(_constant("confidence.axes", np.array([2], np.int64)))
        after.append(node("ReduceMax", [scores, "confidence.axes"], ["confidence"], keepdims=0))
    for step in reversed(before):
        graph.node.insert(0, step)
    graph.node.extend(after)
    shape: list[str | int] = ["batch", PPOCR_FORM.channels, PPOCR_FORM.rows, "columns"]
    source.CopyFrom(helper.make_tensor_value_info("line", TensorProto.FLOAT, shape))
    del graph.output[:], graph.value_info[:]
    for name, kind in (("classes", TensorProto.INT32), ("confidence", TensorProto.FLOAT)):
        graph.output.append(helper.make_tensor_value_info(name, kind, ["batch", "steps"]))
    return model


def _constant(name: str, values: np.ndarray) -> onnx.NodeProto:
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(values))
