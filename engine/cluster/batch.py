"""Files on their way through the workers. The parts of later files are cleaned while an earlier one is joined."""

from __future__ import annotations

import math
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from unburn.errors import UsageError
from unburn.jobs.options import RunOptions
from unburn.jobs.parts.crew import Tasks
from unburn.jobs.parts.passes import Passes
from unburn.jobs.parts.store import PartStore
from unburn.jobs.parts.tasks import Workbench, part_count
from unburn.jobs.paths import JobFiles
from unburn.jobs.progress import OnProgress, Progress
from unburn.jobs.result import Result
from unburn.jobs.videos import complete_job
from unburn.media.source import fingerprint

from .nodes import connected
from .workers import EngineChoice, Workers, WorkerTask

_POLL_SECONDS = 0.2


@dataclass
class _Crew:
    """The workers, as one file sees them."""

    workers: Workers
    job: JobFiles
    number: int
    part_count: Callable[[float], int]

    def has_kind(self, kind: str) -> bool:
        return self.workers.has_kind(kind)

    def run(self, tasks: Tasks, kind: str | None, heard: Callable[[int], None]) -> list[Any]:
        checked = partial(_on_shared_storage, self.job, fingerprint(self.job.input))
        given = [
            WorkerTask(title, partial(checked, work), (self.number, rank), kind)
            for rank, (title, work) in enumerate(tasks.items())
        ]
        try:
            for task in given:
                self.workers.submit(task)
            while True:
                done, pending = wait([task.outcome for task in given], _POLL_SECONDS, FIRST_EXCEPTION)
                results = [task.outcome.result() for task in given if task.outcome in done]
                if not pending:
                    return results
                heard(sum(task.frames for task in given))
        finally:
            for task in given:
                task.abandoned = True


def _on_shared_storage(job: JobFiles, expected: str, work: Callable[[Workbench], Any], bench: Workbench) -> Any:
    folder, is_shared = PartStore.of(job).folder, False
    with suppress(OSError):
        is_shared = fingerprint(job.input) == expected and folder.is_dir()
    if not is_shared:
        raise UsageError(
            f"{job.input}: is still being written, or the node {socket.gethostname()} sees another file there, or "
            f"none, or does not see {folder.parent}; mount both at the same paths on every node"
        )
    return work(bench)


class Batch:
    """Work on `jobs` starts at once. Call `finish` for each."""

    def __init__(
        self,
        workers: Workers,
        jobs: Mapping[JobFiles, RunOptions],
        say: Callable[[str], None],
        part_length: float | None = None,
    ) -> None:
        count = partial(part_count, workers=math.ceil(workers.size / max(1, len(jobs))), length=part_length)
        self._say, self._stopped = say, threading.Event()
        self._progress: dict[JobFiles, Progress] = {}
        self._threads = ThreadPoolExecutor(workers.size + 1, "unburn-file")
        self._results = {
            job: self._threads.submit(self._clean, job, options, _Crew(workers, job.absolute(), number, count))
            for number, (job, options) in enumerate(jobs.items())
        }

    def __enter__(self) -> Batch:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._threads.shutdown(cancel_futures=True)

    def finish(self, job: JobFiles, progress: OnProgress = None) -> Result:
        """Wait until the file's outputs are published."""
        result = self._results.pop(job)
        while not wait([result], _POLL_SECONDS).done:
            if progress and job in self._progress:
                progress(self._progress[job])
        return result.result()

    def _clean(self, job: JobFiles, options: RunOptions, crew: _Crew) -> Result:
        def note(progress: Progress) -> None:
            self._progress[job] = progress
            if self._stopped.is_set():
                raise CancelledError

        if job.input.exists() and not (job.input.is_file() or job.input.is_dir()):
            raise UsageError(f"{job.input}: is a pipe or a device, which workers cannot share; leave out --cluster")
        if options.replacement and (font := options.replacement.font):
            options = replace(options, replacement=replace(options.replacement, font=font.absolute()))
        passes = partial(Passes, job, options, crew, note, self._say)
        return complete_job(job, options, lambda source, targets: passes(source).run(targets), self._say)


@contextmanager
def on_cluster(
    address: str,
    jobs: Mapping[JobFiles, RunOptions],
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
            with Batch(pool, jobs, say, part_length) as batch:
                yield batch
