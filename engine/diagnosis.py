"""What this machine has, what `auto` makes of it, and how to get what is missing."""

from __future__ import annotations

import ctypes
import platform
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from importlib import metadata
from typing import Any

import av
import cv2

from unburn.kernels.cache import cache_folder
from unburn.kernels.cuda import CudaError, Gpu, open_gpu

from .errors import UnburnError
from .jetson import Board, is_orin, this_board
from .media.codec import Codec, EncoderSettings, VideoFormat
from .media.encoders import ENCODERS
from .media.gstreamer.decoder import decoding_chain
from .media.gstreamer.encoder import GStreamerEncoder
from .media.gstreamer.frames import MappedKernels
from .media.nvidia import nvdec, nvenc
from .media.nvidia.library import Unavailable
from .media.nvidia.surfaces import Layout
from .networks.backend import GPU_RUNNERS, gpu_ordinal, open_backend

GPU_INSTALL = "conda env create -f environment.yml"
"""All that a GPU needs besides its driver."""
_LIBRARIES = ("unburn", "av", "onnxruntime", "numpy", "numba")
_GPU_LIBRARIES = {
    "pycuda": f"in a checkout, {GPU_INSTALL}; or with the CUDA toolkit and a C++ compiler, pip install pycuda",
    "cuda-bindings": "pip install cuda-bindings nvidia-cuda-nvrtc",
    "PyNvVideoCodec": "pip install PyNvVideoCodec; without it, video is decoded and encoded on the CPU",
}
_PROBE = Layout(1920, 1080, 420, 8)
_ORIN_CODECS: tuple[Codec, ...] = "h264", "hevc"
_FROM_JETPACK = "sudo apt install {}, and make the virtual environment with --system-site-packages"
_GSTREAMER_PACKAGES = "nvidia-l4t-gstreamer python3-gi gir1.2-gst-plugins-base-1.0 gstreamer1.0-plugins-bad"


@dataclass(frozen=True)
class Finding:
    topic: str
    works: bool
    detail: str
    remedy: str | None = None


def diagnose(device: str = "auto") -> Iterator[Finding]:
    """The last finding is the path that a job on `device` takes. Every GPU runner that is installed is self-checked."""
    ordinal = gpu_ordinal(device)
    yield Finding("System", True, f"{platform.platform()}, Python {platform.python_version()}")
    if board := this_board():
        yield from _board_findings(board)
    versions = [f"{name} {_version(name)}" for name in _LIBRARIES]
    yield Finding("Libraries", True, ", ".join([*versions, f"OpenCV {cv2.__version__}"]))
    encoders = [encoder.name for encoder in ENCODERS.values() if encoder.name in av.codecs_available]
    yield Finding("Software encoders", bool(encoders), ", ".join(encoders) or "none")
    yield Finding("Cache", True, str(cache_folder()))
    if ordinal is not None:
        yield from _gpu_findings(ordinal, board)
    try:
        yield Finding(f"Device {device}", True, open_backend(device).reason)
    except UnburnError as error:
        yield Finding(f"Device {device}", False, _without_advice(error))


def _board_findings(board: Board) -> Iterator[Finding]:
    yield Finding("Board", True, f"{board.model}, Jetson Linux {board.release or 'of an unknown release'}")
    if board.power_mode and board.fastest_mode and board.power_mode != board.fastest_mode[1]:
        number, name = board.fastest_mode
        yield Finding("Power mode", True, f"{board.power_mode}; the fastest is {name}: sudo nvpmodel -m {number}")
    else:
        yield Finding("Power mode", bool(board.power_mode), board.power_mode or "unknown")
    if board.has_encoder is not None:
        yield Finding("Board's encoder", board.has_encoder, "present" if board.has_encoder else "none; x264 encodes")


def _gpu_findings(ordinal: int, board: Board | None) -> Iterator[Finding]:
    driver = _driver()
    yield driver
    for name, remedy in _GPU_LIBRARIES.items():
        if name == "PyNvVideoCodec" and board and "Thor" not in board.model:
            continue
        version = _version(name)
        yield Finding(name, bool(version), version or "not installed", remedy if driver.works and not version else None)
    try:
        gpu = open_gpu(ordinal)
    except CudaError as error:
        yield Finding("GPU", False, str(error))
        return
    yield Finding("GPU", True, f"{gpu.name}, compute capability {gpu.architecture / 10}, {gpu.total_memory >> 20} MiB")
    for runner, title in GPU_RUNNERS.items():
        try:
            backend = open_backend(f"cuda:{ordinal}", runner=runner)
            yield Finding(title, True, f"passes the self-check: {backend.reason}")
        except UnburnError as error:
            cause = _without_advice(error)
            yield Finding(title, False, cause, _source_of(runner, board) if cause.startswith("not installed") else None)
    if is_orin(gpu):
        yield from _orin_codecs(gpu, board)
        return
    yield _codecs("NVDEC", nvdec.CODECS, lambda codec: nvdec.check_decodable(gpu, codec, _PROBE))
    yield _codecs("NVENC", nvenc.CODECS, lambda codec: nvenc.encoder_limits(gpu, codec))


def _source_of(runner: str, board: Board | None) -> str | None:
    if board:
        return _FROM_JETPACK.format("python3-libnvinfer") if runner == "tensorrt" else None
    return f"pip install {runner}"


def _orin_codecs(gpu: Gpu, board: Board | None) -> Iterator[Finding]:
    video = VideoFormat(_PROBE.width, _PROBE.height, _PROBE.pixel_format, Fraction(1, 30), Fraction(30))

    def try_encoder(codec: Codec) -> None:
        GStreamerEncoder(video, EncoderSettings(codec, video.pixel_format, 23), MappedKernels(gpu)).close()

    remedy = _FROM_JETPACK.format(_GSTREAMER_PACKAGES)
    yield _codecs("NVDEC", _ORIN_CODECS, lambda codec: decoding_chain(codec, _PROBE).close(), remedy)
    if not board or board.has_encoder is not False:
        yield _codecs("NVENC", _ORIN_CODECS, try_encoder, remedy)


def _driver() -> Finding:
    version = ctypes.c_int()
    with suppress(OSError):
        ctypes.CDLL("nvcuda.dll" if platform.system() == "Windows" else "libcuda.so.1").cuDriverGetVersion(
            ctypes.byref(version)
        )
    if not version.value:  # The toolkit's stub of the library gives none.
        return Finding(
            "NVIDIA driver", False, "not found", "with an NVIDIA GPU, install its driver; in Docker, pass --gpus all"
        )
    return Finding("NVIDIA driver", True, f"supports CUDA {version.value // 1000}.{version.value % 1000 // 10}")


def _codecs(topic: str, codecs: Iterable[Any], check: Callable[[Any], object], remedy: str | None = None) -> Finding:
    usable, reasons = [], []
    for codec in codecs:
        try:
            check(codec)
            usable.append(codec)
        except Unavailable as reason:
            reasons.append(str(reason))
    if usable:
        return Finding(topic, True, ", ".join(usable))
    if not remedy and "not load" in reasons[0]:
        remedy = "in Docker, set NVIDIA_DRIVER_CAPABILITIES=compute,utility,video"
    return Finding(topic, False, f"{reasons[0]}; the CPU does this instead", remedy)


def _version(distribution: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution)
    return None


def _without_advice(error: UnburnError) -> str:
    """The cause of a refused device, without the pointer to this very command."""
    return str(error.__cause__ if isinstance(error.__cause__, CudaError) else error)
