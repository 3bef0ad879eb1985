"""`unburn serve`."""

from __future__ import annotations

import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from unburn.errors import UsageError

from .options import Device, Models, Precision, Reader, engine_loader


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but a loopback address needs --token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8750,
    token: Annotated[
        str | None,
        typer.Option(envvar="UNBURN_TOKEN", metavar="SECRET", help="What clients must send. Default: a new one."),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where jobs are kept. Default: in the user's data folder.")
    ] = None,
    queue: Annotated[int, typer.Option(min=1, help="How many jobs may wait; more are refused.")] = 16,
    max_upload: Annotated[int, typer.Option(min=1, metavar="MB", help="The largest file that is taken.")] = 8000,
    font: Annotated[
        Path | None, typer.Option(metavar="FILE", exists=True, dir_okay=False, help="To burn cues in with.")
    ] = None,
    device: Device = "auto",
    precision: Precision = "auto",
    models: Models = None,
    reader: Reader = None,
) -> None:
    """Serve a REST API and a page, on loopback."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise UsageError("The server needs more packages: in unburn's folder, pip install '.[serve]'")
    import platformdirs

    from unburn.server.listening import serving

    say, folder = partial(typer.echo, err=True), data or platformdirs.user_data_path("unburn")
    load_engine = engine_loader(device, precision, models, say, reader)
    with serving(
        load_engine,
        folder,
        host,
        port,
        token=token,
        most_waiting=queue,
        most_upload_bytes=max_upload * 10**6,
        font=font,
    ) as access:
        say(f"Serving at {access.url}, with the jobs in {folder}. Ctrl-C stops it.")
        if token is None and sys.stderr.isatty():  # Others may be able to read a log.
            say(f"Open {access.url}/#token={access.token}")
        say(f"The token is in {access.authorization}, for the page and for curl -H @FILE.")
        while True:
            time.sleep(3600)
