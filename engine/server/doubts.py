"""The cues that are worth checking, and the pictures of the lines that could not be read."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from unburn.cues.formats import milliseconds
from unburn.jobs.paths import JobFiles
from unburn.jobs.result import Result

from .schema import Doubt

PICTURES = "unread"


def picture_in(folder: Path, number: int) -> Path:
    return folder / PICTURES / f"{number}.png"


def gather_doubts(result: Result, folder: Path) -> list[Doubt]:
    """The least sure first. The pictures are moved into `folder`."""
    (folder / PICTURES).mkdir(exist_ok=True)
    files, numbers = JobFiles(result.input, result.video, result.subtitles[0]), defaultdict(list)
    for number, path in enumerate(result.unread_pictures, 1):
        path.replace(picture_in(folder, number))
        numbers[_time_in(path)].append(number)
    unread = [
        (cue, 0.0, numbers[_time_in(files.unread_picture(milliseconds(cue)[0], 1))])
        for cue in result.cues
        if cue.is_unread
    ]
    return [
        Doubt(start=cue.start, end=cue.end, text=cue.text, confidence=confidence, pictures=pictures)
        for cue, confidence, pictures in (*unread, *((cue, cue.confidence, []) for cue in result.unsure))
    ]


def _time_in(picture: Path) -> str:
    return picture.name.rpartition("_")[0]
