"""The matte network learns from any number of an overlay's frames, down to the one that a live stream starts with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import ClassVar

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unburn.export.networks import Definition
from unburn.kernels.cpu.packed import phases
from unburn.networks.matte_planes import Appearances, Neighbour
from unburn.pipeline.masks import widened

from ..data.damage import packed
from ..data.scenes import TOUCHED, Scene, Showing, draw_scene
from ..data.studio import Studio
from .task import Batch, Figures, Sample, Task
from .windows import crop_around, mirrored, random_axes

_QUARTETS = (0, 6, 12, 18, 24)
_MISS_COST = 2.0
"""A pixel of the overlay that is left shows, and is carried into other frames."""


class MatteTask(Task):
    batch_sizes: ClassVar = {"cpu": 8, "cuda": 128}
    reuse: ClassVar = {"cpu": 5, "cuda": 16}
    pool_size = 4096
    rate = 0.004
    validation_rounds = 60

    def draw(self, random: Random) -> list[Sample]:
        return _samples(self.studio, random)

    def loss(self, run: Callable[[Tensor], Sequence[Tensor]], batch: Batch) -> Tensor:
        axes = random_axes(3) if torch.rand(()) < 0.5 else []  # Shadows mostly fall to the right.
        planes, opacity = mirrored(batch["planes"], _QUARTETS, axes), mirrored(batch["opacity"], [0], axes).float()
        reach, cover = run(planes.float())[0].chunk(2, 1)
        touched = (opacity / (2 * TOUCHED)).clamp(0, 1)
        weight = 1 + (_MISS_COST - 1) * opacity
        reaching = functional.binary_cross_entropy_with_logits(reach, touched, weight)
        return reaching + functional.binary_cross_entropy_with_logits(cover, opacity)

    @cached_property
    def _validation(self) -> list[Sample]:
        return [sample for seed in self.validation_seeds for sample in _samples(self.held_out, Random(seed))]

    @torch.no_grad()
    def validate(self, network: Definition) -> Figures:
        like, counts = next(network.parameters()), np.zeros(4)
        for sample in self._validation:
            found = network(torch.from_numpy(sample["planes"])[None].to(like))[0, :4].cpu().numpy() > 0
            touched, plain = sample["opacity"] > TOUCHED, sample["opacity"] > 0.3
            counts += (found & touched).sum(), (found | touched).sum(), (plain & ~found).sum(), plain.sum()
        overlap, missed = counts[::2] / counts[1::2].clip(1)
        return {"error": 1 - overlap + 5 * missed, "overlap": overlap, "missed": missed}


def _samples(studio: Studio, random: Random) -> list[Sample]:
    scene, samples = draw_scene(studio, random, 7, random.choice((2, 6, 10)), busy_share=0.25, kinds=(48, 27, 25)), []
    for showing in scene.showings:
        opacity = np.stack(phases(showing.opacity))
        for _ in range(2):
            planes = matte_planes(scene, showing, random, live=random.random() < 0.25)
            for _ in range(2):
                crop = crop_around(random, opacity[0] > TOUCHED)
                samples.append({"planes": planes[crop].astype(np.float16), "opacity": opacity[crop].astype(np.float16)})
    return samples


def matte_planes(scene: Scene, showing: Showing, random: Random, live: bool = False) -> np.ndarray:
    """As the pipeline would lay them out, which may lack the frames around, and if `live` has only the first few."""

    def picture(time: int) -> np.ndarray:
        return packed(scene.burned[time]) / np.float32(255)

    def neighbour(time: int) -> Neighbour | None:
        if not 0 <= time < len(scene.burned) or random.random() < 0.1:
            return None
        other = next((other for other in scene.showings if time in other.frames), None)
        return Neighbour(picture(time), _rough_mask(other, random) if other else np.zeros(showing.opacity.shape, bool))

    first, *later = showing.opaque[:: 1 + len(showing.opaque) // 8][: random.choice((1, 1, 2)) if live else None]
    appearances = Appearances(picture(first), neighbour(showing.frames.start - 1))
    for time in later:
        appearances.add(picture(time))
    if not live and (after := neighbour(showing.frames.stop)):
        appearances.end(after)
    return appearances.planes(_rough_mask(showing, random))


def _rough_mask(showing: Showing, random: Random) -> np.ndarray:
    """As a detector errs: too fat or too thin, with pieces missing, and with pieces of scenery."""
    uniform, em = random.uniform, showing.em
    mask = cv2.GaussianBlur(showing.opacity, (0, 0), 0.5 + uniform(0.01, 0.07) * em) > random.triangular(0.08, 0.7, 0.3)
    if random.random() < 0.7:  # Or the network would read the width of an outline from it.
        mask = widened(mask, uniform(0.01, 0.1) * em)
    if random.random() < 0.08:
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        mask[top : top + height, left : left + width] = True
    for _ in range(random.choice((0, 0, 1, 2, 4))):
        centre = uniform(0, mask.shape[1]), uniform(0.2, 0.8) * mask.shape[0]
        blot = centre, (uniform(0.1, 0.9) * em, uniform(0.1, 0.9) * em), uniform(0, 180)
        cv2.ellipse(mask.view(np.uint8), blot, (int(random.random() < 0.4),), -1)
    return mask
