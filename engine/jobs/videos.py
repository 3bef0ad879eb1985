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
from unburn.media.containers import Container
from unburn.media.losses import losses
from unburn.media.sampling import video_span
from unburn.media.sink import Sink
from unburn.media.soft_track import add_soft_tracks
from unburn.media.source import Source
from unburn.media.spans import Span, clock
from unburn.networks.interface import Backend
from unburn.pipeline.decide.verdicts import decide
from unburn.pipeline.plan.overlays import Plan
from unburn.pipeline.transcribe.cues import cue_of, showing_within

from .account import Account
from .analysis import analyse
from .options import RunOptions
from .parts.crew import Alone
from .parts.passes import Passes
from .parts.store import PartStore
from .paths import JobFiles
from .progress import ANALYSIS_SHARE, OnProgress, meter
from .receipts import note_finished, request_key
from .rendering import Rendering, Target, Targets, container_of, encoder_settings
from .result import Result
from .staging import Staging, refuse_existing
from .unread import draft_unread

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LONGEST_WHOLE_SECONDS = 60
"""A longer video is done in parts, so that stopping it loses no more than this."""

Say = Callable[[str], None]
Work = Callable[[Source, Targets], tuple[Plan, Account]]


def run_job(
    job: JobFiles, options: RunOptions, load_backend: Callable[[], Backend], progress: OnProgress, say: Say
) -> Result:
    """`load_backend` is called only once the input and the outputs have passed their checks."""

    def work(source: Source, targets: Targets) -> tuple[Plan, Account]:
        return work_here(job, options, load_backend(), progress, say, source, targets)

    return complete_job(job, options, work, say)


def work_here(
    job: JobFiles,
    options: RunOptions,
    backend: Backend,
    progress: OnProgress,
    say: Say,
    source: Source,
    targets: Targets,
) -> tuple[Plan, Account]:
    span = video_span(source, options.span)
    if source.seekable and span.end - span.start > _LONGEST_WHOLE_SECONDS:
        return Passes(job, options, Alone(backend), progress, say, source).run(targets)
    PartStore.of(job).remove()
    share = ANALYSIS_SHARE if source.seekable and not options.saved else 0
    rendering = Rendering(source, targets, options, backend, meter(progress, span, share))
    if not source.seekable:
        return rendering.in_one_pass()
    if options.saved:
        plan = options.saved.plan.sparing(options.stream.wishes.keep)
        account = Account(backend.device, size=options.saved.subject.size)
    else:
        evidence, account = analyse(source.path, options, backend, meter(progress, span, 0, share if targets else 1))
        account.check_frames(source.path)
        plan = decide(evidence, options.stream.wishes)
    return plan, rendering.by_plan(plan, account.size) if targets else account


def _check_job(job: JobFiles, source: Source, options: RunOptions, staging: Staging) -> None:
    """Refuse now what would otherwise fail after the work."""
    check_request(source, container_of(job.video) if job.video else None, options)
    if options.saved:
        options.saved.check(job.input, options.span)
    for path in filter(None, (job.video, job.subtitles, job.matte)):
        staging.draft(path)
    for path in job.possible_outputs:
        refuse_existing(path, options.overwrite)
    if (folder := job.unread_folder) and os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"{folder}: is in the way of the folder for unread lines; name another output")


def complete_job(job: JobFiles, options: RunOptions, work: Work, say: Say) -> Result:
    """All that comes before and after `work`, which writes the videos that are wanted, and gives the plan."""
    began = time.perf_counter()
    with reported(job), Source(job.input) as source, Staging(options.overwrite) as staging:
        _check_job(job, source, options, staging)
        request = request_key(job, options) if source.seekable else None
        with PartStore.of(job).kept_on_failure(say):
            drafts, targets = {}, {}
            for shows, path in job.videos.items():
                drafts[path], kind = staging.draft(path), container_of(path)
                sink = partial(Sink, drafts[path], kind, source, options.span, alone=shows == "matte")
                targets[shows] = Target(kind, sink, shows)
            plan, done = work(source, targets)
            if request and request != request_key(job, options):
                done.notes.append("it grew or changed while it was read; run again once it is complete")
            result = _publish(job, options, source, plan, done, staging, drafts)
        if request:
            note_finished(job, options, request)
    return replace(result, seconds=time.perf_counter() - began)


def _publish(
    job: JobFiles,
    options: RunOptions,
    source: Source,
    plan: Plan,
    done: Account,
    staging: Staging,
    videos: dict[Path, Path],
) -> Result:
    shown = Span(done.first_time, done.end_time) if done.frames else options.span
    said = [
        replace(overlay, span=overlay.span & shown)
        for overlay in showing_within(plan.overlays, shown)
        if overlay.is_cue and options.stream.read
    ]
    done.cues = list(map(cue_of, said))
    if job.video:
        _inspect(videos[job.video], source, done, options)
    tracks = tracks_of(done.cues, options)
    texts, stale = draft_subtitles(job, tracks, staging), job.earlier_pictures
    pictures = draft_unread(job, said, done.cues, staging) if source.seekable else {}
    kind = container_of(job.video) if job.video else None
    if job.video and kind and kind.text_codec and options.subtitle_track and written(done.cues):
        plain, videos[job.video] = videos[job.video], staging.draft(job.video)
        add_soft_tracks(plain, videos[job.video], kind, kind.text_codec, tracks)
    staging.publish(pictures | texts | videos)
    for path in stale if options.overwrite else ():
        if path not in pictures:
            path.unlink(missing_ok=True)
    return Result(
        job.input,
        job.video,
        tuple(texts),
        done.frames,
        tuple(done.cues),
        0.0,
        done.device,
        done.decoder,
        done.encoder,
        done.damage,
        (*done.notes, *done.stream_notes),
        options.as_done(showing_within(plan.overlays, shown)),
        done.residue,
        tuple(pictures),
        job.matte,
        plan,
        done.size,
        done.settings,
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
        if options.stream.stabilize and video.field_order != "progressive":
            raise UsageError("--stabilize would mix the two fields of this interlaced video; deinterlace it first")
        if kind and options.subtitle_track and not kind.text_codec:
            raise UsageError(f"{kind.name} cannot hold a subtitle track; write .mkv or .mp4")
        if kind:
            encoder_settings(source, video, kind, options)
    except UsageError as error:
        raise UsageError(f"{source.path}: {error}") from error


def _inspect(video: Path, source: Source, done: Account, options: RunOptions) -> None:
    """Muxers move timestamps and drop tags in ways of their own, so the written file is asked what became of them."""
    with Source(video) as output:
        shift = output.first_time - done.first_time
        done.notes += losses(source, output, options.encoding)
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
