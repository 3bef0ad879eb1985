"""Running the calls that several streams make to a network as one batch.

Only calls of one shape go together, since padding would change a network's answer near the edge.
"""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from unburn.errors import UnburnError, UsageError
from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array

from .checks import TOLERANCES, disagreement, outputs_of
from .interface import LARGEST_BATCHES, MOST_IN_BATCH, Backend, Network, NetworkName
from .models import SIGNATURES, Shape

GPU_WAIT_MS = 3.0
LONGEST_WAIT_MS = 1000
_LONGEST_BEAT_SECONDS = 0.25
"""Calls that are further apart say nothing of when the next will come."""
_BINDINGS = 64
_MOST_FAILURES = 3
"""In a row. One may be the fault of a single stream, and the others are not to lose their batches for that."""

Kind = tuple[NetworkName, Shape]
log = logging.getLogger(__name__)


def check_wait(wait_ms: float | None) -> None:
    if wait_ms is not None and not 0 <= wait_ms <= LONGEST_WAIT_MS:
        raise UsageError(f"the wait for a batch must be from 0 to {LONGEST_WAIT_MS} ms, not {wait_ms}")


def batched(backend: Backend, streams: int, wait_ms: float | None = None) -> Backend:
    """The backend for so many streams, each on a thread of its own. A call waits for others for `wait_ms` at most;
    0 means no batches, which is the default on a CPU."""
    check_wait(wait_ms)
    if wait_ms is None:
        wait_ms = 0 if backend.device == "cpu" else GPU_WAIT_MS
    if streams < 2 or not wait_ms:
        return backend
    gathering, networks = _Gathering(wait_ms / 1000, min(streams, MOST_IN_BATCH)), {}
    for name in LARGEST_BATCHES:
        if name in backend.from_paper:
            continue
        network = backend.network(name)
        try:
            _check_batches(backend, name)  # Now, since it may build an engine, and no stream is to wait for that.
            networks[name] = _Batched(network, name, backend.kernels.fork(), gathering)
        except Exception as error:  # Each library has its own, and the streams can do without.
            log.warning("The %s runs without batches: %s", name, error)
    sizes = {name: network.sizes for name, network in networks.items()}
    return replace(backend, network=lambda name: networks.get(name) or backend.network(name), batches=sizes)


def _check_batches(backend: Backend, name: NetworkName) -> None:
    run = partial(outputs_of, backend.network(name), name, backend.kernels.fork())
    pair = np.random.default_rng(0).uniform(0.4, 0.6, (2, LARGEST_BATCHES[name][1], 32, 32)).astype(np.float32)
    singly = list(map(np.concatenate, zip(run(pair[:1]), run(pair[1:]), strict=True)))
    precision = backend.precision if backend.precision in TOLERANCES else "int8"
    if (gap := disagreement(name, singly, run(pair), precision)) > TOLERANCES[precision]:
        raise UnburnError(f"a batch differs from single calls by {gap:.0%}")


class _Call(NamedTuple):
    source: Array
    outputs: Sequence[Array]
    ready: object
    """The mark after which `source` is written, and `outputs` are free."""


@dataclass
class _Batch:
    calls: dict[int, _Call] = field(default_factory=dict)
    """By thread."""
    over: threading.Event = field(default_factory=threading.Event)
    answered: bool = False
    mark: object = None


