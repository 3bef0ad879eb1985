"""The networks as TensorRT engines, built on first use and cached."""

from __future__ import annotations

import logging
import platform
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from unburn.errors import UnburnError
from unburn.kernels.cache import CacheEntry
from unburn.kernels.cuda import CudaKernels, Gpu
from unburn.kernels.cuda.pool import Pool
from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array

from .interface import LARGEST_BATCHES, NetworkName
from .models import ALL_SIGNATURES, SIGNATURES, Signature, signature_of
from .ranges import Ranges, weights_digest
from .tensorrt_library import TensorRt

_REPLAYED = ("detector", "restorer")
log = logging.getLogger(__name__)


class TensorRtNetwork:
    def __init__(
        self,
        library: TensorRt,
        gpu: Gpu,
        name: NetworkName,
        model: Path,
        precision: str,
        signature: Signature | None = None,
    ) -> None:
        self._library, self._name, self._signature = library, name, signature or signature_of(name, model)
        self._for_batches: Callable[[], TensorRtNetwork] | None = None
        """An engine of its own, so that single calls keep the kernels that were tuned for them."""
        if name in LARGEST_BATCHES and self._signature is SIGNATURES[name]:
            self._for_batches = cache(partial(TensorRtNetwork, library, gpu, name, model, precision, _in_batches(name)))
        self._contexts: defaultdict[object, Pool[Any]] = defaultdict(Pool)
        shapes = self._signature.smallest, self._signature.usual, self._signature.largest
        machine = platform.system(), platform.machine(), gpu.name, gpu.architecture
        self._key: tuple[object, ...] = weights_digest(model), library.title, machine, shapes, precision
        if self._signature.is_ranked:
            self._key += self._signature.output_shapes(*self._signature.smallest)
        if precision == "int8":
            self._key += (Ranges.of(model),)
        cached = CacheEntry(f"{name}-{precision}-engine", *self._key)
        with gpu:
            self._runtime = library.module.Runtime(library.logger)
            self.plan = cached.read() or b""
            self._engine: Any = self._runtime.deserialize_cuda_engine(self.plan) if self.plan else None
            if self._engine is None:
                self._build(gpu, model, precision)
                cached.write(self.plan)
            self._context_settings = library.module.ExecutionContextAllocationStrategy.USER_MANAGED
            self._runtime_cache: _RuntimeCache | None = None
            if library.is_rtx:
                self._configure_rtx()

    def bind(self, kernels: Kernels, source: Array, outputs: Sequence[Array]) -> Callable[[], None]:
        """A context to each binding, since a graph freezes its context's state. Scratch memory is the queue's."""
        if len(source) > 1 and self._for_batches:
            return self._for_batches().bind(kernels, source, outputs)
        self._signature.check_buffers(source, outputs)
        queue, names = cast(CudaKernels, kernels), (self._signature.source, *self._signature.outputs)
        with queue.gpu:
            # Contexts stay with their stream: a spare one may still have work queued there.
            lease = self._contexts[queue.stream].take(self._new_context)
            context = lease.thing
            if not context.set_input_shape(names[0], source.shape):
                raise self._library.failure(f"refused shape {source.shape} for the {self._name}")
            for name, array in zip(names, (source, *outputs), strict=True):
                if not context.set_tensor_address(name, array.address):
                    raise self._library.failure(f"refused the buffer for `{name}`")
            scratch = queue.scratch(context.update_device_memory_size_for_shapes())
            context.set_device_memory(scratch.address, scratch.nbytes)

        is_capturable: bool | None = None if self._runtime_cache else True

        def execute(stream: int) -> None:
            if not lease.thing.execute_async_v3(stream):
                raise self._library.failure(f"could not run the {self._name}")

        def run(stream: int, is_captured: bool) -> None:
            nonlocal is_capturable
            if is_captured and not is_capturable:
                raise UnburnError(f"{self._library.title} cannot capture the {self._name}")
            if is_capturable is None and self._runtime_cache:
                with self._runtime_cache.compiling(source.shape):
                    execute(stream)
                is_capturable = bool(lease.thing.is_stream_capturable(stream))
            else:
                execute(stream)

        return partial(queue.call, run, source, scratch, *outputs)

    def _build(self, gpu: Gpu, model: Path, precision: str) -> None:
        from .graphs.engines import build_engine

        number = list(ALL_SIGNATURES).index(self._name) + 1
        count = max(number, len(SIGNATURES))
        which = f"{number} of {count}" if self._signature.largest[0] == 1 else f"of the {self._name} in batches"
        log.warning("Building TensorRT engine %s for %s; this happens once", which, gpu.name)
        self.plan = build_engine(self._library, self._name, model, precision, signature=self._signature)
        self._engine = self._runtime.deserialize_cuda_engine(self.plan)
        if self._engine is None:
            raise self._library.failure(f"could not load the {self._name}")

    def _configure_rtx(self) -> None:
        settings = self._engine.create_runtime_config()
        settings.set_execution_context_allocation_strategy(self._context_settings)
        if self._name in _REPLAYED:
            # By default a slow kernel stands in while the one for a new shape is compiled, and a graph would keep it.
            strategies = self._library.module.DynamicShapesKernelSpecializationStrategy
            settings.dynamic_shapes_kernel_specialization_strategy = strategies.EAGER
        self._runtime_cache = _RuntimeCache(settings, CacheEntry(f"{self._name}-runtime", *self._key))
        self._context_settings = settings

    def _new_context(self) -> Any:
        context = self._engine.create_execution_context(self._context_settings)
        if context is None:
            raise self._library.failure(f"could not set up the {self._name}")
        return context


class _RuntimeCache:
    """The kernels that TensorRT-RTX has compiled for an engine, which its contexts share. Each new shape adds some."""

    def __init__(self, settings: Any, entry: CacheEntry) -> None:
        self._kernels, self._entry = settings.create_runtime_cache(), entry
        self._stored = entry.read()
        if self._stored is not None:
            self._kernels.deserialize(self._stored)
        settings.set_runtime_cache(self._kernels)
        self._shapes: set[object] = set()
        self._lock = threading.Lock()

    @contextmanager
    def compiling(self, shape: object) -> Iterator[None]:
        """Around a binding's first run."""
        with self._lock:
            yield
            if shape not in self._shapes and (content := bytes(self._kernels.serialize())) != self._stored:
                self._entry.write(content)
                self._stored = content
            self._shapes.add(shape)


def _in_batches(name: NetworkName) -> Signature:
    single, largest = SIGNATURES[name], LARGEST_BATCHES[name]
    return replace(single, usual=(largest[0] // 2, *single.usual[1:]), largest=largest)
