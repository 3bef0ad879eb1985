"""The filler learns on the memory that it leaves itself.

A recent copy of the network plays whole scenes through the pipeline's own fill step, and the network's inputs along
the way become the samples. So it meets its own old mistakes, and only the final blend needs gradients.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from random import Random
from statistics import fmean
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unburn.export.networks import Definition
from unburn.kernels.interface import FillStep

from ..data.damage import packed
from ..data.pack import Pack
from ..data.scenes import SCENE_COLUMNS, SCENE_ROWS, Moment, draw_scene
from .task import Batch, Figures, Sample, Task, backend_of

_SPREAD = [0, 0, 0, 0, 1, 2]
_HOLE = 21
_VALIDATION_FRAMES = 24
_RADII = (1, 1, 1, 2, 2, 3, 6)
"""The widest joins the glyphs into one thick hole, as a heavy outline does."""


class FillerTask(Task):
    batch_sizes: ClassVar = {"cpu": 8, "cuda": 128}
    reuse: ClassVar = {"cpu": 4, "cuda": 16}
    pool_size = 4096
    rate = 0.002
    validation_rounds = 60

    def __init__(self, pack: Pack, network: Definition, rounds: int | None = None, bfloat16: bool = False) -> None:
        super().__init__(pack, network, rounds)
        player, dtype = copy.deepcopy(network), torch.bfloat16 if bfloat16 else torch.float32
        player.to("cpu", dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._player = player.share_memory()

    def follow(self, network: Definition) -> None:
        self._player.load_state_dict(network.state_dict())

    def draw(self, random: Random) -> list[Sample]:
        scene = draw_scene(self.studio, random, round(2 * 20 ** random.random()))
        samples, last_error = [], np.zeros((4, SCENE_ROWS // 2, SCENE_COLUMNS // 2))
        for time, (moment, step) in enumerate(play(self._player, scene, radius=random.choice(_RADII))):
            error = step.result[:6] - packed(moment.clean) / np.float32(255)
            if step.hole.any() and random.random() < 8 / (time + 6):  # Later frames of a scene are much alike.
                wanted = blend(torch.from_numpy(step.planes), torch.from_numpy(step.answer))[0].numpy() - error
                sample = {"planes": step.planes[0], "wanted": wanted, "last_error": last_error}
                samples.append({name: planes.astype(np.float16) for name, planes in sample.items()})
            last_error = error[:4]
        return samples

    def loss(self, run: Callable[[Tensor], Sequence[Tensor]], batch: Batch) -> Tensor:
        planes, wanted, last_error = _flipped(*(batch[name].float() for name in ("planes", "wanted", "last_error")))
        hole = planes[:, _HOLE : _HOLE + 1]
        error = (blend(planes, run(planes)[0]) - wanted) * hole
        area = hole.sum((1, 2, 3)) + 1

        def mean(values: Tensor) -> Tensor:
            return values.abs().mean(1).sum((1, 2)) / area

        luma = functional.pixel_shuffle(error[:, :4], 2)
        edges = (mean(luma.diff(dim=2)) + mean(luma.diff(dim=3))) / 4
        flicker = mean(error[:, :4] - last_error * hole)
        spread = (mean(error[:, :4] ** 2) + 1e-7).sqrt()
        each = 0.6 * mean(error[:, :4]) + 2 * mean(error[:, 4:]) + spread + 0.4 * edges + 0.2 * flicker
        # The logarithm makes a decibel worth about the same on easy and on hard scenes.
        return (each + 0.02).log().mean()

    @cached_property
    def _scenes(self) -> list[list[Moment]]:
        return [draw_scene(self.held_out, Random(seed), _VALIDATION_FRAMES) for seed in self.validation_seeds]

    def validate(self, network: Definition) -> Figures:
        return self.score(lambda scene: (step.result for _, step in play(network, scene, radius=1)))

    def score(self, clean: Callable[[list[Moment]], Iterable[np.ndarray]]) -> Figures:
        """`clean` gives a scene's packed pictures, in 0..1."""
        psnrs, flickers = [], []
        for scene in self._scenes:
            cleaned = zip(scene, clean(scene), strict=True)
            errors = np.stack([picture[:4] * 255 - packed(moment.clean)[:4] for moment, picture in cleaned])
            strokes = np.stack([[m.strokes[y::2, x::2] for y in range(2) for x in range(2)] for m in scene]) > 0
            if strokes[1:].any():
                psnrs.append(10 * np.log10(255**2 / (np.mean(errors[strokes] ** 2) + 1)))
                flickers.append(np.abs(np.diff(errors, axis=0))[strokes[1:]].mean())
        return {"error": -fmean(psnrs), "hole_psnr": fmean(psnrs), "flicker": fmean(flickers)}


def play(network: Definition, scene: list[Moment], radius: int) -> Iterator[tuple[Moment, FillStep]]:
    """Fill a scene frame by frame, the strokes widened by `radius`. The step's buffers are reused."""
    backend = backend_of(network)
    kernels = backend.kernels
    step = kernels.fill_step(SCENE_ROWS // 2, SCENE_COLUMNS // 2)
    run = backend.network("filler").bind(kernels, step.planes, (step.answer,))
    for moment in scene:
        kernels.pack(moment.burned, moment.burned.box, step.now)
        step.hole[...] = 0
        kernels.widen(moment.strokes, radius, step.hole)
        if step.hole.any():
            step.prepare()
            run()
            step.blend()
        else:
            step.result[:6], step.result[6] = step.now, 1
        yield moment, step
        step.memory[:6], step.memory[6] = np.rint(step.result[:6] * 255) / 255, step.result[6]


def blend(planes: Tensor, answer: Tensor) -> Tensor:
    """What `FillStep.blend` adds to the smooth guess inside the holes, in a form that has gradients."""
    hole, trust = planes[:, _HOLE : _HOLE + 1], planes[:, 22:23]
    prior = 3 * (planes[:, 20:21] - planes[:, 19:20]) + 2 * trust - 1
    soft = (2 * answer[:, 6:7] + prior).sigmoid()
    gate = soft + ((soft * 1.12 - 0.06).clamp(0, 1) - soft).detach()  # A gate that is stuck shut can still learn.
    recalled = planes[:, 6:12] + (planes[:, 12:15] * (1 - (answer[:, 7:] + 1).sigmoid()))[:, _SPREAD]
    return hole * (gate * recalled + (1 - gate) * answer[:, :6]) / 8


def _flipped(planes: Tensor, wanted: Tensor, last_error: Tensor) -> tuple[Tensor, ...]:
    """The batch mirrored at random, which also swaps the luma phases that begin each packed picture."""
    stack = torch.cat((planes, wanted, last_error), 1)
    sizes = [part.shape[1] for part in (planes, wanted, last_error)]
    for axis, phases in ((2, (2, 3, 0, 1)), (3, (1, 0, 3, 2))):
        if torch.rand(()) < 0.5:
            order = list(range(stack.shape[1]))
            for start in (0, 6, sizes[0], sizes[0] + sizes[1]):
                order[start : start + 4] = (start + phase for phase in phases)
            stack = stack[:, order].flip(axis)
    return stack.split(sizes, 1)
