"""`unburn.run` and `unburn.scan`: one call for one file."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from unburn.api.engine import Engine
from unburn.errors import UsageError
from unburn.jobs.files import run_file
from unburn.jobs.inputs import PathLike, is_batch
from unburn.jobs.options import RunOptions, load_replacement, networks_named
from unburn.jobs.paths import list_jobs
from unburn.jobs.progress import Progress
from unburn.jobs.result import Result
from unburn.jobs.scanning import Scan, scan_file
from unburn.jobs.translations import Translations
from unburn.media.codec import Codec, Preset
from unburn.media.containers import Encoding
from unburn.media.spans import Span
from unburn.pipeline.erase.interface import Effort
from unburn.pipeline.options import stream_options
from unburn.pipeline.plan.file import read_plan
from unburn.urls import refuse_urls

if TYPE_CHECKING:
    from unburn.pipeline.letter.replacement import Replacement


def run(
    path: PathLike,
    output: PathLike | None = None,
    subtitles: PathLike | None = None,
    *,
    matte: PathLike | None = None,
    write_video: bool = True,
    write_subtitles: bool = True,
    languages: Sequence[str] = (),
    split_languages: bool = False,
    subtitle_track: bool = False,
    replace: PathLike | Replacement | None = None,
    style: Sequence[str] = (),
    encoding: str | None = None,
    font: PathLike | None = None,
    plan: PathLike | None = None,
    remove: Sequence[str] = (),
    regions: Sequence[str] = (),
    keep: Sequence[str] = (),
    erase: Sequence[str | Path] = (),
    effort: Effort = "standard",
    stabilize: bool | float = False,
    codec: Codec | None = None,
    quality: float | None = None,
    preset: Preset = "veryfast",
    lossless: bool = False,
    start: float = 0.0,
    end: float | None = None,
    overwrite: bool = False,
    reader: str | Path | None = None,
    engine: Engine | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Write a clean copy of the video or image at `path` and its subtitles, by default as NAME.clean.EXT and .srt.

    The options are those of `unburn run`, with times in seconds. Pass an `engine` to choose the device, or to load the
    networks once for many files. `progress` is called for each frame of each pass, on the calling thread; an exception
    from it stops the run. Raises `UsageError` for an input or option that cannot be used, and `UnburnError` when the
    work fails; either way, no output is left behind, and the same call goes on from the parts that were finished.
    """
    translation = replace if isinstance(replace, str | os.PathLike) else None
    refuse_urls(path, output, subtitles, matte, translation, font, plan, erase, reader)
    if is_batch([path]):
        raise UsageError(f"{path}: is a folder; call run for each file in it, with one engine")
    if engine and reader is not None:
        raise UsageError("An engine has its own reader: pass Engine(reader=...) instead of both")
    doubts: list[str] = []
    options = RunOptions(
        stream_options(
            regions,
            erase,
            keep,
            remove,
            clean=write_video,
            read=write_subtitles,
            effort=effort,
            languages=languages,
            stabilize=stabilize,
        ),
        Encoding(codec, quality, preset, lossless),
        Span(start, math.inf if end is None else end),
        split_languages,
        subtitle_track,
        overwrite,
        saved=None if plan is None else read_plan(Path(plan)),
        networks=(engine.networks if engine else networks_named(None, reader if write_subtitles else None)),
    )
    (job,) = list_jobs([path], output, subtitles, options, matte)
    if replace is None or isinstance(replace, str | os.PathLike):
        cues = None if replace is None else Translations(Path(replace), [job]).of(job)
        replace = load_replacement(cues, font, encoding, doubts.append, style)
    options = dataclasses.replace(options, replacement=replace)
    result = run_file(
        job, options, lambda: (engine or Engine(reader=reader if write_subtitles else None)).backend, progress
    )
    return dataclasses.replace(result, notes=(*doubts, *result.notes))


def scan(
    path: PathLike,
    output: PathLike | None = None,
    *,
    remove: Sequence[str] = (),
    regions: Sequence[str] = (),
    keep: Sequence[str] = (),
    languages: Sequence[str] = (),
    start: float = 0.0,
    end: float | None = None,
    overwrite: bool = False,
    engine: Engine | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Scan:
    """Write the plan for a video or an image, by default as NAME.plan.json, and beside it a sheet to look over.

    The options and errors are those of `run`, which obeys the plan, edited or not, if it is passed as `plan`.
    """
    refuse_urls(path, output)
    span = Span(start, math.inf if end is None else end)
    options = RunOptions(stream_options(regions, (), keep, remove, languages=languages), span=span, overwrite=overwrite)
    return scan_file(
        Path(path), None if output is None else Path(output), options, lambda: (engine or Engine()).backend, progress
    )
