"""The reader learns by CTC, and learns to be unsure of scripts that it has no classes for."""

from __future__ import annotations

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from statistics import fmean
from typing import ClassVar

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn import functional

from unburn.export.networks import Definition, ReaderNet
from unburn.pipeline.read.interface import LEGIBLE
from unburn.pipeline.read.reader import LineReader

from ..data.pack import Pack
from ..data.phrases import SHAPED, WIDE
from ..data.strips import PADDING, STRIP_COLUMNS, Strip, draw_strips
from .task import Batch, Figures, Sample, Task, backend_of, per_sample

_STRIDE = 4
_STEPS = STRIP_COLUMNS // _STRIDE
_UNSURE = math.log(0.15)


class ReaderTask(Task):
    batch_sizes: ClassVar = {"cpu": 16, "cuda": 256}
    reuse: ClassVar = {"cpu": 1.5, "cuda": 4}
    pool_size = 16384
    rate = 0.003
    validation_rounds = 150

    def __init__(self, pack: Pack, network: Definition, rounds: int | None = None) -> None:
        super().__init__(pack, network, rounds)
        assert isinstance(network, ReaderNet)
        self._classes = {letter: number for number, letter in enumerate(network.alphabet, 1)}

    def draw(self, random: Random) -> list[Sample]:
        samples = []
        for strip in draw_strips(self.studio, random, unread_share=0.03):
            labels, unread = np.zeros(_STEPS, np.int64), np.zeros(_STEPS, bool)
            if not strip.readable:
                unread[strip.ink[0] // _STRIDE : strip.ink[1] // _STRIDE] = True
            elif len(text := strip.from_left) <= _STEPS and self._classes.keys() >= set(text):
                labels[: len(text)] = [self._classes[letter] for letter in text]
            else:
                continue
            samples.append({"luma": strip.luma[None], "labels": labels, "unread": unread})
        return samples

    def loss(self, run: Callable[[Tensor], Sequence[Tensor]], batch: Batch) -> Tensor:
        labels, unread = batch["labels"], batch["unread"]
        luma = batch["luma"].float() - PADDING
        (logits,) = run(((luma * per_sample(luma, 0.8, 1.2) + PADDING) / 255).clamp(0, 1))
        scores = logits.log_softmax(2)
        # An empty reading would be no warning, so on an unknown script the blank must lose too.
        lost = scores[unread]
        doubt = (lost.amax(1) - _UNSURE).relu().sum() + (lost[:, 0] - lost[:, 1:].amax(1) + 1).relu().sum()
        # Lines that nobody could read would drown the rest, so the loss per character flattens out.
        lengths = (labels > 0).sum(1)
        ctc = 2 * lengths * (own_class_ctc(scores, labels) / (2 * lengths.clamp(min=1))).log1p()
        return (ctc.sum() + 0.02 * doubt) / lengths.sum().clamp(min=1)

    @cached_property
    def _strips(self) -> list[Strip]:
        return [strip for seed in self.validation_seeds for strip in draw_strips(self.held_out, Random(seed), 0.08)]

    def validate(self, network: Definition) -> Figures:
        backend = backend_of(network)
        reader = LineReader(backend, backend.kernels)
        errors: Counter[str] = Counter()
        lengths: Counter[str] = Counter()
        sure: dict[bool, list[bool]] = {True: [], False: []}
        for strip in self._strips:
            reading = reader.read_planes(strip.luma[None] / np.float32(255))
            sure[strip.readable].append(reading.confidence >= LEGIBLE)
            if strip.readable:
                truth, text = (unicodedata.normalize("NFKC", line) for line in (strip.text, reading.text))
                kind = "cjk" if strip.language in WIDE else "shaped" if strip.language in SHAPED else "alphabetic"
                group = kind + "_signs" * strip.on_sign
                errors[group] += Levenshtein.distance(truth, text)
                lengths[group] += len(truth)
        return {
            "error": errors.total() / max(1, lengths.total()),
            **{f"error_{group}": errors[group] / lengths[group] for group in sorted(lengths)},
            "sure_of_known": fmean(sure[True] or [0]),
            "sure_of_unknown": fmean(sure[False] or [0]),
        }


def own_class_ctc(scores: Tensor, labels: Tensor) -> Tensor:
    """Each line's CTC loss from log probabilities, (N, steps, classes), and labels padded with zeros.

    Only a line's own classes enter PyTorch's CTC, which is slow on ten thousand. It needs them to sum to one, so the
    probability that they hold together is charged separately.
    """
    count, steps, _ = scores.shape
    own = functional.pad(labels, (1, 0))
    first = (own[:, :, None] == own[:, None]).byte().argmax(2)
    repeated = first != torch.arange(own.shape[1], device=own.device)
    scores = scores.gather(2, own[:, None].expand(-1, steps, -1)).masked_fill(repeated[:, None], -1e4)
    together = scores.logsumexp(2, keepdim=True)
    lengths = torch.full((count,), steps), (labels > 0).sum(1)
    within = functional.ctc_loss(
        (scores - together).transpose(0, 1), first[:, 1:], *lengths, reduction="none", zero_infinity=True
    )
    return within - together.sum((1, 2))
