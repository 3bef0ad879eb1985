"""Networks whose tensors cross between the host and the device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from unburn.kernels.cpu import CpuKernels
from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array

from .interface import Backend, HostRun, Network, NetworkName
from .models import Signature, paper_signature


def run_from_host(network: Network, signature: Signature, kernels: Kernels, source: np.ndarray) -> list[np.ndarray]:
    given = kernels.zeros(source.shape, np.float32)
    kernels.upload(source, given)
    outputs = signature.new_outputs(kernels, given)
    network.bind(kernels, given, outputs)()
    return [kernels.download(output) for output in outputs]


def paper_graph(backend: Backend, name: NetworkName, kernels: Kernels) -> HostRun:
    """One of `backend.from_paper`, whose steps before and after run on the host."""
    return partial(run_from_host, backend.network(name), paper_signature(name), kernels)


class OnHost:
    """A network of the CPU's, for buffers on a GPU. Not fit for `Kernels.replayable`, so not for a
    detector or a restorer."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def bind(self, kernels: Kernels, source: Array, outputs: Sequence[Array]) -> Callable[[], None]:
        given, *results = (np.zeros(array.shape, array.dtype) for array in (source, *outputs))
        run_on_host = self._network.bind(CpuKernels(), given, results)

        def run() -> None:
            given[...] = kernels.download(source)
            run_on_host()
            for result, out in zip(results, outputs, strict=True):
                kernels.upload(result, out)

        return run
