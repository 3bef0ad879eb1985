"""Choosing a device and a runner."""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from unburn.errors import UnburnError, UsageError
from unburn.jetson import is_jetson
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.cuda import CudaError, CudaKernels, Gpu, open_gpu
from unburn.kernels.interface import Kernels

from .checks import self_check
from .hosted import OnHost
from .interface import Backend, Network, NetworkName
from .models import SIGNATURES, Models
from .onnxruntime_runner import OnnxRuntimeNetwork
from .ranges import Ranges
from .tensorrt_library import FLAVOURS, open_tensorrt
from .tensorrt_runner import TensorRtNetwork

PRECISIONS = ("auto", "int8", "fp16", "fp32")
GPU_RUNNERS = {**FLAVOURS, "torch": "PyTorch"}
"""In order of preference, with their titles."""

Loader = Callable[[NetworkName], Network]
GpuLoader = Callable[[NetworkName, Path, str], Network]
log = logging.getLogger(__name__)


def open_backend(
    device: str = "auto",
    precision: str = "auto",
    models: str | Path | None = None,
    *,
    reader: str | Path | None = None,
    runner: str = "auto",
) -> Backend:
    """`device` is `auto`, `cpu`, `cuda` or `cuda:N`. Networks in the folder `models` replace shipped ones.

    `reader` names a PP-OCR recogniser, or its folder. `runner` names the one of `GPU_RUNNERS` to try; by default each
    gives way to the next.
    """
    ordinal = gpu_ordinal(device)
    if precision not in PRECISIONS:
        raise UsageError(f"Unknown precision {precision!r}: choose {', '.join(PRECISIONS)}")
    if runner != "auto" and runner not in GPU_RUNNERS:
        raise UsageError(f"Unknown runner {runner!r}: choose auto, {', '.join(GPU_RUNNERS)}")
    files = Models.open(models, reader)
    weights = (path for model in map(files.file, SIGNATURES) for path in sorted(model.parent.glob(f"{model.stem}.*")))
    return replace(_open_device(device, ordinal, precision, files, runner), weights=tuple(weights))


def _open_device(device: str, ordinal: int | None, precision: str, files: Models, runner: str) -> Backend:
    quantised = [name for name in SIGNATURES if precision == "int8" and not files.is_ppocr(name)]
    ranges = {name: Ranges.of(files.file(name)) for name in quantised}
    why = "as asked"
    if ordinal is not None:
        try:
            gpu = open_gpu(ordinal)
            runners = list(GPU_RUNNERS) if runner == "auto" else [runner]
            return (
                _open_default(gpu, files, runners)
                if precision == "auto"
                else _open_cuda(gpu, files, precision, runners)
            )
        except CudaError as error:
            if device != "auto":
                raise UsageError(f"Cannot run on {device}: {error}. `unburn doctor` says what is missing.") from error
            why = f"no usable GPU: {error}"
    if precision == "fp16":
        raise UsageError(f"FP16 needs a GPU, and this would run on the CPU ({why}). Leave the precision on auto.")
    return _open_cpu(files, _usable_ranges(files) if precision == "auto" else ranges, precision, why)


def gpu_ordinal(device: str) -> int | None:
    """The GPU that `device` would try."""
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,4})?", device):
        raise UsageError(f"Unknown device {device!r}: choose auto, cpu, cuda or cuda:N")
    return None if device == "cpu" else int(device.partition(":")[2] or 0)


def _usable_ranges(models: Models) -> dict[NetworkName, Ranges]:
    ranges = {}
    for name in SIGNATURES:
        with suppress(UsageError):
            ranges[name] = Ranges.of(models.file(name))
    return ranges


def _open_cpu(models: Models, ranges: Mapping[NetworkName, Ranges], asked: str, why: str) -> Backend:
    """The networks that have `ranges` run in INT8."""
    precision, without = "int8" if ranges else "fp32", [name for name in SIGNATURES if name not in ranges]
    reason = f"CPU, ONNX Runtime, {precision.upper()} ({why})"
    if asked != "fp32" and without:
        precision = "mixed" if ranges else precision
        reason += f"; FP32 for the {' and the '.join(without)}, whose weights have no INT8 ranges"
    loader = _cpu_loader(models, ranges)
    return Backend("cpu", "onnxruntime", precision, reason, CpuKernels(), loader, *models.reading, models.from_paper)


