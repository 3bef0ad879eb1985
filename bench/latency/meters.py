"""Memory and power, sampled while a trial runs."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import NamedTuple, cast

import psutil

from unburn.jetson import board_watts
from unburn.kernels.cuda import CudaKernels, Gpu
from unburn.networks.interface import Backend

_INTERVAL_SECONDS = 0.1


class MeterReading(NamedTuple):
    time: float
    host_bytes: int
    gpu_bytes: int | None
    """In use on the whole GPU, by any process."""
    watts: float | None


class Meters:
    def __init__(self, backend: Backend) -> None:
        self.readings: list[MeterReading] = []
        self._gpu = None if backend.device == "cpu" else cast(CudaKernels, backend.kernels).gpu
        self._watts = board_watts if board_watts() is not None else self._gpu and _card_meter(self._gpu)
        self._process = psutil.Process()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="unburn-meters", daemon=True)

    def __enter__(self) -> Meters:
        self._read()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopped.wait(_INTERVAL_SECONDS):
            self._read()

    def _read(self) -> None:
        used = None
        if self._gpu:
            with self._gpu:
                free, total = self._gpu.driver.mem_get_info()
            used = total - free
        watts = self._watts() if self._watts else None
        self.readings.append(MeterReading(time.perf_counter(), self._process.memory_info().rss, used, watts))


def _card_meter(gpu: Gpu) -> Callable[[], float] | None:
    try:
        import pynvml
    except ImportError:
        return None
    try:
        pynvml.nvmlInit()
        # By its place on the bus, since NVML and CUDA number the cards differently.
        card = pynvml.nvmlDeviceGetHandleByPciBusId(gpu.driver.Device(gpu.ordinal).pci_bus_id())
        pynvml.nvmlDeviceGetPowerUsage(card)
    except pynvml.NVMLError:
        return None
    return lambda: pynvml.nvmlDeviceGetPowerUsage(card) / 1000
