"""The work that a job can ask for. Each task writes into its work folder, and tells what is to be kept of it."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import cast, get_args

from unburn.api.engine import Engine
from unburn.api.files import run
from unburn.cues.formats import as_json
from unburn.cues.reading import read_styled
from unburn.errors import UnburnError
from unburn.jobs.options import RunOptions
from unburn.jobs.result import Result
from unburn.media.containers import Encoding, default_extension
from unburn.media.source import fingerprint
from unburn.media.spans import Span
from unburn.pipeline.areas import Region
from unburn.pipeline.letter.replacement import Replacement
from unburn.pipeline.options import StreamOptions, stream_options
from unburn.pipeline.plan.file import Subject
from unburn.pipeline.transcribe.cues import showing_within

from .cues import Cues
from .doubts import PICTURES, gather_doubts
from .plans import edited_plan, write_plan
from .playable import write_playable
from .schema import Job, Options, PlanState, Role, Selection, Summary, Task
from .store import Store

_OBEYED = "obeyed.json"
"""The plan as the last finished cleaning had it."""


@dataclass(frozen=True)
class Work:
    job: Job
    store: Store
    engine: Engine
    font: Path | None
    folder: Path
    progress: Callable[[float | None], None]


@dataclass(frozen=True)
class Outcome:
    files: dict[Role, Path] = field(default_factory=dict)
    outdated: tuple[Role, ...] = ()
    cues: Cues | None = None
    records: list[Path] = field(default_factory=list)
    """Other files and folders, which keep their names."""
    changes: dict[str, object] = field(default_factory=dict)
    """To the job's other fields."""


@contextmanager
def explained(name: str, path: Path, scratch: Path | None = None) -> Iterator[None]:
    """Errors name the file as its owner knows it, and no folder of the server's."""
    try:
        yield
    except UnburnError as error:
        text, code = str(error).replace(str(path), name), getattr(error.__cause__, "errno", None)
        if code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            text = f"{name}: the server cannot use its disk: {os.strerror(code)}; make room, and start the job again"
        raise type(error)(text.replace(f"{scratch}{os.sep}", "") if scratch else text) from error


def stream_options_of(selection: Selection, *, clean: bool, read: bool) -> StreamOptions:
    # In `run`, an `erase` that is no rectangle names a mask file; a client must not name files.
    for text in selection.erase:
        Region(text)
    return stream_options(selection.region, selection.erase, selection.keep, selection.remove, clean=clean, read=read)


def check_options(options: Options) -> None:
    stream_options(languages=options.languages)
    RunOptions(
        stream_options_of(options, clean=options.video, read=options.subtitles),
        _encoding(options),
        subtitle_track=options.subtitle_track,
    )


def _encoding(options: Options) -> Encoding:
    return Encoding(options.codec, options.quality, options.preset, options.lossless)


def _run(work: Work, options: Options, plan: Path | None, cues: Replacement | None = None) -> Result:
    job = work.job
    extension = job.files["input"].extension
    if job.media.kind == "video":
        usual = default_extension(extension, _encoding(options), options.subtitle_track)
        extension = f".{options.container}" if options.container else usual
    return run(
        work.store.file(job, "input"),
        work.folder / f"output{extension}" if options.video else None,
        work.folder / "output.json" if options.subtitles else None,
        write_video=options.video,
        write_subtitles=options.subtitles,
        subtitle_track=options.subtitle_track,
        plan=plan,
        remove=() if plan else options.remove,
        regions=() if plan else options.region,
        keep=options.keep,
        erase=options.erase,
        effort=options.effort,
        languages=options.languages,
        replace=cues,
        codec=options.codec,
        quality=options.quality,
        preset=options.preset,
        lossless=options.lossless,
        overwrite=True,  # A server may have been killed between this call's end and the job's.
        engine=work.engine,
        progress=lambda now: work.progress(now.fraction),
    )


def _own_plan(work: Work) -> Path:
    (path := work.folder / _OBEYED).write_bytes(edited_plan(work.store.folder(work.job)))
    return path


