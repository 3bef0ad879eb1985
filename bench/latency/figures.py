"""A trial in numbers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from unburn.networks.interface import BatchCounts

from .trial import FrameTrace, LatencyTrial

STAGES = ("decode", "detect", "mask", "fill", "composite", "encode")
TO_CLEANED, TO_PACKET = "packet to cleaned", "packet to packet"
_PERCENTILES = {"p50": 50, "p95": 95, "p99": 99}
_BLOCK_FRAMES = 15
_RESAMPLES = 200


@dataclass(frozen=True)
class Spread:
    """In milliseconds."""

    mean: float
    p50: float
    p95: float
    p99: float
    max: float
    ranges: dict[str, list[float]]
    """For each percentile, where 95% of such trials would put it."""


@dataclass(frozen=True)
class Run:
    streams: int
    frames: int
    dropped: int
    hurried: int
    real_time: bool
    ms: dict[str, Spread]
    """By stage, and then the two totals. Empty when no frame came through."""
    peak_host_mb: float
    peak_gpu_mb: float | None
    watts: float | None
    joules_per_frame: float | None
    batches: BatchCounts


def summarise(trial: LatencyTrial, budget_ms: float) -> Run:
    traces = [trace for stream in trial.streams for trace in stream]
    seconds = np.array([_seconds(trace) for trace in traces])
    ms = {
        name: spread(1000 * column) for name, column in zip((*STAGES, TO_CLEANED, TO_PACKET), seconds.T, strict=False)
    }
    watts = joules = None
    if traces:
        start, end = min(one.times.arrived for one in traces), max(one.times.encoded for one in traces)
        if drawn := [one.watts for one in trial.readings if one.watts is not None and start <= one.time <= end]:
            watts = sum(drawn) / len(drawn)
            joules = watts * (end - start) / len(traces)
    on_gpu = [one.gpu_bytes for one in trial.readings if one.gpu_bytes is not None]
    return Run(
        len(trial.streams),
        len(traces),
        trial.dropped,
        trial.hurried,
        all(trial.streams) and not (trial.dropped or trial.hurried) and ms[TO_PACKET].p99 <= budget_ms,
        ms,
        max(one.host_bytes for one in trial.readings) / 1e6,
        max(on_gpu) / 1e6 if on_gpu else None,
        watts,
        joules,
        trial.batches,
    )


def _seconds(trace: FrameTrace) -> list[float]:
    times, spent = trace.times, dict.fromkeys(STAGES, 0.0)
    spent["decode"], spent["encode"] = times.decoded - times.decoding, times.encoded - times.encoding
    for lap in trace.laps:
        spent[lap.stage] += lap.end - lap.start
    return [*spent.values(), times.cleaned - times.arrived, times.encoded - times.arrived]


def spread(values: np.ndarray) -> Spread:
    """The ranges come from resampling runs of frames and not single ones, since a slow frame delays the next."""
    random, levels = np.random.default_rng(0), list(_PERCENTILES.values())
    resampled = []
    for _ in range(_RESAMPLES):
        starts = random.integers(len(values), size=(-(-len(values) // _BLOCK_FRAMES), 1))
        resampled.append(np.percentile(values.take(starts + np.arange(_BLOCK_FRAMES), mode="wrap"), levels))
    ranges = np.percentile(resampled, (2.5, 97.5), axis=0).T.round(3).tolist()
    mean, p50, p95, p99, most = np.round([values.mean(), *np.percentile(values, [*levels, 100])], 3).tolist()
    return Spread(mean, p50, p95, p99, most, dict(zip(_PERCENTILES, ranges, strict=True)))


def streams_in_words(count: int) -> str:
    return f"{count} stream" + "s" * (count != 1)
