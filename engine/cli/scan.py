"""`unburn scan`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from .options import (
    Device,
    End,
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


def scan(
    video: Annotated[Path, typer.Argument(metavar="INPUT", help="A video or an image.", readable=False)],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PLAN.json",
            help="The sheet gets the same name, with .html. Default: NAME.plan.json beside the input.",
        ),
    ] = None,
    remove: Remove = None,
    regions: Regions = None,
    keep: Keep = None,
    languages: Languages = None,
    start: Start = "0",
    end: End = None,
    device: Device = "auto",
    precision: Precision = "auto",
    models: Models = None,
    reader: Reader = None,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON summary.")] = False,
) -> None:
    """Write what would be erased and kept, and why: a plan to edit, and a sheet to look over."""
    from unburn.jobs.options import RunOptions
    from unburn.jobs.scanning import scan_file
    from unburn.pipeline.options import stream_options

    from .report import Report

    report = Report(quiet, as_json)
    wanted = stream_options(regions or (), (), keep or (), remove or (), languages=languages or ())
    options = RunOptions(wanted, span=span_of(start, end), overwrite=overwrite)
    load_engine = engine_loader(device, precision, models, report.say, reader)
    with report.progress(video.name) as progress:
        found = scan_file(video, output, options, lambda: load_engine().backend, progress, report.say)
    report.scanned(found)
