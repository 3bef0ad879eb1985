"""The commands. Each imports what it works with only when it runs, which keeps `--help` quick."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any

import typer

from unburn.urls import refuse_urls

from .bench import bench
from .calibrate import calibrate
from .doctor import doctor
from .evaluate import evaluate
from .export import export
from .latency import latency
from .live import live
from .preview import preview
from .run import run
from .scan import scan
from .serve import serve
from .text import text

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"unburn {version('unburn')}")
        raise typer.Exit


@app.callback()
def _unburn(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Turn a video with burned-in subtitles into a clean video and a subtitle file."""


def refuse_stray_urls(arguments: Sequence[str]) -> None:
    """Before the parser, whose own messages repeat a value."""
    is_live, taking_values = "live" in arguments[:1], set[str]()
    if is_live:
        commands: Any = typer.main.get_command(app)
        options = (option for option in commands.commands["live"].params if not getattr(option, "is_flag", True))
        taking_values = {name for option in options for name in option.opts}
    for before, word in pairwise(["", *arguments]):
        if "--cluster" in (before, word.partition("=")[0]):
            continue  # Ray's own addresses are URLs, so that option says what to write instead.
        if word.startswith("-"):
            refuse_urls(word.partition("=")[2] if word.startswith("--") else word[2:])
        elif not is_live or before in taking_values:
            refuse_urls(word)


for command in (run, scan, live, preview, text, serve, doctor, export, calibrate):
    app.command()(command)
app.command("eval")(evaluate)
bench.command()(latency)
app.add_typer(bench, name="bench")


def with_strengths(arguments: Sequence[str]) -> list[str]:
    """Typer has no option whose value may be left out."""
    followers = zip(arguments, [*arguments[1:], ""][: len(arguments)], strict=True)
    bare = [given == "--stabilize" and not re.fullmatch(r"-?\d*\.?\d+", following) for given, following in followers]
    if not any(bare):
        return list(arguments)
    from unburn.pipeline.options import USUAL_STRENGTH

    return [f"{given}={USUAL_STRENGTH}" if is_bare else given for given, is_bare in zip(arguments, bare, strict=True)]
