"""CTPN, CRNN and EdgeConnect's two generators, written from the paper's description. The default widths are its own."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from unburn.kernels.constants import LUMA_BLUE, LUMA_RED
from unburn.networks.paper.proposals import ANCHOR_HEIGHTS, FIELDS

from ..layers import Unit, centred
from ..networks import Definition, ReaderNet

_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_RESIDUAL_BLOCKS = 8


class Vgg16(nn.Sequential):
    """The 13 convolutions and the first 4 poolings, numbered as ImageNet checkpoints have them. Takes RGB in 0..1."""

    FIRST_OF_EACH_WIDTH = (0, 5, 10, 17)
    mean: Tensor
    deviation: Tensor

    def __init__(self, widths: Sequence[int] = (64, 128, 256, 512)) -> None:
        layers: list[nn.Module] = []
        inputs = 3
        for width, count in zip((*widths, widths[-1]), (2, 2, 3, 3, 3), strict=True):
            for _ in range(count):
                convolution = nn.Conv2d(inputs, width, 3, padding=1)
                nn.init.kaiming_normal_(convolution.weight)
                layers += [convolution, nn.ReLU(inplace=True)]
                inputs = width
            layers.append(nn.MaxPool2d(2))
        super().__init__(*layers[:-1])
        self.widths = widths
        for name, values in (("mean", _IMAGENET_MEAN), ("deviation", _IMAGENET_DEVIATION)):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)

    def forward(self, rgb: Tensor) -> Tensor:
        return self.stages(rgb)[-1]

    def stages(self, rgb: Tensor) -> list[Tensor]:
        """The last features at each of the five sizes."""
        features, stages = (rgb - self.mean) / self.deviation, []
        for layer in self:
            if isinstance(layer, nn.MaxPool2d):
                stages.append(features)
            features = layer(features)
        return [*stages, features]


class Ctpn(Definition):
    """Gives `FIELDS` groups of planes, one plane for each anchor, at a sixteenth of the picture's size."""

    name = "detector"
    from_paper = True
    width_weights = tuple(f"features.{layer}.weight" for layer in Vgg16.FIRST_OF_EACH_WIDTH)

    def __init__(self, widths: Sequence[int] = (64, 128, 256, 512)) -> None:
        super().__init__()
        width = widths[-1]
        self.features = Vgg16(widths)
        self.window = nn.Conv2d(width, width, 3, padding=1)
        self.context = nn.LSTM(width, width // 4, batch_first=True, bidirectional=True)
        self.connected = nn.Conv2d(width // 2, width, 1)
        self.heads = nn.Conv2d(width, FIELDS * len(ANCHOR_HEIGHTS), 1)

    def forward(self, rgb: Tensor) -> Tensor:
        cells = torch.relu(self.window(self.features(rgb))).permute(0, 2, 3, 1)
        count, rows, columns, _ = cells.shape
        along_rows = self.context(cells.reshape(-1, columns, self.context.input_size))[0]
        cells = along_rows.reshape(count, rows, columns, self.connected.in_channels).permute(0, 3, 1, 2)
        return self.heads(torch.relu(self.connected(cells)))


class Crnn(ReaderNet):
    from_paper = True
    width_weights = tuple(f"features.{layer}.weight" for layer in ("0", "3", "6", "11.0"))

    def __init__(self, alphabet: str, widths: Sequence[int] = (64, 128, 256, 512)) -> None:
        Definition.__init__(self)  # It shares only the reader's outputs, none of its layers.
        first, second, third, fourth = widths
        self.alphabet = alphabet

        def plain(inputs: int, outputs: int, kernel: int = 3) -> tuple[nn.Module, nn.Module]:
            convolution = nn.Conv2d(inputs, outputs, kernel, padding=(kernel - 1) // 2)
            nn.init.kaiming_normal_(convolution.weight)
            return convolution, nn.ReLU(inplace=True)

        self.features = nn.Sequential(
            *plain(1, first),
            nn.MaxPool2d(2),
            *plain(first, second),
            nn.MaxPool2d(2),
            *plain(second, third),
            *plain(third, third),
            nn.MaxPool2d((2, 1)),
            Unit(third, fourth),
            Unit(fourth, fourth),
            nn.MaxPool2d((2, 1)),
            *plain(fourth, fourth, kernel=2),
        )
        self.context = nn.LSTM(fourth, fourth // 2, num_layers=2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(fourth, len(alphabet) + 1)

    def forward(self, line: Tensor) -> Tensor:
        padded = functional.pad(centred(line), (0, 4))  # Makes up for the step that the unpadded convolution loses.
        return self.head(self.context(self.features(padded)[:, :, 0].transpose(1, 2))[0])


def _normed(convolution: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [convolution, nn.InstanceNorm2d(convolution.out_channels), nn.ReLU()]


def _mirroring(inputs: int, outputs: int, kernel: int, dilation: int = 1, bias: bool = False) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, 1, kernel // 2 * dilation, dilation, bias=bias, padding_mode="reflect")


class _DilatedResidual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(*_normed(_mirroring(width, width, 3, 2)), *_normed(_mirroring(width, width, 3))[:2])

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class Generator(nn.Sequential):
    """Only the last convolution has a bias: an instance norm would cancel any other."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int]) -> None:
        first, second, third = widths
        super().__init__(
            *_normed(_mirroring(inputs, first, 7)),
            *_normed(nn.Conv2d(first, second, 4, 2, 1, bias=False)),
            *_normed(nn.Conv2d(second, third, 4, 2, 1, bias=False)),
            *(_DilatedResidual(third) for _ in range(_RESIDUAL_BLOCKS)),
            *_normed(nn.ConvTranspose2d(third, second, 4, 2, 1, bias=False)),
            *_normed(nn.ConvTranspose2d(second, first, 4, 2, 1, bias=False)),
            _mirroring(first, outputs, 7, bias=True),
        )

    @property
    def convolutions(self) -> list[nn.Conv2d | nn.ConvTranspose2d]:
        return [layer for layer in self.modules() if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d)]


class EdgeConnect(Definition):
    """From R, G, B, Canny's edges and the hole, to RGB. The generators see white, and no edges, in the hole."""

    name = "restorer"
    from_paper = True
    width_weights = tuple(f"edges.{layer}.weight" for layer in (0, 3, 6))

    def __init__(self, widths: Sequence[int] = (64, 128, 256)) -> None:
        super().__init__()
        self.edges, self.completion = Generator(3, 1, widths), Generator(4, 3, widths)

    def forward(self, source: Tensor) -> Tensor:
        rgb, edges, hole = source[:, :3], source[:, 3:4], source[:, 4:]
        return self.complete(rgb, self.continue_edges(rgb, edges, hole), hole)

    def continue_edges(self, rgb: Tensor, edges: Tensor, hole: Tensor) -> Tensor:
        return self.edges(torch.cat((grey(rgb) * (1 - hole) + hole, edges * (1 - hole), hole), 1)).sigmoid()

    def complete(self, rgb: Tensor, edges: Tensor, hole: Tensor) -> Tensor:
        return (self.completion(torch.cat((rgb * (1 - hole) + hole, edges), 1)).tanh() + 1) / 2


def grey(rgb: Tensor) -> Tensor:
    return LUMA_RED * rgb[:, :1] + (1 - LUMA_RED - LUMA_BLUE) * rgb[:, 1:2] + LUMA_BLUE * rgb[:, 2:]
