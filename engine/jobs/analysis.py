"""The first pass through a file: its frames become evidence, and that a plan."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import cast

from unburn.media.cuts import Part
from unburn.media.devices import Codecs
from unburn.media.reader import TimedFrame, is_within, read, skip_to
from unburn.media.source import Source
from unburn.media.spans import Span
from unburn.media.threads import producing
from unburn.media.transcode import awaited, queue_depth
from unburn.networks.interface import Backend
from unburn.pipeline.analyse.analyser import Analyser
from unburn.pipeline.analyse.evidence import Evidence

from .account import Account
from .options import RunOptions

_CONTEXT_SECONDS = 15.0
"""Before `--start` and after `--end`: what is a subtitle shows in the lines around it."""
_OVERLAP_SECONDS = 2.0
"""How far a part looks into the next, so that the two can agree on the lines that they share."""

Heard = Callable[[TimedFrame], None]


def analyse(
    path: Path, options: RunOptions, backend: Backend, heard: Heard, part: Part | None = None
) -> tuple[Evidence, Account]:
    """Only the frames within both `options.span` and `part` are counted, and `heard` of."""
    wanted, part = options.span, part or Part(options.span.start)
    start = part.start if part.frames else max(0.0, wanted.start - _CONTEXT_SECONDS)
    around = Span(start, min(part.end + _OVERLAP_SECONDS, wanted.end + _CONTEXT_SECONDS))
    return analyse_span(path, options, backend, around, wanted & part.span, heard)


def analyse_span(
    path: Path, options: RunOptions, backend: Backend, span: Span, counted: Span, heard: Heard
) -> tuple[Evidence, Account]:
    kernels, account, end = backend.kernels.fork(), Account(backend.device), span.start
    # A line's words also tell it from the next, so it is read even if no subtitles are wanted.
    analyser = Analyser(backend, kernels, options.stream.wishes.regions)
    with closing(analyser), Source(path) as source:
        skip_to(source, span.start, margin=0)
        with Codecs(backend).decoder(source) as decoder:
            with producing("unburn-decode", read(source, decoder, span, ()), queue_depth(source.video)) as frames:
                for frame in cast("list[TimedFrame]", frames):
                    analyser.take(awaited(frame, kernels))
                    if is_within(frame.time, counted):
                        account.count(frame)
                        heard(frame)
                    frame.surface.ready, end = kernels.mark(), frame.end
                    frame.surface.release()
            analyser.interrupt(end)
        account.decoder, account.damage = decoder.name, source.damage.within(counted)
    return analyser.evidence(), account
