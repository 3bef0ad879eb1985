"""The restorer learns on what the pipeline's own steps make of whole scenes, with the shipped network's mattes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from random import Random
from statistics import fmean
from typing import ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unburn.export.networks import Definition
from unburn.export.weights import load_network
from unburn.kernels.constants import EASED_LIMIT, LARGEST_LOGIT, REACHED
from unburn.kernels.cpu import CpuKernels
from unburn.kernels.cpu.packed import SPREAD, phases, unpacked
from unburn.kernels.cpu.restore.planes import BURNED, COARSE, MEMORIES, MEMORY_PLANES, OPACITY, REACH, TEXTURE
from unburn.kernels.interface import Memory
from unburn.networks.matte_planes import matte_of, mean_of
from unburn.pipeline.erase.carrier import Carrier
from unburn.pipeline.erase.rims import hide_halo, hide_plain_rim, margin_of, slopes_of
from unburn.pipeline.masks import widened

from ..data.damage import packed
from ..data.scenes import SCENE_COLUMNS, SCENE_ROWS, TOUCHED, Scene, Showing, draw_scene
from ..data.studio import Studio
from .matte import matte_planes
from .task import Batch, Figures, Sample, Task
from .windows import crop_around, mirrored, random_axes

_Planes = TypeVar("_Planes", np.ndarray, Tensor)

_FRAMES, _FRAMES_SAMPLED, _CROPS = 30, 8, 3
_MEMORY_STARTS = range(MEMORIES, COARSE, MEMORY_PLANES)
_QUARTETS = (0, BURNED, REACH, OPACITY, *_MEMORY_STARTS, *(start + 6 for start in _MEMORY_STARTS))
_EVIDENCE = {"both": (1, 1, 1, 1), "past": (1, 1, 0, 0), "none": (0, 0, 0, 0), "unanchored": (1, 0, 1, 0)}
"""Which memories there are: in a file, a live stream, a still, and under a logo."""
_EVIDENCE_SHARES = 60, 22, 11, 7


class RestorerTask(Task):
    batch_sizes: ClassVar = {"cpu": 8, "cuda": 128}
    reuse: ClassVar = {"cpu": 10, "cuda": 16}
    pool_size = 8192
    rate = 0.006
    validation_rounds = 40

    @cached_property
    def _matte(self) -> Definition:
        return load_network("matte")

    def draw(self, random: Random) -> list[Sample]:
        samples = []
        for whole in self._windows(self.studio, random):
            for _ in range(_CROPS):
                crop = crop_around(random, whole["filled"][0] > 0)
                samples.append({name: whole[name][crop].astype(np.float16) for name in ("planes", "wanted", "filled")})
        return samples

    def loss(self, run: Callable[[Tensor], Sequence[Tensor]], batch: Batch) -> Tensor:
        axes = random_axes(2, 3)
        planes, wanted, filled = (
            mirrored(batch[name], quartets, axes).float()
            for name, quartets in (("planes", _QUARTETS), ("wanted", [0]), ("filled", []))
        )
        kinds = torch.tensor(_EVIDENCE_SHARES, dtype=torch.float32).multinomial(len(planes), replacement=True)
        _keep_memories(planes, torch.tensor(list(_EVIDENCE.values()))[kinds], backwards=bool(torch.rand(()) < 0.5))
        given, texture = blend(planes, run(planes)[0]), _texture(planes)
        error, area = (given - wanted) * texture * filled, filled.sum((1, 2, 3)) + 1

        def mean(values: Tensor) -> Tensor:
            return values.mean(1).sum((1, 2)) / area

        detail = _plain(planes[:, :4])
        mine, true = (
            functional.avg_pool2d(_sharpness(detail + luma[:, :4]) * texture * filled, 4) for luma in (given, wanted)
        )
        # As the eye does, by ratio: specks on plain ground give the text away even more than a blur on busy ground.
        excess = ((mine + 0.5) / (true + 0.5)).log()
        unlike = mean(16 * torch.maximum(0.6 * excess, -0.15 * excess))
        luma = (mean(error[:, :4] ** 2) + 1e-2).sqrt() + 0.7 * mean(error[:, :4].abs())
        # The logarithm makes a decibel worth about the same on easy and on hard scenes.
        return ((luma + mean(error[:, 4:].abs()) + 1.8).log() + unlike).mean()

    @cached_property
    def _validation(self) -> list[list[Sample]]:
        return [list(self._windows(self.held_out, Random(seed)))[::3] for seed in self.validation_seeds]

    @torch.no_grad()
    def validate(self, network: Definition) -> Figures:
        like, psnrs = next(network.parameters()), {name: list[float]() for name in ("both", "past", "none")}
        for windows in filter(None, self._validation):
            planes, wanted, touched = (
                torch.from_numpy(np.stack([window[name] for window in windows])).to(like)
                for name in ("planes", "wanted", "touched")
            )
            for name, figures in psnrs.items():
                _keep_memories(planes, torch.tensor([_EVIDENCE[name]]), backwards=False)
                error = ((blend(planes, network(planes)) - wanted) * _texture(planes))[:, :4] * touched
                figures.append(10 * np.log10(255**2 / float(error.square().sum() / (touched.sum() + 1) + 1)))
        both, past, none = map(fmean, psnrs.values())
        return {"error": -(2 * both + past + none) / 4, "hole_psnr": both, "past_only": past, "one_frame": none}

    def _windows(self, studio: Studio, random: Random) -> Iterator[Sample]:
        scene = draw_scene(studio, random, _FRAMES, pace=random.choice((1, 1, 1, 2)))
        mattes = [(showing, self._matte_for(scene, showing, random)) for showing in scene.showings]
        shown = {time: pair for pair in mattes for time in pair[0].frames}
        kernels = CpuKernels()
        step, nothing = kernels.restore_step(SCENE_ROWS, SCENE_COLUMNS), (None, np.zeros((1, 1, 1), np.float32))
        recalled: dict[int, list[Memory]] = {
            t: [] for t in random.sample(list(shown), min(len(shown), _FRAMES_SAMPLED))
        }
        for direction in (-1, 1):
            carrier, last = Carrier(kernels, step), None
            for time in range(_FRAMES)[::direction]:
                showing, step.matte[...] = shown.get(time, nothing)
                if showing is not last:
                    carrier.drop_anchor()
                last = showing
                kernels.pack(scene.burned[time], scene.burned[time].box, step.now)
                step.observe()
                if not showing or time not in recalled:
                    carrier.advance()
                    continue
                carrier.recall()
                carrier.remember()
                recalled[time][:0] = [Memory(*map(np.copy, memory)) for memory in (carrier.chained, carrier.direct)]
                if direction > 0:
                    step.prepare(recalled[time])
                    yield _sample(step.planes[0].copy(), step.matte[0], packed(scene.clean[time]), showing)

    @torch.no_grad()
    def _matte_for(self, scene: Scene, showing: Showing, random: Random) -> np.ndarray:
        if random.random() < 0.06:  # As an area that the user names.
            return np.stack([widened(showing.opacity > TOUCHED, random.uniform(0.05, 0.3) * showing.em)] * 2)
        planes = matte_planes(scene, showing, random, live=random.random() < 0.1)
        layers = matte_of(self._matte(torch.from_numpy(planes)[None])[0].numpy())
        layers = np.stack((unpacked(layers[:4]), unpacked(layers[4:])))
        hide_halo(layers, mean_of(planes), showing.em)
        slopes = [slopes_of(packed(scene.burned[time]) / np.float32(255)) for time in showing.opaque[::4]]
        hide_plain_rim(layers, np.mean(slopes, 0), showing.opacity > TOUCHED, showing.em)
        return layers


def _sample(planes: np.ndarray, reach: np.ndarray, clean: np.ndarray, showing: Showing) -> Sample:
    texture = np.exp(planes[TEXTURE] + 2)
    smooth = (planes[COARSE:TEXTURE][SPREAD] + 2) * 64 + _plain(planes[:6]) * texture
    filled = np.any(phases(widened(reach > REACHED, 2 * margin_of(showing.em))), 0)[None]
    touched = np.stack(phases(showing.opacity > TOUCHED))
    return {"planes": planes, "wanted": (clean - smooth) / texture, "filled": filled, "touched": touched}


def blend(planes: Tensor, answer: Tensor) -> Tensor:
    """What `RestoreStep.blend` adds to the smooth guess, in units of the texture, in a form that has gradients."""
    odds = (2 * answer[:, :8]).clamp(-LARGEST_LOGIT, LARGEST_LOGIT).exp()
    memories = planes[:, MEMORIES:COARSE].unflatten(1, (4, MEMORY_PLANES))
    trusts = torch.cat((memories[:, :, 6:], memories[:, :, 6:].amin(2, keepdim=True)), 2)
    weights = odds[:, :4, None] * trusts.square().square()
    shares = weights / (weights.sum(1, keepdim=True) + 4 / _texture(planes)[:, None].square())
    differences = _plain(memories[:, :, :6])
    luma, chroma = (shares[:, :, :4] * differences[:, :, :4]).sum(1), (shares[:, :, 4:] * differences[:, :, 4:]).sum(1)
    luma = luma + odds[:, 4:] / (odds[:, 4:] + 50) * (_plain(planes[:, BURNED : BURNED + 4]) - luma)
    return torch.cat((luma, chroma), 1) + answer[:, 8:]


def _plain(eased: _Planes) -> _Planes:
    return eased / (1 - abs(eased) / EASED_LIMIT)


def _texture(planes: Tensor) -> Tensor:
    return (planes[:, TEXTURE : TEXTURE + 1] + 2).exp()


def _sharpness(luma: Tensor) -> Tensor:
    """The steepness within each cell of four phases."""
    steps = luma[:, :2] - luma[:, 2:], luma[:, ::2] - luma[:, 1::2]
    return (steps[0].square() + steps[1].square() + 1e-4).sqrt().mean(1, keepdim=True)


def _keep_memories(planes: Tensor, kept: Tensor, backwards: bool) -> None:
    memories = planes[:, MEMORIES:COARSE].unflatten(1, (4, MEMORY_PLANES))
    if backwards:
        memories[...] = memories.roll(2, 1)
    memories *= kept.to(planes)[:, :, None, None, None]