def _cpu_loader(models: Models, ranges: Mapping[NetworkName, Ranges]) -> Loader:
    return _once(lambda name: OnnxRuntimeNetwork(name, models.file(name), ranges.get(name)))


def _once(load: Loader) -> Loader:
    load, lock = cache(load), threading.Lock()

    def network(name: NetworkName) -> Network:
        with lock:
            return load(name)

    return network


def _open_default(gpu: Gpu, models: Models, runners: list[str]) -> Backend:
    """FP16; but a Jetson is short of memory bandwidth, and takes INT8 where that works."""
    if not is_jetson(gpu):
        return _open_cuda(gpu, models, "fp16", runners)
    try:
        return _open_cuda(gpu, models, "int8", runners)
    except (CudaError, UsageError) as error:  # The latter for weights without ranges; other faults come again.
        backend = _open_cuda(gpu, models, "fp16", runners)
        return replace(backend, reason=f"{backend.reason}; not INT8: {error}")


def _open_cuda(gpu: Gpu, models: Models, precision: str, runners: list[str]) -> Backend:
    """The networks are loaded and checked now: later it would be too late to give way."""
    kernels, reference = CudaKernels(gpu), _cpu_loader(models, {})
    missing, failures = [], []
    for runner in runners:
        try:
            title, load = _gpu_loader(runner, gpu, precision)
            networks = {}
            for name in SIGNATURES:
                expected = reference(name)  # First, so that a bad file is blamed and not the runner.
                # PP-OCR has no PyTorch form, and its spelled-out layer norms can overflow FP16.
                model, foreign = models.file(name), models.is_ppocr(name)
                on_host = foreign and runner == "torch"
                networks[name] = OnHost(expected) if on_host else load(name, model, "fp32" if foreign else precision)
                self_check(networks[name], expected, name, kernels, precision, model)
        except UsageError:
            raise
        except Exception as error:  # Whatever goes wrong in one library, the next may work.
            if isinstance(error, ModuleNotFoundError) and error.name == runner.replace("-", "_"):
                missing.append(GPU_RUNNERS[runner])
            else:
                failures.append(_failure(runner, error))
            continue
        passed_over = failures or (["TensorRT is not installed"] if missing and runner == "torch" else [])
        reason = f"{gpu.name}, {title}, {precision.upper()}" + (f" ({'; '.join(passed_over)})" if passed_over else "")
        loader = _with_spotter(networks, load, reference, kernels, models, precision)
        return Backend(
            f"cuda:{gpu.ordinal}", runner, precision, reason, kernels, loader, *models.reading, models.from_paper
        )
    raise CudaError("; ".join(failures + ([f"not installed: {', '.join(missing)}"] if missing else [])))


def _with_spotter(
    networks: Mapping[NetworkName, Network],
    load: GpuLoader,
    reference: Loader,
    kernels: Kernels,
    models: Models,
    precision: str,
) -> Loader:
    """Few jobs need the spotter, so it is loaded late, when only the CPU is left to give way to. It has no INT8."""
    precision = "fp16" if precision == "int8" else precision

    @_once
    def late(name: NetworkName) -> Network:
        expected, model = reference(name), models.file(name)
        try:
            network = load(name, model, precision)
            self_check(network, expected, name, kernels.fork(), precision, model)
        except Exception as error:  # As in `_open_cuda`.
            log.warning("The %s runs on the CPU: %s", name, error)
            return OnHost(expected)
        return network

    return lambda name: networks[name] if name in networks else late(name)


def _gpu_loader(runner: str, gpu: Gpu, precision: str) -> tuple[str, GpuLoader]:
    if runner in FLAVOURS:
        library = open_tensorrt(runner)
        return library.title, partial(TensorRtNetwork, library, gpu)
    if precision == "int8":
        raise UnburnError("PyTorch does not run INT8")
    from .torch_runner import TorchNetwork

    return "PyTorch with cuDNN", partial(TorchNetwork, gpu)


def _failure(runner: str, error: Exception) -> str:
    cause, title = str(error).strip().partition("\n")[0] or type(error).__name__, GPU_RUNNERS[runner]
    return cause if isinstance(error, UnburnError) and cause.startswith(title) else f"{title}: {cause}"
