"""`unburn bench`, and the benchmarks under it."""

from __future__ import annotations

import json
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from unburn.errors import UnburnError

from .baseline import baseline
from .options import Device, Effort, Models, Precision, engine_loader, picture_size
from .quality import quality
from .readers import readers
from .selection import selection
from .stabilize import stabilize

if TYPE_CHECKING:
    from unburn.bench.speed import Speed

Video = Annotated[
    Path | None, typer.Option("--input", "-i", metavar="VIDEO", help="Default: a generated clip with subtitles.")
]
Size = Annotated[str, typer.Option(metavar="WxH", help="Of the generated clip.")]

bench = typer.Typer(rich_markup_mode=None)
bench.command()(quality)
bench.command()(baseline)
bench.command()(readers)
bench.command()(selection)
bench.command()(stabilize)


@bench.callback(invoke_without_command=True)
def speed(
    context: typer.Context,
    video: Video = None,
    size: Size = "1920x1080",
    seconds: Annotated[float, typer.Option(min=0.5, max=600, help="Of the generated clip.")] = 8,
    effort: Effort = "standard",
    device: Device = "auto",
    precision: Precision = "auto",
    models: Models = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures and the machine as JSON.")] = False,
) -> None:
    """Time the cleaning of a video beside a plain transcode, and frame by frame."""
    if context.invoked_subcommand:
        return
    from unburn.bench.machine import describe_machine
    from unburn.bench.scenes import write_clip
    from unburn.bench.speed import measure
    from unburn.pipeline.options import effort_named

    sides, level = picture_size("--size", size), effort_named(effort)
    engine = engine_loader(device, precision, models, lambda reason: typer.echo(reason, err=True))()
    with tempfile.TemporaryDirectory(prefix="unburn-bench-") as folder:
        clip = video or Path(folder, "clip.mp4")
        if video is None:
            write_clip(clip, *sides, seconds)
        figures = measure(engine, clip, Path(folder), level)
    if as_json:
        asked = {"input": video and str(video), "effort": level}
        typer.echo(json.dumps({**asked, **asdict(figures), "machine": describe_machine(engine.backend)}))
    else:
        typer.echo("\n".join(_table(figures)))


@bench.command()
def commands(
    video: Video = None,
    size: Size = "1920x1080",
    seconds: Annotated[float, typer.Option(min=0.5, help="Of the generated clip; from 8 on, in steps of 8.")] = 40,
    sparse: Annotated[bool, typer.Option("--sparse", help="Subtitles on a quarter of its frames, not all.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Also time setting the cues again.")] = False,
    text: Annotated[bool, typer.Option("--text", help="Also time reading all the text.")] = False,
    serve: Annotated[bool, typer.Option("--serve", help="Also time a job through the REST API.")] = False,
    repeats: Annotated[int, typer.Option(min=1, help="Give the median of so many runs.")] = 1,
    effort: Effort = "standard",
    device: Device = "auto",
) -> None:
    """Time whole commands beside ffmpeg's decode and transcode of the same video."""
    from unburn.bench.commands import Extra, time_commands
    from unburn.bench.scenes import write_long_clip
    from unburn.media.source import Source
    from unburn.pipeline.options import effort_named

    level = effort_named(effort)
    with tempfile.TemporaryDirectory(prefix="unburn-bench-") as folder:
        clip, times = video or Path(folder, "clip.mp4"), {}
        if video is None:
            write_long_clip(clip, *picture_size("--size", size), seconds, sparse=sparse)
        with Source(clip) as source:
            typer.echo(f"{source.video.width}x{source.video.height}, {source.duration or 0:.1f} s")
        asked: dict[Extra, bool] = {"replace": replace, "text": text, "serve": serve}
        extras = [*filter(asked.get, asked)]
        for name, taken, other in time_commands(clip, Path(folder), device, extras, repeats, level):
            times[name] = taken
            beside = f"  {taken / times[other]:.2f} times {other}" if other else ""
            typer.echo(f"{name:24}{taken:7.2f} s{beside}")


