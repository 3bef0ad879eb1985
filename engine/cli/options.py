"""Options that several commands share."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unburn.errors import UsageError

if TYPE_CHECKING:
    from unburn.api.engine import Engine
    from unburn.media.spans import Span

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
Languages = Annotated[
    list[str] | None,
    typer.Option("--lang", metavar="CODES", help="Of the text, as in en,zh. Default: told from the video's lines."),
]
Regions = Annotated[
    list[str] | None,
    typer.Option(
        "--region",
        metavar="X,Y,W,H[@START-END]",
        help="Look only here, and take any overlay text here for a subtitle. Pixels or percent; repeatable.",
    ),
]
Erase = Annotated[
    list[str] | None,
    typer.Option(metavar="X,Y,W,H|MASK.png[@START-END]", help="Also fill this fixed area, such as a logo. Repeatable."),
]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="X,Y,W,H[@START-END]", help="Erase nothing in this area. Repeatable.")
]
Remove = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KINDS",
        help="What to erase, among subtitles, titles, logos, screens and signs, with commas. Default: subtitles.",
    ),
]
Effort = Annotated[
    str,
    typer.Option(
        metavar="fast|standard|best",
        help="fast restores from earlier frames only, standard from the whole shot; best takes several times as long.",
    ),
]
Stabilize = Annotated[
    float,
    typer.Option(
        metavar="[STRENGTH]",
        show_default=False,
        help="Also take out the camera's shake, with no crop. The strength runs to 1, and is 0.5 if left out.",
    ),
]
Start = Annotated[str, typer.Option(metavar="TIME", help="Take only what follows: seconds or [H:]M:S.")]
End = Annotated[str | None, typer.Option(metavar="TIME", help="Take only what comes before.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")]


def span_of(start: str, end: str | None) -> Span:
    from unburn.media.spans import Span, seconds

    return Span(seconds(start), math.inf if end is None else seconds(end))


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
