"""What a batch needs of its workers, whatever runs them."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from unburn.api.engine import Engine
from unburn.jobs.parts.tasks import Workbench


@dataclass(frozen=True)
class EngineChoice:
    """The arguments of `Engine`."""

    device: str = "auto"
    precision: str = "auto"
    models: Path | None = None
    reader: str | Path | None = None

    def workbench(self) -> Workbench:
        return Workbench(Engine(self.device, self.precision, self.models, self.reader).backend)


@dataclass(eq=False)
class WorkerTask:
    title: str
    work: Callable[[Workbench], object]
    rank: tuple[int, int]
    """The lowest goes first."""
    kind: str | None = None
    """The only kind of worker that may take it."""
    frames: int = 0
    losses: int = 0
    abandoned: bool = False
    """Set when its outcome is no longer wanted."""
    outcome: Future[Any] = field(default_factory=Future)

    def settle(self, outcome: object) -> None:
        if isinstance(outcome, BaseException):
            self.outcome.set_exception(outcome)
        else:
            self.outcome.set_result(outcome)


class Workers(Protocol):
    size: int

    def has_kind(self, kind: str) -> bool: ...

    def submit(self, task: WorkerTask) -> None:
        """Safe from any thread. The task is settled in the end, unless it is abandoned."""
