"""A clean clip with subtitles burned in, and all that is known about them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

from unburn.cues.cue import Cue, Line
from unburn.errors import UsageError
from unburn.kernels.picture import Picture
from unburn.media.pixels import view
from unburn.media.source import Source
from unburn.media.tags import fraction
from unburn.sample import FPS, SENTENCES
from unburn.training.data.phrases import Voice

from .. import scenes
from .captions import Caption, draw_caption

TEXTS = (SENTENCES[0], "\n".join(SENTENCES[2:]), SENTENCES[1], "Gate 47 closes at 9:15, Quentin!")
_CUE_SECONDS, _GAP_SECONDS = 1.6, 0.3
_SMALLEST_SIDE = 144
_ENCODING = {"preset": "veryfast", "crf": "18"}


@dataclass(frozen=True)
class Footage:
    name: str
    rate: Fraction
    frames: Callable[[], Iterator[av.VideoFrame]]
    """Starts from the beginning at each call."""

    @classmethod
    def of_file(cls, path: Path, seconds: float) -> Footage:
        with Source(path) as source:
            rate, index = fraction(source.stream.guessed_rate or FPS), source.stream.index
            if min(source.video.width, source.video.height) < _SMALLEST_SIDE:
                raise UsageError(f"{path}: is too small for subtitles; each side needs {_SMALLEST_SIDE} pixels")
        return cls(str(path), rate, lambda: islice(decoded(path, index), round(seconds * rate)))

    @classmethod
    def drawn(cls, width: int, height: int, seconds: float) -> Footage:
        views = partial(scenes.views, width, height, round(seconds * FPS))
        return cls("landscape", Fraction(FPS), lambda: (av.VideoFrame.from_ndarray(v, "rgb24") for v in views()))

    def pictures(self) -> Iterator[Picture]:
        return as_pictures(self.frames())


@dataclass(frozen=True)
class Case:
    footage: Footage
    burned: Path
    truth: tuple[Cue, ...]
    captions: Callable[[], Iterator[Caption | None]]
    """What each frame shows, without end."""


def read_texts(path: Path) -> list[str]:
    """Cues, with an empty line between them."""
    try:
        blocks = re.split(r"\n\s*\n", path.read_text("utf-8-sig").strip())
    except (OSError, UnicodeError) as error:
        raise UsageError(f"{path}: cannot be read as UTF-8 text: {error}") from error
    if not any(blocks):
        raise UsageError(f"{path}: holds no text")
    return ["\n".join(line.strip() for line in block.splitlines()) for block in blocks]


def decoded(path: Path, stream: int = 0) -> Iterator[av.VideoFrame]:
    try:
        with av.open(str(path.absolute())) as container:
            yield from (frame for frame in container.decode(streams=stream) if isinstance(frame, av.VideoFrame))
    except av.FFmpegError as error:
        raise UsageError(f"{path}: cannot be decoded: {error.strerror}") from error


def as_pictures(frames: Iterator[av.VideoFrame]) -> Iterator[Picture]:
    """In 8-bit 4:2:0, all at the first one's size, made even."""
    size = None
    for frame in frames:
        size = size or (frame.width // 2 * 2, frame.height // 2 * 2)
        y, u, v = (plane.copy() for plane in view(frame.reformat(*size, "yuv420p")).planes)
        yield Picture(y, u, v)


def as_frame(picture: Picture) -> av.VideoFrame:
    samples = np.concatenate([plane.ravel() for plane in picture.planes])
    return av.VideoFrame.from_ndarray(samples.reshape(-1, picture.box.width), "yuv420p")


def burn(footage: Footage, texts: Sequence[str], font: Voice, output: Path) -> Case:
    """Show the texts in turn, each after a short gap, and encode the result with x264."""
    first, rate = next(footage.pictures(), None), footage.rate
    if first is None:
        raise UsageError(f"{footage.name}: has no frames")
    size, gap, length = first.box[2:], max(1, round(_GAP_SECONDS * rate)), max(1, round(_CUE_SECONDS * rate))

    def captions() -> Iterator[Caption | None]:
        for text in cycle(texts):
            yield from [None] * gap + [draw_caption(text.split("\n"), font, *size)] * length

    truth: dict[int, Cue] = {}
    with av.open(str(output), "w") as container:
        stream = container.add_stream("libx264", rate, _ENCODING, width=size[0], height=size[1])
        for index, (picture, caption) in enumerate(zip(footage.pictures(), captions(), strict=False)):
            container.mux(stream.encode(as_frame(caption.burned_into(picture) if caption else picture)))
            if caption:
                number = index // (gap + length)
                placed = zip(texts[number % len(texts)].split("\n"), caption.boxes, strict=True)
                lines = tuple(Line(text, box, 1.0, (255, 255, 255)) for text, box in placed)
                start = number * (gap + length) + gap
                truth[number] = Cue(float(start / rate), float((index + 1) / rate), lines, size)
        container.mux(stream.encode())
    if not truth:
        raise UsageError(f"{footage.name}: ends before the first subtitle; it must last over {_GAP_SECONDS} s")
    return Case(footage, output, tuple(truth.values()), captions)
