"""The networks and kernels, loaded once and shared by any number of videos."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unburn.jobs.options import networks_named
from unburn.networks import open_backend
from unburn.networks.batching import batched
from unburn.pipeline.erase.interface import Effort
from unburn.pipeline.options import StreamOptions, effort_for, stream_options
from unburn.pipeline.stream import Stream
from unburn.urls import refuse_urls

if TYPE_CHECKING:
    from unburn.api.frame_formats import Format
    from unburn.api.frames import Cleaner


class Engine:
    def __init__(
        self,
        device: str = "auto",
        precision: str = "auto",
        models: Path | None = None,
        reader: str | Path | None = None,
    ) -> None:
        """`reader` names a PP-OCR recogniser, or its folder, to read with instead of the built-in one."""
        refuse_urls(models, reader)
        self.backend = open_backend(device, precision, models, reader=reader)
        self.networks = networks_named(models, reader)

    def batched(self, streams: int, wait_ms: float | None = None) -> Engine:
        """This engine for so many streams at once, each on its own thread, with their networks run in batches.

        A call waits for others for `wait_ms` at most: by default 3 on a GPU, and on a CPU 0, which means no batches.
        """
        engine = copy(self)
        engine.backend = batched(self.backend, streams, wait_ms)
        return engine

    def stream(self, options: StreamOptions | None = None) -> Stream[Any]:
        return Stream(self.backend, options or StreamOptions())

    def cleaner(
        self,
        format: Format = "rgb24",
        *,
        delay: int | None = None,
        effort: Effort | None = None,
        stabilize: bool | float = False,
        remove: Sequence[str] = (),
        regions: Sequence[str] = (),
        keep: Sequence[str] = (),
        erase: Sequence[str | Path] = (),
        clean: bool = True,
        read: bool = True,
        languages: Sequence[str] = (),
        in_place: bool = False,
        masks: bool = False,
    ) -> Cleaner:
        """For the frames of one video, as NumPy arrays or GPU tensors. Use it in a `with` block.

        A frame comes back `delay` frames after it is pushed; the default looks as far ahead as a file job does. Frames
        are copied on the way in, unless `in_place`: then each is the cleaner's until it comes back. The default
        `effort` is `standard`, or `fast` with a `delay` of 0. With `masks`, each frame tells what was changed in it.
        """
        from unburn.api.frames import Cleaner, check_options

        check_options(format, delay, clean, read)
        refuse_urls(erase)
        options = stream_options(
            regions,
            erase,
            keep,
            remove,
            clean=clean,
            read=read,
            effort=effort_for(effort, delay),
            languages=languages,
            stabilize=stabilize,
        )
        return Cleaner(self.stream(replace(options, delay=delay, masks=masks)), format, in_place)
