"""The job that goes with a file."""

from __future__ import annotations

from collections.abc import Callable

from unburn.media.stills import is_image
from unburn.networks.interface import Backend

from .images import run_image
from .options import RunOptions
from .paths import JobFiles
from .progress import OnProgress
from .result import Result
from .videos import Say, run_job


def run_file(
    job: JobFiles,
    options: RunOptions,
    load_backend: Callable[[], Backend],
    progress: OnProgress,
    say: Say = lambda text: None,
) -> Result:
    if is_image(job.input):
        return run_image(job, options, load_backend, progress)
    return run_job(job, options, load_backend, progress, say)
