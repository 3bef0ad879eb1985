"""PyTorch definitions of the networks. `unburn.networks.interface` states their tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from unburn.kernels.interface import MATTE_LAYERS, RESTORE_ANSWERS, RESTORE_PLANES
from unburn.networks.interface import MATTE_PLANES, RANKED_CLASSES, SPOTTER_PLANES, NetworkName

from .layers import Residual, Unit, centred, doubled, folded


class Definition(nn.Module):
    name: ClassVar[NetworkName]
    from_paper: ClassVar[bool] = False
    width_weights: ClassVar[tuple[str, ...]]
    """The weights whose first dimensions are the constructor's `widths`."""

    def infer(self, source: Tensor) -> tuple[Tensor, ...]:
        """The outputs as a runner gives them; `forward` gives what a loss needs."""
        outputs = self(source)
        return outputs if isinstance(outputs, tuple) else (outputs,)

    def as_stored(self, source: Tensor) -> tuple[Tensor, ...]:
        """The outputs as its file gives them."""
        return self.infer(source)


class _TextNet(Definition):
    """A U-Net, up to a quarter of the picture's size. Its deepest layers look far along the row, as text runs."""

    width_weights = ("stem.0.weight", "down2.0.0.weight", "down3.0.0.weight", "down4.0.weight")

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        first, second, third, fourth = widths
        self.stem = Unit(6, first)
        self.down2 = nn.Sequential(Unit(first, second, 2), Unit(second, second))
        self.down3 = nn.Sequential(Unit(second, third, 2), Unit(third, third))
        self.down4 = Unit(third, fourth, 2)
        dilations = (1, 1), (1, 2), (2, 4), (1, 8), (1, 1)
        self.context = nn.ModuleList(Unit(fourth, fourth, dilation=dilation) for dilation in dilations)
        self.lift3, self.up3 = nn.Conv2d(fourth, third, 1), Unit(third, third)
        self.lift2, self.up2 = nn.Conv2d(third, second, 1), Unit(second, second)

    def levels(self, packed: Tensor) -> tuple[Tensor, Tensor]:
        """The first layer's features, at half size, and the last one's."""
        level1 = self.stem(centred(packed))
        level2 = self.down2(level1)
        level3 = self.down3(level2)
        level4 = self.down4(level3)
        for layer in self.context:
            level4 = level4 + layer(level4)
        level3 = self.up3(level3 + doubled(self.lift3(level4)))
        return level1, self.up2(level2 + doubled(self.lift2(level3)))


class DetectorNet(_TextNet):
    """Gives stroke logits at picture size and, at a quarter of it, the line map: the logit of a line's core, and the
    distances to the line's top and bottom in units of 16 pixels.
    """

    name = "detector"

    def __init__(self, widths: Sequence[int] = (16, 32, 64, 96)) -> None:
        super().__init__(widths)
        first, second = widths[:2]
        self.lift1, self.up1 = nn.Conv2d(second, first, 1), Unit(first, first)
        self.lines = nn.Conv2d(second, 3, 1)
        self.strokes = nn.Conv2d(first, 4, 1)

    def forward(self, packed: Tensor) -> tuple[Tensor, Tensor]:
        level1, level2 = self.levels(packed)
        level1 = self.up1(level1 + doubled(self.lift1(level2)))
        return functional.pixel_shuffle(self.strokes(level1), 2), self.lines(level2)


class SpotterNet(_TextNet):
    """Gives the text map of `unburn.text.outlines`: all text, at any angle."""

    name = "spotter"

    def __init__(self, widths: Sequence[int] = (16, 32, 64, 96)) -> None:
        super().__init__(widths)
        self.head = nn.Conv2d(widths[1], SPOTTER_PLANES, 3, padding=1)

    @classmethod
    def grown_from(cls, detector: Definition) -> SpotterNet:
        """With the layers that it shares with a folded `DetectorNet`, and that one's idea of a line's core."""
        weights = detector.state_dict()
        spotter = folded(cls([len(weights[key]) for key in cls.width_weights]))
        head, bias = torch.zeros_like(spotter.head.weight), torch.zeros(SPOTTER_PLANES)
        head[0, :, 1, 1], bias[0] = weights["lines.weight"][0, :, 0, 0], weights["lines.bias"][0]
        spotter.load_state_dict({**weights, "head.weight": head, "head.bias": bias}, strict=False)
        return spotter

    def forward(self, packed: Tensor) -> Tensor:
        return self.head(self.levels(packed)[1])


