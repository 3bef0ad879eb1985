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
from typing import Any

from unburn.errors import UnburnError, UsageError
from unburn.jobs.options import RunOptions
from unburn.jobs.paths import JobFiles
from unburn.jobs.rendering import Rendered, Target, encoder_settings
from unburn.jobs.result import Progress, Result
from unburn.jobs.survey import video_span
from unburn.jobs.videos import check_job, complete_job, reported
from unburn.media.cuts import Part
from unburn.media.source import Source
from unburn.media.splice import CodedVideo, splice

from .nodes import connected
from .seams import joined
from .store import Division, Finished, Store, fingerprint, request_key
from .tasks import EngineChoice, Misread, Request, clean_part, divide, part_count
from .workers import Task, Workers

_POLL_SECONDS = 0.2


@dataclass
class _File:
    job: JobFiles
    number: int
    began: float = 0.0
    expected_frames: float = math.inf
    earlier_frames: int = 0
    tasks: list[Task] = field(default_factory=list)

    @property
    def progress(self) -> Progress:
        frames = self.earlier_frames + sum(task.frames for task in self.tasks)
        return Progress(frames, min(1.0, frames / self.expected_frames))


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
            if file.began and (store := Store.of(file.job)).has_parts:
                self._say(f"{file.job.input}: the same command goes on from the finished parts in {store.folder}")
            elif file.began:
                store.remove()

    def finish(self, job: JobFiles, progress: Callable[[Progress], None] | None = None) -> Result:
        """Wait for the file's parts, then write and publish its outputs as a single run does."""
        file, cleaned, store = self._files[job], self._cleaned.pop(job), Store.of(job)
        while not wait([cleaned], _POLL_SECONDS).done:
            if progress:
                progress(file.progress)
        plan, parts = cleaned.result()
        result = complete_job(job, self._options, partial(self._join, job, plan, parts))
        store.remove()
        return replace(result, seconds=time.perf_counter() - file.began)

    def _clean(self, file: _File) -> tuple[Division, list[Finished]]:
        job, options, store = file.job, self._options, Store.of(file.job)
        with reported(job):
            if job.input.exists() and not (job.input.is_file() or job.input.is_dir()):
                raise UsageError(f"{job.input}: is a pipe or a device, which workers cannot share; leave out --cluster")
            with Source(job.input) as source:
                check_job(job, source, options)
                span = video_span(source, options.span)
                file.expected_frames = (span.end - span.start) * float(source.video.rate)
            file.began = time.perf_counter()
            request = Request(_absolute(job), options, store, request_key(job, options), fingerprint(job.input))
            plan = store.plan(request.key)
            if not (plan and self._workers.has_kind(plan.workers)):
                store.folder.mkdir(exist_ok=True)
                (plan,) = self._run([Task(str(job.input), partial(divide, request, self._count), (file.number, 0))])
                store.begin(plan)
            try:
                return plan, self._parts(file, request, plan)
            except Misread:
                self._say(f"{job.input}: does not decode in parts as it does whole; starting again as one part")
                plan = replace(plan, parts=(Part(options.span.start),))
                store.begin(plan)
                return plan, self._parts(file, request, plan)

    def _parts(self, file: _File, request: Request, plan: Division) -> list[Finished]:
        store, total = request.store, len(plan.parts)
        earlier = {number: found for number in range(total) if (found := store.finished(plan, number))}
        if total > 1 or earlier:
            resumed = f", {len(earlier)} finished earlier" if earlier else ""
            self._say(f"{file.job.input}: {total} {'part' if total == 1 else 'parts'}{resumed}")
        file.earlier_frames = sum(found.passage.frames for found in earlier.values())
        file.tasks = [
            Task(
                f"{file.job.input}, part {number + 1} of {total}",
                partial(clean_part, request, plan, number),
                (file.number, number),
                plan.workers,
            )
            for number in range(total)
            if number not in earlier
        ]
        self._run(file.tasks)
        parts = [found for number in range(total) if (found := earlier.get(number) or store.finished(plan, number))]
        if len(parts) < total:
            raise UnburnError(f"{store.folder}: a finished part is not there, or damaged; do all nodes share it?")
        if len({(part.headers, part.passage.encoder, part.passage.size) for part in parts}) > 1:
            raise Misread(f"{file.job.input}: its parts were encoded in different ways")
        return parts

    def _run(self, tasks: Sequence[Task]) -> list[Any]:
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

    def _join(
        self, job: JobFiles, plan: Division, parts: list[Finished], source: Source, target: Target | None
    ) -> Rendered:
        if request_key(job, self._options) != plan.request:
            raise UnburnError(f"{job.input}: changed while it was being cleaned; run again when it is complete")
        done = joined(plan.parts, [part.passage for part in parts])
        if target:
            video = source.video.resized(*done.size)
            settings = encoder_settings(source, video, target.kind, self._options)
            with target.open(source, CodedVideo(video, settings, parts[0].headers), settings) as sink:
                splice(Store.of(job).packets(plan, video.time_base), source, self._options.span, sink)
            done.notes = [*sink.notes, *done.notes]
        return done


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
        from .pool import Pool

        with Pool(choice, warn) as pool:
            say(pool.wait_until_loaded())
            with Batch(pool, jobs, options, say, part_length) as batch:
                yield batch
