"""What a finished job was asked to do, kept in the cache, so that a folder run can tell what is done."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace

from unburn.errors import UsageError
from unburn.kernels.cache import CacheEntry
from unburn.media.source import digest, fingerprint

from .options import RunOptions
from .paths import JobFiles


def request_key(job: JobFiles, options: RunOptions) -> str:
    """Of the input, and of the options that shape the pictures and the cues."""
    rest = replace(options, overwrite=False, split_languages=False, subtitle_track=False, replacement=None, saved=None)
    files = options.replacement and options.replacement.fingerprint, options.saved and options.saved.plan
    state = fingerprint(job.input), job.input.stat().st_mtime_ns
    return digest(repr((state, rest, files, job.matte and job.matte.suffix.lower())).encode())


def note_finished(job: JobFiles, options: RunOptions, request: str) -> None:
    _entry(job).write(_receipt(options, request))


def is_finished(job: JobFiles, options: RunOptions) -> bool:
    """Whether the outputs are there; their text may be edited. Raises `UsageError` if they are another request's."""
    with suppress(OSError):  # The job itself will name that fault.
        if job.has_outputs and _entry(job).read() != _receipt(options, request_key(job, options)):
            raise UsageError(
                f"{job.main_output}: already exists, and is not known to be from this input with these options; "
                "delete or move it, or pass --overwrite"
            )
        return job.has_outputs
    return False


def _entry(job: JobFiles) -> CacheEntry:
    """A video is known by its content, and so may be moved."""
    return CacheEntry("finished/job", fingerprint(job.video) if job.video else os.path.realpath(job.main_output))


def _receipt(options: RunOptions, request: str) -> bytes:
    return repr((request, options.split_languages, options.subtitle_track)).encode()
