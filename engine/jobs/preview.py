"""A contact sheet: before, mask and after, at a few places in a file."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import av
import cv2
import numpy as np

from unburn.errors import UnburnError, UsageError
from unburn.kernels.interface import Kernels
from unburn.media.codec import VideoFormat
from unburn.media.devices import Codecs
from unburn.media.reader import TimedFrame
from unburn.media.sampling import runs
from unburn.media.source import Source
from unburn.media.spans import Span, clock
from unburn.media.stills import Still, is_image
from unburn.media.transcode import awaited
from unburn.pipeline.options import StreamOptions

from .images import clean_image
from .paths import identity
from .staging import Staging, refuse_existing
from .survey import survey, video_span

if TYPE_CHECKING:
    from unburn.api.engine import Engine
    from unburn.pipeline.stream import Stream

_PLACES = 8
_RUN_FRAMES = 8
_MOST_ROWS = 5
_TILE_SIDE = 640
_GAP = 4
MASK_BGR = (255, 0, 255)
_SAME_MASK = 0.85
_MATRICES = {1: "ITU709", 9: "ITU709"}


@dataclass
class Sample:
    """One frame as small BGR pictures; `mask` is true where something is erased, or `None` if nothing is."""

    frame_time: float
    before: np.ndarray
    after: np.ndarray | None = None
    mask: np.ndarray | None = None


def preview(
    path: Path, sheet: Path | None, options: StreamOptions, load_engine: Callable[[], Engine], overwrite: bool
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
        rows = samples(source, options, load_engine(), _TILE_SIDE)
        try:
            draft.write_bytes(cv2.imencode(sheet.suffix, _sheet(rows))[1].tobytes())
            staging.publish({sheet: draft})
        except OSError as error:
            raise UnburnError(f"{sheet}: cannot be written: {error.strerror}") from error
        return sheet, [row.frame_time for row in rows if row.mask is not None]


def opened(path: Path) -> AbstractContextManager[Source | Still]:
    return nullcontext(Still(path)) if is_image(path) else Source(path)


def samples(source: Source | Still, options: StreamOptions, engine: Engine, side: int) -> list[Sample]:
    """A few frames with different things erased, or else a few untouched ones; their longer side is `side`."""
    with engine.stream(replace(options, read=False, delay=_RUN_FRAMES)) as stream:
        if isinstance(source, Still):
            return [_sample_still(source, stream, side)]
        rows = _sample(source, Codecs(engine.backend), stream, side)
    return _thinned(_distinct([row for row in rows if row.mask is not None]) or rows)


def _sample_still(still: Still, stream: Stream, side: int) -> Sample:
    cleaned, size = still.rgb.copy(), _scaled(still.rgb.shape[1::-1], side)
    clean_image(cleaned, stream)
    before, after = (cv2.resize(rgb[..., ::-1], size, interpolation=cv2.INTER_AREA) for rgb in (still.rgb, cleaned))
    return Sample(0.0, before, after, _small_mask(stream.last_holes[0], size))


def _scaled(size: Sequence[int], side: int) -> tuple[int, int]:
    width, height = (max(1, round(length * side / max(size))) for length in size)
    return width, height


def _small_mask(hole: Callable[[], np.ndarray] | None, size: Sequence[int]) -> np.ndarray | None:
    if hole and (mask := hole()).any():
        return cv2.resize(mask * 255, size, interpolation=cv2.INTER_AREA) > 0
    return None


def _sample(source: Source, codecs: Codecs, stream: Stream, side: int) -> list[Sample]:
    survey(source, codecs, stream)
    rows: dict[float, Sample] = {}

    def collect(frames: Sequence[TimedFrame]) -> None:
        for frame, hole in zip(frames, stream.last_holes, strict=True):
            if row := rows.get(frame.time):
                row.after = _thumbnail(frame, source.video, stream.kernels, side)
                row.mask = _small_mask(hole, row.before.shape[1::-1])
            frame.surface.ready = stream.kernels.mark()
            frame.surface.release()

    with codecs.decoder(source) as decoder:
        end_time = 0.0
        for index, frame in enumerate(runs(source, decoder, video_span(source, Span()), _PLACES, _RUN_FRAMES)):
            awaited(frame, stream.kernels)
            if index % _RUN_FRAMES == _RUN_FRAMES // 2 or index == 0:
                rows[frame.time] = Sample(frame.time, _thumbnail(frame, source.video, stream.kernels, side))
            end_time = frame.end
            collect(stream.push(frame))
        collect(stream.finish(end_time))
    # The very first frame stands in only for a video too short to reach the middle of a run.
    return list(rows.values())[len(rows) > 1 :]


def shown_size(video: VideoFormat) -> tuple[int, int]:
    """Width and height as a player shows the video: upright and with square pixels."""
    width = max(1, round(video.width * (video.pixel_aspect or 1)))
    return (video.height, width) if video.quarter_turns % 2 else (width, video.height)


def _thumbnail(frame: TimedFrame, video: VideoFormat, kernels: Kernels, side: int) -> np.ndarray:
    """BGR, upright and with square pixels."""
    width, height = _scaled(shown_size(video), side)
    picture, planes = frame.picture, []
    for plane in picture.planes:
        small = kernels.zeros((height, width), np.uint8)
        kernels.resize(plane, small, picture.gain * 255)
        planes.append(np.array(kernels.download(small)))
    colours = av.VideoFrame.from_ndarray(np.stack(planes), "yuv444p").reformat(
        format="bgr24",
        src_colorspace=_MATRICES.get(video.colour.matrix, "ITU601"),
        src_color_range=video.colour.range or 1,
        dst_color_range=2,
    )
    return np.array(colours.to_ndarray())


def _distinct(rows: Sequence[Sample]) -> list[Sample]:
    kept: list[Sample] = []
    for row in rows:
        last = kept[-1].mask if kept else None
        if last is None or row.mask is None or (last & row.mask).sum() < _SAME_MASK * (last | row.mask).sum():
            kept.append(row)
    return kept


def _thinned(rows: Sequence[Sample]) -> list[Sample]:
    count = min(len(rows), _MOST_ROWS)
    return [rows[index * len(rows) // count] for index in range(count)]


def _sheet(rows: Sequence[Sample]) -> np.ndarray:
    return np.vstack([np.hstack(list(_tiles(row))) for row in rows])


def _tiles(row: Sample) -> Iterator[np.ndarray]:
    marked = row.before // 2
    if row.mask is not None:
        marked[row.mask] += np.array(MASK_BGR, np.uint8) // 2
    after = row.before if row.after is None else row.after
    for title, image in ((f"before, {clock(row.frame_time)}", row.before), ("mask", marked), ("after", after)):
        tile = cv2.copyMakeBorder(image, 26, _GAP, _GAP, _GAP, cv2.BORDER_CONSTANT, value=(24, 24, 24))
        cv2.putText(tile, title, (_GAP, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (230, 230, 230), 1, cv2.LINE_AA)
        yield tile