@bench.command()
def host(
    size: Annotated[str, typer.Option(metavar="WxH")] = "1920x1080",
    frames: Annotated[int, typer.Option(min=1, max=600)] = 240,
    delay: Annotated[int, typer.Option(metavar="FRAMES", min=0, max=120, help="The look-ahead.")] = 0,
    effort: Effort = "fast",
    device: Device = "cuda",
    precision: Precision = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures and the machine as JSON.")] = False,
) -> None:
    """Time the Python for each frame of a stream on a GPU, without the waits, and count its launches and reads."""
    from unburn.bench.host import measure_host
    from unburn.bench.machine import describe_machine
    from unburn.pipeline.options import effort_named

    (width, height), level = picture_size("--size", size), effort_named(effort)
    backend = engine_loader(device, precision, None, partial(typer.echo, err=True))().backend
    cost = measure_host(backend, (width // 2 * 2, height // 2 * 2), frames, delay, level)
    if as_json:
        asked = {"size": size, "delay": delay, "effort": level}
        typer.echo(json.dumps({**asked, **asdict(cost), "machine": describe_machine(backend)}))
    else:
        typer.echo("\n".join(f"{name.replace('_', ' '):18}{value:10.4g}" for name, value in asdict(cost).items()))


@bench.command()
def memory(
    size: Annotated[str, typer.Option(metavar="WxH")] = "640x360",
    minutes: Annotated[list[float] | None, typer.Option(min=0.1, help="Repeatable. Default: 6 and 60.")] = None,
    container: Annotated[Literal["mp4", "mkv"], typer.Option()] = "mp4",
    device: Device = "auto",
) -> None:
    """Measure the peak memory of a job on generated videos of several lengths."""
    from unburn.bench.memory import peak_megabytes

    sides = picture_size("--size", size)
    with tempfile.TemporaryDirectory(prefix="unburn-bench-") as folder:
        for length in minutes or (6, 60):
            peak = peak_megabytes(sides, length, f".{container}", Path(folder), ["--device", device])
            typer.echo(f"{size} {container}, {length:g} minutes: {peak:.0f} MB")


@bench.command()
def soak(
    minutes: Annotated[float, typer.Option(min=0.25)] = 30,
    size: Annotated[str, typer.Option(metavar="WxH")] = "1280x720",
    fps: Annotated[Literal["5", "10", "15", "30"], typer.Option()] = "30",
    device: Device = "auto",
    precision: Precision = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures and the machine as JSON.")] = False,
) -> None:
    """Run a live stream on loopback, and fail if its memory grows or its timing drifts."""
    from unburn.bench.machine import describe_machine
    from unburn.bench.soak import soak

    sides, tell = picture_size("--size", size), partial(typer.echo, err=True)
    engine = engine_loader(device, precision, None, tell)()
    result = soak(engine, sides, int(fps), 60 * minutes, tell)
    if as_json:
        typer.echo(json.dumps({**asdict(result), "faults": result.faults, "machine": describe_machine(engine.backend)}))
    else:
        typer.echo("\n".join(f"{name.replace('_', ' '):18}{value:10.6g}" for name, value in asdict(result).items()))
    if result.faults:
        raise UnburnError(f"the soak failed: {'; '.join(result.faults)}")


def _table(speed: Speed) -> list[str]:
    ratio, times = speed.clean_seconds / speed.plain_seconds, speed.per_frame_ms
    per_frame = "no subtitle was found"
    if times:
        spread = f"p50 {times.p50:.2f}, p95 {times.p95:.2f}, max {times.max:.2f}"
        per_frame = f"{times.mean:7.2f} ms   {spread}, over {times.frames} frames"
    return [
        f"{speed.width}x{speed.height}, {speed.frames} frames, {speed.decoder} to {speed.encoder}",
        f"Plain transcode      {speed.frames / speed.plain_seconds:7.1f} fps",
        f"File to file         {speed.frames / speed.clean_seconds:7.1f} fps  "
        f"{1 / ratio:.0%} of the plain transcode's speed, {ratio:.2f} times its time",
        f"Detect to composite  {per_frame}",
    ]
