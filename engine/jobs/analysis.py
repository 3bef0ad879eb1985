"""The first pass through a file: its frames become a plan."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import cast

from unburn.media.devices import Codecs
from unburn.media.reader import TimedFrame, is_within, read, skip_to
from unburn.media.source import Source
from unburn.media.spans import ALL_TIME, Span
from unburn.media.threads import producing
from unburn.media.transcode import awaited, queue_depth
from unburn.networks.interface import Backend
from unburn.pipeline.analyse.analyser import Analyser
from unburn.pipeline.decide.verdicts import decide
from unburn.pipeline.plan.overlays import Plan

from .account import Account
from .options import RunOptions

CONTEXT_SECONDS = 15.0
"""Before and after the part that is wanted: what is a subtitle shows in the lines around it."""


def analyse(
    path: Path, options: RunOptions, backend: Backend, heard: Callable[[TimedFrame], None], part: Span = ALL_TIME
) -> tuple[Plan, Account]:
    """Only the frames within both `options.span` and `part` are counted, and `heard` of."""
    wanted = options.span & part
    around = Span(max(0.0, wanted.start - CONTEXT_SECONDS), wanted.end + CONTEXT_SECONDS)
    return analyse_span(path, options, backend, around, wanted, heard)


def analyse_span(
    path: Path, options: RunOptions, backend: Backend, span: Span, counted: Span, heard: Callable[[TimedFrame], None]
) -> tuple[Plan, Account]:
    kernels, account, end = backend.kernels.fork(), Account(backend.device), span.start
    # A line's words also tell it from the next, so it is read even if no subtitles are wanted.
    analyser = Analyser(backend, kernels, options.stream.wishes.regions)
    with closing(analyser), Source(path) as source:
        skip_to(source, span.start)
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
    wishes = options.stream.wishes
    return decide(analyser.evidence(), wishes), account
