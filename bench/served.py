"""A job through the REST API, and the same job through `unburn.run`; both on engines that are loaded already."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import unburn
from unburn.errors import UnburnError
from unburn.pipeline.erase.interface import Effort


@contextmanager
def direct_and_served(
    video: Path, scratch: Path, device: str, effort: Effort
) -> Iterator[tuple[Callable[[], object], ...]]:
    """The served job counts from the upload's first byte to the last byte of both downloads."""
    command = [sys.executable, "-m", "unburn", "serve", "--port=0", f"--device={device}", f"--data={scratch / 'jobs'}"]
    token = secrets.token_hex(24)
    with subprocess.Popen(
        command, env=os.environ | {"UNBURN_TOKEN": token}, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            jobs, engine = f"{_address(server)}/api/jobs", unburn.Engine(device)
            output = scratch / f"direct{video.suffix}"
            yield (
                lambda: unburn.run(video, output, effort=effort, overwrite=True, engine=engine),
                lambda: _job(jobs, token, video, scratch, effort),
            )
        finally:
            server.terminate()


def _address(server: subprocess.Popen[str]) -> str:
    line = ""
    for line in server.stderr or ():
        if line.startswith("Serving at "):
            return line.split()[2].rstrip(",")
    raise UnburnError(f"unburn serve failed: {line.strip()}")


def _job(jobs: str, token: str, video: Path, scratch: Path, effort: Effort) -> None:
    opener = build_opener(ProxyHandler({}))
    opener.addheaders = [("Authorization", f"Bearer {token}")]
    fetch = opener.open
    headers = {"Content-Type": "application/octet-stream", "Content-Length": str(video.stat().st_size)}
    with (
        video.open("rb") as body,
        fetch(Request(f"{jobs}?name=clip{video.suffix}&effort={effort}", body, headers)) as answer,
    ):
        job = f"{jobs}/{json.load(answer)['id']}"
    with fetch(f"{job}?wait=3600") as answer:
        if (state := json.load(answer))["state"] != "done":
            raise UnburnError(f"the server's job is {state['state']}: {state['error']}")
    for part in ("files/clean", "subtitles"):
        with fetch(f"{job}/{part}") as answer, (scratch / "download").open("wb") as file:
            shutil.copyfileobj(answer, file)
    fetch(Request(job, method="DELETE")).close()
