"""Native code, built for the host and kept by its source."""

import ctypes
import hashlib
import subprocess
from pathlib import Path

from filelock import FileLock

from unburn.kernels.cuda import program

_SANITISED = "-O1", "-fsanitize=undefined,float-cast-overflow"


def build(folder, source, *options):
    library = folder / f"{hashlib.sha256(repr((source, options)).encode()).hexdigest()[:16]}.so"
    with FileLock(library.with_suffix(".lock")):
        if not library.exists():
            partial = library.with_suffix(".part")
            command = ["g++", "-std=c++17", "-shared", "-fPIC", "-Wall", "-Werror", *options, "-x", "c++", "-"]
            subprocess.run([*command, "-o", partial], input=source.encode(), check=True)
            partial.replace(library)
    return ctypes.CDLL(str(library))


def build_kernels(folder, sanitised=False):
    """The kernels' own source. If `sanitised`, undefined behaviour fails the launch."""
    exports = "\n".join(
        f"EXPORT({name}, {f'(void (*)(const {name}_parameters*))' * signature.is_indirect}{name})"
        for name, signature in program.signatures().items()
    )
    source = "\n".join([Path(__file__).with_name("shim.hpp").read_text(), program.source(), exports])
    return build(folder, source, *(_SANITISED if sanitised else ["-O2"]))
