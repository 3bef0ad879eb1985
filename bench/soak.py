"""Whether a live stream stays as it began: its memory, its latency, and the step between picture and sound.

A generated clip loops over UDP on loopback, through a `LiveStream`, to a receiver. The clip is exactly `_LOOP` seconds
long, so each turn's first subtitle and first sound must come out a whole number of turns after the first turn's.
"""

from __future__ import annotations

import socket
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import count, islice
from statistics import median

import av
import numpy as np
import psutil

from unburn.api.engine import Engine
from unburn.errors import UnburnError
from unburn.live.addresses import LOOPBACK, sink_address
from unburn.live.cue_events import CueEvent
from unburn.live.muxer import Muxer
from unburn.live.options import LiveOptions
from unburn.live.packets import TICK, VIDEO, AudioFormat, Coded, Programme, ticks
from unburn.live.stream import LiveStream
from unburn.media.codec import VideoFormat
from unburn.media.software import HostSurface, SoftwareEncoder
from unburn.media.tags import scratch_container
from unburn.sample import CUE_SECONDS, FPS, SENTENCES

from .scenes import pictures

_LOOP = CUE_SECONDS * len(SENTENCES)
_TURNS_PER_CLOCK = 35
"""Then the sender starts its timestamps again."""
_SAMPLE_RATE, _AAC_SAMPLES = 48000, 1024
_ADTS_HEADER_BYTES = 7
_SILENCE_MICROSECONDS = 5_000_000
_MOST_GROWTH_MB = 20
_MOST_DRIFT_MS = 100


@dataclass(frozen=True)
class Soak:
    """An `early` figure is the median over the run's second tenth, after warming up; a `late` one, over its last."""

    seconds: float
    frames_sent: int
    frames_received: int
    frames_dropped: int
    cues: int
    clock_restarts: int
    steps_back: int
    early_megabytes: float
    late_megabytes: float
    early_delay_ms: float
    late_delay_ms: float
    """From a frame's leaving the sender to its reaching the receiver, going by its timestamp."""
    picture_drift_ms: float
    sound_drift_ms: float

    @property
    def faults(self) -> list[str]:
        drifts = self.late_delay_ms - self.early_delay_ms, self.picture_drift_ms, self.sound_drift_ms
        checks = {
            f"memory grew by more than {_MOST_GROWTH_MB} MB": self.late_megabytes - self.early_megabytes
            > _MOST_GROWTH_MB,
            f"something drifted by more than {_MOST_DRIFT_MS} ms": max(map(abs, drifts)) > _MOST_DRIFT_MS,
            "timestamps went back": self.steps_back > 0,
            "frames were lost without being counted": self.frames_received + self.frames_dropped < self.frames_sent,
        }
        return [fault for fault, found in checks.items() if found]


class _Watcher:
    """The receiver. Its records take 8 bytes a frame, or under 0.5 MB in half an hour."""

    def __init__(self, url: str, first_sound: bytes) -> None:
        self._url, self._first_sound = url, first_sound
        self.lags, self.sound_marks = array("d"), array("d")
        self.steps_back = 0

    def run(self) -> None:
        options = {"localaddr": LOOPBACK, "timeout": str(_SILENCE_MICROSECONDS), "analyzeduration": "500000"}
        last: dict[int, int] = {}
        with suppress(av.FFmpegError), av.open(self._url, "r", "mpegts", options) as container:
            for packet in container.demux():
                if packet.pts is None:
                    continue
                self.steps_back += packet.pts <= last.get(packet.stream_index, -1)
                last[packet.stream_index], seconds = packet.pts, float(packet.pts * TICK)
                if packet.stream_index == VIDEO:
                    last.setdefault(-1, packet.pts)
                    self.lags.append(time.perf_counter() - float((packet.pts - last[-1]) * TICK))
                elif bytes(packet)[_ADTS_HEADER_BYTES:] == self._first_sound:
                    self.sound_marks.append(seconds)


