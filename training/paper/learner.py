"""What the three share: a network with its optimisers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from unburn.errors import UsageError
from unburn.export.networks import Definition
from unburn.export.paper.networks import Vgg16

from ..tasks.task import Batch, Figures, Task

_VGG_REPOSITORY, _VGG_REVISION = "timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"


class Learner(nn.Module, ABC):
    task: ClassVar[type[Task]]
    rate: float
    """The paper's learning rate at the start."""
    network: Definition
    optimisers: list[torch.optim.Optimizer]

    @abstractmethod
    def step(self, batch: Batch, share: float) -> float:
        """Learn from one batch, `share` of the way through the run. Gives the loss."""

    @staticmethod
    @abstractmethod
    def is_usable(figures: Figures) -> bool:
        """Whether held-out figures show that the weights do their job at all."""


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, rate: float) -> float:
    for group in optimiser.param_groups:
        group["lr"] = rate
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return float(loss.detach())


def imagenet_vgg(path: Path | None) -> Vgg16:
    """From a safetensors file with `features.N` weights, by default timm's. Widths follow the weights."""
    try:
        weights = load_file(path or hf_hub_download(_VGG_REPOSITORY, "model.safetensors", revision=_VGG_REVISION))
        vgg = Vgg16([len(weights[f"features.{layer}.weight"]) for layer in Vgg16.FIRST_OF_EACH_WIDTH])
        vgg.load_state_dict({key: weights[f"features.{key}"] for key in vgg.state_dict()})
    except Exception as error:  # The hub, the file and the layers each fail in their own way.
        raise UsageError(
            f"Cannot load VGG-16 from {path or _VGG_REPOSITORY}: {error!r:.200}\n"
            f"Get model.safetensors from https://huggingface.co/{_VGG_REPOSITORY} and pass it to --vgg."
        ) from error
    return vgg
