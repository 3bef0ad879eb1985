"""A contact sheet: before, mask and after, at a few places in a file."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from unburn.errors import UnburnError, UsageError
from unburn.media.devices import Codecs
from unburn.media.reader import TimedFrame
from unburn.media.sampling import frames_from, spread, video_span
from unburn.media.source import Source
from unburn.media.spans import Span, clock
from unburn.media.stills import Still, is_image
from unburn.media.transcode import awaited
from unburn.networks.interface import Backend
from unburn.pipeline.decide.verdicts import decide
from unburn.pipeline.options import StreamOptions
from unburn.pipeline.plan.overlays import Plan
from unburn.pipeline.renderer import Renderer

from .analysis import analyse_span
from .images import StillFrame
from .inputs import identity
from .options import RunOptions
from .staging import Staging, refuse_existing
from .thumbnails import scaled, thumbnail

_STRETCHES, _STRETCH_SECONDS = 4, 5.0
_RUN_FRAMES = 8
_MOST_ROWS = 5
_TILE_SIDE = 640
_GAP = 4
MASK_BGR = (255, 0, 255)


@dataclass
class Sample:
    """One frame as small BGR pictures; `mask` is true where something is erased, or `None` if nothing is."""

    frame_time: float
    before: np.ndarray
    after: np.ndarray
    mask: np.ndarray | None


def preview(
    path: Path, sheet: Path | None, options: StreamOptions, load_backend: Callable[[], Backend], overwrite: bool
) -> tuple[Path, list[float]]:
    """Write the sheet, and tell where it is and the times at which it shows something erased."""
    with opened(path) as source, Staging(overwrite) as staging:
        sheet = sheet or path.with_name(f"{path.stem}.preview.png")
        if sheet.suffix.lower() not in (".png", ".jpg", ".jpeg"):
            raise UsageError(f"{sheet}: a contact sheet is a .png or .jpg file")
        if identity(sheet) == identity(path) or not path.is_file():
            raise UsageError(f"{path}: a preview needs a regular file as input, and another as output")
        draft = staging.draft(sheet)
        refuse_existing(sheet, overwrite)
        rows = samples(source, options, load_backend(), _TILE_SIDE)
        try:
            draft.write_bytes(cv2.imencode(sheet.suffix, _sheet(rows))[1].tobytes())
            staging.publish({sheet: draft})
        except OSError as error:
            raise UnburnError(f"{sheet}: cannot be written: {error.strerror}") from error
        return sheet, [row.frame_time for row in rows if row.mask is not None]


def opened(path: Path) -> AbstractContextManager[Source | Still]:
    return nullcontext(Still(path)) if is_image(path) else Source(path)


def samples(source: Source | Still, options: StreamOptions, backend: Backend, side: int) -> list[Sample]:
    """A few frames with different things erased, or else a few untouched ones; their longer side is `side`."""
    if isinstance(source, Still):
        return [_sample_still(source, RunOptions(options), backend, side)]
    stretches = _stretches(video_span(source, Span()))
    plans = [
        decide(analyse_span(source.path, RunOptions(options), backend, span, span, lambda _: None)[0], options.wishes)
        for span in stretches
    ]
    places = [(plan, time) for plan in plans for time in _erased_times(plan)] or [
        (plan, time) for plan in plans if plan.span.end > plan.span.start for time in spread(plan.span, _STRETCHES)
    ]
    rows = {
        row.frame_time: row for place in _thinned(places) for row in _sample(source, *place, options, backend, side)
    }
    return list(rows.values())


def _stretches(whole: Span) -> list[Span]:
    if whole.end - whole.start <= _STRETCHES * _STRETCH_SECONDS:
        return [Span()]
    return [Span(time - _STRETCH_SECONDS / 2, time + _STRETCH_SECONDS / 2) for time in spread(whole, _STRETCHES)]


def _erased_times(plan: Plan) -> Iterator[float]:
    last = -math.inf
    for start, end in (overlay.span for overlay in plan.overlays if overlay.verdict == "erase"):
        if start > last:
            yield (last := (start + end) / 2)


def _sample_still(still: Still, options: RunOptions, backend: Backend, side: int) -> Sample:
    cleaned, size = still.rgb.copy(), scaled(still.rgb.shape[1::-1], side)
    frame = StillFrame(cleaned, backend)
    hole = frame.render(frame.plan(options), options, []).last_holes[0]
    before, after = (cv2.resize(rgb[..., ::-1], size, interpolation=cv2.INTER_AREA) for rgb in (still.rgb, cleaned))
    return Sample(0.0, before, after, _small_mask(hole, size))


def _small_mask(hole: Callable[[], np.ndarray] | None, size: Sequence[int]) -> np.ndarray | None:
    if hole and (mask := hole()).any():
        return cv2.resize(mask * 255, size, interpolation=cv2.INTER_AREA) > 0
    return None


def _sample(
    source: Source, plan: Plan, time: float, options: StreamOptions, backend: Backend, side: int
) -> Iterator[Sample]:
    """The frame at `time`, filled from the few after it."""
    kernels, video = backend.kernels.fork(), source.video
    renderer: Renderer[TimedFrame] = Renderer(backend, kernels, replace(options, delay=_RUN_FRAMES - 1), plan)
    with Codecs(backend).decoder(source) as decoder:
        frames = [awaited(frame, kernels) for frame in frames_from(source, decoder, time, _RUN_FRAMES)]
        for first in frames[:1]:
            before = thumbnail(first.picture, video, kernels, side)
            if not any(renderer.push(frame) for frame in frames):
                renderer.finish(frames[-1].end)
            mask = _small_mask(renderer.last_holes[0], before.shape[1::-1])
            yield Sample(first.time, before, thumbnail(first.picture, video, kernels, side), mask)
        for frame in frames:
            frame.surface.ready = kernels.mark()
            frame.surface.release()


def _thinned(places: Sequence[tuple[Plan, float]]) -> list[tuple[Plan, float]]:
    count = min(len(places), _MOST_ROWS)
    return [places[index * len(places) // count] for index in range(count)]


def _sheet(rows: Sequence[Sample]) -> np.ndarray:
    return np.vstack([np.hstack(list(_tiles(row))) for row in rows])


def _tiles(row: Sample) -> Iterator[np.ndarray]:
    marked = row.before // 2
    if row.mask is not None:
        marked[row.mask] += np.array(MASK_BGR, np.uint8) // 2
    for title, image in ((f"before, {clock(row.frame_time)}", row.before), ("mask", marked), ("after", row.after)):
        tile = cv2.copyMakeBorder(image, 26, _GAP, _GAP, _GAP, cv2.BORDER_CONSTANT, value=(24, 24, 24))
        cv2.putText(tile, title, (_GAP, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (230, 230, 230), 1, cv2.LINE_AA)
        yield tile
