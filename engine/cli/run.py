"""`unburn run`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from unburn.errors import UnburnError, UsageError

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
    Stabilize,
    Start,
    engine_loader,
    span_of,
)

if TYPE_CHECKING:
    from unburn.jobs.options import RunOptions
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
    matte: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|FORMAT",
            help="Also write what was changed, white on black: a .mkv, .mov or .mp4, or just one of these formats.",
        ),
    ] = None,
    recursive: Annotated[
        bool, typer.Option("--recursive", "-r", help="Take in subfolders, and mirror them in the output folder.")
    ] = False,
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
        typer.Option(
            metavar="CUES|FOLDER",
            help="Burn in this .srt, .vtt, .ass or .json, in the old text's place and style. From a folder, each input "
            "takes the file with its name.",
        ),
    ] = None,
    style: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE,...", help="For --replace: colour, outline, box, size, margin. Repeatable."),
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
    stabilize: Stabilize = 0,
    start: Start = "0",
    end: End = None,
    codec: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="h264, hevc, av1, vp9, ffv1, prores, dnxhr, dnxhd, xavc or mpeg2; or a profile, "
            "as in prores-4444 and dnxhr-hqx. Default: the input's.",
        ),
    ] = None,
    quality: Annotated[
        float | None,
        typer.Option(metavar="NUMBER", help="The encoder's CRF or CQ; lower is finer. Default: by measured fidelity."),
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
    from unburn.jobs.inputs import is_batch
    from unburn.jobs.options import RunOptions, load_replacement, networks_named
    from unburn.jobs.paths import list_jobs
    from unburn.jobs.translations import Translations
    from unburn.media.containers import Encoding
    from unburn.pipeline.options import stream_options
    from unburn.pipeline.plan.file import read_plan

    from .report import Report

    report, reader, batch = Report(quiet, as_json), None if no_subtitles else reader, is_batch(inputs)
    options = RunOptions(
        stream_options(
            regions or (),
            erase or (),
            keep or (),
            remove or (),
            clean=not no_video,
            read=not no_subtitles,
            effort=effort,
            stabilize=stabilize,
            languages=languages or (),
        ),
        Encoding(cast("Codec | None", codec), quality, cast("Preset", preset), lossless),
        span_of(start, end),
        split_languages,
        subtitle_track,
        overwrite,
        saved=read_plan(plan) if plan else None,
        networks=networks_named(models, reader),
    )
    jobs = list_jobs(inputs, output, subtitles, options, matte, recursive, report.warn)
    translations = Translations(replace, jobs) if replace else None

    def options_for(job: JobFiles) -> RunOptions:
        cues, warn = translations.of(job) if translations else None, partial(report.warn, path=job.input)
        return dataclasses.replace(options, replacement=load_replacement(cues, font, encoding, warn, style or ()))

    due, statuses = _due(jobs, options_for, report) if batch else ({jobs[0]: options_for(jobs[0])}, {})
    load_engine = engine_loader(device, precision, models, report.say, reader)
    with cluster_work(cluster, part_length, due, (device, precision, models, reader), report) as elsewhere:
        if batch and any(job not in elsewhere for job in due):
            load_engine()  # Outside the jobs: a device that cannot be had would fail them all.
        for number, (job, own) in enumerate(due.items(), 1):
            work = elsewhere.get(job) or partial(run_file, job, own, lambda: load_engine().backend, say=report.say)
            statuses[job] = _run_one(job, work, report, f"{number}/{len(due)} " * batch + job.input.name)
    failed = [str(job.input) for job in jobs if statuses.get(job)]
    if batch:
        summary = f"{len(statuses) - len(failed)} done, {len(jobs) - len(statuses)} skipped, {len(failed)} failed"
        report.say(summary + (f": {', '.join(failed)}" if failed else ""))
    raise typer.Exit(min(statuses.values()) if len(failed) == len(jobs) else int(bool(failed)))


def _due(
    jobs: Sequence[JobFiles], options_for: Callable[[JobFiles], RunOptions], report: Report
) -> tuple[dict[JobFiles, RunOptions], dict[JobFiles, int]]:
    """The jobs to do, and the statuses of those that cannot be: the user hears of them now, not hours later."""
    from unburn.jobs.receipts import is_finished

    due, statuses = {}, {}
    for job in jobs:
        try:
            options = options_for(job)
            if options.overwrite or not is_finished(job, options):
                due[job] = options
            else:
                report.skipped(job.input)
        except UsageError as error:
            report.failed(job.input, str(error))
            statuses[job] = exit_status(error)
    return due, statuses


def _run_one(job: JobFiles, work: Work, report: Report, title: str) -> int:
    try:
        with report.progress(title) as progress:
            result = work(progress)
    except Exception as error:  # Whatever one file brings about, the next gets its turn.
        known = isinstance(error, UnburnError)
        report.failed(job.input, str(error) if known else f"{job.input}: failed with {type(error).__name__}: {error}")
        return exit_status(error)
    report.done(result)
    return 0
