"""Building blocks of the networks."""

from __future__ import annotations

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

Pair = int | tuple[int, int]
Module = TypeVar("Module", bound=nn.Module)


class Unit(nn.Sequential):
    """Convolution, batch norm and ReLU."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        stride: Pair = 1,
        dilation: Pair = 1,
        kernel: Pair = 3,
        padding: Pair | None = None,
    ) -> None:
        padding = dilation if padding is None else padding
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
        super().__init__(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    """Two convolutions around a ReLU, added to the input. It starts as the identity."""

    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
        self.second = nn.Conv2d(width, width, 3, padding=1)
        nn.init.zeros_(self.second.weight)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.second(torch.relu(self.first(features)))


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


def centred(picture: Tensor) -> Tensor:
    """Samples in 0..1, brought to about unit variance."""
    return picture * 4 - 2


def folded(module: Module) -> Module:
    """A copy for inference, with each batch norm merged into its convolution."""
    module = copy.deepcopy(module).eval()
    for unit in list(module.modules()):
        if isinstance(unit, Unit) and isinstance(unit[0], nn.Conv2d) and isinstance(unit[1], nn.BatchNorm2d):
            unit[0], unit[1] = nn.utils.fuse_conv_bn_eval(unit[0], unit[1]), nn.Identity()
    return module
