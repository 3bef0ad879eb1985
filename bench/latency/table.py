"""The figures as text."""

from __future__ import annotations

from .figures import TO_PACKET, Run, streams_in_words
from .sweep import LatencyCase


def run_line(run: Run) -> str:
    """For one trial of a search."""
    total = f"p99 {run.ms[TO_PACKET].p99:.1f} ms" if run.ms else "no frame came through"
    lapses = f"{run.dropped} dropped, {run.hurried} hurried"
    return f"{streams_in_words(run.streams)}: {total}, {lapses}: {'real time' if run.real_time else 'too slow'}"


def case_lines(case: LatencyCase) -> list[str]:
    """Stage by stage for the fewest streams, and a line for each trial."""
    first = case.runs[0]
    heading = f"{streams_in_words(first.streams)}, {first.frames} frames, ms"
    lines = [case.title, f"  {heading:<32}" + "".join(f"{name:>9}" for name in ("p50", "p95", "p99", "max"))]
    for name, ms in first.ms.items():
        lines.append(f"  {name:<32}" + "".join(f"{value:9.2f}" for value in (ms.p50, ms.p95, ms.p99, ms.max)))
    lines += [f"  {run_line(run)}; {_costs(run)}" for run in case.runs]
    return [*lines, f"  Engine alone: {case.engine_fps:g} fps", ""]


def verdict(case: LatencyCase) -> str:
    untried = all(run.real_time for run in case.runs)
    if not case.streams_held and case.runs[0].streams > 1:
        return f"{case.title}: holds fewer than {case.runs[0].streams} streams in real time"
    return f"{case.title}: holds {'at least ' * untried}{streams_in_words(case.streams_held)} in real time"


def _costs(run: Run) -> str:
    costs = [f"peak memory {run.peak_host_mb:.0f} MB"]
    if run.peak_gpu_mb is not None:
        costs.append(f"GPU {run.peak_gpu_mb:.0f} MB")
    if run.watts is not None:
        costs.append(f"{run.watts:.1f} W, {run.joules_per_frame:.3f} J a frame")
    for network, sizes in run.batches.items():
        if runs := sum(sizes.values()):
            costs.append(f"{network} in batches of {sum(size * count for size, count in sizes.items()) / runs:.1f}")
    return ", ".join(costs)
