"""The default quality: fine enough to keep the untouched picture faithful, and within that, not much above the input's
size. Both are measured by encoding a few short runs as they were decoded, which is what the encoder gets wherever
nothing is erased."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

import av
import numpy as np
from av.video.stream import VideoStream

from .codec import EncoderSettings, VideoFormat
from .devices import Codecs
from .encoders import ENCODERS
from .pixels import view
from .reader import FrameReader, TimedFrame
from .sampling import spread
from .source import Source, codec_name
from .spans import Span
from .tags import scratch_container

LEAST_FIDELITY = 42.0
"""Luma PSNR against the input, in dB: an error of two 8-bit levels."""
_MOST_FIDELITY = 99.0
_DECIBELS_PER_HALVING = 4.5
_RUN_FRAMES = 16
_SECONDS_PER_RUN = 20
_MOST_RUNS = 6
_MOST_TRIALS = 3
_MOST_GROWTH = 1.5
"""Aimed at, to stay under 2 despite the error of a short trial."""
_HEADER_BYTES = 1000
_DECODER_THREADS = 4
_ROWS = slice(None, None, 5)
"""Those compared: few, as they wait for the encoder, and at every height within its blocks."""


class _Trial(NamedTuple):
    quality: float
    fidelity: float
    growth: float


def fitted_quality(
    path: Path, codecs: Codecs, video: VideoFormat, settings: EncoderSettings, span: Span
) -> EncoderSettings:
    """`settings` with the quality moved by at most one halving of the size, and with the fidelity measured at it."""
    if settings.codec not in ENCODERS:
        return settings
    usual, step = settings.quality, ENCODERS[settings.codec].halving_step
    count = min(_MOST_RUNS, math.ceil((span.end - span.start) / _SECONDS_PER_RUN))
    trials: dict[float, _Trial] = {}
    with Source(path) as source:
        one_per_keyframe = list({source.seek(time): time for time in spread(span, count)}.values())
        quality = usual
        while quality not in trials and len(trials) < _MOST_TRIALS:
            trial = _trial(source, codecs, video, replace(settings, quality=quality), one_per_keyframe)
            if not trial:
                return settings
            trials[quality] = trial
            small = usual + step * min(1, math.log2(max(1, trials[usual].growth / _MOST_GROWTH)))
            faithful = quality + step * (trial.fidelity - LEAST_FIDELITY) / _DECIBELS_PER_HALVING
            quality = max(usual - step, math.floor(min(small, faithful)))
    passed = [trial for trial in trials.values() if trial.fidelity >= LEAST_FIDELITY]
    chosen = max(passed) if passed else min(trials.values())
    return replace(settings, quality=chosen.quality, fidelity=round(chosen.fidelity, 1))


def _trial(
    source: Source, codecs: Codecs, video: VideoFormat, settings: EncoderSettings, times: Sequence[float]
) -> _Trial | None:
    """`None` if the runs hold no picture of the video's size."""
    sizes: list[int] = []
    with (
        scratch_container() as scratch,
        codecs.encoder(video, settings) as encoder,
        closing(_runs(source, codecs, times, sizes)) as frames,
    ):
        comparison, pts = _Comparison(encoder.add_stream(scratch)), 0
        for frame in frames:
            if frame.stored_size == (video.width, video.height):
                comparison.expect(pts, codecs.luma(frame.surface), frame.picture.bits)
            comparison.take(encoder.encode(frame.surface, pts, frame.duration))
            pts += frame.duration
            frame.surface.release()
        comparison.take([*encoder.finish(), None])
    if not comparison.errors:
        return None
    error = float(np.mean(comparison.errors))
    fidelity = min(_MOST_FIDELITY, -10 * math.log10(error)) if error else _MOST_FIDELITY
    return _Trial(settings.quality, fidelity, comparison.size / (sum(sizes) + _HEADER_BYTES))


def _runs(
    source: Source, codecs: Codecs, times: Iterable[float], sizes: list[int]
) -> Generator[TimedFrame, None, None]:
    """The sizes of their packets are added to `sizes`."""
    with codecs.decoder(source) as decoder:
        for time in times:
            source.seek(time)
            reader = FrameReader(source, decoder)
            video = (packet for packet in source.packets() if packet.stream_index == source.stream.index)
            packets = list(islice(video, _RUN_FRAMES))
            sizes += [packet.size for packet in packets]
            for packet in [*packets, None]:
                yield from reader.read(packet)
            reader.drop()


class _Comparison:
    """Decodes an encoder's packets, and holds each picture against the one that went in."""

    def __init__(self, stream: VideoStream) -> None:
        codec = codec_name(stream)  # FFmpeg's own AV1 decoder only drives hardware.
        self._decoder = cast(av.VideoCodecContext, av.CodecContext.create("libdav1d" if codec == "av1" else codec, "r"))
        self._decoder.extradata = stream.codec_context.extradata
        self._decoder.thread_type, self._decoder.thread_count = "AUTO", _DECODER_THREADS
        self._expected: dict[int | None, np.ndarray] = {}
        self.errors: list[float] = []
        """Each picture's mean square, with white at 1."""
        self.size = 0

    def expect(self, pts: int, luma: np.ndarray, bits: int) -> None:
        self._expected[pts] = _levels(luma, bits)

    def take(self, packets: Iterable[av.Packet | None]) -> None:
        for packet in packets:
            self.size += 0 if packet is None else packet.size
            for frame in self._decoder.decode(packet):
                if (expected := self._expected.pop(frame.pts, None)) is not None:
                    picture = view(frame)
                    self.errors.append(float(np.square(_levels(picture.y, picture.bits) - expected).mean()))


def _levels(luma: np.ndarray, bits: int) -> np.ndarray:
    return luma[_ROWS].astype(np.float32) / (255 << (bits - 8))
