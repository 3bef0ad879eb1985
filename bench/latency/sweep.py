"""Trials over sizes, backends and numbers of streams."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import av

from unburn.errors import UsageError
from unburn.media.source import Source
from unburn.networks.backend import GPU_RUNNERS, PRECISIONS, open_backend
from unburn.networks.batching import batched
from unburn.networks.interface import Backend
from unburn.sample import FPS

from ..scenes import pictures
from .figures import Run, summarise
from .throughput import engine_fps
from .trial import LatencyTrial, TrialOptions, run_trial

SIZES = {"480p": (854, 480), "720p": (1280, 720), "1080p": (1920, 1080), "1440p": (2560, 1440), "4k": (3840, 2160)}
MOST_STREAMS = 128
_LONGEST_UNPACED_SECONDS = 3


@dataclass(frozen=True)
class LatencyCase:
    """One size on one backend."""

    width: int
    height: int
    fps: float
    device: str
    runner: str
    precision: str
    path: str
    """As `Backend.reason` tells it, with the runner's version."""
    runs: list[Run]
    streams_held: int
    """The most streams that were tried and kept real time."""
    engine_fps: float

    @property
    def title(self) -> str:
        return case_title(vars(self))


def case_title(case: dict[str, Any]) -> str:
    return "{width}x{height} at {fps:g} fps, {runner}, {precision}".format(**case)


def write_feed(path: Path, width: int, height: int, seconds: float) -> None:
    """As a live encoder makes it: with no B-frames, for which a decoder would have to wait."""
    options = {"preset": "superfast", "tune": "zerolatency", "crf": "21", "g": str(2 * FPS)}
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", FPS, options, width=width, height=height)
        for picture in pictures(width, height, round(seconds * FPS)):
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(video.encode())


def backends(
    device: str, precisions: Sequence[str], runners: Sequence[str], models: Path | None, everything: bool
) -> Iterator[Backend]:
    """With `everything`, a list left empty means all that work here. What was asked for by name has to work."""
    on_gpu = open_backend(device, models=models).device != "cpu" if everything or runners else False
    if runners and not on_gpu:
        raise UsageError("--runner chooses among a GPU's runners, and this would run on the CPU")
    if on_gpu and device == "auto":
        device = "cuda"  # Or a runner that fails would be measured as the CPU.
    all_precisions = [name for name in PRECISIONS if name != "auto"] if everything else ["auto"]
    all_runners = list(GPU_RUNNERS) if everything and on_gpu else ["auto"]
    found, refusal = False, None
    for runner, precision in product(runners or all_runners, precisions or all_precisions):
        try:
            backend = open_backend(device, precision, models, runner=runner)
        except UsageError as error:
            if not everything or (runners and precisions):
                raise
            refusal = error
            continue
        found = True
        yield backend
    if refusal and not found:
        raise refusal


def measure(
    backend: Backend,
    clip: Path,
    counts: Sequence[int],
    options: TrialOptions,
    tell: Callable[[Run, LatencyTrial], None],
) -> LatencyCase:
    """With no `counts`, as many trials as it takes to find how many streams keep real time."""
    with Source(clip) as source:
        video = source.video
    runs: dict[int, Run] = {}

    def holds(count: int) -> bool:
        trial = run_trial(backend, clip, count, options)
        run = runs[count] = summarise(trial, options.budget_ms)
        if not (run.frames or run.dropped):
            raise UsageError(f"{clip}: is over before the warm-up is; give a longer video or a shorter --warm-up")
        tell(run, trial)
        return run.real_time

    held = max(filter(holds, sorted(set(counts))), default=0) if counts else most_that_hold(holds)
    streams, seconds = max(held, 1), min(options.seconds, _LONGEST_UNPACED_SECONDS)
    unpaced = engine_fps(batched(backend, streams, options.batch_wait_ms), clip, streams, seconds)
    path = backend.device, backend.runner, backend.precision, backend.reason
    ordered = [runs[count] for count in sorted(runs)]
    return LatencyCase(video.width, video.height, round(float(video.rate), 3), *path, ordered, held, round(unpaced, 1))


def most_that_hold(holds: Callable[[int], bool]) -> int:
    """Doubles until a trial fails, and then halves the gap."""
    good, bad = 0, None
    while good < MOST_STREAMS and (bad is None or bad - good > 1):
        count = max(1, 2 * good) if bad is None else (good + bad) // 2
        if holds(count):
            good = count
        else:
            bad = count
    return good
