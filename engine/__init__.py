"""Turn a video with burned-in subtitles into a clean video and a subtitle file."""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING

from .errors import UnburnError, UsageError

if TYPE_CHECKING:
    from .api.engine import Engine
    from .api.files import run, scan
    from .api.frames import Cleaned, Cleaner
    from .bench.quality.evaluation import evaluate
    from .cues.cue import Cue, Line
    from .jobs.progress import Progress
    from .jobs.result import Result
    from .jobs.scanning import Scan
    from .kernels.picture import Box
    from .live.cue_events import CueEvent
    from .live.options import LiveOptions
    from .live.stats import LiveStats
    from .live.stream import LiveStream
    from .media.spans import Span
    from .pipeline.plan.overlays import Overlay
    from .text.files import read_text
    from .text.found import FoundText, TextLine

# ONNX Runtime reports on its use to Microsoft, unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "Box",
    "Cleaned",
    "Cleaner",
    "Cue",
    "CueEvent",
    "Engine",
    "FoundText",
    "Line",
    "LiveOptions",
    "LiveStats",
    "LiveStream",
    "Overlay",
    "Progress",
    "Result",
    "Scan",
    "Span",
    "TextLine",
    "UnburnError",
    "UsageError",
    "evaluate",
    "read_text",
    "run",
    "scan",
]

# Imported on first use, so that `unburn --help` loads neither NumPy nor FFmpeg.
_HOMES = {
    "run": ".api.files",
    "Cleaned": ".api.frames",
    "Cleaner": ".api.frames",
    "scan": ".api.files",
    "Scan": ".jobs.scanning",
    "Overlay": ".pipeline.plan.overlays",
    "Progress": ".jobs.progress",
    "Result": ".jobs.result",
    "Cue": ".cues.cue",
    "Line": ".cues.cue",
    "Box": ".kernels.picture",
    "CueEvent": ".live.cue_events",
    "LiveOptions": ".live.options",
    "LiveStats": ".live.stats",
    "LiveStream": ".live.stream",
    "Span": ".media.spans",
    "Engine": ".api.engine",
    "read_text": ".text.files",
    "FoundText": ".text.found",
    "TextLine": ".text.found",
    "evaluate": ".bench.quality.evaluation",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)

    def __dir__() -> list[str]:
        return list(__all__)
