"""A corpus video's evidence, with the label of each track."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np

from unburn.kernels.picture import Box
from unburn.media.pixels import view
from unburn.media.spans import Span
from unburn.networks.interface import Backend
from unburn.pipeline.analyse.analyser import Analyser
from unburn.pipeline.analyse.evidence import Edge, Evidence, Sighting, Track
from unburn.pipeline.analyse.follower import STANDING_FRAMES
from unburn.pipeline.frame import OwnFrame

from ..corpus.labels import Label, load_labels

_LEAST_INK = 0.06
"""Of a track's box."""


@dataclass(frozen=True)
class Example:
    evidence: Evidence
    rate: float
    owners: Sequence[int]
    """For each track, the index of its label; -1 if it is the footage's own text, or no text."""
    kinds: Sequence[str]


def analysed(video: Path, backend: Backend) -> Example:
    analyser = Analyser(backend, backend.kernels)
    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        rate = float(stream.average_rate or 1)
        for number, frame in enumerate(container.decode(stream)):
            analyser.take(OwnFrame(number / rate, view(frame)))
    analyser.interrupt((number + 1) / rate)
    analyser.close()
    evidence, labels = analyser.evidence(), load_labels(video)
    owners = [_owner(track, labels, rate) for track in evidence.tracks]
    return Example(evidence, rate, owners, [labels[owner].kind if owner >= 0 else "sign" for owner in owners])


def _owner(track: Track, labels: Sequence[Label], rate: float) -> int:
    box, frame = track.main.look.box, round(track.main.span.start * rate) + track.main.frames // 2
    inks = [_ink_in(label, frame, box) for label in labels]
    # A fade's faint end has no ink.
    for step in (3, -3):
        inks = (
            inks
            if any(inks)
            else [_ink_in(label, frame + step, box) * (label.first <= frame < label.end) for label in labels]
        )
    return int(np.argmax(inks)) if max(inks, default=0) > _LEAST_INK * box.area else -1


def _ink_in(label: Label, frame: int, box: Box) -> int:
    if not (ink := label.ink(frame)) or not (shared := ink[0] & box).area:
        return 0
    return int(np.count_nonzero(ink[1][shared.relative_to(ink[0]).slices]))


def excerpt(example: Example, span: Span, without: Sequence[int] = ()) -> Example:
    """About what the analyser would have found in this part alone, or a stream by its end; `without` these labels."""
    shots = [time for time in example.evidence.shots if span.start < time < span.end]
    kept = [
        (Track(seen), owner, kind)
        for track, owner, kind in zip(example.evidence.tracks, example.owners, example.kinds, strict=True)
        if owner not in without
        and (seen := tuple(_clipped(s, span, shots) for s in track.sightings if s.span.overlap(span) > 1e-6))
    ]
    kept.sort(key=lambda entry: entry[0].span.start)
    tracks, owners, kinds = zip(*kept, strict=True) if kept else ((), (), ())
    return Example(Evidence(tracks, (span.start, *shots), span), example.rate, owners, kinds)


def _clipped(seen: Sighting, span: Span, shots: Sequence[float]) -> Sighting:
    start, end = seen.span & span
    if span.start < seen.span.start and seen.span.end < span.end:
        return seen
    frames = max(1, round(seen.frames * (end - start) / (seen.span.end - seen.span.start)))
    share = math.sqrt((frames - 1) / seen.frames) * (frames > STANDING_FRAMES)
    ground = seen.ground._replace(change=seen.ground.change * share, picture_change=seen.ground.picture_change * share)
    changes = {"came": Edge.UNSEEN, "follows": None} if seen.span.start <= span.start else {}
    changes |= {"went": Edge.UNSEEN} if seen.span.end >= span.end else {}
    shown = Span(start if "came" in changes else seen.look.span.start, end if "went" in changes else seen.look.span.end)
    return replace(
        seen,
        span=Span(start, end),
        look=replace(seen.look, span=shown),
        frames=frames,
        ground=ground,
        steadiness=seen.steadiness if frames > 1 else 1.0,
        cuts=sum(start < time < end for time in shots),
        **changes,  # type: ignore[arg-type]
    )
