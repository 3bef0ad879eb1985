"""Writing the networks out for other programs, each checked against PyTorch first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from unburn.errors import UnburnError, UsageError
from unburn.kernels.cache import write_whole
from unburn.kernels.cuda import CudaError, CudaKernels, open_gpu
from unburn.networks.checks import TOLERANCES, disagreement
from unburn.networks.graphs.engines import build_engine
from unburn.networks.graphs.precision import converted
from unburn.networks.hosted import run_from_host
from unburn.networks.interface import HostRun, NetworkName
from unburn.networks.models import SIGNATURES, Models, signature_of
from unburn.networks.onnxruntime_runner import OnnxRuntimeNetwork, open_session
from unburn.networks.tensorrt_library import FLAVOURS, TensorRt, open_tensorrt
from unburn.networks.tensorrt_runner import TensorRtNetwork

from .samples import gather_inputs
from .weights import load_network

Builder = Callable[[NetworkName, Path, str], tuple[bytes, HostRun | None]]


@dataclass(frozen=True)
class Exported:
    path: Path
    difference: float | None
    """From PyTorch, as `disagreement` measures it. `None` for an engine that cannot run here."""


def engine_builder(architecture: int | None) -> Builder:
    """For this machine's GPU, or for a compute capability. Raises `UsageError` with what is missing."""
    library = _installed_tensorrt(["tensorrt-rtx"] if architecture else list(FLAVOURS))
    if architecture:

        def build_blind(name: NetworkName, model: Path, precision: str) -> tuple[bytes, None]:
            stored = signature_of(name, model).as_stored
            return build_engine(library, name, model, precision, architecture, stored), None

        return build_blind
    try:
        gpu = open_gpu()
    except CudaError as error:
        raise UsageError(f"there is no usable GPU ({error}); --compute-capability builds without one") from error

    def build(name: NetworkName, model: Path, precision: str) -> tuple[bytes, HostRun]:
        stored = signature_of(name, model).as_stored
        network = TensorRtNetwork(library, gpu, name, model, precision, stored)
        return network.plan, partial(run_from_host, network, stored, CudaKernels(gpu))

    return build


def export_all(
    folder: Path, models: Models, precisions: Sequence[str], engines: Builder | None, overwrite: bool = False
) -> Iterator[Exported]:
    """Writes NAME.PRECISION.onnx, and NAME.PRECISION.engine with `engines`. What fails its check is not written."""
    kinds = ["onnx", "engine"] if engines else ["onnx"]
    jobs = [(name, precision, kind) for name in SIGNATURES for precision in precisions for kind in kinds]
    paths = {job: folder / ".".join((models.file(job[0]).stem, *job[1:])) for job in jobs}
    for path in paths.values():
        if path.exists() and not overwrite:
            raise UsageError(f"{path} exists. Pass --overwrite to replace it.")
    inputs = gather_inputs(from_paper=models.from_paper)
    expected = {name: _in_pytorch(name, models, inputs[name]) for name in SIGNATURES}
    for (name, precision, kind), path in paths.items():
        content, run = (engines if engines and kind == "engine" else _graph)(name, models.file(name), precision)
        difference = None
        if run:
            difference = max(
                map(partial(disagreement, name, precision=precision), expected[name], map(run, inputs[name]))
            )
            if difference > TOLERANCES[precision]:
                raise UnburnError(f"{path} would differ from PyTorch by {difference:.1%}, so it was not written")
        try:
            write_whole(path, content)
        except OSError as error:
            raise UnburnError(f"{path}: cannot be written: {error.strerror}") from error
        yield Exported(path, difference)


def _in_pytorch(name: NetworkName, models: Models, inputs: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
    OnnxRuntimeNetwork(name, models.file(name))  # Says what is wrong with a file that is no such network.
    network = load_network(name, models.folder).requires_grad_(False)
    return [[output.numpy() for output in network.infer(torch.from_numpy(source))] for source in inputs]


def _graph(name: NetworkName, model: Path, precision: str) -> tuple[bytes, HostRun]:
    content = converted(model, precision).SerializeToString()
    session, signature = open_session(content), signature_of(name, model)
    return content, lambda source: session.run(list(signature.outputs), {signature.source: source})


def _installed_tensorrt(flavours: Sequence[str]) -> TensorRt:
    for flavour in flavours:
        try:
            return open_tensorrt(flavour)
        except ImportError:
            continue
    raise UsageError(f"{FLAVOURS[flavours[0]]} is not installed: pip install {flavours[0]}")
