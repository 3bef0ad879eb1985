"""What a user would lose with another form of a network, in the measure that suits its job."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path

import numpy as np

from unburn.networks.interface import HostRun, NetworkName
from unburn.networks.paper.ctpn import find_text
from unburn.networks.paper.edgeconnect import filled

from .recording import Recording
from .trial import Trial

Loss = Callable[[HostRun], float]
Judge = Callable[[HostRun, Sequence[Recording]], Loss | None]

_EDGECONNECT_FRAMES = 5
_ROUNDING_ERROR = 1 / 12
"""The mean square that 8 bits bring anyway, which keeps a perfect fill's PSNR finite."""
_SURE = 0.7
"""Changes where the reference is less sure than this do not count: they mend about as much as they spoil."""
_SURE_LOGIT = math.log(_SURE / (1 - _SURE))


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str
    budget: float
    against: Judge
    """From the floating-point network and the runs to check on. `None` if they hold nothing to judge by."""


def _stroke_loss(reference: HostRun, recordings: Sequence[Recording]) -> Loss | None:
    """Pixels lost or invented, whichever is more, on the strokes or on the lines' cores."""
    inputs = [source for recording in recordings for source in recording.inputs["detector"]]

    def logits(run: HostRun) -> list[np.ndarray]:
        maps = zip(*map(run, inputs), strict=True)
        return [np.concatenate([output[:, 0].ravel() for output in outputs]) for outputs in maps]

    def share(true: np.ndarray, given: np.ndarray) -> float:
        lost, invented = (true > _SURE_LOGIT) & (given <= 0), (true < -_SURE_LOGIT) & (given > 0)
        return float(100 * max(lost.sum(), invented.sum()) / (true > 0).sum())

    expected = logits(reference)
    if not inputs or not all(true.max() > 0 for true in expected):
        return None
    return lambda run: max(map(share, expected, logits(run)))


def _contour_loss(reference: HostRun, recordings: Sequence[Recording]) -> Loss | None:
    """Pixels lost or invented, whichever is more, in the mask of CTPN's lines."""
    inputs = [source for recording in recordings for source in recording.inputs["detector"]]

    def strokes(run: HostRun) -> np.ndarray:
        return np.concatenate([find_text(run, source)[1].ravel() for source in inputs])

    def loss(run: HostRun) -> float:
        given = strokes(run)
        return float(100 * max((expected & ~given).sum(), (given & ~expected).sum()) / expected.sum())

    return loss if inputs and (expected := strokes(reference)).any() else None


def _reading_loss(reference: HostRun, recordings: Sequence[Recording]) -> Loss | None:
    """Characters read otherwise."""
    inputs = [source for recording in recordings for source in recording.inputs["reader"]]
    expected = [reference(source) for source in inputs]
    total = sum(len(_characters(classes[0])) for classes, _ in expected)

    def loss(run: HostRun) -> float:
        errors = 0
        for source, (classes, confidence) in zip(inputs, expected, strict=True):
            given = np.where(confidence > _SURE, run(source)[0], classes)
            edits = SequenceMatcher(None, _characters(classes[0]), _characters(given[0]), autojunk=False).get_opcodes()
            errors += sum(max(end - start, to - since) for kind, start, end, since, to in edits if kind != "equal")
        return 100 * errors / total

    return loss if total else None


def _characters(classes: np.ndarray) -> list[int]:
    return classes[(np.diff(classes, prepend=0) != 0) & (classes != 0)].tolist()


def _overlap_loss(reference: HostRun, recordings: Sequence[Recording]) -> Loss | None:
    """The fall in intersection over union, of the overlay's reach or of its opaque part, whichever is more."""
    inputs = [source for recording in recordings for source in recording.inputs["matte"]]

    def logits(run: HostRun) -> np.ndarray:
        return np.concatenate([run(source)[0].reshape(2, -1) for source in inputs], 1)

    def loss(run: HostRun) -> float:
        given, true = logits(run) > 0, expected > 0
        changed = (given != true) & (np.abs(expected) > _SURE_LOGIT)
        return float(100 * (changed.sum(1) / (given | true).sum(1).clip(1)).max())

    return loss if inputs and (expected := logits(reference)).max() > 0 else None


def _fill_loss(
    hole_psnr: Callable[[HostRun, Trial], float], reference: HostRun, recordings: Sequence[Recording]
) -> Loss | None:
    """The fall in hole PSNR against the true picture, as a mean over the trials."""
    trials = [recording.trial for recording in recordings if recording.trial]

    def psnr(run: HostRun) -> float:
        return float(np.mean(list(map(partial(hole_psnr, run), trials))))

    if not trials:
        return None
    expected = psnr(reference)
    return lambda run: expected - psnr(run)


def _hole_psnr(run: HostRun, trial: Trial) -> float:
    return float(np.mean([_psnr([_squared_error(given, trial.middle, trial.hole)]) for given in trial.restored(run)]))


def _edgeconnect_psnr(run: HostRun, trial: Trial) -> float:
    hole, frames = trial.hole, trial.frames[:_EDGECONNECT_FRAMES]
    return _psnr([_squared_error(filled(run, frame, hole), frame, hole) for frame in frames])


def _psnr(squared_errors: Sequence[float]) -> float:
    return float(10 * np.log10(255**2 / (np.mean(squared_errors) + _ROUNDING_ERROR)))


def _squared_error(given: np.ndarray, true: np.ndarray, hole: np.ndarray) -> float:
    """Of the luma in the hole, in 8-bit levels."""
    return float(np.mean(((given[:4] - true[:4])[:, hole > 0] * 255) ** 2))


MEASURES: dict[NetworkName, Measure] = {
    "detector": Measure("stroke recall", "points", 0.5, _stroke_loss),
    "reader": Measure("error rate", "points", 0.3, _reading_loss),
    "matte": Measure("overlap", "points", 1.0, _overlap_loss),
    "restorer": Measure("hole PSNR", "dB", 0.3, partial(_fill_loss, _hole_psnr)),
}


def measure_of(name: NetworkName, model: Path) -> Measure:
    """CTPN and EdgeConnect have the same budgets as ours, and their own ways to a mask and to a picture."""
    own: dict[str, Judge] = {"ctpn": _contour_loss, "edgeconnect": partial(_fill_loss, _edgeconnect_psnr)}
    return replace(MEASURES[name], against=own.get(model.stem, MEASURES[name].against))
