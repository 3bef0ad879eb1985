"""What a worker does with its engine: divide a file, and scan or render one part of it."""

from __future__ import annotations

import itertools
import math
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import av

from unburn.api.engine import Engine
from unburn.errors import UnburnError, UsageError
from unburn.jobs.account import Account
from unburn.jobs.analysis import analyse
from unburn.jobs.options import RunOptions
from unburn.jobs.paths import JobFiles
from unburn.jobs.rendering import Rendering, Target, fitted_settings
from unburn.jobs.videos import container_of, reported
from unburn.media.cuts import Part, cut
from unburn.media.devices import Codecs
from unburn.media.source import Source, digest, fingerprint
from unburn.media.spans import Span
from unburn.networks.models import SIGNATURES, Models
from unburn.pipeline.plan.overlays import Plan

from .store import Division, PartStore

_LONGEST_PART_SECONDS = 300
"""Bounds what a lost worker or an interruption costs."""
_SHORTEST_PART_SECONDS = 40
"""Each seam costs thirty seconds of video that are analysed twice, and eight that are erased twice."""


class Misread(UnburnError):
    """A part's frames were not those that the file's packets promised, so the file must be read from its start."""


@dataclass(frozen=True)
class EngineChoice:
    """The arguments of `Engine`."""

    device: str = "auto"
    precision: str = "auto"
    models: Path | None = None
    reader: str | Path | None = None


class Workbench:
    """A worker's engine, and how far it has come with its task."""

    def __init__(self, choice: EngineChoice) -> None:
        self.engine = Engine(choice.device, choice.precision, choice.models, choice.reader)
        models = Models.open(choice.models, choice.reader)
        weights = [path for name in SIGNATURES for path in _with_companions(models.file(name))]
        backend = self.engine.backend
        facts = version("unburn"), av.__version__, av.library_versions, backend.reason, list(backend.alphabet)
        self.kind = digest(repr(facts).encode(), *(path.read_bytes() for path in weights))
        """Equal for two workers whose parts fit together."""
        self.on_frames: Callable[[int], None] = lambda frames: None

    def counter(self) -> Callable[[object], None]:
        """To call for each frame of a task."""
        frames = itertools.count(1)
        return lambda _: self.on_frames(next(frames))


def _with_companions(model: Path) -> list[Path]:
    """A network's file, and those named after it, such as its INT8 ranges."""
    return sorted(model.parent.glob(f"{model.stem}.*"))


@dataclass(frozen=True)
class Request:
    """A file's job as a worker gets it: with absolute paths."""

    job: JobFiles
    options: RunOptions
    store: PartStore
    key: str
    fingerprint: str

    def check_storage(self) -> None:
        with suppress(OSError):
            if fingerprint(self.job.input) == self.fingerprint and self.store.folder.is_dir():
                return
        raise UsageError(
            f"{self.job.input}: the node {socket.gethostname()} sees another file there, or none, or does not see "
            f"{self.store.folder.parent}; mount both at the same paths on every node"
        )


def part_count(seconds: float, workers: int, length: float | None) -> int:
    """`workers` is how many there are for this file; `length` is the user's wish."""
    if length:
        return round(seconds / length)
    even = workers * math.ceil(seconds / _LONGEST_PART_SECONDS / workers)
    return min(even, int(seconds / _SHORTEST_PART_SECONDS))


def divide(request: Request, count: Callable[[float], int], bench: Workbench) -> Division:
    job, options, quality = request.job, request.options, None
    request.check_storage()
    with reported(job):
        # Two parts may measure the old text a little differently, and a new line must not change its look as it shows.
        new_cues = options.replacement.cues if options.replacement else ()
        parts = cut(job.input, options.span, count, [Span(cue.start, cue.end) for cue in new_cues])
        if len(parts) > 1 and (kind := container_of(job)) and options.encoding.quality is None:
            with Source(job.input) as source:
                settings = fitted_settings(source, source.video, kind, options, Codecs(bench.engine.backend))
            quality = None if settings.lossless else settings.quality
    return Division(request.key, bench.kind, quality, tuple(parts))


def scan_part(request: Request, division: Division, number: int, bench: Workbench) -> None:
    job, part = request.job, division.parts[number]
    request.check_storage()
    with reported(job), request.store.writer(division, number, scan=True) as writer:
        plan, account = analyse(job.input, request.options, bench.engine.backend, bench.counter(), part.span)
        _check_part(job, account, part, number)
        writer.finish(account, plan)


def render_part(
    request: Request, division: Division, number: int, plan: Plan, size: tuple[int, int], bench: Workbench
) -> None:
    job, options, part, kind = request.job, request.options, division.parts[number], container_of(request.job)
    assert kind
    request.check_storage()
    if division.quality is not None:
        options = replace(options, encoding=replace(options.encoding, quality=division.quality))
    with reported(job), Source(job.input) as source, request.store.writer(division, number) as writer:
        target = Target(kind, partial(writer.open, kind))
        account = Rendering(source, target, options, bench.engine.backend, bench.counter()).by_plan(plan, size, part)
        _check_part(job, account, part, number)
        writer.finish(account)


def _check_part(job: JobFiles, account: Account, part: Part, number: int) -> None:
    if not part.frames:
        account.check_frames(job.input)
    elif (account.frames, account.first_time, account.last_time) != (part.frames, part.start, part.last_time):
        raise Misread(f"{job.input}: part {number + 1} has {account.frames} frames, not {part.frames}")
