"""One training run: its schedule, its checkpoints, and the choice of the best weights."""

from __future__ import annotations

import io
import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor

from unburn.errors import UnburnError, UsageError
from unburn.export.layers import folded
from unburn.export.networks import Definition, DetectorNet, MatteNet, ReaderNet, RestorerNet, SpotterNet
from unburn.export.weights import load_network, save_network
from unburn.kernels.cache import write_whole
from unburn.networks.interface import NetworkName
from unburn.networks.models import Models

from .data.pack import Pack
from .optimiser import Optimiser
from .pool import SamplePool
from .tasks import TASKS
from .tasks.task import Figures

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.7
_CHECKPOINT_SECONDS = 60
_UNTRAINED: dict[str, Callable[[], Definition]] = {
    kind.name: kind for kind in (DetectorNet, MatteNet, RestorerNet, SpotterNet)
}


@dataclass(frozen=True)
class TrainingOptions:
    """A run lasts `steps`, or `minutes` by the clock, whichever ends first. `None` takes the network's own default."""

    steps: int | None = None
    minutes: float | None = None
    seed: int = 0
    start: Path | None = None
    device: str = "cpu"
    workers: int = 0
    batch: int | None = None
    reuse: float | None = None
    rate: float | None = None
    bfloat16: bool = True
    validations: int = 3
    validation_rounds: int | None = None
    from_detector: bool = False
    from_scratch: bool = False


@dataclass
class _Progress:
    step: int = 0
    seconds: float = 0.0
    next_draw: int = 0
    best_error: float = math.inf

    def share_of(self, options: TrainingOptions) -> float:
        return max(self.step / (options.steps or math.inf), self.seconds / 60 / (options.minutes or math.inf))


def train(
    name: NetworkName, pack: Pack, folder: Path, options: TrainingOptions, report: Callable[[str], None]
) -> Figures:
    """Train, or go on from the checkpoint in `folder`. Gives the last validation's figures.

    `folder/NAME.onnx` always holds the weights that validated best, which at first are the starting ones.
    """
    if options.steps is None and options.minutes is None:
        raise UsageError("Say how long to train, with --minutes or --steps")
    return _Run(name, pack, folder, options, report).finish()


def open_device(name: str) -> torch.device:
    try:
        device = torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise UsageError(f"PyTorch cannot use the device {name!r}: {str(error).splitlines()[0]}") from error
    if device.type not in ("cpu", "cuda"):
        raise UsageError(f"Training runs on cpu or cuda, not on {name!r}")
    return device


def describe(figures: Figures) -> str:
    return ", ".join(f"{name} {value:.4f}" for name, value in figures.items())


def _starting_network(name: NetworkName, options: TrainingOptions) -> Definition:
    if options.from_scratch:
        return ReaderNet("".join(Models.open().alphabet)) if name == "reader" else _UNTRAINED[name]()
    if not options.from_detector:
        return load_network(name, options.start)
    detector = load_network("detector", options.start)
    if name != "spotter" or not isinstance(detector, DetectorNet):
        raise UsageError("--from-detector makes a spotter, out of a detector.onnx")
    return SpotterNet.grown_from(detector)


class _Run:
    def __init__(
        self, name: NetworkName, pack: Pack, folder: Path, options: TrainingOptions, report: Callable[[str], None]
    ) -> None:
        self._folder, self._options, self._report = folder, options, report
        self._checkpoint, self._log = folder / f"{name}.checkpoint.pt", folder / f"{name}.jsonl"
        if (folder / f"{name}.onnx").exists() and not self._checkpoint.exists():
            raise UsageError(f"{folder} holds a {name}.onnx that no run there made; name another folder")
        self._device = open_device(options.device)
        self._network = _starting_network(name, options)
        if isinstance(self._network, ReaderNet):
            self._network.add_letters(pack.alphabet)
        self._task = TASKS[name](pack, self._network, options.validation_rounds)
        self._network.to(self._device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self._optimiser, self._progress = Optimiser(self._network), _Progress()
        if self._checkpoint.exists():
            self._resume()

    def finish(self) -> Figures:
        options, task, progress, kind = self._options, self._task, self._progress, self._device.type
        began = time.monotonic() - progress.seconds
        torch.backends.cudnn.benchmark = True
        batch = options.batch or task.batch_sizes[kind]
        rate = options.rate or task.rate * (batch / task.batch_sizes["cpu"]) ** 0.25
        torch.manual_seed(options.seed * 1_000_003 + progress.step)
        pool = SamplePool(
            task,
            self._device,
            batch=batch,
            reuse=options.reuse or task.reuse[kind],
            seed=options.seed,
            first_draw=progress.next_draw,
            workers=options.workers,
        )
        figures = self._validate() if progress.step == 0 or progress.share_of(options) >= 1 else {}
        losses, saved = [], time.monotonic()
        while (share := progress.share_of(options)) < 1:
            loss = task.loss(self._forward, pool.batch())
            progress.step += 1
            self._optimiser.step(loss, rate * min(1, progress.step / _WARM_UP_STEPS, (1 - share) / _DECAY_SHARE))
            losses.append(loss.detach())
            progress.seconds, progress.next_draw = time.monotonic() - began, pool.next_draw
            due = int(progress.share_of(options) * options.validations) > int(share * options.validations)
            if due or time.monotonic() - saved > _CHECKPOINT_SECONDS:
                self._note_loss(float(torch.stack(losses).mean()))
                self._save()
                if due:
                    figures = self._validate()
                losses, saved = [], time.monotonic()
        return figures

    def _forward(self, source: Tensor) -> Sequence[Tensor]:
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._options.bfloat16):
            outputs = self._network(source.contiguous(memory_format=torch.channels_last))
        return [output.float() for output in (outputs if isinstance(outputs, tuple) else (outputs,))]

    def _note_loss(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise UnburnError(f"Training diverged; run it again with a lower --rate to go on from {self._checkpoint}")
        self._report(f"step {self._progress.step}, {self._progress.share_of(self._options):.0%}: loss {loss:.4f}")

    def _validate(self) -> Figures:
        figures = self._task.validate(folded(self._network))
        best = figures["error"] < self._progress.best_error
        if best:
            self._save()  # First, so that the weights are never there without a checkpoint.
            save_network(self._network, self._folder)
            self._progress.best_error = float(figures["error"])  # A checkpoint with a NumPy scalar does not load.
            self._save()
        with self._log.open("a", encoding="utf-8") as log:
            print(json.dumps({"step": self._progress.step, "seconds": self._progress.seconds, **figures}), file=log)
        self._report(f"step {self._progress.step}, held out: {describe(figures)}{' (best so far)' if best else ''}")
        return figures

    def _save(self) -> None:
        buffer = io.BytesIO()
        states = {"network": self._network.state_dict(), "optimiser": self._optimiser.state_dict()}
        torch.save({**states, "progress": asdict(self._progress)}, buffer)
        write_whole(self._checkpoint, buffer.getvalue())

    def _resume(self) -> None:
        try:
            checkpoint = torch.load(self._checkpoint, self._device, weights_only=True)
            self._network.load_state_dict(checkpoint["network"])
            self._optimiser.load_state_dict(checkpoint["optimiser"])
            self._progress = _Progress(**checkpoint["progress"])
        except Exception as error:  # Unpickling a damaged file can raise nearly anything.
            raise UsageError(
                f"{self._checkpoint} is damaged, or was made from other --start weights; name another folder"
            ) from error
        self._report(f"Going on from step {self._progress.step}")
