"""`unburn` on the mock driver: `PYTHONPATH=tests python -m support.gpu bench host`.

While `bench host` takes the time, the driver does nothing.
"""

import os
import sys
from pathlib import Path

from unburn.bench import host
from unburn.cli import main

from .host_build import build_kernels
from .rig import Rig, obstacle
from .tensorrt import tensorrt_module

if obstacle():
    sys.exit(obstacle())
folder = Path(__file__).parents[3] / ".pytest_cache" / "d" / "mock-gpu"
folder.mkdir(parents=True, exist_ok=True)
os.environ["UNBURN_CACHE"] = str(folder / "cache")
rig = Rig(folder)
rig.machine.reset(build_kernels(folder))
sys.modules["tensorrt"] = tensorrt_module(rig.machine, "tensorrt")
time_frames = host.time_frames
host.time_frames = lambda *arguments: rig.idle() or time_frames(*arguments)

if __name__ == "__main__":
    sys.exit(main())
