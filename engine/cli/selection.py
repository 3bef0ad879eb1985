"""`unburn bench selection`."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from unburn.errors import UsageError

from .options import Device, Models, Precision, engine_loader


def selection(
    corpus: Annotated[
        Path | None,
        typer.Argument(
            metavar="[CORPUS]",
            help="From `python -m unburn.training corpus`; its held-out part is scored. Default: videos generated "
            "now, on drawn landscapes with the installed fonts.",
        ),
    ] = None,
    videos: Annotated[int, typer.Option(min=1, help="How many to generate.")] = 30,
    device: Device = "auto",
    precision: Precision = "auto",
    models: Models = None,
) -> None:
    """How much of the speech is erased, and how much other text is harmed, by kind."""
    say = partial(typer.echo, err=True)
    try:
        from unburn.bench.selection import generated_corpus, score
        from unburn.training.corpus.videos import HELD_OUT, labelled_videos
    except ModuleNotFoundError as error:
        raise UsageError(f"this benchmark needs {error.name}: in unburn's folder, pip install '.[bench]'") from error
    with tempfile.TemporaryDirectory(prefix="unburn-bench-") as folder:
        paths = labelled_videos(corpus / HELD_OUT) if corpus else generated_corpus(Path(folder), videos, say)
        typer.echo(score(paths, engine_loader(device, precision, models, say)().backend).table())
