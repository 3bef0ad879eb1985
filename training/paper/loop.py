"""One run, which can be stopped and taken up again. Weights are written only once they do their job."""

from __future__ import annotations

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from unburn.errors import UnburnError, UsageError
from unburn.export.weights import save_network, stem_of
from unburn.kernels.cache import write_whole
from unburn.networks.models import Models

from ..data.pack import Pack
from ..loop import describe, open_device
from ..pool import SamplePool
from .learner import Learner


@dataclass(frozen=True)
class PaperOptions:
    steps: int
    seed: int = 0
    device: str = "cpu"
    workers: int = 0
    batch: int = 8
    validate_every: int = 1000
    validation_rounds: int | None = None


def train(learner: Learner, pack: Pack, folder: Path, options: PaperOptions, report: Callable[[str], None]) -> Path:
    """Gives the ONNX file, which holds the weights that validated best."""
    model = Models(folder).path(stem_of(type(learner.network)))
    checkpoint, device = model.with_suffix(".checkpoint.pt"), open_device(options.device)
    if Models(folder).path(learner.network.name).exists() or (model.exists() and not checkpoint.exists()):
        raise UsageError(f"{folder} holds another {learner.network.name}; name another folder")
    task = learner.task(pack, learner.network, options.validation_rounds)
    learner.to(device)
    done, first_draw, best = _resume(learner, checkpoint) if checkpoint.exists() else (0, 0, math.inf)
    torch.manual_seed(options.seed * 1_000_003 + done)
    reuse = task.reuse[device.type]
    pool = SamplePool(
        task,
        device,
        batch=options.batch,
        reuse=reuse,
        seed=options.seed,
        first_draw=first_draw,
        workers=options.workers,
    )
    for step in range(done + 1, options.steps + 1):
        if not math.isfinite(loss := learner.train().step(pool.batch(), (step - 1) / options.steps)):
            raise UnburnError(f"Training diverged at step {step}; run it again with another --seed")
        if step % options.validate_every and step < options.steps:
            continue
        figures = task.validate(learner.eval().network)
        report(f"step {step}: loss {loss:.4f}, held out: {describe(figures)}")
        _save(learner, checkpoint, (step, pool.next_draw, best))  # So that weights are never there without one.
        if learner.is_usable(figures) and figures["error"] < best:
            save_network(learner.network, folder)
            best = float(figures["error"])
            _save(learner, checkpoint, (step, pool.next_draw, best))
    if not model.exists():
        raise UnburnError(
            f"The weights are not yet fit for a video, so {model} was not written: go on with more --steps"
        )
    return model


def _save(learner: Learner, checkpoint: Path, progress: tuple[int, int, float]) -> None:
    buffer, optimisers = io.BytesIO(), [optimiser.state_dict() for optimiser in learner.optimisers]
    torch.save({"learner": learner.state_dict(), "optimisers": optimisers, "progress": progress}, buffer)
    write_whole(checkpoint, buffer.getvalue())


def _resume(learner: Learner, checkpoint: Path) -> tuple[int, int, float]:
    """The steps done, the next draw, and the error of the written weights."""
    try:
        saved = torch.load(checkpoint, "cpu", weights_only=True)
        learner.load_state_dict(saved["learner"])
        for optimiser, state in zip(learner.optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        return saved["progress"]
    except Exception as error:  # Unpickling a damaged file can raise nearly anything.
        raise UsageError(f"{checkpoint} is damaged, or is of a network of other widths; name another folder") from error
