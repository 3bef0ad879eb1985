"""`unburn bench quality`."""

import json
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from unburn.errors import UnburnError, UsageError

from .options import Device, Effort, Models, Overwrite, Precision, Reader, engine_loader, picture_size


def need_drawing() -> None:
    if not (find_spec("fontTools") and find_spec("PIL")):
        raise UsageError("Drawing subtitles needs more packages: in unburn's folder, pip install '.[bench]'")


def quality(
    clips: Annotated[
        list[Path] | None, typer.Argument(metavar="[CLIP]...", help="Without subtitles. Default: a generated clip.")
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="SHEET.png", help="Also write crops from before and after.")
    ] = None,
    text: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The cues to burn in, an empty line apart. Default: English.")
    ] = None,
    font: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: one that covers ASCII.")] = None,
    seconds: Annotated[float, typer.Option(min=0.5, max=3600, help="How much of each clip to use.")] = 7.6,
    size: Annotated[str, typer.Option(metavar="WxH", help="Of the generated clip.")] = "1280x720",
    effort: Effort = "standard",
    device: Device = "auto",
    precision: Precision = "auto",
    models: Models = None,
    reader: Reader = None,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures and the machine as JSON.")] = False,
) -> None:
    """Burn subtitles into clean clips, and score their removal and reading beside Telea's method."""
    need_drawing()
    from unburn.bench.machine import describe_machine
    from unburn.bench.quality import cases, report
    from unburn.bench.quality.captions import open_font
    from unburn.bench.quality.trial import try_case
    from unburn.jobs.staging import refuse_existing
    from unburn.kernels.cache import write_whole
    from unburn.pipeline.options import effort_named

    level = effort_named(effort)
    if sheet:
        if sheet.suffix.lower() != ".png":
            raise UsageError(f"{sheet}: the sheet is a PNG file, so name it .png")
        refuse_existing(sheet, overwrite)
    texts, sides = cases.read_texts(text) if text else cases.TEXTS, picture_size("--size", size)
    footage = [cases.Footage.of_file(clip, seconds) for clip in clips or ()] or [cases.Footage.drawn(*sides, seconds)]
    with tempfile.TemporaryDirectory(prefix="unburn-bench-") as folder:
        face, trials = open_font(font, texts, Path(folder)), []
        engine = engine_loader(device, precision, models, partial(typer.echo, err=True), reader)()
        for clip in footage:
            case = cases.burn(clip, texts, face, Path(folder, "burned.mp4"))
            trials.append(trial := try_case(engine, case, level))
            if not as_json:
                typer.echo(report.table(f"{trial.name}, {trial.frames} frames", report.figures_of(trial)))
    if as_json:
        each = [{"name": trial.name, "frames": trial.frames, **report.figures_of(trial)} for trial in trials]
        machine = describe_machine(engine.backend)
        typer.echo(json.dumps({"effort": level, "clips": each, "overall": report.overall(trials), "machine": machine}))
    elif len(trials) > 1:
        typer.echo(report.table(f"All {len(trials)} clips", report.overall(trials)))
    if sheet:
        try:
            write_whole(sheet, report.sheet(trials))
        except OSError as error:
            raise UnburnError(f"{sheet}: cannot be written: {error.strerror}") from error
