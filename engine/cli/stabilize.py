"""`unburn bench stabilize`."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from .options import Device


def stabilize(
    clips: Annotated[list[Path], typer.Argument(metavar="CLIP...", help="Hand-held videos of one shot each.")],
    shake: Annotated[bool, typer.Option("--shake", help="The clips are steady: shake them by a known path.")] = False,
    device: Device = "auto",
) -> None:
    """Cropping, distortion and stability, beside ffmpeg's vidstab."""
    from unburn.bench.stabilize import compare, table

    for clip in clips:
        with tempfile.TemporaryDirectory(prefix="unburn-bench-") as scratch:
            typer.echo(f"{clip}\n{table(compare(clip, Path(scratch), device, shake))}")
