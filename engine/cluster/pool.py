"""Workers on Ray that take tasks from one list. A lost worker's task goes back on it, and the worker is replaced."""

from __future__ import annotations

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from unburn.errors import UnburnError, UsageError

from .actor import Actor
from .workers import EngineChoice, WorkerTask

_CORES_PER_WORKER = 4
_MOST_LOSSES = 3
"""Of workers on one task, or of one worker while it loads: by then the cause is hardly chance."""
_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.2


@dataclass
class _Slot:
    resources: dict[str, int]
    placed: bool = False
    """Whether Ray has found room for it."""
    kind: str | None = None
    """Known once its engine is loaded."""
    reason: str = ""
    failure: Exception | None = None


class WorkerPool:
    """`Workers` for all GPUs of the connected cluster, or else for all of its CPUs."""

    def __init__(self, choice: EngineChoice, warn: Callable[[str], None]) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self._slots = [_Slot(resources) for resources in shares(nodes, choice.device)]
        self._choice = choice if "num_gpus" in self._slots[0].resources else replace(choice, device="cpu")
        self._warn = warn
        self._waiting: list[WorkerTask] = []
        self._served: dict[WorkerTask, float] = {}
        """When each waiting task last had a worker that could take it."""
        self._changed = threading.Condition()
        self._closed = False
        self._threads = [threading.Thread(target=self._serve, args=(slot,), daemon=True) for slot in self._slots]
        self._threads.append(threading.Thread(target=self._watch, daemon=True))
        self.size = len(self._slots)

    def __enter__(self) -> WorkerPool:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def wait_until_loaded(self) -> str:
        """A line on the workers. Those that Ray has no room for yet join when it has."""
        began = time.monotonic()
        while True:
            with self._changed:
                ready = Counter(slot.reason for slot in self._slots if slot.kind)
                failures = [slot.failure for slot in self._slots if slot.failure]
                loading = any(slot.placed and not slot.kind for slot in self._slots)
                if ready and not loading:
                    break
                if len(failures) == self.size:
                    raise failures[0]
                if not loading and time.monotonic() - began > _PATIENCE_SECONDS:
                    raise UnburnError("The cluster has no room for a worker; see `ray status`")
                self._changed.wait(_POLL_SECONDS)
        workers = "; ".join(f"{count} on {reason}" for reason, count in ready.items())
        return f"{sum(ready.values())} of {self.size} workers ready: {workers}"

    def has_kind(self, kind: str) -> bool:
        return any(slot.kind == kind for slot in self._slots)

    def submit(self, task: WorkerTask) -> None:
        with self._changed:
            self._waiting.append(task)
            self._served[task] = time.monotonic()
            self._changed.notify_all()

    def _serve(self, slot: _Slot) -> None:
        remote: Any = ray.remote(Actor)
        early_losses = 0
        while not (self._closed or slot.failure):
            actor, host = remote.options(**{"num_cpus": 0, **slot.resources}).remote(), "a node"
            try:
                host = self._get(actor.host.remote())
                slot.placed = True
                slot.kind, slot.reason = self._get(actor.load.remote(self._choice))
                early_losses = 0
                while True:
                    self._run(actor, host, self._take(slot))
            except CancelledError:
                pass
            except RayTaskError as error:
                kind = UsageError if isinstance(error.cause, UsageError) else UnburnError
                slot.failure = kind(f"The worker on {host}: {error.cause}")
            except RayError as error:
                early_losses += not slot.kind
                if early_losses == _MOST_LOSSES:
                    cause = str(error).strip().rpartition("\n")[2]
                    slot.failure = UnburnError(f"A worker does not start ({cause}); install unburn on every node")
            finally:
                slot.placed, slot.kind = False, None
                ray.kill(actor)
        if slot.failure and not all(other.failure for other in self._slots):
            self._warn(f"{slot.failure}; going on without it")

    def _take(self, slot: _Slot) -> WorkerTask:
        with self._changed:
            self._changed.notify_all()
            while not self._closed:
                suited = (task for task in self._waiting if task.kind in (None, slot.kind))
                if task := min(suited, key=lambda task: task.rank, default=None):
                    self._withdraw(task)
                    if not task.abandoned:
                        return task
                else:
                    self._changed.wait()
        raise CancelledError

    def _run(self, actor: Any, host: str, task: WorkerTask) -> None:
        try:
            self._get(actor.start.remote(task.work))
            over = False
            while not over:
                task.frames, over, outcome = self._get(actor.poll.remote(task.abandoned))
        except RayTaskError as error:  # The task or its outcome could not be sent.
            outcome = UnburnError(f"{task.title}: failed on {host}: {error.cause}")
        except RayError:
            task.frames, task.losses = 0, task.losses + 1
            if task.losses < _MOST_LOSSES:
                self._warn(f"{task.title}: the worker on {host} was lost; trying again")
                self.submit(task)
            else:
                message = f"{task.title}: {task.losses} workers died on it; the nodes may be short of memory"
                task.settle(UnburnError(message))
            raise
        task.settle(outcome)

    def _watch(self) -> None:
        """Fail the tasks that no worker is left for."""
        with self._changed:
            while not self._closed:
                now, hopeless = time.monotonic(), all(slot.failure for slot in self._slots)
                kinds = {slot.kind for slot in self._slots if slot.placed}
                for task in list(self._waiting):
                    if kinds and (task.kind is None or kinds & {task.kind, None}):
                        self._served[task] = now
                    elif hopeless or now - self._served[task] > _PATIENCE_SECONDS:
                        self._withdraw(task)
                        task.settle(UnburnError(f"{task.title}: no worker is left for it; see `ray status`"))
                self._changed.wait(5 * _POLL_SECONDS)

    def _withdraw(self, task: WorkerTask) -> None:
        self._waiting.remove(task)
        del self._served[task]

    def _get(self, reference: Any) -> Any:
        while not self._closed:
            with suppress(ray.exceptions.GetTimeoutError):
                return ray.get(reference, timeout=5 * _POLL_SECONDS)
        raise CancelledError


def shares(nodes: Sequence[dict[str, float]], device: str) -> list[dict[str, int]]:
    """What each worker asks Ray for, given the resources of each node."""
    if device not in ("auto", "cpu", "cuda"):
        raise UsageError(f"--device {device}: with --cluster choose auto, cpu or cuda; Ray gives each worker its GPU")
    gpus = 0 if device == "cpu" else sum(math.floor(node.get("GPU", 0)) for node in nodes)
    if gpus:
        return [{"num_gpus": 1}] * gpus
    cores = [] if device == "cuda" else [math.floor(node.get("CPU", 0)) for node in nodes]
    wanted = [min(count, _CORES_PER_WORKER) for count in cores if count for _ in range(count // _CORES_PER_WORKER or 1)]
    if not wanted:
        raise UsageError(f"--cluster: Ray knows of no {'GPU' if device == 'cuda' else 'CPU'} there; see `ray status`")
    return [{"num_cpus": count} for count in sorted(wanted, reverse=True)]
