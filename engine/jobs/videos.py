"""One file, from its checks to its published outputs."""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import av

from unburn.cues.cue import Cue
from unburn.cues.formats import FORMATS, written
from unburn.cues.languages import split_languages
from unburn.errors import UnburnError, UsageError
from unburn.kernels.picture import Box
from unburn.media.containers import CONTAINERS, Container
from unburn.media.losses import losses
from unburn.media.sampling import video_span
from unburn.media.sink import Sink
from unburn.media.soft_track import add_soft_tracks
from unburn.media.source import Source
from unburn.media.spans import Span, clock
from unburn.networks.interface import Backend
from unburn.pipeline.plan.overlays import Plan
from unburn.pipeline.transcribe.cues import cue_of, showing_within

from .account import Account
from .analysis import analyse
from .options import RunOptions
from .paths import JobFiles
from .progress import ANALYSIS_SHARE, OnProgress, meter
from .rendering import Rendering, Target, encoder_settings
from .result import Result
from .staging import Staging, refuse_existing
from .unread import draft_unread

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def run_job(job: JobFiles, options: RunOptions, load_backend: Callable[[], Backend], progress: OnProgress) -> Result:
    """`load_backend` is called only once the input and the outputs have passed their checks."""

    def work(source: Source, target: Target | None) -> tuple[Plan, Account]:
        backend, span = load_backend(), video_span(source, options.span)
        share = ANALYSIS_SHARE if source.seekable and not options.saved else 0
        rendering = Rendering(source, target, options, backend, meter(progress, span, share))
        if not source.seekable:
            return rendering.in_one_pass()
        if options.saved:
            plan = options.saved.plan.sparing(options.stream.wishes.keep)
            account = Account(backend.device, size=options.saved.subject.size)
        else:
            plan, account = analyse(source.path, options, backend, meter(progress, span, 0, share if target else 1))
            account.check_frames(source.path)
        return plan, rendering.by_plan(plan, account.size) if target else account

    return complete_job(job, options, work)


def container_of(job: JobFiles) -> Container | None:
    return CONTAINERS[job.video.suffix.lower()] if job.video else None


def check_job(job: JobFiles, source: Source, options: RunOptions) -> None:
    """Refuse now what would otherwise fail after the work."""
    check_request(source, container_of(job), options)
    if options.saved:
        options.saved.check(job.input, options.span)
    with Staging(options.overwrite) as trial:
        for path in filter(None, (job.video, job.subtitles)):
            trial.draft(path)
    for path in job.possible_outputs:
        refuse_existing(path, options.overwrite)
    if (folder := job.unread_folder) and os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"{folder}: is in the way of the folder for unread lines; name another output")


def complete_job(
    job: JobFiles, options: RunOptions, work: Callable[[Source, Target | None], tuple[Plan, Account]]
) -> Result:
    """All that comes before and after `work`, which writes the video, if one is wanted, and gives the plan."""
    began = time.perf_counter()
    with reported(job), Source(job.input) as source, Staging(options.overwrite) as staging:
        check_job(job, source, options)
        kind, target = container_of(job), None
        draft = staging.draft(job.video) if job.video else None
        if draft and kind:
            target = Target(kind, partial(Sink, draft, kind, source, options.span))
        plan, done = work(source, target)
        shown = Span(done.first_time, done.end_time) if done.frames else options.span
        said = [
            replace(overlay, span=overlay.span & shown)
            for overlay in showing_within(plan.overlays, shown)
            if overlay.is_cue and options.stream.read
        ]
        done.cues = list(map(cue_of, said))
        if draft:
            _inspect(draft, source, done)
        cues = done.cues
        tracks = tracks_of(cues, options)
        drafts = draft_subtitles(job, tracks, staging)
        subtitles, stale = tuple(drafts), job.earlier_pictures
        pictures = draft_unread(job, said, cues, staging) if source.seekable else {}
        drafts = pictures | drafts
        if job.video and draft and kind:
            drafts[job.video] = draft
            if options.subtitle_track and kind.text_codec and written(cues):
                drafts[job.video] = staging.draft(job.video)
                add_soft_tracks(draft, drafts[job.video], kind, kind.text_codec, tracks)
        staging.publish(drafts)
        for path in stale if options.overwrite else ():
            if path not in pictures:
                path.unlink(missing_ok=True)
        return Result(
            job.input,
            job.video,
            subtitles,
            done.frames,
            tuple(cues),
            time.perf_counter() - began,
            done.device,
            done.decoder,
            done.encoder,
            done.damage,
            (*done.notes, *done.stream_notes),
            options.as_done(showing_within(plan.overlays, shown)),
            done.residue,
            tuple(pictures),
        )


def tracks_of(cues: list[Cue], options: RunOptions) -> dict[str, list[Cue]]:
    """By language; the one track of a job that is not split has none."""
    return (split_languages(cues, options.stream.wishes.languages) if options.split_languages else {}) or {"": cues}


def draft_subtitles(job: JobFiles, tracks: dict[str, list[Cue]], staging: Staging) -> dict[Path, Path]:
    drafts = {}
    for language in tracks if job.subtitles else ():
        path = job.subtitles_in(language)
        drafts[path] = staging.draft(path)
        drafts[path].write_bytes(FORMATS[path.suffix.lower()](tracks[language]).encode())
    return drafts


def check_request(source: Source, kind: Container | None, options: RunOptions) -> None:
    video, start = source.video, options.span.start
    try:
        if start and source.duration and start >= source.duration:
            raise UsageError(f"--start {clock(start)} is past the end of the video, {clock(source.duration)}")
        options.stream.check_areas(Box(0, 0, *(video.width, video.height)[:: -1 if video.quarter_turns % 2 else 1]))
        if kind and options.subtitle_track and not kind.text_codec:
            raise UsageError(f"{kind.name} cannot hold a subtitle track; write .mkv or .mp4")
        if kind:
            encoder_settings(source, video, kind, options)
    except UsageError as error:
        raise UsageError(f"{source.path}: {error}") from error


def _inspect(video: Path, source: Source, done: Account) -> None:
    """Muxers move timestamps and drop tags in ways of their own, so the written file is asked what became of them."""
    with Source(video) as output:
        shift = output.first_time - done.first_time
        done.notes += losses(source, output)
    done.cues = [replace(cue, start=max(0.0, cue.start + shift), end=cue.end + shift) for cue in done.cues]


@contextmanager
def reported(job: JobFiles) -> Iterator[None]:
    output = job.video or job.subtitles
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        if error.errno in _NO_ROOM:
            raise UnburnError(f"{output}: {error.strerror}; make room, or write elsewhere with -o") from error
        raise UnburnError(f"{job.input}: making {output} failed: {error}") from error
