"""`unburn text`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unburn.errors import UnburnError, UsageError

from . import complain, exit_status
from .options import Device, Models, Overwrite, Precision, Quiet, Reader, engine_loader

if TYPE_CHECKING:
    from unburn.text.found import FoundText


def text(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Images, videos, or folders of them.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .json, .xml or .xgtf (ViPER), or .txt file. Default: print the text.",
        ),
    ] = None,
    draw: Annotated[
        Path | None,
        typer.Option(metavar="FILE|FOLDER", help="Also write the input with boxes: a picture, or .mp4 for a video."),
    ] = None,
    interval: Annotated[
        float, typer.Option(min=0, max=2, metavar="SECONDS", help="How often a video is searched; 0 is every frame.")
    ] = 0.2,
    device: Device = "auto",
    precision: Precision = "auto",
    models: Models = None,
    reader: Reader = None,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object per input, a line each.")] = False,
) -> None:
    """Find and read all the text in images and videos, scene text too."""
    from unburn.jobs.inputs import is_batch
    from unburn.jobs.staging import Staging
    from unburn.text import drawing, formats
    from unburn.text.files import read_text

    from .report import Report

    batch, report = is_batch(inputs), Report(quiet, as_json)
    paths = _inputs(inputs)
    if output and output.suffix.lower() not in formats.FORMATS:
        raise UsageError(f"{output}: not a format that text is written in; use {', '.join(formats.FORMATS)}")
    drawings = _drawings(paths, draw, batch) if draw else {}
    outputs = [*drawings.values(), *filter(None, [output])]
    _check_outputs(paths, outputs, overwrite)
    results: list[FoundText] = []
    statuses = []
    with Staging(overwrite) as staging:
        drafts = {path: staging.draft(path) for path in outputs}
        engine = engine_loader(device, precision, models, report.say, reader)()
        for path in paths:
            try:
                with report.progress(path.name) as progress:
                    found = read_text(path, interval=interval, engine=engine, progress=progress)
            except UnburnError as error:
                report.failed(path, str(error))
                statuses.append(exit_status(error))
                drafts.pop(drawings.get(path, path), None)
                continue
            report.say(_summary(found))
            if as_json:
                print(json.dumps(formats.as_dict(found)), flush=True)
            elif not output:
                sys.stdout.buffer.write(_encoded("\n" * bool(results) + formats.as_text([found], batch)))
                sys.stdout.flush()
            results.append(found)
            if target := drawings.get(path):
                with _writing(target):
                    drawing.draw(found, drafts[target], target.suffix.lower())
        if not results:
            raise typer.Exit(min(statuses))
        with _writing(output or draw):
            if output:
                drafts[output].write_bytes(_encoded(formats.FORMATS[output.suffix.lower()](results, batch)))
            staging.publish(drafts)
    raise typer.Exit(int(bool(statuses)))


def _inputs(names: Sequence[str]) -> list[Path]:
    """Each file once. A folder's earlier drawings are left out."""
    from unburn.jobs.inputs import identity, is_batch, media_in

    paths: dict[object, Path] = {}
    for given in map(Path, names):
        listed = (
            (path for path in media_in(given) if not path.stem.endswith(".boxes")) if is_batch([given]) else [given]
        )
        for path in listed:
            paths.setdefault(identity(path), path)
    if not paths:
        raise UsageError(f"{', '.join(names)}: no images or videos found")
    return list(paths.values())


def _drawings(paths: Sequence[Path], draw: Path, batch: bool) -> dict[Path, Path]:
    """Where each input's boxes are drawn. Makes the folder, if one is meant."""
    from unburn.media.stills import IMAGE_FORMATS, is_image

    if not draw.suffix or draw.is_dir():
        with _writing(draw):
            draw.mkdir(parents=True, exist_ok=True)
        return {path: draw / f"{path.name}.boxes{'.png' if is_image(path) else '.mp4'}" for path in paths}
    if batch:
        raise UsageError(f"{draw}: with several inputs, --draw names a folder")
    known = [*IMAGE_FORMATS, *([] if is_image(paths[0]) else [".mp4"])]
    if draw.suffix.lower() not in known:
        raise UsageError(f"{draw}: the boxes of {paths[0].name} can be drawn into {', '.join(known)}")
    return {paths[0]: draw}


def _check_outputs(inputs: Sequence[Path], outputs: Sequence[Path], overwrite: bool) -> None:
    from unburn.jobs.inputs import identity
    from unburn.jobs.staging import refuse_existing

    taken = set(map(identity, inputs))
    for path in outputs:
        if identity(path) in taken:
            raise UsageError(f"{path}: is an input, or would be written for two of them; name another output")
        taken.add(identity(path))
        with _writing(path):
            refuse_existing(path, overwrite)


@contextmanager
def _writing(path: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnburnError(f"{path}: cannot be written: {error.strerror}") from error


def _encoded(content: str) -> bytes:
    """A file's name may not be UTF-8."""
    return content.encode(errors="backslashreplace")


def _summary(found: FoundText) -> str:
    from unburn.media.spans import listed

    from .report import counted

    if found.damage:
        complain(f"{found.input}: the recording is damaged or cut off at {listed(found.damage)}")
    unread = sum(not line.text for line in found.lines)
    lines = f"{counted(len(found.lines), 'line')} in {counted(len(found.blocks), 'block')}"
    return f"{found.input}: {lines if found.lines else 'no text found'}" + f", {unread} of them not read" * bool(unread)
