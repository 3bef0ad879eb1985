"""The networks on the CPU, in FP32 or INT8."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import onnxruntime

from unburn.errors import UsageError
from unburn.kernels.cache import CacheEntry
from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array

from .interface import NetworkName
from .models import Signature, signature_of
from .ranges import Ranges, weights_digest

_ERRORS_ONLY = 3
_MOST_THREADS = 8
_GRAPH_VERSION = 2
"""Raise it when `to_cpu_int8` or `ranked` changes what it writes."""


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ERRORS_ONLY
    # Its own count ignores a container's limits, and makes it pin threads to cores.
    options.intra_op_num_threads = min(cv2.getNumberOfCPUs(), _MOST_THREADS)
    options.enable_mem_pattern = False  # It would keep a plan for every shape ever seen.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Idle cores belong to the codecs.
    # Q/DQ graphs are run to check them, and the integer kernels that they would be fused into overflow on some CPUs.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    # In 1.32 this optimiser crashes the process on some FP16 graphs, such as CRNN's. Those too are only run as a check.
    skipped = ["FuseFp16InitializerToFp32NodeTransformer"]
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"], disabled_optimizers=skipped)


def _graph(model: Path, signature: Signature, ranges: Ranges | None) -> Path | bytes:
    if not (ranges or signature.is_ranked):
        return model
    kind = "int8" if ranges else "fp32"
    cached = CacheEntry(f"{model.stem}-{kind}-cpu", ranges or weights_digest(model), _GRAPH_VERSION)
    if (content := cached.read()) is None:
        import onnx

        from .graphs.cpu_graph import to_cpu_int8
        from .graphs.precision import to_fp32
        from .graphs.ranking import ranked

        graph = to_fp32(onnx.load(model))
        weights = {tensor.name for tensor in graph.graph.initializer}
        signature.check_names(
            [t.name for t in (*graph.graph.input, *graph.graph.output) if t.name not in weights], model
        )
        graph = to_cpu_int8(graph, ranges.limits, ranges.float_on_cpu) if ranges else graph
        content = (ranked(graph) if signature.is_ranked else graph).SerializeToString()
        cached.write(content)
    return content


class OnnxRuntimeNetwork:
    def __init__(self, name: NetworkName, model: Path, ranges: Ranges | None = None) -> None:
        """In INT8 if given `ranges`."""
        self._signature = signature_of(name, model)
        try:
            self._session = open_session(_graph(model, self._signature, ranges))
        except UsageError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise UsageError(f"{model}: not a usable ONNX model: {error}") from error
        names = [tensor.name for tensor in (*self._session.get_inputs(), *self._session.get_outputs())]
        self._signature.check_names(names, model)

    def bind(self, kernels: Kernels, source: Array, outputs: Sequence[Array]) -> Callable[[], None]:
        self._signature.check_buffers(source, outputs)
        binding = self._session.io_binding()
        binding.bind_input(self._signature.source, "cpu", 0, source.dtype.type, source.shape, source.ctypes.data)
        for name, output in zip(self._signature.outputs, outputs, strict=True):
            binding.bind_output(name, "cpu", 0, output.dtype.type, output.shape, output.ctypes.data)
        return partial(self._run, binding, (source, *outputs))

    def _run(self, binding: onnxruntime.IOBinding, _kept_alive: Sequence[Array]) -> None:
        self._session.run_with_iobinding(binding)
