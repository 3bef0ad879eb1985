"""The mock driver, put in the place of NVIDIA's for the life of the process."""

import atexit
import ctypes
import shutil
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from .driver import Driver
from .library import Library
from .machine import Machine
from .nvdec import Nvdec
from .nvenc import Nvenc

_CLIENTS = {"pycuda": "_driver*.so", "PyNvVideoCodec": "PyNvVideoCodec_130*.so"}
_QUEUEING = (
    "cuCtxPushCurrent_v2 cuCtxPopCurrent_v2 cuEventRecord cuEventSynchronize cuFuncSetBlockShape cuGraphLaunch "
    "cuMemcpyDtoDAsync_v2 cuMemcpyHtoDAsync_v2 cuMemsetD8Async cuLaunchKernel cuStreamSynchronize cuStreamWaitEvent"
)


@cache
def obstacle():
    """Why the mock driver cannot be used here, if it cannot."""
    if missing := [name for name in (*_CLIENTS, "cuda") if not find_spec(name)]:
        return f"the mock driver needs {', '.join(missing)}: see docs/gpu.md"
    if sys.platform != "linux" or not shutil.which("g++"):
        return "the mock driver needs Linux and g++"
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    return "the mock driver cannot be loaded beside NVIDIA's"


class Rig:
    def __init__(self, folder):
        self.machine = machine = Machine()
        clients = [next(Path(find_spec(name).origin).parent.glob(files)) for name, files in _CLIENTS.items()]
        self._driver = Library(machine, folder, "libcuda.so.1", Driver(machine), r"cu[A-Z]\w+", clients)
        self._libraries = (
            self._driver,
            Library(machine, folder, "libnvcuvid.so.1", Nvdec(machine), r"cuvid[A-Z]\w+", clients),
            Library(machine, folder, "libnvidia-encode.so.1", Nvenc(machine), r"NvEncodeAPI\w+"),
        )
        atexit.register(self._fall_silent)

    def idle(self):
        """From now on no work is done, and memory keeps what it holds, so that all the time is the caller's."""
        self.machine.finish()
        self.machine.is_idle = True
        for name in _QUEUEING.split():
            self._driver.redirect(name, None)
        self._driver.redirect("cuMemcpyDtoHAsync_v2", self._driver.native.copy_at_once)

    def _fall_silent(self):
        """Destructors go on calling the driver when Python can no longer answer."""
        for library in self._libraries:
            for name in library.names:
                library.redirect(name, None)
