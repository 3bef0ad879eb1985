"""The spotter learns the core, height, angle and kind of every line of text, in the scene or over it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unburn.export.networks import Definition
from unburn.networks.checks import outputs_of
from unburn.networks.interface import SPOTTER_PLANES
from unburn.text.geometry import OrientedBox
from unburn.text.outlines import CELL, STEPS_PER_HEIGHT, USUAL_HEIGHT, Outline, outlines_in

from ..data.damage import packed
from ..data.views import Placed, View, draw_views
from .detector import regraded
from .task import Batch, Figures, Sample, Task, backend_of, per_sample

_TRAINING_SIZE = 192, 256
VALIDATION_SIZE = 320, 448
_SURE = 0.65


class SpotterTask(Task):
    batch_sizes: ClassVar = {"cpu": 8, "cuda": 128}
    reuse: ClassVar = {"cpu": 4, "cuda": 12}
    pool_size = 4096
    rate = 0.006
    validation_rounds = 6

    def draw(self, random: Random) -> list[Sample]:
        return [
            {"packed": packed(view.picture), "text": text_map(view.lines, *_TRAINING_SIZE)}
            for view in draw_views(self.studio, random, *_TRAINING_SIZE)
        ]

    def loss(self, run: Callable[[Tensor], Sequence[Tensor]], batch: Batch) -> Tensor:
        pictures = regraded(batch["packed"] / 255)
        (found,) = run(torch.where(per_sample(pictures, 0, 1) < 0.25, 1 - pictures, pictures))
        target, weight = batch["text"].float().split(SPOTTER_PLANES, 1)
        core = target[:, :1] * weight
        core_loss = functional.binary_cross_entropy_with_logits(found[:, :1], target[:, :1], weight)
        marked = found[:, :1].sigmoid() * weight
        dice_loss = 1 - 2 * (marked * target[:, :1]).sum() / (marked.sum() + core.sum() + 1)
        kind = functional.binary_cross_entropy_with_logits(found[:, 1:2], target[:, 1:2], reduction="none")
        errors = functional.smooth_l1_loss(found[:, 2:], target[:, 2:], reduction="none", beta=0.05)
        shape = 2 * errors[:, :1] + 0.4 * errors[:, 1:].sum(1, keepdim=True)
        return 6 * core_loss + 0.5 * dice_loss + ((shape + 0.2 * kind) * core).sum() / (core.sum() + 1)

    @cached_property
    def views(self) -> list[View]:
        rounds = (draw_views(self.held_out, Random(seed), *VALIDATION_SIZE) for seed in self.validation_seeds)
        return [view for views in rounds for view in views]

    def validate(self, network: Definition) -> Figures:
        backend = backend_of(network)

        def find(view: View) -> list[Outline]:
            source = packed(view.picture)[None] / np.float32(255)
            (found,) = outputs_of(backend.network("spotter"), "spotter", backend.kernels, source)
            return [line for line in outlines_in(found[0]) if line.sureness > _SURE]

        return self.judge(find)

    def judge(self, find: Callable[[View], list[Outline]]) -> Figures:
        """The figures of any way to find lines."""
        counts: Counter[str] = Counter()
        for view in self.views:
            counts.update(_line_counts(find(view), view.lines))
        recall, false = (counts[name] / max(1, counts["true"]) for name in ("matched", "false"))
        iou, kind = (counts[name] / max(1, counts["matched"]) for name in ("iou", "right_kind"))
        error = 1 - recall + false + 1 - iou
        return {"error": error, "line_recall": recall, "false_lines": false, "box_iou": iou, "right_kind": kind}


def box_of(line: Placed) -> OrientedBox:
    start, end = line.corners[[0, 3]].mean(0), line.corners[[1, 2]].mean(0)
    x, y = (start + end) / 2
    box = OrientedBox(x, y, math.dist(start, end), 0, math.degrees(math.atan2(*(end - start)[::-1])))
    return box._replace(height=float(box.own(line.corners)[:, 1] @ (-0.5, -0.5, 0.5, 0.5)))


def text_map(lines: list[Placed], rows: int, columns: int) -> np.ndarray:
    """The planes of `unburn.text.outlines`, and how much each cell counts."""
    target = np.zeros((SPOTTER_PLANES + 1, rows // CELL, columns // CELL), np.float16)
    target[-1] = 1
    places = (np.dstack(np.meshgrid(*(np.arange(side // CELL) for side in (columns, rows)))) + 0.5) * CELL
    for line in lines:
        box = box_of(line)
        along, across = np.moveaxis(box.own(places), 2, 0)
        beside = np.abs(along) < box.width / 2 + 1
        if not line.clear:
            target[-1][beside & (np.abs(across) < box.height / 2)] = 0
            continue
        core = beside & (np.abs(across) < max(0.22 * box.height, 0.55 * CELL))
        twice = math.radians(2 * box.angle)
        # Small lines have few cells, yet matter as much as large ones.
        weight = np.clip(28 / box.height, 0.6, 2.5)
        for plane, value in enumerate(
            (1, line.overlay, math.log2(box.height / USUAL_HEIGHT), math.cos(twice), math.sin(twice))
        ):
            target[plane][core] = value
        target[5:7, core] = -np.outer(box.axes[1], across[core]) * STEPS_PER_HEIGHT / box.height
        target[-1][(np.abs(along) < (box.width + box.height) / 2) & (np.abs(across) < 0.6 * box.height)] = weight
    return target


def _line_counts(found: list[Outline], lines: list[Placed]) -> dict[str, float]:
    """A clear line that is wholly in view is matched by one box with an IoU over 0.5. A box is false if it lies mostly
    outside every line."""
    counts: Counter[str] = Counter()
    boxes, iou = [box_of(line) for line in lines], 0.0
    for line, box in zip(lines, boxes, strict=True):
        if line.clear and (line.corners >= 0).all() and (line.corners <= VALIDATION_SIZE[::-1]).all():
            counts["true"] += 1
            best = max(found, key=lambda outline: box.iou(outline.box), default=None)
            if best and box.iou(best.box) > 0.5:
                counts.update(matched=1, right_kind=(best.overlay > 0.5) == line.overlay)
                iou += box.iou(best.box)
    false = sum(all(box.shared_area(line.box) < 0.3 * line.box.area for box in boxes) for line in found)
    return {**counts, "false": false, "iou": iou}
