"""Whole commands, from start to exit, beside the ffmpeg program doing the same without any cleaning."""

from __future__ import annotations

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import Literal, NamedTuple

from unburn.errors import UnburnError, UsageError
from unburn.pipeline.erase.interface import Effort

from .served import direct_and_served
from .speed import QUALITY

Extra = Literal["replace", "text", "serve"]

_FIRST_FRAME = """
import av, sys, unburn
with unburn.Engine(sys.argv[2]).cleaner("yuv420p", delay=0) as cleaner:
    frame = next(av.open(sys.argv[1]).decode(video=0))
    cleaner.push(frame.to_ndarray(format="yuv420p"), 0)
"""


class Timing(NamedTuple):
    name: str
    seconds: float
    baseline: str | None
    """The name of an earlier timing to compare with."""


def time_commands(
    video: Path, scratch: Path, device: str, extras: Collection[Extra], repeats: int, effort: Effort = "standard"
) -> list[Timing]:
    """Medians. The repeats take turns, so that a slow spell of the machine falls on all alike."""
    if not shutil.which("ffmpeg"):
        raise UsageError("This benchmark's baseline is the ffmpeg program, which is not installed")
    works: list[tuple[str, Callable[[], object], str | None]] = [
        (name, partial(_run, name, command, scratch), baseline)
        for name, command, baseline in _commands(video.resolve(), device, extras, effort)
    ]
    with ExitStack() as stack:
        warm_ups = [works[1][1]]
        if "serve" in extras:
            direct, served = stack.enter_context(direct_and_served(video, scratch, device, effort))
            works += [("unburn.run, loaded", direct, None), ("unburn serve, loaded", served, "unburn.run, loaded")]
            warm_ups += [direct, served]
        for work in warm_ups:
            work()
        rounds = [[_seconds(work) for _, work, _ in works] for _ in range(repeats)]
    return [
        Timing(name, median(times[index] for times in rounds), baseline)
        for index, (name, _, baseline) in enumerate(works)
    ]


def _commands(
    video: Path, device: str, extras: Collection[Extra], effort: Effort
) -> Iterator[tuple[str, list, str | None]]:
    ffmpeg = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-i", video]
    unburn = [sys.executable, "-m", "unburn"]
    common = [video, "--device", device, "--overwrite", "--quiet"]
    clean = [*unburn, "run", *common, "-o", "clean.mkv", "--codec", "h264", "--quality", QUALITY, "--effort", effort]
    x264 = ["-c:v", "libx264", "-preset", "veryfast", "-crf", QUALITY, "-c:a", "copy", "plain.mkv"]
    yield "unburn --help", [*unburn, "--help"], None
    yield "first frame", [sys.executable, "-c", _FIRST_FRAME, video, device], None
    yield "ffmpeg, decode", [*ffmpeg, "-an", "-f", "null", "-"], None
    yield "unburn run --no-video", [*unburn, "run", *common, "--no-video", "-s", "cues.srt"], "ffmpeg, decode"
    yield "ffmpeg, transcode", [*ffmpeg, *x264], None
    yield "unburn run", clean, "ffmpeg, transcode"
    if "replace" in extras:
        yield "unburn run --replace", [*clean, "--replace", "cues.srt"], "unburn run"
    if "text" in extras:
        yield "unburn text", [*unburn, "text", *common, "-o", "text.json"], "unburn run"


def _run(name: str, command: list, folder: Path) -> None:
    done = subprocess.run([str(part) for part in command], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise UnburnError(f"{name} failed: {''.join(done.stderr.strip().splitlines()[-1:])}")


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
