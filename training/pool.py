"""Recent samples, kept on the training device so that each can be used several times."""

from __future__ import annotations

from itertools import count
from random import Random

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from .tasks.task import Batch, Task

_FIRST_BATCHES = 32
_GPU_SIZE_FACTOR = 8


class _Draws(Dataset[Batch]):
    """Each draw has at least `least` samples: handing many small ones between processes would hold a GPU up."""

    def __init__(self, task: Task, seed: int, least: int) -> None:
        self._task, self._seed, self._least = task, seed, least

    def __getitem__(self, number: int) -> Batch:
        random = Random(f"training {self._seed} {number}")
        samples = self._task.draw(random)
        while len(samples) < self._least:
            samples += self._task.draw(random)
        return {name: torch.from_numpy(np.stack([sample[name] for sample in samples])) for name in samples[0]}


def _single_threaded(_: int) -> None:
    cv2.setNumThreads(0)


class SamplePool:
    """Takes in draws in the order of their numbers, so the batches do not depend on the number of `workers`."""

    def __init__(
        self, task: Task, device: torch.device, *, batch: int, reuse: float, seed: int, first_draw: int, workers: int
    ) -> None:
        self.next_draw = first_draw
        self._size = max(4 * batch, task.pool_size * (_GPU_SIZE_FACTOR if device.type == "cuda" else 1))
        self._batch, self._reuse, self._device = batch, reuse, device
        self._samples: Batch = {}
        self._added, self._owed = 0, float(min(self._size, _FIRST_BATCHES * batch))
        loader = DataLoader(
            _Draws(task, seed, least=max(1, batch // 4)),
            batch_size=None,
            sampler=count(first_draw),
            num_workers=workers,
            worker_init_fn=_single_threaded,
            pin_memory=device.type == "cuda",
            # A forked child can hang in the thread pools that it inherits.
            multiprocessing_context="spawn" if workers else None,
        )
        self._draws = iter(loader)

    def batch(self) -> Batch:
        while self._owed > 0:
            self._add(next(self._draws))
        self._owed += self._batch / self._reuse
        chosen = torch.randint(min(self._added, self._size), (self._batch,), device=self._device)
        return {name: samples[chosen] for name, samples in self._samples.items()}

    def _add(self, fresh: Batch) -> None:
        number = len(next(iter(fresh.values())))
        places = torch.arange(self._added, self._added + number, device=self._device) % self._size
        for name, values in fresh.items():
            if name not in self._samples:
                self._samples[name] = values.new_empty((self._size, *values.shape[1:]), device=self._device)
            self._samples[name][places] = values.to(self._device, non_blocking=True)
        self.next_draw += 1
        self._added += number
        self._owed -= number
