"""What a worker does with its backend: divide a file, and scan or render one part of it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version

import av

from unburn.errors import UnburnError
from unburn.media.cuts import Part, cut
from unburn.media.devices import Codecs
from unburn.media.source import Source, digest
from unburn.networks.interface import Backend
from unburn.pipeline.plan.overlays import Plan

from ..account import Account
from ..analysis import analyse
from ..options import RunOptions
from ..paths import JobFiles
from ..rendering import Rendering, Target, container_of, fitted_settings
from .store import Division, PartStore

_LONGEST_PART_SECONDS = 50
"""So that a part which runs on to the next keyframe still ends within a minute."""
_SHORTEST_PART_SECONDS = 20
"""Each seam costs a few seconds of video that are done twice."""


class Misread(UnburnError):
    """A part's frames were not those that the file's packets promised, so the file must be read from its start."""


class Workbench:
    """A worker's backend, and how far it has come with its task."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        facts = version("unburn"), av.__version__, av.library_versions, backend.reason, list(backend.alphabet)
        self.kind = digest(repr(facts).encode(), *(path.read_bytes() for path in backend.weights))
        """Equal for two workers whose parts fit together."""
        self.on_frames: Callable[[int], None] = lambda frames: None

    def counter(self) -> Callable[[object], None]:
        """To call for each frame of a task."""
        frames = itertools.count(1)
        return lambda _: self.on_frames(next(frames))


@dataclass(frozen=True)
class Request:
    """A file's job as a worker gets it."""

    job: JobFiles
    options: RunOptions
    key: str

    @property
    def store(self) -> PartStore:
        return PartStore.of(self.job)


def part_count(seconds: float, workers: int = 1, length: float | None = None) -> int:
    """`workers` is how many there are for this file; `length` is the user's wish."""
    if length:
        return round(seconds / length)
    even = workers * math.ceil(seconds / _LONGEST_PART_SECONDS / workers)
    return min(even, int(seconds / _SHORTEST_PART_SECONDS))


def divide(request: Request, count: Callable[[float], int], bench: Workbench) -> Division:
    job, options, quality, fidelity = request.job, request.options, None, None
    parts = cut(job.input, options.span, count)
    if len(parts) > 1 and job.video and options.encoding.quality is None:
        with Source(job.input) as source:
            settings = fitted_settings(source, source.video, container_of(job.video), options, Codecs(bench.backend))
        quality, fidelity = None if settings.lossless else settings.quality, settings.fidelity
    return Division(request.key, bench.kind, quality, tuple(parts), fidelity)


def scan_part(request: Request, division: Division, number: int, bench: Workbench) -> None:
    job, part = request.job, division.parts[number]
    with request.store.writer(division, number, "scan") as writer:
        evidence, account = analyse(job.input, request.options, bench.backend, bench.counter(), part)
        _check_part(job, account, part, number)
        writer.finish(account, evidence)


def render_part(
    request: Request, division: Division, plan: Plan, size: tuple[int, int], number: int, bench: Workbench
) -> None:
    job, options, part = request.job, request.options, division.parts[number]
    if division.quality is not None:
        options = replace(options, encoding=replace(options.encoding, quality=division.quality))
    with Source(job.input) as source, ExitStack() as stack:
        writers, targets = [], {}
        for content, path in job.videos.items():
            writers.append(writer := stack.enter_context(request.store.writer(division, number, content)))
            targets[content] = Target(container_of(path), partial(writer.open, container_of(path)), content)
        account = Rendering(source, targets, options, bench.backend, bench.counter()).by_plan(plan, size, part)
        _check_part(job, account, part, number)
        if account.settings and division.fidelity:
            account.settings = replace(account.settings, fidelity=division.fidelity)
        for writer in writers:
            writer.finish(account)


def _check_part(job: JobFiles, account: Account, part: Part, number: int) -> None:
    has_grown = part.end == math.inf and account.last_time > (part.last_time or 0)
    is_explained = (account.frames, account.last_time) == (part.frames, part.last_time) or has_grown or account.damage
    if not part.frames:
        account.check_frames(job.input)
    elif account.first_time != part.start or not is_explained:
        raise Misread(f"{job.input}: part {number + 1} has {account.frames} frames, not {part.frames}")
