"""The paper's networks timed beside ours, on the same runner and the same inputs."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from unburn.errors import UsageError
from unburn.kernels.interface import RESTORE_PLANES
from unburn.networks.hosted import paper_graph
from unburn.networks.interface import READER_ROWS, Backend, NetworkName
from unburn.networks.models import SIGNATURES, Models, Shape
from unburn.networks.paper.ctpn import ctpn_input, find_text
from unburn.networks.paper.edgeconnect import filled
from unburn.pipeline.detect.working_size import WORKING_SIDE

LARGEST = 1920, 1080
_WINDOW_SHARES = 2 / 3, 1 / 6
_LINE_COLUMNS = 640
_MOST_RUNS = 50


@dataclass(frozen=True)
class PaperTiming:
    job: str
    size: str
    """In pixels."""
    paper_ms: float
    unburn_ms: float | None


def write_untrained(folder: Path) -> None:
    """The paper's networks at full size with random weights, which take as long to run as any."""
    import torch

    from unburn.export.paper.networks import Crnn, Ctpn, EdgeConnect
    from unburn.export.weights import save_network

    torch.manual_seed(0)
    for network in (Ctpn(), Crnn(Models.open().alphabet), EdgeConnect()):
        save_network(network, folder)


def check_size(width: int, height: int) -> None:
    if width > LARGEST[0] or height > LARGEST[1]:
        raise UsageError(f"--size {width}x{height}: EdgeConnect takes at most {LARGEST[0]}x{LARGEST[1]}")


def compare(paper: Backend, ours: Backend, width: int, height: int, seconds: float) -> list[PaperTiming]:
    """Each job is repeated for about `seconds`. The paper's figures include its steps on the host."""
    scale = min(1, WORKING_SIDE / min(width, height))

    def packed(planes: int, across: float, down: float) -> Shape:
        return 1, planes, *(16 * int(np.ceil(side / 32)) for side in (height * down, width * across))

    def timing(job: str, name: NetworkName, shape: Shape, both: bool = True) -> PaperTiming:
        size = "x".join(str(side * (1 if name == "reader" else 2)) for side in shape[:1:-1])
        theirs = _milliseconds(_paper_job(paper, name, shape), seconds)
        return PaperTiming(job, size, theirs, _milliseconds(_network_job(ours, name, shape), seconds) if both else None)

    return [
        timing("detect", "detector", packed(6, scale, scale)),
        timing("read a line", "reader", (1, 1, READER_ROWS, _LINE_COLUMNS)),
        timing("fill a window", "restorer", packed(RESTORE_PLANES, *_WINDOW_SHARES)),
        timing("fill the frame", "restorer", packed(RESTORE_PLANES, 1, 1), both=False),
    ]


def _paper_job(backend: Backend, name: NetworkName, shape: Shape) -> Callable[[], object]:
    """On as many pixels as our network's input of that `shape` has."""
    if name == "reader":
        return _network_job(backend, name, shape)
    graph, random = paper_graph(backend, name, backend.kernels.fork()), np.random.default_rng(0)
    picture = random.random((6, *shape[2:]), np.float32)
    if name == "detector":
        return lambda: find_text(graph, ctpn_input(picture))
    return partial(filled, graph, picture, random.integers(0, 2, shape[2:], np.uint8))


def _network_job(backend: Backend, name: NetworkName, shape: Shape) -> Callable[[], object]:
    kernels = backend.kernels.fork()
    source, token = kernels.zeros(shape, np.float32), kernels.zeros((1,), np.uint8)
    kernels.upload(np.random.default_rng(0).random(shape, np.float32), source)
    run = backend.network(name).bind(kernels, source, SIGNATURES[name].new_outputs(kernels, source))

    def run_and_wait() -> None:
        run()
        kernels.download(token)

    return run_and_wait


def _milliseconds(job: Callable[[], object], seconds: float) -> float:
    """The median, after a run to warm up."""
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < seconds and len(times) <= _MOST_RUNS):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return 1000 * median(times[1:])