class _Gathering:
    """Decides which calls go together. The thread that opens a batch waits for the others, and then runs it."""

    def __init__(self, wait: float, most: int) -> None:
        self._wait, self.most = wait, most
        self._changed = threading.Condition()
        self._open: dict[Kind, _Batch] = {}
        self._beats: dict[tuple[int, Kind], tuple[float, float]] = {}
        """When a thread last made a call of that kind, and how long that was after the one before."""

    def join(self, kind: Kind, call: _Call, run: Callable[[_Batch], None]) -> _Batch:
        """Returns when the call's batch is over."""
        thread = threading.get_ident()
        with self._changed:
            self._note(thread, kind)
            batch = self._open.setdefault(kind, _Batch())
            batch.calls[thread] = call
            leads = len(batch.calls) == 1
            if len(batch.calls) == self.most:
                del self._open[kind]
            self._changed.notify_all()
        if leads:
            try:
                self._close(kind, batch)
                run(batch)
            finally:
                batch.over.set()
        batch.over.wait()
        return batch

    def _close(self, kind: Kind, batch: _Batch) -> None:
        with self._changed:
            try:
                self._changed.wait_for(lambda: self._open.get(kind) is not batch or not self._is_due(kind), self._wait)
            finally:
                if self._open.get(kind) is batch:
                    del self._open[kind]

    def _note(self, thread: int, kind: Kind) -> None:
        now = time.monotonic()
        since = now - _LONGEST_BEAT_SECONDS - self._wait
        self._beats = {key: beat for key, beat in self._beats.items() if beat[0] > since}
        last, _ = self._beats.get((thread, kind), (-math.inf, 0))
        self._beats[thread, kind] = now, now - last

    def _is_due(self, kind: Kind) -> bool:
        """Whether a thread that keeps its beat will make such a call within the wait. One that missed it is gone."""
        now, held = time.monotonic(), {thread for batch in self._open.values() for thread in batch.calls}
        return any(
            other == kind and thread not in held and last + beat - self._wait <= now <= last + 2 * beat + self._wait
            for (thread, other), (last, beat) in self._beats.items()
        )


class _Batched:
    """A `Network` whose calls replay themselves, and are not fit for `Kernels.replayable`."""

    def __init__(self, network: Network, name: NetworkName, queue: Kernels, gathering: _Gathering) -> None:
        self._network, self._name, self._queue, self._gathering = network, name, queue, gathering
        self.sizes = dict.fromkeys(range(1, gathering.most + 1), 0)
        self._largest = largest = (gathering.most, *LARGEST_BATCHES[name][1:])
        # Batches follow each other on one queue, so those of every shape can use the same memory.
        shapes = largest, *SIGNATURES[name].output_shapes(*largest)
        memory = [queue.zeros([math.prod(shape)], np.float32) for shape in shapes]
        self._bound = lru_cache(_BINDINGS)(partial(_bind_batch, network, name, queue, memory))
        self._running, self._counting, self._failures = threading.Lock(), threading.Lock(), 0

    def bind(self, kernels: Kernels, source: Array, outputs: Sequence[Array]) -> Callable[[], None]:
        alone = kernels.replayable(self._network.bind(kernels, source, outputs))
        fits = len(source) == 1 and all(np.less_equal(source.shape, self._largest))

        def run() -> None:
            if fits and self._failures < _MOST_FAILURES:
                call = _Call(source, outputs, kernels.mark())
                batch = self._gathering.join((self._name, source.shape), call, self._answer)
                kernels.wait(batch.mark)
                if batch.answered:
                    return
            self._count(1)
            alone()

        return run

    def _answer(self, batch: _Batch) -> None:
        """A call that is left unanswered runs on its own stream, so an error reaches only the stream that it is of."""
        if len(batch.calls) == 1:
            return
        with self._running:
            try:
                self._queue_up(list(batch.calls.values()))
                batch.answered, self._failures = True, 0
                self._count(len(batch.calls))
            except Exception as error:  # As in `batched`.
                self._failures += 1
                if self._failures == _MOST_FAILURES:
                    log.warning("The %s runs without batches from now on: %s", self._name, error)
            batch.mark = self._queue.mark()

    def _queue_up(self, calls: Sequence[_Call]) -> None:
        queue = self._queue
        source, outputs, run = self._bound((len(calls), *calls[0].source.shape[1:]))
        for index, call in enumerate(calls):
            queue.wait(call.ready)
            queue.copy(call.source[0], source[index])
        run()
        for index, call in enumerate(calls):
            for output, out in zip(outputs, call.outputs, strict=True):
                queue.copy(output[index], out[0])

    def _count(self, size: int) -> None:
        with self._counting:
            self.sizes[size] += 1


def _bind_batch(
    network: Network, name: NetworkName, queue: Kernels, memory: Sequence[Array], shape: Shape
) -> tuple[Array, list[Array], Callable[[], None]]:
    shapes = shape, *SIGNATURES[name].output_shapes(*shape)
    source, *outputs = (flat[: math.prod(sides)].reshape(sides) for flat, sides in zip(memory, shapes, strict=True))
    return source, outputs, queue.replayable(network.bind(queue, source, outputs))
