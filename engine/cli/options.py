"""Options that several commands share."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unburn.errors import UsageError

if TYPE_CHECKING:
    from unburn.api.engine import Engine

Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda[:N]", help="Where the work is done.")]
Precision = Annotated[str, typer.Option(metavar="auto|int8|fp16|fp32", help="Of the networks' arithmetic.")]
Models = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="A folder of networks to use instead of the shipped ones.")
]
Reader = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FOLDER",
        help="Read with a PP-OCR recogniser: ppocr, ppocr-tiny, ppocr-medium, arabic, cyrillic, korean, thai, or a "
        "folder. A name is downloaded once.",
    ),
]
Regions = Annotated[
    list[str] | None,
    typer.Option(
        "--region",
        metavar="X,Y,W,H",
        help="Look only here, and take any overlay text here for a subtitle. Pixels or percent; repeatable.",
    ),
]
Erase = Annotated[
    list[str] | None,
    typer.Option(metavar="X,Y,W,H|MASK.png", help="Also fill this fixed area, such as a logo. Repeatable."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")]

_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)")


def seconds(text: str) -> float:
    if not (match := _TIME.fullmatch(text.strip())):
        raise UsageError(f"{text!r} is not a time: write seconds or [H:]M:S, as in 90.5 or 1:30.5")
    hours, minutes, rest = (float(part or 0) for part in match.groups())
    return hours * 3600 + minutes * 60 + rest


def picture_size(option: str, size: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,4})x([0-9]{1,4})", size)
    if not match or any(int(side) % 2 or not 144 <= int(side) <= 8192 for side in match.groups()):
        raise UsageError(f"{option} {size}: write two even sides from 144 to 8192, as in 1280x720")
    return int(match[1]), int(match[2])


def engine_loader(
    device: str, precision: str, models: Path | None, say: Callable[[str], None], reader: str | None = None
) -> Callable[[], Engine]:
    """Loads once, on the first call, and says what was chosen."""

    @cache
    def load() -> Engine:
        from unburn.api.engine import Engine

        engine = Engine(device, precision, models, reader)
        say(engine.backend.reason)
        return engine

    return load
