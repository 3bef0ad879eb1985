"""The work that a job can ask for. Each task writes into a scratch folder, and tells what is to be kept of it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import cast, get_args

from unburn.api.engine import Engine
from unburn.api.files import run
from unburn.cues.formats import as_json
from unburn.errors import UnburnError
from unburn.jobs.options import RunOptions
from unburn.jobs.result import Result
from unburn.media.containers import CONTAINERS, Encoding
from unburn.pipeline.areas import Region
from unburn.pipeline.options import StreamOptions, stream_options

from .cues import Cues
from .playable import write_playable
from .schema import Job, Options, Role, Selection, Summary, Task
from .store import Store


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
    files: dict[Role, Path]
    outdated: tuple[Role, ...] = ()
    cues: Cues | None = None
    changes: dict[str, object] = field(default_factory=dict)
    """To the job's other fields."""


@contextmanager
def explained(name: str, path: Path, scratch: Path | None = None) -> Iterator[None]:
    """Errors name the file as its owner knows it, and no folder of the server's."""
    try:
        yield
    except UnburnError as error:
        text = str(error).replace(str(path), name)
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
        Encoding(options.codec, options.quality, options.preset, options.lossless),
        subtitle_track=options.subtitle_track,
    )


def _run(work: Work, options: Options, cues: Path | None = None) -> Result:
    job = work.job
    extension = job.files["input"].extension
    if job.media.kind == "video":
        extension = f".{options.container}" if options.container else extension if extension in CONTAINERS else ".mkv"
    return run(
        work.store.file(job, "input"),
        work.folder / f"output{extension}" if options.video else None,
        work.folder / "output.json" if options.subtitles else None,
        write_video=options.video,
        write_subtitles=options.subtitles,
        subtitle_track=options.subtitle_track,
        remove=options.remove,
        regions=options.region,
        keep=options.keep,
        erase=options.erase,
        effort=options.effort,
        languages=options.languages,
        replace=cues,
        font=work.font if cues else None,
        codec=options.codec,
        quality=options.quality,
        preset=options.preset,
        lossless=options.lossless,
        engine=work.engine,
        progress=lambda now: work.progress(now.fraction),
    )


def _clean(work: Work) -> Outcome:
    options = work.job.options
    result = _run(work, options)
    summary = Summary(
        frames=result.frames,
        seconds=result.seconds,
        fps=result.fps,
        device=result.device,
        finished=datetime.now(timezone.utc),
    )
    outdated = tuple(role for role in get_args(Role) if not role.startswith("input"))
    cues = Cues(found=list(result.cues)) if options.subtitles else None
    warnings = replace(result, unread_pictures=()).warnings  # The page has the video, and the folder is not kept.
    warnings += filter(None, [result.to_check])
    changes: dict[str, object] = {"summary": summary, "warnings": warnings, "cleaned_with": options}
    return Outcome({"clean": result.video} if result.video else {}, outdated, cues, changes)


def _replace(work: Work) -> Outcome:
    cues = work.folder / "cues.json"
    cues.write_bytes(as_json((work.store.cues(work.job) or Cues()).placed(work.job.media)).encode())
    shown = work.job.cleaned_with or work.job.options  # A later cleaning may have been cancelled, or have failed.
    options = shown.model_copy(update={"video": True, "subtitles": False, "subtitle_track": False})
    result = _run(work, options, cues)
    warnings = [warning.replace(str(cues), work.job.name) for warning in result.warnings]
    changes: dict[str, object] = {"warnings": warnings, "burned_edits": work.job.cue_edits}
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


TASKS: dict[Task, Callable[[Work], Outcome]] = {"clean": _clean, "replace": _replace, "playable": _playable}
