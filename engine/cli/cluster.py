"""The options of `unburn run` for more than one GPU or machine."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unburn.errors import UsageError

from . import complain

if TYPE_CHECKING:
    from unburn.jobs.options import RunOptions
    from unburn.jobs.paths import JobFiles
    from unburn.jobs.progress import Progress
    from unburn.jobs.result import Result

    from .report import Report

Work = Callable[["Callable[[Progress], None] | None"], "Result"]
"""Brings one job to its end, and tells of its progress."""

Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="local|HOST:PORT",
        help="Spread the work with Ray: over this machine's GPUs or cores, or over a running cluster.",
    ),
]
PartLength = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="With --cluster: how long a part is. Default: from 20 to 50 s."),
]


@contextmanager
def cluster_work(
    address: str | None,
    part_length: str | None,
    jobs: Mapping[JobFiles, RunOptions],
    engine: tuple[str, str, Path | None, str | None],
    report: Report,
) -> Iterator[dict[JobFiles, Work]]:
    """For the videos among `jobs`, on which the cluster starts at once. `engine` is `Engine`'s arguments."""
    from unburn.media.spans import seconds
    from unburn.media.stills import is_image

    length = None if part_length is None else seconds(part_length)
    if length is not None and (address is None or length < 1):
        raise UsageError("--part-length goes with --cluster, and takes a second or more")
    jobs = {job: options for job, options in jobs.items() if not is_image(job.input)}
    if address is None or not jobs:
        yield {}
        return
    from unburn.cluster.batch import on_cluster
    from unburn.cluster.workers import EngineChoice

    with on_cluster(address, jobs, EngineChoice(*engine), report.say, complain, length) as batch:
        yield {job: partial(batch.finish, job) for job in jobs}
