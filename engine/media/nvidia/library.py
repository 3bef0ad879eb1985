"""PyNvVideoCodec, imported on demand."""

from __future__ import annotations

import ctypes
import logging
import sys
from types import ModuleType


class Unavailable(Exception):
    """Why a hardware codec cannot do this job."""


def video_library() -> ModuleType:
    logging.getLogger(
        "PyNvVideoCodec"
    ).disabled = True  # It logs at import, failure or not; the reason is ours to give.
    try:
        import PyNvVideoCodec
    except ModuleNotFoundError as error:
        raise Unavailable("PyNvVideoCodec is not installed") from error
    except (ImportError, RuntimeError) as error:  # The latter when the driver's video libraries are missing.
        raise Unavailable(f"PyNvVideoCodec does not load: {first_line(error)}") from error
    divert_banners()
    return PyNvVideoCodec


def divert_banners() -> None:
    """NVIDIA's codec libraries print to C's `stdout`, which would land in piped video or JSON.

    Python and FFmpeg write to the descriptor itself, so they are not affected.
    """
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        ctypes.c_void_p.in_dll(libc, "stdout").value = ctypes.c_void_p.in_dll(libc, "stderr").value


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def fits(limits: dict[str, int], width: int, height: int) -> bool:
    return (
        limits["width_min"] <= width <= limits["width_max"] and limits["height_min"] <= height <= limits["height_max"]
    )
