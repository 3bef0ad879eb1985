"""`unburn preview`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from .options import Device, Erase, Keep, Models, Overwrite, Precision, Quiet, Regions, Remove, engine_loader


def preview(
    video: Annotated[Path, typer.Argument(metavar="INPUT", help="A video or an image.", readable=False)],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="SHEET.png", help="Default: NAME.preview.png beside the input."),
    ] = None,
    remove: Remove = None,
    regions: Regions = None,
    keep: Keep = None,
    erase: Erase = None,
    device: Device = "auto",
    precision: Precision = "auto",
    models: Models = None,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
) -> None:
    """Show before, mask and after for a few cues, in seconds."""
    from unburn.jobs.preview import preview as write_sheet
    from unburn.media.spans import clock
    from unburn.pipeline.options import stream_options

    from .report import Report

    say = Report(quiet, as_json=False).say
    options = stream_options(regions or (), erase or (), keep or (), remove or ())
    load_engine = engine_loader(device, precision, models, say)
    sheet, times = write_sheet(video, output, options, lambda: load_engine().backend, overwrite)
    found = f"erased at {', '.join(map(clock, times))}" if times else "no subtitles at the places sampled"
    say(f"{video}: {found} -> {sheet}")
