"""What the networks are really fed: their inputs, noted while the pipeline cleans a video."""

from __future__ import annotations

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array
from unburn.media.pixels import view
from unburn.networks import open_backend
from unburn.networks.interface import Network, NetworkName
from unburn.networks.models import SIGNATURES
from unburn.networks.paper.ctpn import ctpn_input
from unburn.pipeline.frame import OwnFrame
from unburn.pipeline.options import StreamOptions
from unburn.pipeline.stream import Stream
from unburn.sample import SAMPLE_CLIP


class Noting:
    """A network that keeps an even sample of its inputs."""

    def __init__(self, network: Network, count: int) -> None:
        self._network, self._count, self._seen, self._random = network, count, 0, random.Random(0)
        self.inputs: list[np.ndarray] = []

    def bind(self, kernels: Kernels, source: Array, outputs: Sequence[Array]) -> Callable[[], None]:
        run = self._network.bind(kernels, source, outputs)

        def note_and_run() -> None:
            self._seen += 1
            if self._seen <= self._count:
                self.inputs.append(source.copy())
            elif (place := self._random.randrange(self._seen)) < self._count:
                self.inputs[place] = source.copy()
            run()

        return note_and_run


class _Idle:
    """Stands in for a network whose answers do not matter."""

    def bind(self, kernels: Kernels, source: Array, outputs: Sequence[Array]) -> Callable[[], None]:
        return lambda: None


def gather_inputs(
    video: Path = SAMPLE_CLIP, count: int = 3, seconds: float = 2, from_paper: Collection[NetworkName] = ()
) -> dict[NetworkName, list[np.ndarray]]:
    """Up to `count` inputs of each network from the start of `video`, for the paper's in place of those `from_paper`.
    The shipped detector drives the pipeline, so that there is text to read and to fill whatever the weights."""
    backend = open_backend("cpu")
    noting = {name: Noting(backend.network(name), count) for name in SIGNATURES}
    if "restorer" in from_paper:
        backend, noting["restorer"] = replace(backend, from_paper=frozenset(["restorer"])), Noting(_Idle(), count)
    stream: Stream[OwnFrame] = Stream(replace(backend, network=noting.__getitem__), StreamOptions())
    with stream, av.open(video) as container:
        for frame in container.decode(video=0):
            time = frame.time or 0.0
            if time >= seconds:
                break
            frame = frame.reformat(format="yuv420p")
            frame.make_writable()
            stream.push(OwnFrame(time, view(frame)))
        stream.finish(seconds)
    inputs = {name: network.inputs for name, network in noting.items()}
    if "detector" in from_paper:
        inputs["detector"] = [ctpn_input(packed) for (packed,) in inputs["detector"]]
    return inputs
