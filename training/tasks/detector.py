"""The detector learns every pixel that a subtitle touched, and each line's core, top and bottom."""

from __future__ import annotations

from collections import Counter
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
from unburn.kernels.picture import Box
from unburn.pipeline.detect.interface import SURE
from unburn.pipeline.detect.open import open_detector

from ..data.damage import packed
from ..data.pages import Page, draw_pages
from .task import Batch, Figures, Sample, Task, backend_of, per_sample

_TRAINING_SIZE = 192, 384
_VALIDATION_SIZE = 256, 512
_CELL = 4
_DISTANCE_UNIT = 16
_VISIBLE_HARM = 12
_END_CELLS = 16


class DetectorTask(Task):
    batch_sizes: ClassVar = {"cpu": 8, "cuda": 128}
    reuse: ClassVar = {"cpu": 5, "cuda": 12}
    pool_size = 4096
    rate = 0.004
    validation_rounds = 32

    def draw(self, random: Random) -> list[Sample]:
        return [
            {"packed": packed(page.picture), "harm": page.harm[None], "lines": line_map(page.boxes, *_TRAINING_SIZE)}
            for page in draw_pages(self.studio, random, *_TRAINING_SIZE)
        ]

    def loss(self, run: Callable[[Tensor], Sequence[Tensor]], batch: Batch) -> Tensor:
        strokes, lines = run(regraded(batch["packed"] / 255))
        harm, target = batch["harm"].float(), batch["lines"].float()
        # A missed pixel costs what the subtitle did to it; a spare one costs a little true picture.
        weight = torch.where(harm > 0, 0.3 + (harm / 8).clamp(max=1.7) + harm / 100, 1)
        stroke_loss = functional.binary_cross_entropy_with_logits(strokes, (harm > 0).float(), weight)
        core, size = target[:, :1], target[:, 1:].sum(1, keepdim=True)
        # Small lines have few cells, yet matter as much as large ones.
        # So have the ends of lines, and a box that runs on past them is read as extra characters.
        beside = functional.max_pool2d(core, (1, 2 * _END_CELLS + 1), 1, (0, _END_CELLS))
        weight = torch.where(core > 0, (2.6 / (size + 0.1)).clamp(1, 3), 1 + 3 * beside)
        core_loss = functional.binary_cross_entropy_with_logits(lines[:, :1], core, weight)
        box_loss = ((lines[:, 1:] - target[:, 1:]).abs() / (size + 0.5) * core).sum() / (core.sum() + 1)
        return 4 * stroke_loss + 4 * core_loss + box_loss

    @cached_property
    def _pages(self) -> list[Page]:
        rounds = (draw_pages(self.held_out, Random(seed), *_VALIDATION_SIZE) for seed in self.validation_seeds)
        return [page for pages in rounds for page in pages]

    def validate(self, network: Definition) -> Figures:
        backend, whole = backend_of(network), Box(0, 0, *_VALIDATION_SIZE[::-1])
        detector = open_detector(backend, backend.kernels)
        counts: Counter[str] = Counter()
        for page in self._pages:
            found = detector.detect(page.picture, whole)
            counts.update(_stroke_counts(found.logits(whole) > 0, page.harm))
            truth = [Box(*box) & whole for box in page.boxes.round().astype(int).tolist()]
            counts.update(_line_counts([line.box for line in found.lines if line.confidence > SURE], truth))

        def share(part: str, total: str) -> float:
            return counts[part] / max(1, counts[total])

        figures = {
            "stroke_recall": share("visible_marked", "visible"),
            "stroke_precision": share("rightly_marked", "marked"),
            "left_after_widening": share("visible_left", "visible"),
            "line_recall": share("matched", "true"),
            "false_lines": share("false", "true"),
            "box_iou": share("iou", "matched"),
        }
        lines = 1 - figures["line_recall"] + figures["false_lines"] + 1 - figures["box_iou"]
        strokes = 5 * figures["left_after_widening"] + 1 - figures["stroke_precision"]
        return {"error": lines + strokes, **figures}


def line_map(boxes: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Per cell: whether it lies on the middle half of a line, and how far that line's top and bottom are."""
    target = np.zeros((3, rows // _CELL, columns // _CELL), np.float16)
    y, x = ((np.arange(side // _CELL) + 0.5) * _CELL for side in (rows, columns))
    for left, top, right, bottom in boxes:
        on_rows = np.abs(y - (top + bottom) / 2) < max(0.24 * (bottom - top), 0.55 * _CELL)
        cells = np.ix_(on_rows, (x > left - 1) & (x < right + 1))
        target[0][cells] = 1
        target[1][cells] = (y[on_rows, None] - top) / _DISTANCE_UNIT
        target[2][cells] = (bottom - y[on_rows, None]) / _DISTANCE_UNIT
    return target


def regraded(pictures: Tensor) -> Tensor:
    """Another range and hue, so that a sample is never seen twice alike."""
    luma = (pictures[:, :4] - 0.45) * per_sample(pictures, 0.85, 1.18) + per_sample(pictures, 0.42, 0.48)
    u, v = ((pictures[:, 4:] - 0.5) * per_sample(pictures, 0.6, 1.2)).split(1, 1)
    turn = per_sample(pictures, -1.46, 1.46) ** 3
    chroma = torch.cat((u * turn.cos() - v * turn.sin(), u * turn.sin() + v * turn.cos()), 1) + 0.5
    return torch.cat((luma, chroma), 1).clamp(0, 1)


def _stroke_counts(marked: np.ndarray, harm: np.ndarray) -> dict[str, float]:
    visible = harm > _VISIBLE_HARM
    widened = cv2.dilate(marked.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    masks = {
        "visible": visible,
        "visible_marked": visible & marked,
        "visible_left": visible & ~widened,
        "marked": marked,
        "rightly_marked": marked & (harm > 0),
    }
    return {name: int(np.count_nonzero(mask)) for name, mask in masks.items()}


def _line_counts(found: list[Box], truth: list[Box]) -> dict[str, float]:
    """A line is matched by one box with an IoU over 0.6. A box is false if it lies mostly outside every line."""

    def iou(first: Box, second: Box) -> float:
        shared = (first & second).area
        return shared / max(1, first.area + second.area - shared)

    best = [max((iou(line, box) for box in found), default=0) for line in truth]
    false = sum(all((line & box).area < 0.3 * box.area for line in truth) for box in found)
    matched = [overlap for overlap in best if overlap > 0.6]
    return {"true": len(truth), "matched": len(matched), "iou": sum(matched), "false": false}
