"""EdgeConnect's generators learn against a PatchGAN each: apart at first, and then one feeding the other."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from random import Random
from statistics import fmean
from typing import ClassVar

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from unburn.export.networks import Definition
from unburn.export.paper.networks import EdgeConnect, Vgg16, grey
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.cpu.packed import phases
from unburn.networks import rgb as colours
from unburn.networks.hosted import paper_graph
from unburn.networks.paper import edgeconnect
from unburn.networks.paper.contours import edge_map

from ..data.damage import packed
from ..data.scenes import TOUCHED, Scene, draw_scene
from ..tasks.task import Batch, Figures, Sample, Task, backend_of
from .learner import Learner, descend

Fill = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From a packed picture and its half-size hole."""

_VALIDATION_FRAMES = 12
_MATCHING_WEIGHT = 10
_ADVERSARIAL_WEIGHT, _PERCEPTUAL_WEIGHT, _STYLE_WEIGHT = 0.1, 0.1, 250
_JOINT_FROM, _SLOWEST_FROM = 0.6, 0.9
"""Shares of the run. The rate falls tenfold at each."""
_CRITIC_RATE = 0.1
_LEAST_GAIN = -3
"""In dB over smoothing. A fixed PSNR would not do: on dull footage, untrained weights reach one with their grey."""


class EdgeConnectTask(Task):
    batch_sizes: ClassVar = {"cpu": 8, "cuda": 128}
    reuse: ClassVar = {"cpu": 4, "cuda": 16}
    pool_size = 1024
    validation_rounds = 8

    def draw(self, random: Random) -> list[Sample]:
        scene, samples = draw_scene(self.studio, random, 2), []
        for showing in scene.showings:
            strokes = (showing.opacity > TOUCHED).view(np.uint8)
            if strokes.any():
                clean = packed(scene.clean[showing.frames[-1]]) / np.float32(255)
                rgb = colours.unpacked_rgb(clean[None])[0].clip(0, 1)
                hole = cv2.dilate(strokes, np.ones((3, 3), np.uint8), iterations=random.randint(1, 4))
                samples.append({"source": np.stack((*rgb, edge_map(colours.grey(rgb)), hole)).astype(np.float16)})
        return samples

    def loss(self, run: Callable[[Tensor], Sequence[Tensor]], batch: Batch) -> Tensor:
        raise NotImplementedError("the losses need the critics, which `EdgeConnectLearner` has")

    def validate(self, network: Definition) -> Figures:
        graph = paper_graph(backend_of(network), "restorer", CpuKernels())
        psnr = self._hole_psnr(partial(edgeconnect.filled, graph))
        return {"error": -psnr, "hole_psnr": psnr, "over_smoothing": psnr - self._smoothing_psnr}

    @cached_property
    def _smoothing_psnr(self) -> float:
        return self._hole_psnr(edgeconnect.smoothed)

    @cached_property
    def _scenes(self) -> list[Scene]:
        return [draw_scene(self.held_out, Random(seed), _VALIDATION_FRAMES) for seed in self.validation_seeds]

    def _hole_psnr(self, fill: Fill) -> float:
        return fmean(psnr for scene in self._scenes for psnr in _cue_psnrs(fill, scene))


def _cue_psnrs(fill: Fill, scene: Scene) -> Iterator[float]:
    for showing in scene.showings:
        strokes = showing.opacity > TOUCHED
        if not strokes.any():
            continue
        hole, touched, errors = np.zeros_like(strokes[::2, ::2], np.uint8), np.stack(phases(strokes)), []
        CpuKernels().widen(strokes.view(np.uint8), 1, hole)
        for time in showing.frames:
            given = fill(packed(scene.burned[time]) / np.float32(255), hole).clip(0, 1)
            errors.append((255 * given - packed(scene.clean[time]))[:4][touched])
        yield float(10 * np.log10(255**2 / (np.square(errors).mean() + 1)))