def soak(engine: Engine, size: tuple[int, int], fps: int, seconds: float, tell: Callable[[str], None]) -> Soak:
    """`fps` must divide the clip's own rate. `tell` hears a line once a minute."""
    programme, loop = _encoded_loop(*size, fps)
    source, sink = (f"udp://{LOOPBACK}:{port}" for port in _free_ports())
    watcher = _Watcher(sink, next(coded.data for coded in loop if coded.track != VIDEO))
    turns, megabytes, cue_starts = max(2, round(seconds / _LOOP)), array("d"), array("d")

    def note(event: CueEvent) -> None:
        if event.kind == "end":
            cue_starts.append(event.cue.start)

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watcher.run)
        with LiveStream(source, sink, engine=engine, on_cue=note, reconnect=False, timeout=2) as stream:
            time.sleep(0.5)  # For both ports to be bound.
            began = time.perf_counter()
            for turn in _send(source, programme, loop, turns, began):
                megabytes.append(psutil.Process().memory_info().rss / 1e6)
                if turn * _LOOP % 60 < _LOOP:
                    done, dropped = stream.stats.frames_out, stream.stats.frames_dropped
                    tell(f"{turn * _LOOP / 60:.0f} min: {megabytes[-1]:.0f} MB, {done} frames, {dropped} dropped")
            stats = stream.wait()
        watching.result()
    if not (watcher.lags and watcher.sound_marks and cue_starts):
        raise UnburnError("the soak's receiver got no picture, no sound or no cue")
    early_lag, late_lag = _early_and_late(watcher.lags)
    return Soak(
        turns * _LOOP,
        turns * _LOOP * fps,
        len(watcher.lags),
        stats.frames_dropped,
        stats.cues,
        (turns - 1) // _TURNS_PER_CLOCK,
        watcher.steps_back,
        *_early_and_late(megabytes),
        1000 * (early_lag - began),
        1000 * (late_lag - began),
        1000 * _drift(cue_starts, CUE_SECONDS),
        1000 * _drift(watcher.sound_marks, _LOOP),
    )


def _send(url: str, programme: Programme, loop: Sequence[Coded], turns: int, began: float) -> Iterator[int]:
    """Gives the number of turns done, after each."""
    for first in range(0, turns, _TURNS_PER_CLOCK):
        muxer = Muxer(sink_address(url), programme)
        for turn in range(first, min(turns, first + _TURNS_PER_CLOCK)):
            for coded in loop:
                time.sleep(max(0.0, began + turn * _LOOP + coded.time - time.perf_counter()))
                muxer.write(coded._replace(pts=coded.pts + ticks((turn - first) * _LOOP)))
            yield turn + 1
        muxer.close()


def _encoded_loop(width: int, height: int, fps: int) -> tuple[Programme, list[Coded]]:
    video, settings = LiveOptions(quality=21).encoding(VideoFormat(width, height, "yuv420p", TICK, Fraction(fps)))
    encoder, step, loop = SoftwareEncoder(video, settings), ticks(1 / fps), []
    with scratch_container() as scratch:
        headers = encoder.add_stream(scratch).codec_context.extradata
        for pts, picture in zip(count(0, step), islice(pictures(width, height, _LOOP * FPS), 0, None, FPS // fps)):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24").reformat(format="yuv420p")
            (packet,) = encoder.encode(HostSurface(frame), pts, step)
            loop.append(Coded(VIDEO, bytes(packet), pts, step, packet.is_keyframe))
        audio = scratch.add_stream("aac", _SAMPLE_RATE, layout="mono", bit_rate=32000).codec_context
        noise = np.random.default_rng(0).normal(0, 0.02, (1, _LOOP * _SAMPLE_RATE)).astype(np.float32)
        sound = av.AudioFrame.from_ndarray(noise, "fltp", "mono")
        sound.sample_rate, step = _SAMPLE_RATE, ticks(_AAC_SAMPLES / _SAMPLE_RATE)
        packets = audio.encode(sound) + audio.encode(None)
        loop += [Coded(1, bytes(p), pts, step) for pts, p in zip(range(0, ticks(_LOOP), step), packets, strict=False)]
        track = AudioFormat("aac", _SAMPLE_RATE, "mono", audio.extradata)
    return Programme(video, settings, headers, ((track, {}),)), sorted(loop, key=lambda coded: coded.pts)


def _free_ports() -> list[int]:
    with socket.socket(type=socket.SOCK_DGRAM) as first, socket.socket(type=socket.SOCK_DGRAM) as second:
        for held in (first, second):
            held.bind((LOOPBACK, 0))
        return [held.getsockname()[1] for held in (first, second)]


def _early_and_late(values: Sequence[float]) -> tuple[float, float]:
    tenth = max(1, len(values) // 10)
    return median(values[tenth : 2 * tenth] or values), median(values[-tenth:])


def _drift(marks: Sequence[float], period: float) -> float:
    """How far marks that should be whole periods apart have moved."""
    early, late = _early_and_late([(mark - marks[0] + period / 2) % period for mark in marks])
    return late - early
