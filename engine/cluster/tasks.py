"""What a worker does with its engine: plan a file, or clean one part of it."""

from __future__ import annotations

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
from unburn.jobs.options import RunOptions
from unburn.jobs.paths import JobFiles
from unburn.jobs.rendering import Target, fitted_settings, pass_through
from unburn.jobs.survey import survey
from unburn.jobs.videos import container_of, reported
from unburn.media.cuts import cut
from unburn.media.devices import Codecs
from unburn.media.source import Source
from unburn.media.spans import Span
from unburn.networks.models import SIGNATURES, Models

from .store import Division, Store, digest, fingerprint

_LONGEST_PART_SECONDS = 300
"""Bounds what a lost worker or an interruption costs."""
_SHORTEST_PART_SECONDS = 40
"""Each seam costs some twelve seconds of video that are cleaned twice."""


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


def _with_companions(model: Path) -> list[Path]:
    """A network's file, and those named after it, such as its INT8 ranges."""
    return sorted(model.parent.glob(f"{model.stem}.*"))


@dataclass(frozen=True)
class Request:
    """A file's job as a worker gets it: with absolute paths."""

    job: JobFiles
    options: RunOptions
    store: Store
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
            with Source(job.input) as source, bench.engine.stream(options.stream) as stream:
                codecs = Codecs(bench.engine.backend)
                settings = fitted_settings(source, survey(source, codecs, stream), kind, options, codecs)
            quality = None if settings.lossless else settings.quality
    return Division(request.key, bench.kind, quality, tuple(parts))


def clean_part(request: Request, plan: Division, number: int, bench: Workbench) -> None:
    """Each part surveys the whole file again, which costs a dozen frames and gives every part the same findings."""
    job, options, part = request.job, request.options, plan.parts[number]
    request.check_storage()
    if plan.quality is not None:
        options = replace(options, encoding=replace(options.encoding, quality=plan.quality))
    with reported(job), Source(job.input) as source, request.store.writer(plan, number) as writer:
        kind = container_of(job)
        target = Target(kind, partial(writer.open, kind)) if kind else None
        done = pass_through(source, target, options, bench.engine, lambda now: bench.on_frames(now.frames), part)
        if part.frames and (done.frames, done.first_time, done.last_time) != (part.frames, part.start, part.last_time):
            raise Misread(f"{job.input}: part {number + 1} has {done.frames} frames, not {part.frames}")
        writer.finish(done)
