"""What the training loop needs to know of a network's job."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from unburn.export.networks import Definition
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array
from unburn.networks.interface import Backend

from ..data.pack import Pack
from ..data.studio import Studio

Sample = dict[str, np.ndarray]
Batch = dict[str, Tensor]
Figures = dict[str, float]


class Task(ABC):
    batch_sizes: ClassVar[dict[str, int]]
    """By device type."""
    reuse: ClassVar[dict[str, float]]
    """How often a sample is trained on, by device type: drawing one takes far longer than a GPU needs for it."""
    pool_size: ClassVar[int]
    """On a CPU."""
    rate: ClassVar[float]
    """The size of a step at the schedule's peak, relative to the weights, for a CPU's batch."""
    validation_rounds: ClassVar[int]

    def __init__(self, pack: Pack, network: Definition, rounds: int | None = None) -> None:
        self.studio, self.held_out = Studio(pack), Studio(pack, held_out=True)
        self._rounds = rounds or self.validation_rounds

    @cached_property
    def validation_seeds(self) -> list[str]:
        """The same in every run, so that figures compare."""
        return [f"validation {number}" for number in range(self._rounds)]

    @abstractmethod
    def draw(self, random: Random) -> list[Sample]:
        """One round of new samples. It may run in another process."""

    @abstractmethod
    def loss(self, run: Callable[[Tensor], Sequence[Tensor]], batch: Batch) -> Tensor:
        """`run` gives the network's outputs in float32."""

    @abstractmethod
    def validate(self, network: Definition) -> Figures:
        """Figures on held-out footage, through the pipeline's own code. The lowest `error` picks the checkpoint."""


class _TorchNetwork:
    def __init__(self, network: Definition) -> None:
        self._network, self._like = network, next(network.parameters())

    def bind(self, kernels: Kernels, source: Array, outputs: Sequence[Array]) -> Callable[[], None]:
        @torch.no_grad()
        def run() -> None:
            results = self._network.infer(torch.from_numpy(source).to(self._like))
            for result, out in zip(results, outputs, strict=True):
                out[...] = result.float().cpu().numpy()

        return run


def backend_of(network: Definition) -> Backend:
    """The pipeline's view of a network in training."""
    runner, alphabet = _TorchNetwork(network), getattr(network, "alphabet", "")
    from_paper = frozenset([network.name] if network.from_paper else [])
    return Backend("cpu", "torch", "fp32", "training", CpuKernels(), lambda _: runner, alphabet, from_paper=from_paper)


def per_sample(batch: Tensor, low: float, high: float) -> Tensor:
    """One uniform number for each sample, shaped to broadcast over its planes."""
    return torch.empty(len(batch), 1, 1, 1, device=batch.device).uniform_(low, high)
