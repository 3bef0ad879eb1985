"""`unburn bench baseline`."""

import json
import tempfile
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from unburn.errors import UsageError

from .options import Device, Precision, picture_size

_ROW = "{:<16}{:>10}{:>12}{:>12}{:>8}"


def baseline(
    size: Annotated[str, typer.Option(metavar="WxH", help="Of the frame.")] = "1920x1080",
    seconds: Annotated[float, typer.Option(min=0, max=600, help="How long to repeat each job for.")] = 2,
    device: Device = "auto",
    precision: Precision = "auto",
    models: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The paper's three networks. Default: random weights.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures and the machine as JSON.")] = False,
) -> None:
    """Time CTPN, CRNN and EdgeConnect beside the shipped networks."""
    from unburn.bench.baseline import check_size, compare, write_untrained
    from unburn.bench.machine import describe_machine
    from unburn.networks import open_backend
    from unburn.networks.models import PAPER_STEMS, Models

    check_size(*(sides := picture_size("--size", size)))
    if models:
        files = Models.open(models)
        if missing := [f"{stem}.onnx" for name, stem in PAPER_STEMS.items() if name not in files.from_paper]:
            raise UsageError(f"{models}: lacks {' and '.join(missing)}")
    elif not find_spec("torch"):
        raise UsageError("Making the paper's networks needs PyTorch: pip install torch")
    ours = open_backend(device, precision)
    with tempfile.TemporaryDirectory(prefix="unburn-bench-") as folder:
        if models is None:
            write_untrained(Path(folder))
        paper = open_backend(device, precision, models or folder)
        timings = compare(paper, ours, *sides, seconds)
    weights = str(models) if models else "random, for timing only"
    if as_json:
        figures = {"timings": [asdict(timing) for timing in timings], "paper_weights": weights}
        typer.echo(json.dumps(figures | {"paper_path": paper.reason, "machine": describe_machine(ours)}))
        return
    typer.echo(f"Paper:  {paper.reason}\n        weights: {weights}\nunburn: {ours.reason}")
    typer.echo(_ROW.format("Job", "Pixels", "Paper, ms", "unburn, ms", "Ratio"))
    for timing in timings:
        own = (f"{timing.unburn_ms:.2f}", f"{timing.paper_ms / timing.unburn_ms:.1f}") if timing.unburn_ms else "--"
        typer.echo(_ROW.format(timing.job, timing.size, f"{timing.paper_ms:.2f}", *own))
