"""The stream that a run's options call for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from unburn.media.codec import Colour, VideoFormat

from .options import RunOptions

if TYPE_CHECKING:
    from unburn.api.engine import Engine
    from unburn.pipeline.stream import Stream


@contextmanager
def open_stream(
    engine: Engine, options: RunOptions, video: VideoFormat | None, notes: list[str]
) -> Iterator[Stream[Any]]:
    """`video` is `None` for an image. What the user should hear of is added to `notes` at the end."""
    if not options.replacement:
        with engine.stream(options.stream) as plain:
            yield plain
        return
    from unburn.pipeline.letter.stream import ReplacingStream

    colour = video.colour if video else Colour()
    aspect = float(video.pixel_aspect or 1) ** (-1 if video.quarter_turns % 2 else 1) if video else 1
    stream: ReplacingStream[Any] = ReplacingStream(engine.backend, options.stream, options.replacement, colour, aspect)
    with stream:
        yield stream
    notes += stream.notes
