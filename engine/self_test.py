"""One job on the sample clip, through all that a real job would use, and what came of it."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

import av
import numpy as np

from .api.engine import Engine
from .api.files import run
from .diagnosis import Finding
from .errors import UnburnError
from .jobs.result import Result
from .media.encoders import ENCODERS
from .media.pixels import view
from .networks.tensorrt_library import FLAVOURS
from .sample import CUE_SECONDS, FPS, SAMPLE_CLIP, SENTENCES

SECONDS = 4.0
_QUALITY = 14
_LEAST_LIKENESS = 0.9
_LEAST_DECIBELS = 30
"""Of the worst frame's bottom fifth. Subtitles left in it make about 20."""


def self_test(device: str, findings: list[Finding]) -> Iterator[Finding]:
    """`findings` tell what hardware there is: a job that falls back from any of it fails. The last is the verdict."""
    has = {finding.topic: finding.works for finding in findings}
    checks = []
    try:
        with tempfile.TemporaryDirectory(prefix="unburn-self-test-") as folder:
            for check in _checks(Engine(device), has, Path(folder)):
                checks.append(check)
                yield check
    except UnburnError as error:
        yield Finding("Self-test", False, f"failed: {error}")
        return
    failed = ", ".join(check.topic.lower() for check in checks if not check.works)
    yield Finding("Self-test", not failed, f"failed: {failed}" if failed else "passed")


def _checks(engine: Engine, has: dict[str, bool], folder: Path) -> Iterator[Finding]:
    backend = engine.backend
    on_gpu = backend.device != "cpu"
    gpu_expected = on_gpu or has.get("NVIDIA driver", False) or has.get("GPU", False)
    yield Finding("Networks", backend.runner in FLAVOURS or not gpu_expected, backend.reason)
    result = run(SAMPLE_CLIP, folder / "clean.mp4", quality=_QUALITY, end=SECONDS, engine=engine)
    yield Finding("Decoder", result.decoder != "h264" or not gpu_expected, result.decoder)
    # Of boards, the model tells whether there is an encoder; of cards, only asking it does.
    encoder_expected = gpu_expected and has.get("Board's encoder", has.get("NVENC", False))
    yield Finding("Encoder", result.encoder != ENCODERS["h264"].name or not encoder_expected, str(result.encoder))
    yield _reading(result)

    cpu = Engine("cpu", "fp32") if on_gpu else engine
    assert result.video
    written, frames = _bottoms(result.video), round(SECONDS * FPS)
    left = run(result.video, subtitles=folder / "left.srt", write_video=False, engine=cpu).cues
    yield Finding(
        "Erasing", len(written) == frames and not left, f"{len(written)} frames, {len(left)} cues left in them"
    )
    if on_gpu and len(written) == frames:
        run(SAMPLE_CLIP, folder / "cpu.mkv", write_subtitles=False, lossless=True, end=SECONDS, engine=cpu)
        worst = np.square(written - _bottoms(folder / "cpu.mkv")).mean((1, 2)).max()
        decibels = 10 * math.log10(255**2 / max(float(worst), 1e-3))
        yield Finding("Picture", decibels >= _LEAST_DECIBELS, f"within {decibels:.1f} dB of the CPU's around the text")


def _reading(result: Result) -> Finding:
    read, shown = [cue.text for cue in result.cues], SENTENCES[: math.ceil(SECONDS / CUE_SECONDS)]
    likeness = SequenceMatcher(None, "\n".join(read), "\n".join(shown)).ratio()
    return Finding("Reading", len(read) == len(shown) and likeness >= _LEAST_LIKENESS, " / ".join(read) or "no cues")


def _bottoms(video: Path) -> np.ndarray:
    with av.open(str(video)) as container:
        return np.array([view(frame).y[-frame.height // 5 :].copy() for frame in container.decode(video=0)], np.float32)
