"""`unburn bench latency`."""

from __future__ import annotations

import json
import tempfile
from dataclasses import asdict
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unburn.errors import UnburnError, UsageError

from .options import Device, Models, Overwrite, picture_size

if TYPE_CHECKING:
    from unburn.bench.latency.figures import Run
    from unburn.bench.latency.trial import LatencyTrial

_FILES = "latency.json", "latency.svg", "timeline.json"


def latency(
    video: Annotated[
        Path | None, typer.Option("--input", "-i", metavar="VIDEO", help="Default: a generated clip with subtitles.")
    ] = None,
    size: Annotated[
        list[str] | None,
        typer.Option(metavar="480p|720p|1080p|1440p|4k|WxH", help="Repeatable.", show_default="720p and 1080p"),
    ] = None,
    precision: Annotated[list[str] | None, typer.Option(metavar="int8|fp16|fp32", help="Repeatable.")] = None,
    runner: Annotated[
        list[str] | None, typer.Option(metavar="tensorrt|tensorrt-rtx|torch", help="On a GPU. Repeatable.")
    ] = None,
    streams: Annotated[
        list[int] | None,
        typer.Option(min=1, max=1024, help="Repeatable.", show_default="search for the most that keep real time"),
    ] = None,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Try every size, precision and runner, of those not named.")
    ] = False,
    seconds: Annotated[float, typer.Option(min=0.2, max=3600, help="Measured in each trial.")] = 8,
    warm_up: Annotated[float, typer.Option(min=0, max=60, help="Seconds left out at the start of each.")] = 1,
    budget: Annotated[float, typer.Option(min=1, help="The p99, in ms, up to which a stream is real time.")] = 200,
    batch_wait_ms: Annotated[
        float | None,
        typer.Option(help="How long a network waits for other streams; 0 for no batches.", show_default="3 on a GPU"),
    ] = None,
    device: Device = "auto",
    models: Models = None,
    folder: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FOLDER", help=f"Write {', '.join(_FILES)} here.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    nvtx: Annotated[bool, typer.Option("--nvtx", help="Mark the stages for Nsight Systems.")] = False,
    compare: Annotated[
        Path | None, typer.Option(metavar="OLD.json", help="Fail if this run is worse by more than the noise.")
    ] = None,
    tolerance: Annotated[float, typer.Option(min=0, help="Percent allowed by --compare beyond the noise.")] = 10,
) -> None:
    """Time live streams stage by stage, and find how many this machine holds in real time."""
    from unburn.bench.latency import table
    from unburn.bench.latency.compare import REPORT_VERSION, load_report, regressions
    from unburn.bench.latency.plot import plot
    from unburn.bench.latency.sweep import SIZES, backends, measure, write_feed
    from unburn.bench.latency.timeline import TraceTimeline
    from unburn.bench.latency.trial import TrialOptions
    from unburn.bench.machine import describe_machine
    from unburn.jobs.staging import Staging, refuse_existing
    from unburn.networks.batching import check_wait

    check_wait(batch_wait_ms)
    if video and size:
        raise UsageError("--size is for the generated clip; --input is measured at its own size")
    if nvtx and not find_spec("nvtx"):
        raise UsageError("--nvtx needs NVIDIA's Python package: pip install nvtx")
    names = size or (list(SIZES) if sweep else ["720p", "1080p"])
    sizes = list(dict.fromkeys(SIZES.get(name.lower()) or picture_size("--size", name) for name in names))
    old = load_report(compare) if compare else None
    plan = TrialOptions(seconds, warm_up, budget, import_module("nvtx") if nvtx else None, batch_wait_ms)
    timeline, cases, say = TraceTimeline(), [], partial(typer.echo, err=True)

    def tell(title: str, run: Run, trial: LatencyTrial) -> None:
        say(f"  {table.run_line(run)}")
        if folder:
            timeline.add(title, trial)

    with tempfile.TemporaryDirectory(prefix="unburn-bench-") as scratch, Staging(overwrite) as staging:
        drafts = {}
        if folder:
            _make(folder)
            for name in _FILES:
                refuse_existing(folder / name, overwrite)
                drafts[folder / name] = staging.draft(folder / name)

        @cache
        def feed(width: int, height: int) -> Path:
            write_feed(path := Path(scratch, f"{width}x{height}.mp4"), width, height, warm_up + seconds)
            return path

        for backend in backends(device, precision or (), runner or (), models, sweep):
            machine = describe_machine(backend)
            for clip in [video] if video else (feed(*sides) for sides in sizes):
                say(title := f"{clip.stem}, {backend.reason}")
                cases.append(measure(backend, clip, streams or (), plan, partial(tell, title)))
        settings = {"input": video and str(video), "seconds": seconds, "warm_up": warm_up, "budget_ms": budget}
        settings["batch_wait_ms"] = batch_wait_ms
        # Each case names its own backend.
        machine = {key: value for key, value in machine.items() if key not in ("runner", "precision", "path")}
        report = {"version": REPORT_VERSION, **settings, "machine": machine, "cases": list(map(asdict, cases))}
        hardware = machine.get("gpu") or f"{machine['processor']}, {machine['cores']} cores"
        contents = json.dumps(report, indent=1), plot(cases, str(hardware), budget), timeline.text()
        for draft, content in zip(drafts.values(), contents, strict=False):
            draft.write_text(content, "utf-8")
        staging.publish(drafts)
    lines = [line for case in cases for line in table.case_lines(case)] + list(map(table.verdict, cases))
    typer.echo(json.dumps(report) if as_json else "\n".join(lines))
    if old:
        if differing := [key for key in ("input", "machine", "batch_wait_ms") if old.get(key) != report[key]]:
            say(f"{compare} differs in its {' and '.join(differing)}; compare the two reports to see how")
        if faults := regressions(old, report, tolerance / 100):
            raise UnburnError("\n  ".join([f"worse than {compare}:", *faults]))
        say(f"No worse than {compare}")


def _make(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise UsageError(f"{folder}: cannot be made: {error.strerror}") from error
