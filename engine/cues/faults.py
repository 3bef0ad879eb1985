"""What the readers of all subtitle formats refuse, and how they say where."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .styled import Placement, Run, StyledCue, rows_of


class Fault(Exception):
    """Its arguments are where the file is wrong, and how."""


@contextmanager
def faults_at(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise Fault(place, str(error)) from error


def timed(place: str, start: float, end: float, runs: Iterable[Run], placement: Placement) -> StyledCue:
    if not math.isfinite(start + end):
        raise Fault(place, f"{start:g} and {end:g} are not both times in seconds")
    if end < start:
        raise Fault(place, f"the cue ends at {end:g} s, before it starts at {start:g} s")
    return StyledCue(start, end, rows_of(runs), placement)
