"""Between PyTorch modules and the shipped form of a network.

The shipped form is an FP32 ONNX graph whose weights are stored as FP16, each followed by a cast. Any ONNX runtime runs
it as it is.
"""

from __future__ import annotations

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from unburn.errors import UnburnError
from unburn.kernels.cache import write_whole
from unburn.networks.graphs.precision import STORED_SUFFIX, to_fp32
from unburn.networks.interface import NetworkName
from unburn.networks.models import PAPER_STEMS, Models, Signature, signature_of

from .layers import folded
from .networks import Definition, DetectorNet, MatteNet, ReaderNet, RestorerNet, SpotterNet
from .paper.networks import Crnn, Ctpn, EdgeConnect

OPSET = 18
_ONNX_GATES_IN_TORCH_ORDER = [0, 2, 3, 1]


class _Inference(nn.Module):
    def __init__(self, network: Definition) -> None:
        super().__init__()
        self.network = network

    def forward(self, source: Tensor) -> tuple[Tensor, ...]:
        return self.network.as_stored(source)


def stem_of(definition: type[Definition]) -> str:
    """The name of its ONNX file."""
    return PAPER_STEMS[definition.name] if definition.from_paper else definition.name


_DEFINITIONS = {
    stem_of(kind): kind for kind in (DetectorNet, ReaderNet, MatteNet, RestorerNet, SpotterNet, Ctpn, Crnn, EdgeConnect)
}


def save_network(network: Definition, folder: Path) -> Path:
    """Write `network` in its shipped form, and a reader's alphabet beside it. Gives the ONNX file's path."""
    models = Models(Path(folder))
    path = models.path(stem_of(type(network)))
    model = _traced(folded(network).float().cpu(), signature_of(network.name, path))
    _store_as_fp16(model.graph)
    onnx.checker.check_model(model, full_check=True)
    if isinstance(network, ReaderNet):
        write_whole(models.alphabet_path, network.alphabet.encode())
    write_whole(path, model.SerializeToString())
    return path


def load_network(name: NetworkName, folder: Path | None = None) -> Definition:
    """The shipped network, or the one in `folder`, in FP32 with its batch norms folded. Widths follow the weights."""
    models = Models.open(folder)
    weights = _torch_weights(to_fp32(onnx.load(models.file(name))).graph)
    definition: Any = _DEFINITIONS[models.file(name).stem]
    try:
        widths = [len(weights[key]) for key in definition.width_weights]
        network = folded(
            definition(models.alphabet, widths) if issubclass(definition, ReaderNet) else definition(widths)
        )
        network.load_state_dict({key: torch.tensor(weights[key]) for key in network.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise UnburnError(f"{models.file(name)}: its layers are not those of unburn's {name}") from error
    return network


def _traced(network: Definition, signature: Signature) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but keeps an LSTM whole at any length and the weights' names.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Inference(network).eval(),
            (torch.zeros(signature.smallest),),
            buffer,  # type: ignore[arg-type]
            input_names=[signature.source],
            output_names=list(signature.outputs),
            dynamic_axes=signature.dynamic_axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _store_as_fp16(graph: onnx.GraphProto) -> None:
    weights = [tensor for tensor in graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT]
    for tensor in weights:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if not (np.abs(values) <= np.finfo(np.float16).max).all():
            raise ValueError(f"The weight {name} does not fit FP16: training has diverged")
        tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), name + STORED_SUFFIX))
        graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def _torch_weights(graph: onnx.GraphProto) -> dict[str, np.ndarray]:
    """Undo what the exporter does to weights: it shares equal ones, transposes the head, and packs the LSTM."""
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    layer = 0
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
        elif node.op_type == "MatMul":
            weights["head.weight"] = weights[node.input[1]].T
        elif node.op_type == "LSTM":
            from_input, from_state, biases = (weights[name] for name in node.input[1:4])
            kinds = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
            for kind, both in zip(kinds, (from_input, from_state, *np.split(biases, 2, axis=1)), strict=True):
                for direction, values in zip((f"l{layer}", f"l{layer}_reverse"), both, strict=True):
                    gates = np.split(values, 4)
                    weights[f"context.{kind}_{direction}"] = np.concatenate(
                        [gates[k] for k in _ONNX_GATES_IN_TORCH_ORDER]
                    )
            layer += 1
    return {name.removeprefix("network."): values for name, values in weights.items()}
