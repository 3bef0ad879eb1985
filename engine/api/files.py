"""`unburn.run`: one call for one file."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from unburn.api.engine import Engine
from unburn.errors import UsageError
from unburn.jobs.images import run_image
from unburn.jobs.options import RunOptions
from unburn.jobs.paths import JobFiles, PathLike, is_batch, list_jobs
from unburn.jobs.result import Progress, Result
from unburn.jobs.videos import run_job
from unburn.media.codec import Codec, Preset
from unburn.media.containers import Encoding
from unburn.media.spans import Span
from unburn.media.stills import is_image
from unburn.pipeline.areas import Region, area_to_erase
from unburn.pipeline.options import StreamOptions

if TYPE_CHECKING:
    from unburn.pipeline.letter.replacement import Replacement


def run(
    path: PathLike,
    output: PathLike | None = None,
    subtitles: PathLike | None = None,
    *,
    write_video: bool = True,
    write_subtitles: bool = True,
    split_languages: bool = False,
    subtitle_track: bool = False,
    replace: PathLike | None = None,
    font: PathLike | None = None,
    regions: Sequence[str] = (),
    erase: Sequence[str | Path] = (),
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
    networks once for many files. `progress` is called for each frame, on the calling thread; an exception from it stops
    the run. Raises `UsageError` for an input or option that cannot be used, and `UnburnError` when the work fails;
    either way, no output is left behind.
    """
    if is_batch([path]):
        raise UsageError(f"{path}: is a folder; call run for each file in it, with one engine")
    if engine and reader is not None:
        raise UsageError("An engine has its own reader: pass Engine(reader=...) instead of both")
    options = RunOptions(
        stream_options(regions, erase, clean=write_video, read=write_subtitles),
        Encoding(codec, quality, preset, lossless),
        Span(start, math.inf if end is None else end),
        split_languages,
        subtitle_track,
        overwrite,
        load_replacement(replace, font),
    )
    (job,) = list_jobs([path], output, subtitles, options)
    return run_file(job, options, lambda: engine or Engine(reader=reader if write_subtitles else None), progress)


def run_file(
    job: JobFiles, options: RunOptions, load_engine: Callable[[], Engine], progress: Callable[[Progress], None] | None
) -> Result:
    return (run_image if is_image(job.input) else run_job)(job, options, load_engine, progress)


def load_replacement(cues: PathLike | None, font: PathLike | None) -> Replacement | None:
    if cues is None:
        if font is not None:
            raise UsageError(f"{font}: --font is for the text of --replace; name a subtitle file with that")
        return None
    from unburn.pipeline.letter.replacement import Replacement

    return Replacement.load(Path(cues), None if font is None else Path(font))


def stream_options(regions: Sequence[str], erase: Sequence[str | Path], clean: bool, read: bool) -> StreamOptions:
    regions = [regions] if isinstance(regions, str) else regions
    erase = [erase] if isinstance(erase, str | Path) else erase
    return StreamOptions(clean, read, tuple(map(Region, regions)), tuple(map(area_to_erase, erase)))
