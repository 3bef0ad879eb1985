"""`unburn run`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from unburn.errors import UnburnError

from . import exit_status
from .cluster import Cluster, PartLength, Work, cluster_work
from .options import (
    Device,
    Effort,
    End,
    Erase,
    Keep,
    Languages,
    Models,
    Overwrite,
    Precision,
    Quiet,
    Reader,
    Regions,
    Remove,
    Start,
    engine_loader,
    span_of,
)

if TYPE_CHECKING:
    from unburn.jobs.paths import JobFiles
    from unburn.media.codec import Codec, Preset

    from .report import Report


def run(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Videos, images, or folders of them.")],
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="VIDEO|FOLDER",
            help="The extension picks the container. Default: NAME.clean.EXT beside the input.",
        ),
    ] = None,
    subtitles: Annotated[
        str | None,
        typer.Option(
            "--subtitles",
            "-s",
            metavar="FILE|FORMAT",
            help="A .srt, .vtt, .ass, .json or .txt file, or just one of these formats. Default: SRT beside the video.",
        ),
    ] = None,
    no_video: Annotated[bool, typer.Option("--no-video", help="Only extract the subtitles.")] = False,
    no_subtitles: Annotated[bool, typer.Option("--no-subtitles", help="Only clean the video.")] = False,
    languages: Languages = None,
    split_languages: Annotated[
        bool, typer.Option("--split-languages", help="One subtitle file per language: NAME.clean.zh.srt and so on.")
    ] = False,
    subtitle_track: Annotated[
        bool, typer.Option("--subtitle-track", help="Also put the cues into the video as a soft subtitle track.")
    ] = False,
    replace: Annotated[
        Path | None,
        typer.Option(metavar="CUES", help="Burn in this .srt, .vtt, .ass or .json, in the old text's place and style."),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of the --replace file, such as cp1250. Default: told from its content."),
    ] = None,
    font: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For --replace. Default: installed fonts that have the letters.")
    ] = None,
    plan: Annotated[
        Path | None, typer.Option(metavar="PLAN.json", help="Obey this plan from `unburn scan`, edited or not.")
    ] = None,
    remove: Remove = None,
    regions: Regions = None,
    keep: Keep = None,
    erase: Erase = None,
    effort: Effort = "standard",
    start: Start = "0",
    end: End = None,
    codec: Annotated[
        str | None, typer.Option(metavar="h264|hevc|av1|vp9|ffv1", help="Default: the input's, or else h264.")
    ] = None,
    quality: Annotated[
        float | None,
        typer.Option(metavar="NUMBER", help="The encoder's CRF or CQ; lower is finer. Default: visually transparent."),
    ] = None,
    preset: Annotated[str, typer.Option(metavar="NAME", help="x264's names, ultrafast to veryslow.")] = "veryfast",
    lossless: Annotated[bool, typer.Option("--lossless", help="Change no sample outside what is erased.")] = False,
    device: Device = "auto",
    precision: Precision = "auto",
    models: Models = None,
    reader: Reader = None,
    cluster: Cluster = None,
    part_length: PartLength = None,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON summary per input, a line each.")] = False,
) -> None:
    """Write a clean video, or image, and a subtitle file for each input."""
    from unburn.jobs.files import run_file
    from unburn.jobs.options import RunOptions, load_replacement
    from unburn.jobs.paths import is_batch, list_jobs
    from unburn.media.containers import Encoding
    from unburn.pipeline.options import stream_options
    from unburn.pipeline.plan.file import read_plan

    from .report import Report

    report = Report(quiet, as_json)
    options = RunOptions(
        stream_options(
            regions or (),
            erase or (),
            keep or (),
            remove or (),
            clean=not no_video,
            read=not no_subtitles,
            effort=effort,
            languages=languages or (),
        ),
        Encoding(cast("Codec | None", codec), quality, cast("Preset", preset), lossless),
        span_of(start, end),
        split_languages,
        subtitle_track,
        overwrite,
        load_replacement(replace, font, encoding, report.warn),
        read_plan(plan) if plan else None,
    )
    jobs = list_jobs(inputs, output, subtitles, options)
    reader, batch = None if no_subtitles else reader, is_batch(inputs)
    load_engine = engine_loader(device, precision, models, report.say, reader)
    due = [job for job in jobs if overwrite or not (batch and job.is_finished)]
    with cluster_work(cluster, part_length, due, options, (device, precision, models, reader), report) as elsewhere:
        if batch and any(job not in elsewhere for job in due):
            load_engine()  # Outside the jobs: a device that cannot be had would fail them all.
        work = {
            job: elsewhere.get(job) or partial(run_file, job, options, lambda: load_engine().backend) for job in due
        }
        status = _run_batch(jobs, work, report) if batch else _run_one(jobs[0], work, report, jobs[0].input.name)
    raise typer.Exit(status)


def _run_batch(jobs: Sequence[JobFiles], work: Mapping[JobFiles, Work], report: Report) -> int:
    statuses, failed = [], []
    for number, job in enumerate(jobs, 1):
        if job not in work:
            report.skipped(job.input)
            continue
        statuses.append(_run_one(job, work, report, f"{number}/{len(jobs)} {job.input.name}"))
        if statuses[-1]:
            failed.append(str(job.input))
    summary = f"{len(statuses) - len(failed)} done, {len(jobs) - len(statuses)} skipped, {len(failed)} failed"
    report.say(summary + (f": {', '.join(failed)}" if failed else ""))
    return min(statuses) if len(failed) == len(jobs) else int(bool(failed))


def _run_one(job: JobFiles, work: Mapping[JobFiles, Work], report: Report, title: str) -> int:
    try:
        with report.progress(title) as progress:
            result = work[job](progress)
    except Exception as error:  # Whatever one file brings about, the next gets its turn.
        known = isinstance(error, UnburnError)
        report.failed(job.input, str(error) if known else f"{job.input}: failed with {type(error).__name__}: {error}")
        return exit_status(error)
    report.done(result)
    return 0
