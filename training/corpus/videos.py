"""Labelled videos, written to disk."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from random import Random

import av

from unburn.errors import UsageError
from unburn.training.data.pack import Pack
from unburn.training.data.studio import Studio

from .burning import Burner, trace
from .labels import save_labels
from .programmes import compose
from .stage import Stage

FIT, HELD_OUT = "fit", "held-out"
"""The two folders of a corpus. They share no footage."""
_REPORT_EVERY = 25


def write_video(studio: Studio, seed: str, path: Path) -> None:
    """Write the video, and then its labels beside it as NAME.npz."""
    random = Random(seed)
    while True:
        stage = Stage(studio, random)
        ground = compose(stage)
        size, times = (stage.width, stage.height), [1000 * frame // stage.rate for frame in range(stage.frames)]
        if labels := trace(stage.showings, size, times) + ground.labels():
            break
    burn = Burner([*stage.drawings, *(event for showing in stage.showings for event in showing.events)], size)
    path.with_suffix(".npz").unlink(missing_ok=True)
    with av.open(str(path), "w") as container:
        options = {"crf": str(random.randint(18, 32)), "preset": "superfast"}
        stream = container.add_stream("libx264", stage.rate, options, width=stage.width, height=stage.height)
        stream.codec_context.thread_count = 1
        for number, picture in enumerate(ground.pictures()):
            frame = burn(av.VideoFrame.from_ndarray(picture, "yuv420p"), times[number])
            frame.pts, frame.time_base = number, Fraction(1, stage.rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    save_labels(path, labels)


def write_corpus(pack: Pack, folder: Path, count: int, held_out: bool, report: Callable[[str], None]) -> list[Path]:
    """Videos that already have their labels are kept, so a stopped run resumes."""
    studio, paths = Studio(pack, held_out), [folder / f"{number:04}.mp4" for number in range(count)]
    folder.mkdir(parents=True, exist_ok=True)
    for done, path in enumerate(paths, 1):
        if not (path.exists() and path.with_suffix(".npz").exists()):
            write_video(studio, f"{'held out' if held_out else 'fit'} {path.stem}", path)
        if done % _REPORT_EVERY == 0 or done == count:
            report(f"{folder}: {done} of {count} videos")
    return paths


def labelled_videos(folder: Path) -> list[Path]:
    if not (paths := sorted(labels.with_suffix(".mp4") for labels in folder.glob("*.npz"))):
        raise UsageError(f"{folder} has no labelled videos; make them with `python -m unburn.training corpus`")
    return paths
