"""Files on their way through the workers. The parts of later files are cleaned while an earlier one is joined."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from unburn.errors import UnburnError, UsageError
from unburn.jobs.account import Account
from unburn.jobs.analysis import CONTEXT_SECONDS
from unburn.jobs.options import RunOptions
from unburn.jobs.paths import JobFiles
from unburn.jobs.progress import ANALYSIS_SHARE, Progress
from unburn.jobs.rendering import Target, encoder_settings
from unburn.jobs.result import Result
from unburn.jobs.videos import check_job, complete_job, reported
from unburn.media.cuts import Part
from unburn.media.sampling import video_span
from unburn.media.source import Source, fingerprint
from unburn.media.spans import Span
from unburn.media.splice import CodedVideo, splice
from unburn.pipeline.plan.overlays import Plan
from unburn.pipeline.plan.seams import joined_plans
from unburn.pipeline.transcribe.cues import showing_within

from .nodes import connected
from .seams import joined
from .store import Division, Finished, PartStore, request_key
from .tasks import EngineChoice, Misread, Request, Workbench, divide, part_count, render_part, scan_part
from .workers import Workers, WorkerTask

_POLL_SECONDS = 0.2


@dataclass
class _File:
    job: JobFiles
    number: int
    began: float = 0.0
    expected_frames: float = math.inf
    renders: bool = False
    share: float = 0.0
    """Of the work, for the scan."""
    earlier_frames: int = 0
    tasks: list[WorkerTask] = field(default_factory=list)

    @property
    def progress(self) -> Progress:
        frames = self.earlier_frames + sum(task.frames for task in self.tasks)
        done = min(1.0, frames / self.expected_frames)
        if self.renders:
            return Progress(frames, self.share + (1 - self.share) * done)
        return Progress(frames * (self.share == 1), self.share * done)


class _Cleaned(NamedTuple):
    division: Division
    plan: Plan
    account: Account
    headers: bytes = b""


class Batch:
    """Work on `jobs` starts at once. Call `finish` for each, in their order."""

    def __init__(
        self,
        workers: Workers,
        jobs: Sequence[JobFiles],
        options: RunOptions,
        say: Callable[[str], None],
        part_length: float | None = None,
    ) -> None:
        if options.replacement and (font := options.replacement.font):
            options = replace(options, replacement=replace(options.replacement, font=font.absolute()))
        self._workers, self._options, self._say = workers, options, say
        self._count = partial(part_count, workers=math.ceil(workers.size / max(1, len(jobs))), length=part_length)
        self._stopped = threading.Event()
        self._threads = ThreadPoolExecutor(workers.size + 1, "unburn-file")
        self._files = {job: _File(job, number) for number, job in enumerate(jobs)}
        self._cleaned = {job: self._threads.submit(self._clean, file) for job, file in self._files.items()}

    def __enter__(self) -> Batch:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._threads.shutdown(cancel_futures=True)
        for file in self._files.values():
            if file.began and (store := PartStore.of(file.job)).has_parts:
                self._say(f"{file.job.input}: the same command goes on from the finished parts in {store.folder}")
            elif file.began:
                store.remove()

    def finish(self, job: JobFiles, progress: Callable[[Progress], None] | None = None) -> Result:
        """Wait for the file's parts, then write and publish its outputs as a single run does."""
        file, cleaned, store = self._files[job], self._cleaned.pop(job), PartStore.of(job)
        while not wait([cleaned], _POLL_SECONDS).done:
            if progress:
                progress(file.progress)
        result = complete_job(job, self._options, partial(self._join, job, cleaned.result()))
        store.remove()
        return replace(result, seconds=time.perf_counter() - file.began)

    def _clean(self, file: _File) -> _Cleaned:
        job, options, store = file.job, self._options, PartStore.of(file.job)
        with reported(job):
            if job.input.exists() and not (job.input.is_file() or job.input.is_dir()):
                raise UsageError(f"{job.input}: is a pipe or a device, which workers cannot share; leave out --cluster")
            with Source(job.input) as source:
                check_job(job, source, options)
                span = video_span(source, options.span)
                file.expected_frames = (span.end - span.start) * float(source.video.rate)
            file.began = time.perf_counter()
            request = Request(_absolute(job), options, store, request_key(job, options), fingerprint(job.input))
            division = store.division(request.key)
            if not (division and self._workers.has_kind(division.workers)):
                store.folder.mkdir(exist_ok=True)
                (division,) = self._run(
                    [WorkerTask(str(job.input), partial(divide, request, self._count), (file.number, 0))]
                )
                store.begin(division)
            try:
                return self._passes(file, request, division)
            except Misread:
                self._say(f"{job.input}: does not decode in parts as it does whole; starting again as one part")
                division = replace(division, parts=(Part(options.span.start),))
                store.begin(division)
                return self._passes(file, request, division)

    def _passes(self, file: _File, request: Request, division: Division) -> _Cleaned:
        """Scan all parts, and render them by the one plan that comes of that."""
        job, saved, parts = file.job, self._options.saved, division.parts
        finished = sum(bool(request.store.finished(division, n, scan=not job.video)) for n in range(len(parts)))
        if len(parts) > 1 or finished:
            resumed = f", {finished} finished earlier" if finished else ""
            self._say(f"{job.input}: {len(parts)} {'part' if len(parts) == 1 else 'parts'}{resumed}")
        file.renders, file.share = False, 0 if saved else ANALYSIS_SHARE if job.video else 1
        if saved:
            plan, account = (
                saved.plan.sparing(self._options.stream.wishes.keep),
                Account("cpu", size=saved.subject.size),
            )
        else:
            scans = self._parts(file, request.store, division, lambda n: partial(scan_part, request, division, n))
            plan = joined_plans([scan.plan for scan in scans if scan.plan], [part.start for part in parts[1:]])
            account = joined([scan.account for scan in scans])
        if not job.video:
            return _Cleaned(division, plan, account)

        def render(number: int) -> Callable[[Workbench], None]:
            # With what the look-ahead and the fades reach.
            reach = Span(parts[number].lead_in - CONTEXT_SECONDS, parts[number].end + CONTEXT_SECONDS)
            own = replace(plan, overlays=tuple(showing_within(plan.overlays, reach)))
            return partial(render_part, request, division, number, own, account.size)

        file.renders = True
        rendered = self._parts(file, request.store, division, render)
        if len({(part.headers, part.account.encoder, part.account.size) for part in rendered}) > 1:
            raise Misread(f"{job.input}: its parts were encoded in different ways")
        return _Cleaned(division, plan, joined([part.account for part in rendered]), rendered[0].headers)

    def _parts(
        self, file: _File, store: PartStore, division: Division, work: Callable[[int], Callable[[Workbench], None]]
    ) -> list[Finished]:
        total, finished = len(division.parts), partial(store.finished, division, scan=not file.renders)
        earlier = {number: found for number in range(total) if (found := finished(number))}
        file.earlier_frames = sum(found.account.frames for found in earlier.values())
        file.tasks = [
            WorkerTask(
                f"{file.job.input}, part {number + 1} of {total}", work(number), (file.number, number), division.workers
            )
            for number in range(total)
            if number not in earlier
        ]
        self._run(file.tasks)
        parts = [found for number in range(total) if (found := earlier.get(number) or finished(number))]
        if len(parts) < total:
            raise UnburnError(f"{store.folder}: a finished part is not there, or damaged; do all nodes share it?")
        return parts

    def _run(self, tasks: Sequence[WorkerTask]) -> list[Any]:
        outcomes: list[Future[Any]] = [task.outcome for task in tasks]
        try:
            for task in tasks:
                self._workers.submit(task)
            while not self._stopped.is_set():
                done, pending = wait(outcomes, _POLL_SECONDS, FIRST_EXCEPTION)
                results = [outcome.result() for outcome in outcomes if outcome in done]
                if not pending:
                    return results
            raise CancelledError
        finally:
            for task in tasks:
                task.abandoned = True

    def _join(self, job: JobFiles, cleaned: _Cleaned, source: Source, target: Target | None) -> tuple[Plan, Account]:
        division, plan, account, headers = cleaned
        if request_key(job, self._options) != division.request:
            raise UnburnError(f"{job.input}: changed while it was being cleaned; run again when it is complete")
        if target:
            video = source.video.resized(*account.size)
            settings = encoder_settings(source, video, target.kind, self._options)
            with target.open(source, CodedVideo(video, settings, headers), settings) as sink:
                splice(PartStore.of(job).packets(division, video.time_base), source, self._options.span, sink)
            account.notes = [*sink.notes, *account.notes]
        return plan, account


def _absolute(job: JobFiles) -> JobFiles:
    video, subtitles = (path and path.absolute() for path in (job.video, job.subtitles))
    return replace(job, input=job.input.absolute(), video=video, subtitles=subtitles)


@contextmanager
def on_cluster(
    address: str,
    jobs: Sequence[JobFiles],
    options: RunOptions,
    choice: EngineChoice,
    say: Callable[[str], None],
    warn: Callable[[str], None],
    part_length: float | None = None,
) -> Iterator[Batch]:
    """`address` is `local` or `HOST:PORT`. Call it on the main thread."""
    reader = Path(choice.reader).absolute() if choice.reader and Path(choice.reader).is_dir() else choice.reader
    choice = replace(choice, models=choice.models and choice.models.absolute(), reader=reader)
    with connected(address):
        from .pool import WorkerPool

        with WorkerPool(choice, warn) as pool:
            say(pool.wait_until_loaded())
            with Batch(pool, jobs, options, say, part_length) as batch:
                yield batch
