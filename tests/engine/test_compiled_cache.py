"""Numba's code is kept even where the package cannot be written to."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from unburn import kernels

HALVE = """
import numpy as np
from kernels.cpu.restore.compiled import halve
halve(np.ones((2, 2), np.float32), out := np.zeros((1, 1), np.float32))
assert out == 1
"""


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME names the user's cache on Linux only")
def test_a_read_only_package_uses_the_users_cache(tmp_path):
    copy = shutil.copytree(Path(kernels.__file__).parent, tmp_path / "kernels", ignore=lambda *_: ["__pycache__"])
    (copy / "cpu/restore/__pycache__").touch()  # Permissions would not stop root.
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    subprocess.run([sys.executable, "-c", HALVE], cwd=tmp_path, env=environment, check=True)
    assert list((tmp_path / "cache").rglob("*.nbi"))
