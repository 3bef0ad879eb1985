"""`unburn eval`."""

import json
from dataclasses import asdict
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer


class TextKind(str, Enum):
    overlay = "overlay"
    scene = "scene"


def evaluate(
    result: Annotated[
        Path, typer.Argument(metavar="RESULT", help="Subtitles, a video or image, or ViPER XML.", readable=False)
    ],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="A file of the same kind.", readable=False)],
    burned: Annotated[
        Path | None,
        typer.Option(metavar="INPUT", help="Videos: the one with the subtitles, to score what lay under them too."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Subtitles: TRUTH's. Default: told from its content.")
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(metavar="0..1", help="ViPER: a match's largest dice distance. Default: 0.5.")
    ] = None,
    kind: Annotated[TextKind | None, typer.Option(help="ViPER: score only this kind of text.")] = None,
    readability: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="ViPER: the least readability that is scored. Default: 2.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score subtitles, a cleaned video or found text against the truth."""
    from unburn.bench.quality import evaluation
    from unburn.bench.quality.labels import listing

    scores = evaluation.evaluate(
        result,
        truth,
        burned=burned,
        encoding=encoding,
        tolerance=tolerance,
        kind=kind.value if kind else None,
        readability=readability,
    )
    typer.echo(json.dumps(asdict(scores)) if as_json else listing(asdict(scores)))
