"""The kernels' CUDA C source, and its compilation by NVRTC."""

from __future__ import annotations

import re
import struct
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .. import constants, interface
from ..cache import CacheEntry
from .array import VIEW
from .errors import CudaError, checked

TILE = 16
"""Side of the square of pixels that one block works on."""
THREADS = TILE * TILE
CHUNK = 16
"""Bytes that one thread copies."""
_FILES = (
    "common.cuh",
    "planes.cu",
    "warp.cu",
    "colour.cu",
    "masks.cu",
    "squares.cuh",
    "pyramid.cuh",
    "sight.cu",
    "motion.cu",
    "memory.cu",
    "restore.cu",
)
_FORMATS = {"View": f"{VIEW.size}s", "int": "i", "float": "f"}


class Signature(NamedTuple):
    types: tuple[str, ...]
    """Of the parameters, in C. Views come first, so that none needs padding."""
    is_indirect: bool
    """Whether it reads them from device memory, so that one graph serves any addresses and values."""

    @property
    def layout(self) -> struct.Struct:
        """The next parameters in a block start as a pointer would."""
        return struct.Struct("".join(_FORMATS[kind] for kind in self.types) + "0P" * self.is_indirect)


@cache
def source() -> str:
    """One translation unit, with the numbers that it shares with Python in front."""
    shared = {**vars(interface), **vars(constants), "TILE": TILE, "THREADS": THREADS, "CHUNK": CHUNK}
    parts = [
        f"constexpr {type(value).__name__} {name} = {value};"
        for name, value in shared.items()
        if name.isupper() and type(value) in (int, float)
    ]
    parts += [_written(), *(_entry(name, form.types) for name, form in signatures().items() if form.is_indirect)]
    return "\n".join(parts)


@cache
def signatures() -> dict[str, Signature]:
    found = re.findall(r"^(KERNEL|OPERATION) (\w+)\(([^)]*)\)", _written(), re.MULTILINE)
    return {
        name: Signature(tuple(parameter.split()[0] for parameter in parameters.split(",")), kind == "OPERATION")
        for kind, name, parameters in found
    }


def _written() -> str:
    folder = Path(__file__).parent / "source"
    return "\n".join(f'#line 1 "{name}"\n{(folder / name).read_text("utf-8")}' for name in _FILES)


def _entry(name: str, types: tuple[str, ...]) -> str:
    """The kernel that calls an operation with its part of the parameter block."""
    members = " ".join(f"{kind} p{index};" for index, kind in enumerate(types))
    given = ", ".join(f"given->p{index}" for index in range(len(types)))
    return (
        f"struct {name}_parameters {{ {members} }};\n"
        f"KERNEL {name}(const {name}_parameters* __restrict__ given) {{ {name}({given}); }}"
    )


def binary(architecture: int) -> bytes:
    """The kernels for a compute capability such as 87, from the cache if they are there."""
    from cuda.bindings import nvrtc

    entry = CacheEntry(f"kernels-sm{architecture}", source(), checked(nvrtc.nvrtcVersion()))
    image = entry.read()
    if image is None:
        image = compile_for(architecture)
        entry.write(image)
    return image


def compile_for(architecture: int) -> bytes:
    """Machine code, or for a GPU newer than NVRTC, PTX that the driver finishes."""
    from cuda.bindings import nvrtc

    target = max((known for known in checked(nvrtc.nvrtcGetSupportedArchs()) if known <= architecture), default=None)
    if target is None:
        raise CudaError(f"this NVRTC no longer supports compute capability {architecture / 10}; CUDA 12's does")
    native = target == architecture
    options = [f"--gpu-architecture={'sm' if native else 'compute'}_{target}".encode(), b"--std=c++17", b"-DNDEBUG"]
    program = checked(nvrtc.nvrtcCreateProgram(source().encode(), b"unburn.cu", 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status != 0:
            log = bytearray(checked(nvrtc.nvrtcGetProgramLogSize(program)))
            checked(nvrtc.nvrtcGetProgramLog(program, log))
            raise CudaError(f"NVRTC could not compile the kernels: {log.decode(errors='replace').rstrip(chr(0))}")
        size = nvrtc.nvrtcGetCUBINSize if native else nvrtc.nvrtcGetPTXSize
        image = bytearray(checked(size(program)))
        checked((nvrtc.nvrtcGetCUBIN if native else nvrtc.nvrtcGetPTX)(program, image))
        return bytes(image)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