def _new_plan(work: Work, result: Result) -> tuple[PlanState, list[Path]]:
    subject = Subject(work.job.name, fingerprint(result.input), *result.size)
    overlays = tuple(showing_within(result.plan.overlays, Span()))
    return write_plan(work.folder, replace(result.plan, overlays=overlays, span=Span()), subject)


def _scan(work: Work) -> Outcome:
    options = work.job.options.model_copy(update={"video": False, "subtitles": True, "subtitle_track": False})
    state, records = _new_plan(work, _run(work, options, None))
    return Outcome(records=records, changes={"plan": state})


def _clean(work: Work) -> Outcome:
    job, options = work.job, work.job.options
    result = _run(work, options, _own_plan(work) if options.plan else None)
    state, records = (cast(PlanState, job.plan), []) if options.plan else _new_plan(work, result)
    if not options.plan:
        shutil.copyfile(records[0], work.folder / _OBEYED)
    records.append(work.folder / _OBEYED)
    cues = None
    if options.subtitles:
        cues = Cues(found=list(result.cues), doubts=gather_doubts(result, work.folder))
        if options.plan and (earlier := work.store.cues(job)):
            # Cues that were put before any cleaning stand for all that is found.
            cues = cues.with_edits_of(earlier if job.summary else Cues(found=cues.found, edited=earlier.edited))
        records.append(work.folder / PICTURES)
    summary = Summary(
        frames=result.frames,
        seconds=result.seconds,
        fps=result.fps,
        device=result.device,
        codec=result.codec,
        quality=result.quality,
        fidelity=result.fidelity,
        finished=datetime.now(timezone.utc),
    )
    changes: dict[str, object] = {
        "summary": summary,
        "warnings": [*replace(result, unread_pictures=()).warnings, *filter(None, [result.to_check])],
        "cleaned_with": options,
        "plan": state.model_copy(update={"obeyed": True}),
    }
    outdated = tuple(role for role in get_args(Role) if not role.startswith("input"))
    return Outcome({"clean": result.video} if result.video else {}, outdated, cues, records, changes)


def _replace(work: Work) -> Outcome:
    job, cues = work.job, work.folder / "cues.json"
    stored, doubts = work.store.cues(job) or Cues(), list[str]()
    cues.write_bytes(as_json(stored.placed(job.media)).encode())
    lettered = stored.lettered(read_styled(cues, None, doubts.append))
    replacement = Replacement.of(cues, lettered, work.font, doubts.append, job.lettering.style)
    # The picture stays that of the last finished cleaning, whatever has been asked for or edited since.
    shown, obeyed = job.cleaned_with or job.options, work.store.folder(job) / _OBEYED
    options = shown.model_copy(update={"video": True, "subtitles": False, "subtitle_track": False})
    plan = obeyed if obeyed.exists() else _own_plan(work) if job.plan and not job.summary else None
    result = _run(work, options, plan, replacement)
    warnings = [warning.replace(str(cues), job.name) for warning in (*doubts, *result.warnings)]
    changes: dict[str, object] = {"warnings": warnings, "burned_edits": job.cue_edits}
    return Outcome({"replaced": cast(Path, result.video)}, ("replaced-playable",), changes=changes)


def _playable(work: Work) -> Outcome:
    job = work.job
    copies = {role: cast(Role, f"{role}-playable") for role in job.files if not role.endswith("-playable")}
    missing = {role: copy for role, copy in copies.items() if copy not in job.files}
    files: dict[Role, Path] = {}

    def progress(fraction: float | None) -> None:
        work.progress(None if fraction is None else (len(files) + fraction) / len(missing))

    for role, copy in missing.items():
        write_playable(work.store.file(job, role), target := work.folder / f"{copy}.mp4", progress)
        files[copy] = target
    return Outcome(files)


TASKS: dict[Task, Callable[[Work], Outcome]] = {
    "clean": _clean,
    "scan": _scan,
    "replace": _replace,
    "playable": _playable,
}
