"""Numba's code is kept with the rest of the cache, and never in the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from unburn import kernels

HALVE = """
import numpy as np
from kernels.cpu.restore.compiled import halve
halve(np.ones((2, 2), np.float32), out := np.zeros((1, 1), np.float32))
assert out == 1
"""


def test_compiled_loops_go_to_the_cache_folder(tmp_path):
    copy = shutil.copytree(Path(kernels.__file__).parent, tmp_path / "kernels", ignore=lambda *_: ["__pycache__"])
    environment = os.environ | {"UNBURN_CACHE": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    subprocess.run([sys.executable, "-c", HALVE], cwd=tmp_path, env=environment, check=True)
    assert list((tmp_path / "cache").rglob("*.nbi"))
    assert not list(copy.rglob("*.nbi"))
