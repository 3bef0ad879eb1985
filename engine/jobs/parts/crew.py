"""Who does a file's tasks: this thread, or a cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import count
from typing import Any, Protocol

from unburn.networks.interface import Backend

from .tasks import Workbench, part_count

Tasks = Mapping[str, Callable[[Workbench], Any]]
"""By their titles, in order."""


class Crew(Protocol):
    @property
    def part_count(self) -> Callable[[float], int]:
        """For a video of so many seconds."""

    def has_kind(self, kind: str) -> bool: ...

    def run(self, tasks: Tasks, kind: str | None, heard: Callable[[int], None]) -> list[Any]:
        """Give the tasks' results, from workers of one `kind`. `heard` is told how many frames they have done."""


class Alone:
    part_count = staticmethod(part_count)

    def __init__(self, backend: Backend) -> None:
        self._bench = Workbench(backend)

    def has_kind(self, kind: str) -> bool:
        return kind == self._bench.kind

    def run(self, tasks: Tasks, kind: str | None, heard: Callable[[int], None]) -> list[Any]:
        frames = count(1)
        self._bench.on_frames = lambda _: heard(next(frames))
        return [task(self._bench) for task in tasks.values()]