class ReaderNet(Definition):
    """A CRNN. Gives CTC logits, (N, W/4, classes); class 0 is the blank and class k is `alphabet[k - 1]`."""

    name = "reader"
    width_weights: ClassVar[tuple[str, ...]] = tuple(f"features.{layer}.0.weight" for layer in (0, 1, 3, 6))

    def __init__(self, alphabet: str, widths: Sequence[int] = (32, 64, 128, 256)) -> None:
        super().__init__()
        first, second, third, fourth = widths
        self.alphabet = alphabet
        self.features = nn.Sequential(
            Unit(1, first),
            Unit(first, second, 2),
            Unit(second, second),
            Unit(second, third, 2),
            Unit(third, third),
            Unit(third, third),
            Unit(third, fourth, (2, 1)),
            Unit(fourth, fourth),
            Unit(fourth, fourth, kernel=(4, 3), padding=(0, 1)),
        )
        self.context = nn.LSTM(fourth, fourth // 2, batch_first=True, bidirectional=True)
        self.norm = nn.LayerNorm(fourth)
        self.head = nn.Linear(fourth, len(alphabet) + 1)

    @torch.no_grad()
    def add_letters(self, letters: str) -> None:
        """Give those that it lacks a class each, which starts as the mean of the others."""
        new, old = "".join(dict.fromkeys(letter for letter in letters if letter not in self.alphabet)), self.head
        self.alphabet += new
        self.head = nn.Linear(old.in_features, len(self.alphabet) + 1)
        for grown, known in zip(self.head.parameters(), old.parameters(), strict=True):
            grown[: len(known)], grown[len(known) :] = known, known.mean(0)

    def forward(self, line: Tensor) -> Tensor:
        columns = self.features(centred(line))[:, :, 0].transpose(1, 2)
        return self.head(self.norm(columns + self.context(columns)[0]))

    def infer(self, source: Tensor) -> tuple[Tensor, ...]:
        ranks = min(RANKED_CLASSES, len(self.alphabet) + 1)
        confidence, classes = self(source).softmax(2).topk(ranks)
        return tuple(functional.pad(output, (0, RANKED_CLASSES - ranks)) for output in (classes.int(), confidence))

    def as_stored(self, source: Tensor) -> tuple[Tensor, ...]:
        logits = self(source)
        return logits.argmax(2).int(), logits.softmax(2).amax(2)


class _WindowNet(Definition):
    """A U-Net from the packed planes of a window to answers of the same size."""

    width_weights = ("stem.0.weight", "down2.0.weight", "down3.0.weight", "down4.0.weight")

    def __init__(self, planes: int, answers: int, widths: Sequence[int]) -> None:
        super().__init__()
        first, second, third, fourth = widths
        self.stem = nn.Sequential(
            nn.Conv2d(planes, first, 1), nn.ReLU(inplace=True), nn.Conv2d(first, first, 3, padding=1)
        )
        self.down2 = nn.Sequential(nn.Conv2d(first, second, 3, 2, 1), Residual(second))
        self.down3 = nn.Sequential(nn.Conv2d(second, third, 3, 2, 1), Residual(third))
        self.down4 = nn.Sequential(nn.Conv2d(third, fourth, 3, 2, 1), Residual(fourth), Residual(fourth, 2))
        self.lift3, self.up3 = nn.Conv2d(fourth, third, 1), Residual(third)
        self.lift2, self.up2 = nn.Conv2d(third, second, 1), Residual(second)
        self.lift1, self.up1 = nn.Conv2d(second, 4 * first, 1), nn.Conv2d(first, first, 3, padding=1)
        self.answer = nn.Conv2d(first, answers, 3, padding=1)
        for parameter in self.answer.parameters():
            nn.init.zeros_(parameter)

    def forward(self, planes: Tensor) -> Tensor:
        level1 = torch.relu(self.stem(planes))
        level2 = self.down2(level1)
        level3 = self.down3(level2)
        level3 = self.up3(level3 + doubled(self.lift3(self.down4(level3))))
        level2 = self.up2(level2 + doubled(self.lift2(level3)))
        return self.answer(torch.relu(self.up1(level1 + functional.pixel_shuffle(self.lift1(level2), 2))))


class MatteNet(_WindowNet):
    """From the planes of `unburn.networks.matte_planes`, the logits of an overlay's reach and of its opacity."""

    name = "matte"

    def __init__(self, widths: Sequence[int] = (32, 48, 64, 96)) -> None:
        super().__init__(MATTE_PLANES, MATTE_LAYERS, widths)


class RestorerNet(_WindowNet):
    """From the planes of `unburn.kernels.cpu.restore`, how to weigh what other frames show, and a correction."""

    name = "restorer"

    def __init__(self, widths: Sequence[int] = (32, 48, 64, 96)) -> None:
        super().__init__(RESTORE_PLANES, RESTORE_ANSWERS, widths)