class PatchCritic(nn.ModuleList):
    """Judges overlapping patches of 70 by 70 pixels."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        sizes = inputs, *widths, 2 * widths[-1], 1
        layers = zip(sizes, sizes[1:], (2, 2, 2, 1, 1), strict=False)
        super().__init__(spectral_norm(nn.Conv2d(given, made, 4, stride, 1)) for given, made, stride in layers)

    def forward(self, picture: Tensor) -> list[Tensor]:
        """Each layer's features; the last are the logits of being real."""
        features: list[Tensor] = []
        for layer in self:
            features.append(layer(functional.leaky_relu(features[-1], 0.2) if features else picture))
        return features


class EdgeConnectLearner(Learner):
    task, rate = EdgeConnectTask, 1e-4
    network: EdgeConnect

    def __init__(self, vgg: Vgg16, widths: Sequence[int]) -> None:
        super().__init__()
        self.network, self.vgg = EdgeConnect(widths), vgg.requires_grad_(False)
        for convolution in self.network.edges.convolutions + self.network.completion.convolutions:
            nn.init.normal_(convolution.weight, std=0.02)
        self.edge_critic, self.picture_critic = PatchCritic(2, widths), PatchCritic(3, widths)
        critics = [*self.edge_critic.parameters(), *self.picture_critic.parameters()]
        self.optimisers = [torch.optim.Adam(part, betas=(0.0, 0.9)) for part in (self.network.parameters(), critics)]

    def step(self, batch: Batch, share: float) -> float:
        rgb, true_edges, hole = batch["source"].float().split((3, 1, 1), 1)
        edges = self.network.continue_edges(rgb, true_edges, hole)
        filled = self.network.complete(rgb, true_edges if share < _JOINT_FROM else edges.detach(), hole)
        real_edges, fake_edges = (torch.cat((grey(rgb), lines), 1) for lines in (true_edges, edges))
        rate = self.rate * 0.1 ** ((share >= _JOINT_FROM) + (share >= _SLOWEST_FROM))

        contests = (self.edge_critic, real_edges, fake_edges), (self.picture_critic, rgb, filled)
        doubts = [_against(critic(real), 1) + _against(critic(fake.detach()), 0) for critic, real, fake in contests]
        descend(self.optimisers[1], torch.stack(doubts).sum() / 2, _CRITIC_RATE * rate)

        with torch.no_grad():
            seen = self.edge_critic(real_edges)
        judged = self.edge_critic(fake_edges)
        edge_loss = _against(judged, 1) + _MATCHING_WEIGHT * _distance(judged, seen)
        return descend(self.optimisers[0], edge_loss + self._completion_loss(filled, rgb, hole), rate)

    def _completion_loss(self, filled: Tensor, rgb: Tensor, hole: Tensor) -> Tensor:
        given, wanted = self.vgg.stages(filled), self.vgg.stages(rgb)
        return (
            functional.l1_loss(filled, rgb) / hole.mean()
            + _ADVERSARIAL_WEIGHT * _against(self.picture_critic(filled), 1)
            + _PERCEPTUAL_WEIGHT * _distance(given, wanted)
            + _STYLE_WEIGHT * _distance(_styles(given), _styles(wanted))
        )

    @staticmethod
    def is_usable(figures: Figures) -> bool:
        return figures["over_smoothing"] > _LEAST_GAIN


def _against(features: Sequence[Tensor], verdict: float) -> Tensor:
    return functional.binary_cross_entropy_with_logits(features[-1], torch.full_like(features[-1], verdict))


def _distance(given: Sequence[Tensor], wanted: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(map(functional.l1_loss, given, wanted))).sum()


def _styles(stages: Sequence[Tensor]) -> list[Tensor]:
    """Gram matrices, but for the finest stage's."""
    return [stage.flatten(2) @ stage.flatten(2).mT / stage[0].numel() for stage in stages[1:]]
