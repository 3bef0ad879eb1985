"""The networks in PyTorch with cuDNN, for a GPU without a usable TensorRT."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import cast

import torch

from unburn.errors import UnburnError
from unburn.export.weights import load_network
from unburn.kernels.cuda import CudaKernels, Gpu
from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array

from .interface import NetworkName
from .models import signature_of


@cache
def _scratch_pool(stream: object) -> torch.cuda.MemPool:
    """A graph goes on using its intermediate tensors after PyTorch has freed them. In a pool that serves one stream
    alone, only work queued on that stream is given their memory, and that never runs at the same time."""
    return torch.cuda.MemPool()


class TorchNetwork:
    def __init__(self, gpu: Gpu, name: NetworkName, model: Path, precision: str) -> None:
        if not torch.cuda.is_available():
            raise UnburnError(f"PyTorch {torch.__version__} sees no GPU")
        self._signature = signature_of(name, model)
        self._device = torch.device("cuda", gpu.ordinal)
        self._dtype = torch.float16 if precision == "fp16" else torch.float32
        network = load_network(name, model.parent).requires_grad_(False)
        with gpu:
            self._network = network.to(self._device, self._dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
            torch.cuda.current_stream(self._device).synchronize()  # Our streams do not wait for PyTorch's.

    def bind(self, kernels: Kernels, source: Array, outputs: Sequence[Array]) -> Callable[[], None]:
        self._signature.check_buffers(source, outputs)
        queue = cast(CudaKernels, kernels)
        with queue.gpu:
            given, *wanted = (torch.as_tensor(array, device=self._device) for array in (source, *outputs))
            pool = _scratch_pool(queue.stream)

        def run(stream: int, _is_captured: bool) -> None:
            with (
                torch.no_grad(),
                torch.cuda.stream(torch.cuda.ExternalStream(stream, self._device)),
                torch.cuda.use_mem_pool(pool, self._device),
            ):
                results = self._network.infer(given.to(self._dtype, memory_format=torch.channels_last))
                for out, result in zip(wanted, results, strict=True):
                    out.copy_(result)

        return partial(queue.call, run, source, *outputs)
